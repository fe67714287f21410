#pragma once
#include <cstddef>
#include <optional>
#include <string>

namespace reelfeed::gpu {

/// The number of GPUs, at least 1. Throws DeviceError with the reason and the remedy.
int device_count();

/// Makes a GPU current for this thread. The first call in a process creates its context.
void use_device(int ordinal);
int current_device();
/// The GPU whose context is current for this thread, if any is. It loads no driver.
std::optional<int> device_in_use();
/// From now on, this thread's calls do not invalidate a CUDA graph that another thread is
/// capturing.
void ignore_captures();

/// As ignore_captures(), but only while it lives.
class CaptureScope {
 public:
  CaptureScope();
  CaptureScope(const CaptureScope&) = delete;
  CaptureScope& operator=(const CaptureScope&) = delete;
  ~CaptureScope();

 private:
  int mode_before_ = 0;
};

/// Makes a GPU current for a while, on a thread that may be the caller's.
class DeviceScope {
 public:
  explicit DeviceScope(int ordinal);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  std::optional<int> before_;
  std::optional<CaptureScope> captures_;
};

struct DeviceFacts {
  std::string name;
  std::string bus_id;
  int major = 0;
  int minor = 0;
  std::size_t memory_bytes = 0;
};

DeviceFacts device_facts(int ordinal);

/// What all processes have left free on the current GPU.
std::size_t free_memory_bytes();

/// The newest CUDA that the driver runs, and the one built in, as in "13.0".
std::string driver_cuda_version();
std::string runtime_cuda_version();

}  // namespace reelfeed::gpu
