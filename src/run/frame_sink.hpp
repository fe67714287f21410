#pragma once
#include "device/device.hpp"
#include "reelfeed/tensor.hpp"
#include "run/settings.hpp"
#include "run/task.hpp"
#include "sink/ordered_writer.hpp"

namespace reelfeed {

/// Applies the operations to one task's decoded frames, and writes them to the task's Address.
class FrameSink {
 public:
  FrameSink() = default;
  FrameSink(const FrameSink&) = delete;
  FrameSink& operator=(const FrameSink&) = delete;
  virtual ~FrameSink() = default;

  /// `place` counts the task's frames from 0. Unless the output is a video, frames may come in any
  /// order and from several threads.
  virtual void put(WorkerContext& context, const Frame& frame, std::int64_t number,
                   std::int64_t place) = 0;
  /// Stands in for put() where a caller's function gives an array for each frame. `rows` is dense
  /// and in host memory, and its first axis counts frames from `place` on.
  virtual void put_rows(const Tensor& /*rows*/, std::int64_t /*place*/) {}
  /// Says that a frame will not come.
  virtual void omit(std::int64_t /*place*/) {}
  virtual void finish() {}
  /// As for SpanDecoder::allow_rough_frames().
  virtual bool takes_rough_frames() const { return false; }
};

/// `raw` is the writer of standard output, if that is the output. The fingerprints of images are
/// stored in `written`. The result is null as for CustomOutput::open().
std::unique_ptr<FrameSink> open_sink(const Settings& settings, const Task& task, OrderedWriter* raw,
                                     CancelToken& cancel,
                                     std::vector<Fingerprint>* written = nullptr);

}  // namespace reelfeed
