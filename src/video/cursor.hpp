#pragma once
#include "batch/gop_task.hpp"
#include "core/budget.hpp"

namespace reelfeed {

/// Decoding this many unwanted frames is cheaper than starting anew at a key frame.
inline constexpr std::int64_t kCursorSlack = 4;

/// A decoder that keeps its position between requests, for a video that is read in small steps.
/// Without it, each request would start again at a key frame. It ends after two idle seconds.
class Cursor {
 public:
  /// Decodes the first task, and then waits there for the next.
  Cursor(GopTask first, Budget::Reservation reservation);
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor();

  /// Accepts the task if decoding on to it is no more work than starting at its key frame.
  bool offer(GopTask& task);

 private:
  void run(SpanDecoder& decoder, const Index& index, std::int64_t first);
  void end();
  void serve(WorkerContext& context, const Frame& frame, std::int64_t number);

  WorkerPool& pool_;
  Budget::Reservation reservation_;
  const std::shared_ptr<CancelToken> cancel_ = std::make_shared<CancelToken>();
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<GopTask> task_;
  std::size_t written_ = 0;
  std::int64_t next_;  ///< The first frame that it can still give,
  std::int64_t end_;   ///< and the first that it cannot.
  bool ended_ = false;
};

}  // namespace reelfeed
