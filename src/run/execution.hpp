#pragma once
#include <atomic>

#include "run/frame_sink.hpp"
#include "runtime/span_decoder.hpp"

namespace reelfeed {

/// A decoded frame that another thread could turn into output. That keeps the cores busy on a video
/// with few key frames, and at the end of any job.
struct SharedFrame {
  std::function<void(WorkerContext&)> deliver;
  std::function<void(const std::exception_ptr&)> end;  ///< As DecodeTask::end.
};

/// What a run's tasks have in common, within one process.
struct RunContext {
  const Settings& settings;
  CancelToken& cancel;
  OrderedWriter* raw;
  std::function<bool(const SharedFrame&)> share;  ///< Returns whether an idle thread took it.
  std::atomic<std::int64_t> frames{0};            ///< Passed to the output so far.
};

/// These do a task on the calling thread. Failures are in the result, not thrown.
Result execute_indexing(const Task& task, const Settings& settings, CancelToken& cancel);
Result execute_spans(const Task& task, SpanDecoder& decoder, RunContext& job);

}  // namespace reelfeed
