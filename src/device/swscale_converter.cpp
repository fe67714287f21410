#include "device/swscale_converter.hpp"

#include <fmt/core.h>

#include <algorithm>

extern "C" {
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include "core/arithmetic.hpp"
#include "core/trace.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

/// On other processors, libswscale writes a warning into the program's log for each context.
#ifdef __x86_64__
constexpr bool kSwscaleIsQuiet = true;
#else
constexpr bool kSwscaleIsQuiet = false;
#endif

AVPixelFormat yuv_pixel_format(const FrameFormat& format) {
  const int across = 4 >> format.chroma_shift_x;
  const std::string name = fmt::format("yuv4{}{}p{}", across, format.chroma_shift_y ? 0 : across,
                                       format.depth > 8 ? std::to_string(format.depth) : "");
  const bool named =
      format.model == Model::yuv && format.padding_bits == 0 && format.chroma_shift_y < 2;
  return named ? av_get_pix_fmt(name.c_str()) : AV_PIX_FMT_NONE;
}

template <typename Sample>
void unpack_rgb(const Plane& from, Size size, const Planes& to) {
  for (std::ptrdiff_t y = 0; y < size.height; ++y) {
    const auto* rgb = reinterpret_cast<const Sample*>(from.data + y * from.pitch_bytes);
    const auto row = [&](int c) {
      return reinterpret_cast<Sample*>(to[c].data + y * to[c].pitch_bytes);
    };
    const std::array<Sample*, 3> rows{row(0), row(1), row(2)};
    if (to[0].step_bytes > static_cast<std::ptrdiff_t>(sizeof(Sample))) {
      std::copy_n(rgb, 3 * size.width, rows[0]);
      continue;
    }
    for (std::ptrdiff_t x = 0; x < size.width; ++x) {
      rows[0][x] = rgb[3 * x];
      rows[1][x] = rgb[3 * x + 1];
      rows[2][x] = rgb[3 * x + 2];
    }
  }
}

}  // namespace

void SwscaleConverter::Free::operator()(SwsContext* context) const { sws_freeContext(context); }

bool SwscaleConverter::applies(const FrameFormat& format, const Recipe& recipe) {
  // Tone mapping needs more precision, and libswscale would take YCgCo for BT.601.
  return kSwscaleIsQuiet && recipe.swscale && (recipe.keeps_hdr || !format.colour.is_hdr()) &&
         format.matrix() != Matrix::ycgco && format.matrix() != Matrix::rgb &&
         yuv_pixel_format(format) != AV_PIX_FMT_NONE;
}

void SwscaleConverter::prepare(const FrameFormat& format, bool deep) {
  if (context_ && format == format_ && deep == deep_) return;
  const auto [width, height] = format.size;
  context_.reset(sws_getContext(width, height, yuv_pixel_format(format), width, height,
                                deep ? AV_PIX_FMT_RGB48 : AV_PIX_FMT_RGB24, SWS_BICUBIC, nullptr,
                                nullptr, nullptr));
  if (!context_) throw UsageError(fmt::format("libswscale cannot convert {}x{}", width, height));
  constexpr int kUnchanged = 1 << 16;
  const int* matrix = sws_getCoefficients(static_cast<int>(format.matrix()));
  sws_setColorspaceDetails(context_.get(), matrix, format.colour.full_range ? 1 : 0, matrix, 1, 0,
                           kUnchanged, kUnchanged);
  format_ = format;
  deep_ = deep;
}

std::optional<Frame> SwscaleConverter::convert(const Frame& in, const Recipe& recipe,
                                               const Planes& into) {
  const StageScope scope(Stage::transform);
  const Size size = in.format.size;
  const bool deep = in.format.depth > 8 && recipe.sample != SampleType::u8;
  prepare(in.format, deep);

  // libswscale writes whole vectors, so it cannot be given the caller's rows.
  const int pitch = round_up(size.width, 64) * (deep ? 6 : 3);
  packed_.resize(static_cast<std::size_t>(pitch) * (size.height + 1));
  std::array<const std::uint8_t*, 4> from{};
  std::array<int, 4> from_pitches{};
  for (int i = 0; i < 3; ++i) {
    from[i] = in.planes[i].data;
    from_pitches[i] = static_cast<int>(in.planes[i].pitch_bytes);
  }
  const std::array<std::uint8_t*, 4> to{packed_.data()};
  const std::array<int, 4> to_pitches{pitch};
  sws_scale(context_.get(), from.data(), from_pitches.data(), 0, size.height, to.data(),
            to_pitches.data());

  const auto unpack = deep ? unpack_rgb<std::uint16_t> : unpack_rgb<std::uint8_t>;
  if (recipe.ops.empty() && recipe.sample == SampleType::u8 && recipe.size == size &&
      in.format.orientation == Orientation{}) {
    unpack({packed_.data(), pitch}, size, into);
    return std::nullopt;
  }
  const FrameFormat format{
      .size = size,
      .model = Model::rgb,
      .depth = deep ? 16 : 8,
      .colour = {Matrix::rgb, in.format.colour.primaries, in.format.colour.transfer, true},
      .orientation = in.format.orientation};
  const Layout layout = Layout::planar(format);
  planar_.resize(layout.bytes);
  Frame out = layout.view(format, planar_.data(), false);
  out.pixel_aspect = in.pixel_aspect;
  unpack({packed_.data(), pitch}, size, out.planes);
  return out;
}

}  // namespace reelfeed
