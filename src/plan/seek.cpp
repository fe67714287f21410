#include "plan/seek.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "plan/selection.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// Differences of time below this come from the arithmetic of doubles.
constexpr double kSameTime = 1e-9;

}  // namespace

void validate(const TimeLookup& lookup) {
  if (lookup.tolerance && (std::isnan(*lookup.tolerance) || *lookup.tolerance < 0))
    throw UsageError("tolerance must be 0 seconds or more");
}

std::int64_t seek_frame(const Index& index, double seconds, const TimeLookup& lookup,
                        double rounding, std::int64_t last) {
  last = std::min(last, index.frames() - 1);
  const bool nearest = lookup.seek == Seek::nearest;
  const auto distance = [&](std::int64_t frame) {
    return std::abs(index.seconds(frame) - seconds);
  };
  std::optional<std::int64_t> found = frame_on_screen(index, seconds);
  // A time that misses the video's end only through rounding is that of a frame which it lacks.
  if (index.seconds(index.frames()) - seconds <= rounding) found.reset();
  if (!found) {
    const std::int64_t edge = seconds < 0 ? 0 : last;
    const double allowed = std::max(rounding, nearest ? lookup.tolerance.value_or(0) : 0);
    if (distance(edge) <= allowed + kSameTime) found = edge;
  }
  if (!found) throw InputError(no_frame_at(index, seconds));

  std::int64_t frame = std::min(*found, last);
  if (frame < last && distance(frame + 1) < distance(frame) - kSameTime &&
      (nearest || distance(frame + 1) <= rounding)) {
    ++frame;
  }
  if (lookup.tolerance && distance(frame) > *lookup.tolerance + kSameTime) {
    throw InputError(
        index.stream->path,
        fmt::format(
            "has no frame within the tolerance of {} s of {:.6f} s; {} frame {}, at {:.6f} s",
            *lookup.tolerance, seconds, nearest ? "the nearest is" : "on screen is", frame,
            index.seconds(frame)));
  }
  return frame;
}

}  // namespace reelfeed
