#pragma once
#include <memory>
#include <optional>

#include "core/pool.hpp"
#include "device/worker_context.hpp"

namespace reelfeed {

struct DeviceInfo {
  std::string name = "cpu";
  int ordinal = -1;    ///< The number of a GPU; -1 for the CPU.
  int engines = 0;     ///< Its hardware decoders.
  std::string note{};  ///< Something about it that the user should know.
};

/// The CPU or one GPU. A device lasts as long as the process, and any thread may call it.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  const DeviceInfo& info() const { return info_; }
  /// Why the device's own decoders cannot take this stream, or nothing if they can.
  virtual std::optional<std::string> refusal(const Stream& stream) = 0;
  /// Why the device cannot encode JPEGs itself, if the user should be told. Loads the encoder.
  virtual std::optional<std::string> jpeg_refusal() { return std::nullopt; }
  /// A context for the calling thread, which must be one of reelfeed's own.
  virtual Pool<WorkerContext>::Loan context() = 0;
  /// The device's free memory. The CPU reports no limit.
  virtual std::size_t free_bytes() { return SIZE_MAX; }
  /// Frees the contexts and the decoder sessions that are not in use.
  virtual void release_idle() {}

 protected:
  DeviceInfo info_;
};

Device& cpu_device();

// These two throw DeviceError if there is no usable GPU, as in a build without CUDA.
int visible_gpus();
Device& cuda_device(int ordinal);

/// It counts the GPUs that CUDA_VISIBLE_DEVICES hides too, and is 0 if the driver does not tell.
int installed_gpus();

/// The GPU that this thread has been using, if any. It does not load the driver.
std::optional<int> current_gpu();

}  // namespace reelfeed
