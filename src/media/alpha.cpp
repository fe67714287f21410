#include "media/alpha.hpp"

#include <algorithm>
#include <array>

namespace reelfeed {
namespace {

/// Most pictures with an alpha channel do not use it, so this check is quick and copies nothing.
bool has_opaque_bytes(const AVFrame& picture, const AVComponentDescriptor& alpha) {
  if (alpha.depth != 8) return false;
  for (std::ptrdiff_t y = 0; y < picture.height; ++y) {
    const std::uint8_t* row = picture.data[alpha.plane] + y * picture.linesize[alpha.plane];
    unsigned common = 255;
    for (std::ptrdiff_t x = 0; x < picture.width; ++x) common &= row[alpha.offset + x * alpha.step];
    if (common != 255) return false;
  }
  return true;
}

}  // namespace

Alpha::Alpha(const AVFrame& picture, const Stream& stream) {
  const AVPixFmtDescriptor& pixels =
      *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(picture.format));
  // Floats come from OpenEXR, whose colour is already multiplied by its alpha.
  if (!(pixels.flags & AV_PIX_FMT_FLAG_ALPHA) || pixels.flags & AV_PIX_FMT_FLAG_FLOAT) return;
  const int component = pixels.nb_components - 1;
  if (has_opaque_bytes(picture, pixels.comp[component])) return;
  most_ = (1 << pixels.comp[component].depth) - 1;
  samples_.resize(Size{picture.width, picture.height}.area());
  std::array<const std::uint8_t*, 4> planes{};
  std::copy_n(picture.data, planes.size(), planes.begin());
  for (int y = 0; y < picture.height; ++y) {
    av_read_image_line(&samples_[std::ptrdiff_t{y} * picture.width], planes.data(),
                       picture.linesize, &pixels, 0, y, component, picture.width, 0);
  }
  const auto all_are = [&](int value) {
    return std::ranges::count(samples_, value) == std::ssize(samples_);
  };
  // In uncompressed AVI, the fourth byte is padding unless the writer has put something there.
  const bool may_be_padding = stream.container == "avi" && stream.codec_tag == 0;
  if (all_are(most_) || (may_be_padding && all_are(0))) samples_.clear();
}

template <typename Sample>
void Alpha::composite_plane(std::uint8_t* data, std::ptrdiff_t pitch_bytes,
                            const FrameFormat& format, int plane) const {
  const bool chroma = plane > 0 && format.model == Model::yuv;
  const int level = chroma ? 128 : format.colour.full_range ? 0 : 16;
  const auto black = static_cast<float>(level << (format.depth - 8));
  const int shift_x = chroma ? format.chroma_shift_x : 0;
  const int shift_y = chroma ? format.chroma_shift_y : 0;
  const auto [width, height] = format.size;
  const Size size = format.plane_size(plane);
  // A subsampled value takes the mean alpha of its corners.
  const float unit = 0.25F / static_cast<float>(most_);
  for (int y = 0; y < size.height; ++y) {
    auto* row = reinterpret_cast<Sample*>(data + y * pitch_bytes);
    const std::ptrdiff_t last_y = std::min((y + 1) << shift_y, height) - 1;
    const std::uint16_t* top = &samples_[(std::ptrdiff_t{y} << shift_y) * width];
    const std::uint16_t* bottom = &samples_[last_y * width];
    for (int x = 0; x < size.width; ++x) {
      const int left = x << shift_x;
      const int right = std::min((x + 1) << shift_x, width) - 1;
      const auto sum = static_cast<float>(top[left] + top[right] + bottom[left] + bottom[right]);
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative.
      row[x] = static_cast<Sample>(black + (row[x] - black) * sum * unit + 0.5F);
    }
  }
}

void Alpha::composite(AVFrame& planar, const FrameFormat& format) const {
  for (int i = 0; i < format.planes(); ++i) {
    format.depth > 8 ? composite_plane<std::uint16_t>(planar.data[i], planar.linesize[i], format, i)
                     : composite_plane<std::uint8_t>(planar.data[i], planar.linesize[i], format, i);
  }
}

}  // namespace reelfeed
