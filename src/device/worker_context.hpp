#pragma once
#include "decode/decoder.hpp"
#include "ops/import.hpp"
#include "ops/pass.hpp"

namespace reelfeed {

/// One thread's decoders, encoders and buffers on a device. Results are valid until the next call.
class WorkerContext {
 public:
  WorkerContext() = default;
  WorkerContext(const WorkerContext&) = delete;
  WorkerContext& operator=(const WorkerContext&) = delete;
  virtual ~WorkerContext() = default;

  /// The device's own decoder, for a stream that Device::refusal() does not refuse.
  virtual Decoder& decoder(const Stream& stream) = 0;
  virtual Frame to_host(const Frame& frame, const Recipe& recipe) = 0;
  virtual Bytes to_jpeg(const Frame& frame, const Recipe& recipe, int quality) = 0;
  /// Writes RGB into the device's memory, which is complete after wait(). Before the context
  /// goes to other work, either that or drain() must be called.
  virtual void to_planes(const Frame& frame, const Recipe& recipe, const Planes& into) = 0;
  /// Waits for to_planes(), or for a decoded frame that is passed to none of the methods above.
  virtual void wait() {}
  /// Converts a frame that a caller's function returned. The result can be passed to the methods
  /// above without a wait.
  virtual void import(const Import& job) { import_on_host(job); }
  /// Waits after a failure, so that nothing is written later.
  virtual void drain() noexcept {}
};

}  // namespace reelfeed
