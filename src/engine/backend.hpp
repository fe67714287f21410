// All that the scheduler knows of devices.
#pragma once
#include <memory>
#include <optional>

#include "core/pool.hpp"
#include "decode/decoder.hpp"
#include "engine/hardware.hpp"
#include "engine/settings.hpp"
#include "ops/import.hpp"
#include "ops/pass.hpp"

namespace reelfeed {

/// One thread's tools and buffers on a device. Results are valid until the next call.
class Lane {
 public:
  Lane() = default;
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  virtual ~Lane() = default;

  /// The device's own decoder, for a stream that Backend::refusal() does not refuse.
  virtual Decoder& decoder(const Stream& stream) = 0;
  virtual Frame to_host(const Frame& frame, const Recipe& recipe) = 0;
  virtual Bytes to_jpeg(const Frame& frame, const Recipe& recipe, int quality) = 0;
  /// Writes RGB into the device's memory, which is complete after wait().
  virtual void to_planes(const Frame& frame, const Recipe& recipe, const Planes& into) = 0;
  /// Waits for that, or for a decoded frame that is passed to none of the above.
  virtual void wait() {}
  /// The result is ready for the next of the calls above.
  virtual void import(const Import& job) { import_on_host(job); }
  /// Waits after a failure, so that nothing is written later.
  virtual void drain() noexcept {}
};

/// The part of its machine that a process may use.
struct Allotment {
  int cores = 1;
  int local_rank = 0;  ///< Among the workers on this host.
  int local_ranks = 1;
};

/// This process's share of a machine that torchrun, or the like, has started several on.
Allotment local_allotment();

struct DeviceInfo {
  std::string name = "cpu";
  int ordinal = -1;  ///< Of a GPU.
  int engines = 0;
  int sessions = 0;  ///< How many of its own decoders to run at once.
  std::size_t memory_bytes = SIZE_MAX;
  std::string note{};
};

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  const DeviceInfo& info() const { return info_; }
  /// Why the device's own decoders cannot take this stream, or nothing if they can.
  virtual std::optional<std::string> refusal(const Stream& stream) = 0;
  /// A lane for the calling thread.
  virtual Pool<Lane>::Lease lane() = 0;
  /// Device memory taken since the back end was opened. Its buffers only grow, so that is the peak.
  virtual std::size_t device_bytes() = 0;

 protected:
  DeviceInfo info_;
};

/// Opens the device that the settings ask for. With `auto` and no usable GPU, that is the CPU.
std::unique_ptr<Backend> open_backend(const Settings& settings, const Allotment& allotment);
std::unique_ptr<Backend> open_backend(const Hardware& hardware, const Allotment& allotment,
                                      bool writes_jpeg = false);

/// The GPU that this thread has been using, if any. It does not even load the driver, which a short
/// job would feel.
std::optional<int> current_gpu();

/// `reason` says why the CPU is used.
std::unique_ptr<Backend> open_cpu_backend(const std::string& reason);
/// Throws DeviceError, also in a build without CUDA.
std::unique_ptr<Backend> open_cuda_backend(const Hardware& hardware, const Allotment& allotment,
                                           bool writes_jpeg);

}  // namespace reelfeed
