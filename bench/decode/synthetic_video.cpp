#include "bench/decode/synthetic_video.hpp"

#include <cmath>
#include <cstdlib>
#include <numeric>

#include "core/host.hpp"
#include "sink/join.hpp"
#include "sink/segment_writer.hpp"

namespace reelfeed::bench {
namespace {

constexpr int kFrames = 60;
constexpr Size kSize{1920, 1080};

}  // namespace

SyntheticVideo::SyntheticVideo() {
  // Each frame is a window on one larger picture.
  const Size whole{kSize.width + 4 * kFrames, kSize.height + 2 * kFrames};
  std::vector<std::uint8_t> texture(whole.area());
  for (std::size_t i = 0; i < texture.size(); ++i) {
    const auto [y, x] = std::div(static_cast<int>(i), whole.width);
    texture[i] = static_cast<std::uint8_t>(128 + 50 * std::sin(x / 41.0) * std::cos(y / 29.0) +
                                           30 * std::sin(x * y / 9000.0));
  }
  const FrameFormat format{
      .size = kSize, .chroma_shift_x = 1, .chroma_shift_y = 1, .colour = {Matrix::bt709}};
  JoinPlan plan;
  plan.settings = {choose_encoder("libx264", path()), "veryfast", 23, format, {30, 1}, {}};
  plan.segments = {folder_ / "only.segment"};
  plan.time_base = {1, 30};
  plan.times.resize(kFrames + 1);
  std::iota(plan.times.begin(), plan.times.end(), 0);

  CancelToken cancel;
  StagedFile segment(folder_.path(), plan.segments[0]);
  SegmentWriter writer(plan.settings, kFrames, usable_cores(), segment, cancel);
  for (std::ptrdiff_t n = 0; n < kFrames; ++n) {
    const auto window = [&](std::ptrdiff_t x, std::ptrdiff_t y) {
      return Plane{&texture[y * whole.width + x], whole.width};
    };
    const Frame frame{format,
                      {window(4 * n, 2 * n), window(2 * n, n), window(2 * n + 500, n + 300)}};
    writer.put(frame);
  }
  writer.finish();

  StagedFile file(folder_.path(), path());
  join_segments(plan, file, cancel);
  file.commit(false);
}

}  // namespace reelfeed::bench
