#include "curate/clip_frames.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "plan/selection.hpp"

namespace reelfeed {
namespace {

/// The first frame that the packets before this random access point do not show. In an open GOP
/// that is a leading picture. `point` may be one past the last.
std::int64_t first_frame_from(const Index& index, std::size_t point) {
  if (point == index.starts.size()) return index.frames();
  std::int64_t first = index.starts[point].frame;
  const std::int64_t end =
      point + 1 < index.starts.size() ? index.starts[point + 1].packet : std::ssize(index.packets);
  for (std::int64_t i = index.starts[point].packet; i < std::min(end, std::ssize(index.packets));
       ++i) {
    if (index.packets[i].frame >= 0) first = std::min<std::int64_t>(first, index.packets[i].frame);
  }
  return first;
}

/// How many random access points come before this frame.
std::size_t points_before(const Index& index, std::int64_t frame) {
  return std::ranges::lower_bound(index.starts, frame, {}, &RandomAccessPoint::frame) -
         index.starts.begin();
}

}  // namespace

Scene range_of(const Index& index, const Selection& selection) {
  const auto ends =
      select_frames(index, {.count = 2, .start = selection.start, .end = selection.end});
  if (ends.empty()) return {};
  const std::int64_t total = index.frames();
  const auto place = [&](std::int64_t n) { return n < 0 ? n + total : n; };
  const Slice slice = selection.frames.value_or(Slice{});
  const std::int64_t first = std::max(ends.front(), place(slice.start.value_or(0)));
  const std::int64_t stop = std::min(ends.back() + 1, place(slice.stop.value_or(total)));
  return first < stop ? Scene(first, stop) : Scene();
}

Scene range_of(const Index& index, const InputRow& row) {
  const std::int64_t total = index.frames();
  const double length = row.in_frames ? static_cast<double>(total) : index.seconds(total);
  const Excerpt& asked = row.source.excerpt;
  const double start = asked.start + (asked.start < 0 ? length : 0);
  const double end = asked.end + (asked.end <= 0 ? length : 0);
  // Lists give rounded times, so the end may be late by less than a frame.
  const double slack = row.in_frames ? 1e-6 : length / static_cast<double>(total) - 1e-6;
  const auto refuse = [&](const char* what) {
    const char* unit = row.in_frames ? "frames" : "s";
    throw InputError(row.source.name,
                     fmt::format("the range from {:g} to {:g} {} {}; the video has {:g} {}", start,
                                 end, unit, what, length, unit));
  };
  if (end > length + slack || start >= length) refuse("goes past the end");
  if (start < 0) refuse("begins before the start");
  const Scene range =
      row.in_frames
          ? Scene(static_cast<std::int64_t>(start), static_cast<std::int64_t>(end))
          : range_of(index, Selection{.start = snap_to_frame(index, start, asked.start < 0),
                                      .end = snap_to_frame(index, end, asked.end < 0)});
  if (range.first >= range.second) refuse("holds no frame");
  return range;
}

Selection selection_within(const Index& index, Scene range, const Selection& user) {
  Selection within = user;
  within.start = within.end = std::nullopt;
  if (user.fps || user.count || user.keyframes) {
    within.start = index.seconds(range.first);
    if (range.second < index.frames()) within.end = index.seconds(range.second);
  } else {
    within.frames = Slice{range.first, range.second, user.frames.value_or(Slice{}).step};
  }
  return within;
}

Scene widen_to_gops(const Index& index, Scene range) {
  const std::size_t first = points_before(index, range.first + 1) - 1;
  std::size_t stop = points_before(index, range.second);
  while (first_frame_from(index, stop) < range.second) ++stop;
  return {index.starts[first].frame, first_frame_from(index, stop)};
}

Scene narrow_to_gops(const Index& index, Scene range) {
  const std::size_t first = points_before(index, range.first);
  std::size_t stop = points_before(index, range.second);
  while (stop > first && first_frame_from(index, stop) > range.second) --stop;
  if (stop <= first) return {};
  return {index.starts[first].frame, first_frame_from(index, stop)};
}

std::vector<Scene> divide_at_gops(const Index& index, Scene range, double seconds) {
  std::vector<Scene> parts;
  const double most = seconds + time_tolerance(index);
  const std::size_t end = points_before(index, range.second);
  for (std::size_t point = points_before(index, range.first); point < end; ++point) {
    const std::int64_t stop = first_frame_from(index, point + 1);
    if (parts.empty() || index.seconds(stop) - index.seconds(parts.back().first) > most)
      parts.emplace_back(index.starts[point].frame, stop);
    parts.back().second = stop;
  }
  return parts;
}

}  // namespace reelfeed
