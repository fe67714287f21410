// Compositing over black, so that the colour of transparent pixels does not show.
#pragma once
#include <cstdint>
#include <vector>

#include "media/ffmpeg.hpp"

namespace reelfeed {

/// The straight alpha of one picture.
class Alpha {
 public:
  /// Opaque.
  Alpha() = default;
  /// Takes any pixel format but a palette.
  Alpha(const AVFrame& picture, const Stream& stream);

  bool is_opaque() const { return samples_.empty(); }
  /// Multiplies the same picture by it, once that is planar and writable.
  void composite(AVFrame& planar, const FrameFormat& format) const;

 private:
  template <typename Sample>
  void composite_plane(std::uint8_t* data, std::ptrdiff_t pitch_bytes, const FrameFormat& format,
                       int plane) const;

  std::vector<std::uint16_t> samples_;
  int most_ = 0;
};

}  // namespace reelfeed
