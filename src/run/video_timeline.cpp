#include "run/video_timeline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "media/ffmpeg.hpp"
#include "plan/selection.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

Ratio exact_rate(double rate) {
  const double ntsc = std::round(rate * 1.001);
  if (rate != std::round(rate) && std::abs(rate * 1.001 - ntsc) < std::min(0.005, rate / 5000)) {
    return {static_cast<int>(ntsc) * 1000, 1001};
  }
  const AVRational exact = av_d2q(rate, 60000);
  return {exact.num, exact.den};
}

SteadyFrames steady_frames(const Index& index, const Selection& selection, Ratio rate) {
  // A damaged time can make a short video last for years.
  constexpr double kMostOutputFrames = 1e8;
  const double start = selection.start.value_or(0);
  const double end = std::min(index.seconds(index.frames()), selection.end.value_or(INFINITY));
  const double length = std::max(1.0, std::round((end - start) * rate.value()));
  if (length > kMostOutputFrames) {
    throw UsageError(
        fmt::format("{}: its {:.0f} s would become {:.0f} frames; lower --fps or --end",
                    index.stream->path, end - start, length));
  }
  const auto count = static_cast<std::int64_t>(length);
  SteadyFrames steady;
  for (std::int64_t slot = 0; slot < count; ++slot) {
    const double seconds = start + static_cast<double>(slot * rate.den) / rate.num;
    const std::int64_t frame = frame_on_screen(index, seconds).value_or(index.frames() - 1);
    if (!steady.frames.empty() && frame <= steady.frames.back()) continue;
    steady.frames.push_back(frame);
    steady.slots.push_back(slot);
  }
  steady.slots.push_back(count);
  return steady;
}

std::vector<std::int64_t> source_times(const Index& index, std::span<const std::int64_t> frames,
                                       const Selection& selection) {
  const std::vector<std::int64_t>& source = index.times;
  std::vector<std::int64_t> times;
  times.reserve(frames.size() + 1);
  for (const std::int64_t frame : frames) times.push_back(source[frame]);
  std::int64_t end = source[frames.back() + 1];
  if (const std::size_t n = times.size(); n > 1 && frames[n - 1] - frames[n - 2] > 1) {
    const double asked = selection.end.value_or(INFINITY) / index.stream->time_base.value();
    const auto limit =
        std::llround(std::min(asked, static_cast<double>(source.back() - source[0])));
    end = std::max(end, std::min<std::int64_t>(2 * times[n - 1] - times[n - 2], source[0] + limit));
  }
  times.push_back(end);
  return times;
}

Ratio average_rate(std::span<const std::int64_t> times, Ratio time_base) {
  const double seconds = static_cast<double>(times.back() - times[0]) * time_base.value();
  const double rate = seconds > 0 ? static_cast<double>(times.size() - 1) / seconds : 30;
  const AVRational ratio = av_d2q(std::clamp(rate, 0.01, 1000.0), 60000);
  return {ratio.num, ratio.den};
}

}  // namespace reelfeed
