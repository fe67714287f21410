#pragma once
#include <thread>

#include "batch/gop_task.hpp"
#include "core/budget.hpp"
#include "video/stride_detector.hpp"

namespace reelfeed {

/// Decodes a video's predicted requests in advance, from its next GOP on, so that reading in order
/// keeps several decoders busy. It ends after two seconds without a request. One thread at a time
/// may call it.
class Readahead {
 public:
  struct Plan {
    StrideDetector stride;
    std::int64_t first = 0;  ///< The first request to decode, in strides after the last one seen.
    std::size_t depth = 0;   ///< How many requests are decoded in advance,
    std::size_t bytes = 0;   ///< and their memory.
  };

  /// Returns nothing if the video has no further GOP, or if `room_bytes` holds neither two of its
  /// longest GOPs nor the rest of the video.
  static std::optional<Plan> plan(const StrideDetector& stride, const Index& index,
                                  std::size_t frame_bytes, std::size_t room_bytes, int decoders);

  /// Its requests are like `clip`, but for their frames.
  Readahead(std::shared_ptr<TensorClient> client, Clip clip, Plan plan,
            Budget::Reservation reservation);
  Readahead(const Readahead&) = delete;
  Readahead& operator=(const Readahead&) = delete;
  ~Readahead();

  /// Returns the batch for the next predicted request, which may still fail, or null if there is
  /// none.
  std::shared_ptr<PendingBatch> take();
  bool has_ended();

 private:
  void run();
  void make_all(std::vector<WantedFrame>& held);
  /// Waits until fewer than `count` batches are queued. Returns false if cancelled or left idle.
  bool wait_for_fewer_than(std::size_t count);

  const GopTask pattern_;
  const Clip clip_;
  const Plan plan_;
  Budget::Reservation reservation_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t step_ = 0;  ///< Of the last take().
  Clock::time_point taken_ = Clock::now();
  /// While the caller holds this, it does not count as idle.
  std::weak_ptr<PendingBatch> awaited_;
  std::deque<std::shared_ptr<PendingBatch>> queued_;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace reelfeed
