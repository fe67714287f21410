#pragma once
#include "batch/pending_batch.hpp"

namespace reelfeed {

class Fetch;

/// Enough frames to hide the cost of opening a file and a codec.
inline constexpr std::int64_t kFramesPerGopTask = 24;

/// One frame of one clip of a batch. settle() reports it as written or failed; it is called exactly
/// once, and leaves `pending` null.
struct WantedFrame {
  std::int64_t frame = 0;
  std::shared_ptr<PendingBatch> pending;
  std::size_t slot = 0;
  std::int64_t place = 0;

  void write(WorkerContext& context, const TensorFormat& format, const Frame& decoded) const;
  void settle(const std::exception_ptr& failure = nullptr);
};

/// One decoder's pass over a part of a video, for all the clips that need frames of it.
struct GopTask {
  std::shared_ptr<TensorClient> client;
  std::shared_ptr<CancelToken> cancel;
  std::shared_ptr<const Index> index{};
  std::vector<WantedFrame> wants{};  ///< Ascending by frame.
  int threads = 1;                   ///< For libavcodec.
  bool sparse = false;  ///< Its batch decodes at least twice as many frames as it keeps.
  std::shared_ptr<Fetch> packets{};  ///< Of a remote video, from when it is submitted.

  /// The number of frames from start() to the last wanted frame.
  std::int64_t frames() const { return wants.back().frame - start() + 1; }
  /// About how many pixels have to be decoded.
  double cost() const;
  /// The frame at which decoding starts.
  std::int64_t start() const;
};

/// The last random access point at or before `frame`, as a frame number.
std::int64_t start_frame(const Index& index, std::int64_t frame);

std::vector<WantedFrame> wants_of(const std::shared_ptr<PendingBatch>& pending, std::size_t slot);

/// Divides wanted frames of any videos among copies of `pattern`. Each task takes whole GOPs: one,
/// or several short ones as long as there are enough tasks to keep `workers` busy.
std::vector<GopTask> make_gop_tasks(const GopTask& pattern, std::vector<WantedFrame> wants,
                                    int workers);

/// Gives the tasks of one client to its WorkerPool, which settles all their frames. A clip fails
/// only if it also fails when decoded alone, so its result does not depend on the other clips.
void submit(std::vector<GopTask> tasks, Priority priority = Priority::normal);

}  // namespace reelfeed
