#include "plan/clip_sound.hpp"

#include <algorithm>
#include <cmath>

namespace reelfeed {
namespace {

/// The time from frame `first` to `count` frames later, which may be past the last. At a usual
/// steady rate it is free of the container's rounding, so that equal clips get equal lengths.
double seconds_of_frames(const Index& index, std::int64_t first, std::int64_t count) {
  constexpr double kRounding = 1.5e-3;
  const auto total = static_cast<double>(index.frames());
  const double duration = index.seconds(index.frames());
  const std::int64_t stop = std::min(first + count, index.frames());
  const double stated = index.seconds(stop) - index.seconds(first) +
                        static_cast<double>(first + count - stop) * duration / total;
  double error = kRounding;
  double steady = stated;
  for (const double rate :
       {std::round(total / duration), std::round(total / duration * 1.001) / 1.001}) {
    const double miss = std::abs(total / rate - duration);
    if (!(miss < error)) continue;
    error = miss;
    steady = static_cast<double>(count) / rate;
  }
  return std::abs(steady - stated) < kRounding ? steady : stated;
}

}  // namespace

ClipSound clip_sound(const LoaderOptions& options, const Index& index, const ClipFrames& clip,
                     std::int64_t end, bool is_short) {
  const auto [first, last] = std::ranges::minmax(clip.frames);
  const bool has_steps =
      options.clips.empty() && options.sequence_length > 0 &&
      (options.sampling == Sampling::windows || options.sampling == Sampling::random);
  const bool is_whole = options.sequence_length == 0 && options.sampling != Sampling::function &&
                        options.sampling != Sampling::segments;
  const std::int64_t steps = options.sequence_length * options.stride;
  // A frame that stays for several steps, as a slide does, may have begun long before the clip.
  const double lead = clip.seconds.front() - index.seconds(first);
  const double skipped = has_steps && lead * options.fps > 1 - 1e-6 ? lead : 0;
  ClipSound sound{.start = index.seconds(first) + skipped};
  if (options.audio_duration > 0) {
    sound.length = options.audio_duration;
  } else if (has_steps && options.fps > 0) {
    sound.length = static_cast<double>(steps) / options.fps;
  } else {
    sound.length =
        seconds_of_frames(index, first, has_steps ? steps : (is_whole ? end : last + 1) - first);
  }
  const bool loops = has_steps && is_short && options.short_video == ShortVideo::loop;
  const double rest = seconds_of_frames(index, first, end - first) - skipped;
  sound.heard = loops || end < index.frames() ? std::clamp(rest, 0.0, sound.length) : sound.length;
  // With `fps`, the frames start again after a whole number of steps.
  if (loops)
    sound.period = options.fps > 0 ? std::ceil(rest * options.fps - 1e-6) / options.fps : rest;
  return sound;
}

}  // namespace reelfeed
