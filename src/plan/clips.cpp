#include "plan/clips.hpp"

#include <algorithm>
#include <cmath>

#include "core/arithmetic.hpp"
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

ClipSampler::ClipSampler(const LoaderOptions& options, const Index& index, Excerpt excerpt)
    : options_(options), index_(index) {
  const std::int64_t total = index.frames();
  const auto at = [&](std::int64_t frame) {
    return options.list_in_frames ? static_cast<double>(frame) : index.seconds(frame);
  };
  // Stored loader states count the clips between these bounds, so this must not follow
  // time_tolerance(). A start that was rounded down gives its frame with any slack.
  const double half_tick = std::min(index.stream->time_base.value(), 1e-3) / 2 + 1e-9;
  const double slack = options.list_in_frames ? 0 : half_tick;
  const double start = excerpt.start + (excerpt.start < 0 ? at(total) : 0);
  const double end = excerpt.end + (excerpt.end <= 0 ? at(total) : 0);
  first_ = first_failing(0, total, [&](auto n) { return at(n) < start - slack; });
  end_ = first_failing(first_, total, [&](auto n) { return at(n + 1) <= end + slack; });
}

std::int64_t ClipSampler::frame(std::int64_t origin, std::int64_t position) const {
  if (options_.fps == 0 || position == 0) return std::min(origin + position, end_);
  const double time = index_.seconds(origin) + static_cast<double>(position) / options_.fps;
  return std::min(frame_on_screen(index_, time).value_or(end_), end_);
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

std::vector<std::int64_t> ClipSampler::clip(std::int64_t window, Random& random) const {
  const std::int64_t count = length();
  const std::int64_t available = positions();
  const std::int64_t gaps = std::max<std::int64_t>(count - 1, 1);
  std::int64_t origin = first_;
  std::int64_t offset = 0;
  if (options_.sampling == Sampling::windows) {
    offset = window * (options_.step > 0 ? options_.step : count * options_.stride);
  } else if (options_.sampling == Sampling::random && !is_short()) {
    const std::int64_t last = reach();
    origin += random.below(
        first_failing(first_, end_, [&](auto n) { return frame(n, last) < end_; }) - first_);
  }
  std::vector<std::int64_t> frames;
  frames.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t position = offset + i * options_.stride;
    if (options_.sampling == Sampling::uniform) {
      position = count == 1 ? available / 2 : (i * (available - 1) + gaps / 2) / gaps;
    }
    if (options_.short_video == ShortVideo::loop) position %= available;
    frames.push_back(std::min(frame(origin, position), end_ - 1));
  }
  return frames;
}

}  // namespace reelfeed
