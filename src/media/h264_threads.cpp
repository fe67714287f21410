#include "media/h264_threads.hpp"

#include <algorithm>
#include <atomic>

namespace reelfeed {
namespace {

constexpr bool kThreadsShareErrorFlags = LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100);

}  // namespace

H264Threads::H264Threads(AVCodecContext& context) {
  context.thread_type = FF_THREAD_FRAME;  // Slice threads do not look for damage.
  if (!kThreadsShareErrorFlags) return;
  constexpr int kMostHeldPictures = 16;
  context.thread_count =
      std::max(std::min(context.thread_count, kMostHeldPictures - context.has_b_frames), 1);
  if (context.thread_count > 1 && context.has_b_frames > 0) {
    context.has_b_frames += context.thread_count;
  }
}

void H264Threads::note_buffer(AVFrame& frame) {
  if (kThreadsShareErrorFlags) return;
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(frames_, &frame) == 0) frames_.push_back(&frame);
}

void H264Threads::read_flags() {
  const std::lock_guard lock(mutex_);
  found_damage_ |= std::ranges::any_of(frames_, [](AVFrame* frame) {
    return std::atomic_ref(frame->decode_error_flags).load(std::memory_order_relaxed) != 0;
  });
}

}  // namespace reelfeed
