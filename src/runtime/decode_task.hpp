#pragma once
#include <exception>
#include <functional>

#include "runtime/span_decoder.hpp"

namespace reelfeed {

/// An urgent task is one that a caller is waiting for. It overtakes the normal tasks that have
/// waited for less than a second. Tasks of one priority start in the order in which they were
/// submitted.
enum class Priority { urgent, normal };

/// Work for one thread of a WorkerPool.
struct DecodeTask {
  std::shared_ptr<CancelToken> cancel;
  /// Decodes the task's spans and passes their frames on. It may throw.
  std::function<void(SpanDecoder&)> run;
  /// Called exactly once and last, on any thread, with what `run` threw or what kept it from being
  /// called. It must not throw.
  std::function<void(const std::exception_ptr&)> end;

  std::shared_ptr<const Stream> stream{};  ///< Null for work that decodes nothing, like indexing.
  int codec_threads = 1;                   ///< For libavcodec.
  double cost = 0;                         ///< About how many pixels it decodes.
  /// How much other work, in the units of `cost`, its client can do before it needs this task's
  /// frames. The tasks that are queued before it are not included.
  double slack = 0;
  bool sparse = false;  ///< As for may_overflow().
};

}  // namespace reelfeed
