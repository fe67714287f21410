#include "plan/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/require.hpp"
#include "core/text.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

using Frames = std::vector<std::int64_t>;

/// How many of the frames, and the end of the last, come before `seconds`.
std::int64_t count_before(const Index& index, double seconds) {
  const double ticks = seconds / index.stream->time_base.value();
  const auto earlier = [&](std::int64_t time) {
    return static_cast<double>(time - index.times[0]) < ticks;
  };
  return std::partition_point(index.times.begin(), index.times.end(), earlier) -
         index.times.begin();
}

/// The frame on screen, or the next if the time is nearer to its start and within the tolerance.
/// It is -1 before the first frame, and the number of frames after the last.
std::int64_t frame_at(const Index& index, double seconds) {
  const std::int64_t next = count_before(index, seconds + 1e-9);
  if (next > index.frames()) return index.frames();
  const double early = index.seconds(next) - seconds;
  const bool rounded = early <= time_tolerance(index, seconds) &&
                       (next == 0 || early < seconds - index.seconds(next - 1));
  return (rounded ? count_before(index, index.seconds(next) + 1e-9) : next) - 1;
}

Frames by_slice(const Slice& slice, std::int64_t total, std::int64_t first, std::int64_t end) {
  const auto place = [&](std::int64_t n) {
    return std::clamp<std::int64_t>(n < 0 ? n + total : n, 0, total);
  };
  const std::int64_t stop = std::min(end, place(slice.stop.value_or(total)));
  const std::int64_t step = std::min(slice.step, total);
  Frames frames;
  for (std::int64_t n = place(slice.start.value_or(0)); n < stop; n += step) {
    if (n >= first) frames.push_back(n);
  }
  return frames;
}

Frames by_rate(const Index& index, const Selection& selection, std::int64_t first,
               std::int64_t end) {
  const double start = selection.start.value_or(0);
  const double slack = time_tolerance(index, start);
  // How many of the sample times come before `seconds`.
  const auto samples_before = [&](double seconds) {
    return std::max(0.0, std::ceil((seconds - slack - start) * *selection.fps));
  };
  Frames frames;
  for (std::int64_t n = first; n < end; ++n) {
    const double until = std::min(index.seconds(n + 1), selection.end.value_or(INFINITY));
    if (samples_before(until) > samples_before(index.seconds(n))) frames.push_back(n);
  }
  return frames;
}

Frames by_count(std::int64_t count, std::int64_t first, std::int64_t end) {
  count = std::min(count, end - first);
  const std::int64_t gaps = std::max<std::int64_t>(count - 1, 1);
  Frames frames;
  for (std::int64_t i = 0; i < count; ++i) {
    frames.push_back(first + (i * (end - first - 1) + gaps / 2) / gaps);
  }
  return frames;
}

Frames key_frames(const Index& index, std::int64_t first, std::int64_t end) {
  if (!index.images.empty()) return by_count(end - first, first, end);
  Frames frames;
  for (auto start = std::ranges::lower_bound(index.starts, first, {}, &RandomAccessPoint::frame);
       start != index.starts.end() && start->frame < end; ++start) {
    frames.push_back(start->frame);
  }
  return frames;
}

}  // namespace

Slice Slice::parse(std::string_view text) {
  const auto wrong = [&] {
    return UsageError(fmt::format("--frames {}: expected START:STOP:STEP, as in 0:100:4", text));
  };
  std::vector<std::optional<std::int64_t>> numbers;
  for (const auto part : split(text, ':')) {
    numbers.push_back(parse_number<std::int64_t>(part));
    if (!numbers.back() && !part.empty()) throw wrong();
  }
  if (numbers.size() > 3 || text.empty()) throw wrong();
  if (numbers.size() == 1) {
    const std::int64_t only = std::min(*numbers[0], INT64_MAX - 1);
    return {only, only == -1 ? std::nullopt : std::optional(only + 1)};
  }
  numbers.resize(3);
  return {numbers[0], numbers[1], numbers[2].value_or(1)};
}

