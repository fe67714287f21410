#include "video/stride_detector.hpp"

#include <algorithm>
#include <utility>

namespace reelfeed {
namespace {

/// A shorter run of requests may well be one clip that is read frame by frame.
constexpr std::int64_t kLeastStrideFrames = 16;

}  // namespace

bool StrideDetector::observe(std::span<const std::int64_t> frames, std::int64_t video_frames,
                             Clock::time_point now) {
  if (!frames.empty() && std::ranges::equal(frames, ahead(1, video_frames))) {
    last_.assign(frames.begin(), frames.end());
    ++repeats_;
    away_ += now - std::exchange(changed_, now);
    return true;
  }
  const std::vector<std::int64_t> before = std::exchange(*this, {}).last_;
  changed_ = now;
  if (frames.empty() || !std::ranges::is_sorted(frames)) return false;
  last_.assign(frames.begin(), frames.end());
  if (before.size() == frames.size() && before[0] < frames[0]) {
    shift_ = frames[0] - before[0];
  } else {  // Assume that the next request begins where this one ends.
    const std::int64_t stride = frames.size() > 1 ? frames[1] - frames[0] : 1;
    shift_ = frames.back() - frames[0] + std::max<std::int64_t>(stride, 1);
  }
  return false;
}

void StrideDetector::served(Clock::time_point now) {
  waited_ += now - std::exchange(changed_, now);
}

bool StrideDetector::suits_readahead() const {
  return repeats_ > 0 && (repeats_ + 1) * shift_ >= kLeastStrideFrames && waited_ > away_;
}

std::vector<std::int64_t> StrideDetector::ahead(std::int64_t steps,
                                                std::int64_t video_frames) const {
  std::vector<std::int64_t> frames;
  for (const std::int64_t frame : last_) {
    if (frame + steps * shift_ < video_frames) frames.push_back(frame + steps * shift_);
  }
  return frames;
}

}  // namespace reelfeed
