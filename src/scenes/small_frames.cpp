#include "scenes/small_frames.hpp"

#include <algorithm>

namespace reelfeed {

Recipe small_frame_recipe(const Stream& stream) {
  return {.ops = {{.kind = Op::Kind::resize, .size = {kSmallFrameSide, kSmallFrameSide}}},
          .planar = yuv420(kJfifColour),
          .stream = StreamTraits::of(stream)};
}

std::size_t frames_per_scan_task(const Stream& stream) {
  return std::clamp<std::int64_t>((1 << 28) / stream.format.size.area(), 16, 256);
}

}  // namespace reelfeed