double parse_time(std::string_view text) {
  const auto parts = split(text, ':');
  double seconds = 0;
  for (const auto part : parts) {
    const auto value = parse_number<double>(part);
    if (!value || std::signbit(*value) || parts.size() > 3) {
      throw UsageError(fmt::format("'{}' is not a time; expected seconds or [H:]M:S", text));
    }
    seconds = seconds * 60 + *value;
  }
  return seconds;
}

void validate(const Selection& s) {
  require(int{s.frames.has_value()} + int{s.fps.has_value()} + int{s.count.has_value()} <= 1,
          "use only one of --frames, --fps and --count");
  require(!s.keyframes || !(s.frames || s.fps || s.count),
          "--keyframes does not combine with --frames, --fps or --count");
  require(!s.frames || s.frames->step > 0, "the step of --frames must be 1 or more");
  require(!s.fps || (*s.fps > 0 && *s.fps <= 1e6), "--fps must be above 0, and a million at most");
  require(!s.count || *s.count > 0, "--count must be 1 or more");
  require(s.start.value_or(0) >= 0, "--start must not be negative");
  require(!s.end || *s.end > s.start.value_or(0), "--end must come after --start");
}

double time_tolerance(const Index& index, double seconds) {
  const std::int64_t resolution = index.stream->time_resolution;
  const double tick = index.stream->time_base.value() * static_cast<double>(resolution);
  const std::int64_t steps = std::max<std::int64_t>(index.frames() - 1, 1);
  const std::int64_t ticks = (index.times[steps] - index.times[0]) / resolution;
  // Times count from the first frame, which is rounded too, so the error can be nearly a tick.
  const double by_tick = ticks % steps == 0 ? std::min(tick, 1e-3) / 2
                         : tick <= 2e-3     ? tick - 1e-8
                                            : std::min(tick / 2, 5e-3);
  const auto single = static_cast<float>(std::abs(seconds));
  const double by_float = single == std::abs(seconds) ? single - std::nextafter(single, 0.0F) : 0;
  const double step = tick * static_cast<double>(ticks) / static_cast<double>(steps);
  return std::min(std::max(by_tick, 1e-4) + (std::isfinite(single) ? by_float : 0), step / 3) +
         1e-9;
}

double snap_to_frame(const Index& index, double seconds, bool from_end) {
  constexpr double kMillisecondRounding = 5e-4;
  const double reach = kMillisecondRounding + (from_end ? 2 : 1) * time_tolerance(index, seconds);
  const std::int64_t next = std::min(count_before(index, seconds), index.frames());
  const double after = index.seconds(next);
  const double before = index.seconds(std::max<std::int64_t>(next - 1, 0));
  const double nearest = after - seconds < seconds - before ? after : before;
  return std::abs(nearest - seconds) <= reach + 1e-9 ? nearest : seconds;
}

std::optional<std::int64_t> frame_on_screen(const Index& index, double seconds) {
  const std::int64_t frame = frame_at(index, seconds);
  if (frame >= 0 && seconds < index.seconds(index.frames()) - 1e-9) {
    return std::min(frame, index.frames() - 1);
  }
  return std::nullopt;
}

std::string no_frame_at(const Index& index, double seconds) {
  return fmt::format("{}: has no frame at {} s; it lasts {:.3f} s", index.stream->path, seconds,
                     index.seconds(index.frames()));
}

std::vector<std::int64_t> select_frames(const Index& index, const Selection& selection) {
  const std::int64_t total = index.frames();
  const std::int64_t first =
      selection.start.value_or(0) > 0 ? frame_at(index, *selection.start) : 0;
  const double until = selection.end.value_or(INFINITY);
  const std::int64_t end =
      std::min(total, count_before(index, until - time_tolerance(index, until)));
  if (first >= end) return {};
  if (selection.keyframes) return key_frames(index, first, end);
  if (selection.fps) return by_rate(index, selection, first, end);
  if (selection.count) return by_count(*selection.count, first, end);
  return by_slice(selection.frames.value_or(Slice{}), total, first, end);
}

}  // namespace reelfeed
