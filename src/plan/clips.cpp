#include "plan/clips.hpp"

#include <algorithm>
#include <cmath>

#include "core/arithmetic.hpp"
#include "plan/seek.hpp"
#include "plan/selection.hpp"

namespace reelfeed {
namespace {

/// The first number from `least` to `end` - 1 for which `holds` is false, or `end`.
template <typename Predicate>
std::int64_t first_failing(std::int64_t least, std::int64_t end, Predicate holds) {
  while (least < end) {
    const std::int64_t middle = least + (end - least) / 2;
    if (holds(middle)) {
      least = middle + 1;
    } else {
      end = middle;
    }
  }
  return least;
}

}  // namespace

std::int64_t offset_frames(const Index& index, double seconds) {
  if (seconds == 0) return 0;
  const double rate = static_cast<double>(index.frames()) / index.seconds(index.frames());
  return frame_on_screen(index, seconds).value_or(std::llround(seconds * rate));
}

ClipSampler::ClipSampler(const LoaderOptions& options, const Index& index, Excerpt excerpt,
                         double offset, Rounding rounding)
    : options_(options), index_(index) {
  const std::int64_t total = index.frames();
  const auto at = [&](std::int64_t frame) {
    return options.list_in_frames ? static_cast<double>(frame) : index.seconds(frame);
  };
  if (options.list_in_frames) offset = static_cast<double>(offset_frames(index, offset));
  double start = excerpt.start + (excerpt.start < 0 ? at(total) : offset);
  double end = excerpt.end + (excerpt.end <= 0 ? at(total) : offset);
  if (rounding == Rounding::half_tick) {
    half_tick_ = std::min(index.stream->time_base.value(), 1e-3) / 2 + 1e-9;
  } else if (!options.list_in_frames) {
    start = snap_to_frame(index, start, excerpt.start < 0);
    end = snap_to_frame(index, end, excerpt.end < 0);
  }
  const double slack = options.list_in_frames ? 0 : half_tick_;
  first_ = first_failing(0, total, [&](auto n) { return at(n) < start - slack; });
  end_ = first_failing(first_, total, [&](auto n) { return at(n + 1) <= end + slack; });
}

std::optional<std::int64_t> ClipSampler::frame_at(double seconds) const {
  const std::optional<std::int64_t> found = frame_on_screen(index_, seconds);
  if (half_tick_ == 0 || !found) return found;
  const auto has_begun = [&](auto n) { return index_.seconds(n) < seconds + half_tick_; };
  return first_failing(1, index_.frames(), has_begun) - 1;
}

std::int64_t ClipSampler::frame(std::int64_t origin, std::int64_t position) const {
  if (options_.fps == 0 || position == 0) return std::min(origin + position, end_);
  const double time = index_.seconds(origin) + static_cast<double>(position) / options_.fps;
  return std::min(frame_at(time).value_or(end_), end_);
}

std::int64_t ClipSampler::positions() const {
  if (options_.fps == 0) return frames();
  return first_failing(0, std::int64_t{1} << 40, [&](auto n) { return frame(first_, n) < end_; });
}

std::int64_t ClipSampler::length() const {
  const std::int64_t given = options_.sequence_length;
  return given > 0 ? given : std::max<std::int64_t>(divide_up(positions(), options_.stride), 1);
}

bool ClipSampler::is_short() const { return positions() <= reach(); }

std::int64_t ClipSampler::windows() const {
  if (is_short()) return frames() > 0 ? 1 : 0;
  const std::int64_t step = options_.step > 0 ? options_.step : length() * options_.stride;
  return (positions() - reach() - 1) / step + 1;
}

std::int64_t ClipSampler::start(std::int64_t window, Random& random) const {
  if (is_short()) return first_;
  const std::int64_t last = reach();
  const std::int64_t starts =
      first_failing(first_, end_, [&](auto n) { return frame(n, last) < end_; }) - first_;
  return first_ + (has_view_grid(options_) ? spread_evenly(window, options_.views->clips, starts)
                                           : random.below(starts));
}

void ClipSampler::append(ClipFrames& clip, std::int64_t frame) const {
  clip.frames.push_back(frame);
  clip.seconds.push_back(index_.seconds(frame));
}

ClipFrames ClipSampler::spread(std::int64_t count) const {
  ClipFrames clip;
  for (std::int64_t i = 0; i < count; ++i) append(clip, first_ + spread_evenly(i, count, frames()));
  return clip;
}

ClipFrames ClipSampler::segments(std::int64_t window, Random& random) const {
  const Views views = options_.views.value_or(Views{});
  const bool at_random =
      !views.is_grid() && (options_.shuffle || views.clips > 1 || options_.clips_per_video > 1);
  // The grid's clips take the centres of equal parts of each segment.
  const std::int64_t parts = views.is_grid() ? views.clips : 1;
  const std::int64_t part = views.is_grid() ? window : 0;
  const std::int64_t count = length();
  ClipFrames clip;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t begin = i * frames() / count;
    const std::int64_t size = (i + 1) * frames() / count - begin;
    const std::int64_t centre = (2 * (i * parts + part) + 1) * frames() / (2 * parts * count);
    append(clip, first_ + (at_random && size > 0 ? begin + random.below(size) : centre));
  }
  return clip;
}

ClipFrames ClipSampler::clip(std::int64_t window, Random& random) const {
  const std::int64_t count = length();
  if (options_.sampling == Sampling::uniform) return spread(count);
  if (options_.sampling == Sampling::segments) return segments(window, random);
  if (options_.max_frames > 0 && count > options_.max_frames) return spread(options_.max_frames);

  const bool is_window = options_.sampling == Sampling::windows && !has_view_grid(options_);
  const std::int64_t origin = is_window ? first_ : start(window, random);
  const std::int64_t step = options_.step > 0 ? options_.step : count * options_.stride;
  const std::int64_t available = positions();
  ClipFrames clip;
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t position = (is_window ? window * step : 0) + i * options_.stride;
    if (options_.short_video == ShortVideo::loop) position %= available;
    const std::int64_t on_screen = frame(origin, position);
    if (options_.fps == 0 || position == 0 || on_screen == end_) {
      append(clip, std::min(on_screen, end_ - 1));
      continue;
    }
    const double time = index_.seconds(origin) + static_cast<double>(position) / options_.fps;
    // With either rounding, this checks the caller's tolerance.
    const std::int64_t found = seek_frame(index_, time, options_.lookup, 0, end_ - 1);
    clip.frames.push_back(half_tick_ > 0 ? on_screen : found);
    clip.seconds.push_back(time);
  }
  return clip;
}

}  // namespace reelfeed
