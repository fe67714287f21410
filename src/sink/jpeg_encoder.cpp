#include "sink/jpeg_encoder.hpp"

#include <string>

#include "core/trace.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

Bytes JpegEncoder::encode(const Frame& frame, int quality) {
  const StageScope scope(Stage::encode);
  const auto [width, height] = frame.format.size;
  // The worst case is large, but only the pages that get written cost memory.
  unsigned long size = tjBufSize(width, height, TJSAMP_420);
  if (size > capacity_) {
    buffer_.reset(tjAlloc(static_cast<int>(size)));
    capacity_ = buffer_ ? size : 0;
    if (!buffer_) throw std::bad_alloc();
  }
  std::array<const std::uint8_t*, 3> planes{};
  std::array<int, 3> pitches{};
  for (int i = 0; i < 3; ++i) {
    planes[i] = frame.planes[i].data;
    pitches[i] = static_cast<int>(frame.planes[i].pitch_bytes);
  }
  std::uint8_t* out = buffer_.get();
  if (tjCompressFromYUVPlanes(encoder_.get(), planes.data(), width, pitches.data(), height,
                              TJSAMP_420, &out, &size, quality,
                              TJFLAG_NOREALLOC | TJFLAG_ACCURATEDCT) != 0) {
    throw Error(std::string("JPEG encoding failed: ") + tjGetErrorStr2(encoder_.get()));
  }
  return {out, size};
}

}  // namespace reelfeed
