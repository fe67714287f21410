#include "media/picture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "media/alpha.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

struct Siting {
  AVChromaLocation location;
  float x;
  float y;
};

constexpr std::array<Siting, 6> kSitings{{{AVCHROMA_LOC_LEFT, 0, 0.5F},
                                          {AVCHROMA_LOC_CENTER, 0.5F, 0.5F},
                                          {AVCHROMA_LOC_TOPLEFT, 0, 0},
                                          {AVCHROMA_LOC_TOP, 0.5F, 0},
                                          {AVCHROMA_LOC_BOTTOMLEFT, 0, 1},
                                          {AVCHROMA_LOC_BOTTOM, 0.5F, 1}}};

Colour make_colour(AVColorSpace matrix, AVColorPrimaries primaries,
                   AVColorTransferCharacteristic transfer, AVColorRange range,
                   AVChromaLocation location) {
  Colour colour{matrix == AVCOL_SPC_RESERVED ? Matrix::unspecified : static_cast<Matrix>(matrix),
                primaries, transfer, range == AVCOL_RANGE_JPEG};
  for (const Siting& siting : kSitings) {
    if (siting.location != location) continue;
    colour.siting_x = siting.x;
    colour.siting_y = siting.y;
  }
  return colour;
}

const AVPixFmtDescriptor& pixels_of(const AVFrame& picture) {
  return *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(picture.format));
}

Model model_of(const AVPixFmtDescriptor& pixels) {
  if (pixels.flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) return Model::rgb;
  return pixels.nb_components < 3 ? Model::gray : Model::yuv;
}

bool is_planar(const AVPixFmtDescriptor& pixels) {
  constexpr auto kUnusual = AV_PIX_FMT_FLAG_BE | AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_BITSTREAM |
                            AV_PIX_FMT_FLAG_FLOAT | AV_PIX_FMT_FLAG_BAYER;
  const auto own_plane = [](const AVComponentDescriptor& component) {
    return component.depth >= 8 && component.step == (component.depth > 8 ? 2 : 1);
  };
  return !(pixels.flags & kUnusual) &&
         std::all_of(pixels.comp, pixels.comp + pixels.nb_components, own_plane);
}

av::Handle<AVFrame> allocate(AVPixelFormat format, const AVFrame& like) {
  auto picture = av::own(av_frame_alloc());
  picture->format = format;
  picture->width = like.width;
  picture->height = like.height;
  if (av_frame_get_buffer(picture.get(), 0) < 0) throw std::bad_alloc();
  av_frame_copy_props(picture.get(), &like);
  return picture;
}

AVPixelFormat planar_equivalent(const AVPixFmtDescriptor& pixels) {
  const bool deep = pixels.comp[0].depth > 8;
  switch (model_of(pixels)) {
    case Model::rgb: return deep ? AV_PIX_FMT_GBRP16 : AV_PIX_FMT_GBRP;
    case Model::gray: return deep ? AV_PIX_FMT_GRAY16 : AV_PIX_FMT_GRAY8;
    case Model::yuv: break;
  }
  if (pixels.log2_chroma_h > 0) return deep ? AV_PIX_FMT_YUV420P16 : AV_PIX_FMT_YUV420P;
  if (pixels.log2_chroma_w > 0) return deep ? AV_PIX_FMT_YUV422P16 : AV_PIX_FMT_YUV422P;
  return deep ? AV_PIX_FMT_YUV444P16 : AV_PIX_FMT_YUV444P;
}

av::Handle<AVFrame> repack(const AVFrame& in, const Stream& stream) {
  const auto from = static_cast<AVPixelFormat>(in.format);
  const AVPixelFormat to = planar_equivalent(*av_pix_fmt_desc_get(from));
  const av::Handle<SwsContext> converter(
      sws_getContext(in.width, in.height, from, in.width, in.height, to,
                     SWS_POINT | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP,
                     nullptr, nullptr, nullptr));
  if (!converter) {
    throw InputError(stream.path,
                     fmt::format("pixel format {} is not supported", av_get_pix_fmt_name(from)));
  }
  auto out = allocate(to, in);
  sws_scale(converter.get(), in.data, in.linesize, 0, in.height, out->data, out->linesize);
  return out;
}

/// swscale takes palettes through YUV, which would change their colours. This composites too.
av::Handle<AVFrame> look_up_palette(const AVFrame& in) {
  auto out = allocate(AV_PIX_FMT_RGB24, in);
  const auto* palette = reinterpret_cast<const std::uint32_t*>(in.data[1]);
  for (std::ptrdiff_t y = 0; y < in.height; ++y) {
    std::uint8_t* rgb = out->data[0] + y * out->linesize[0];
    for (const std::uint8_t entry : Bytes(in.data[0] + y * in.linesize[0], in.width)) {
      const std::uint32_t argb = palette[entry];
      for (const int shift : {16, 8, 0})
        *rgb++ = ((argb >> shift & 255) * (argb >> 24) + 127) / 255;
    }
  }
  return out;
}

}  // namespace

Colour colour_of(const AVCodecParameters& p) {
  return make_colour(p.color_space, p.color_primaries, p.color_trc, p.color_range,
                     p.chroma_location);
}

void set_colour(AVCodecContext& context, const Colour& colour) {
  context.colorspace = static_cast<AVColorSpace>(colour.matrix);
  context.color_primaries = static_cast<AVColorPrimaries>(colour.primaries);
  context.color_trc = static_cast<AVColorTransferCharacteristic>(colour.transfer);
  context.color_range = colour.full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_UNSPECIFIED;
  for (const Siting& siting : kSitings) {
    if (siting.x == colour.siting_x && siting.y == colour.siting_y) {
      context.chroma_sample_location = siting.location;
    }
  }
}

Orientation orientation_of(const std::int32_t* display_matrix) {
  if (!display_matrix) return {};
  // A stored point (x, y) is shown at (a·x + c·y, b·x + d·y).
  const std::int64_t a = display_matrix[0];
  const std::int64_t b = display_matrix[1];
  const std::int64_t c = display_matrix[3];
  const std::int64_t d = display_matrix[4];
  if (std::abs(b) > std::abs(a)) return {true, c < 0, b < 0};
  return {false, a < 0, d < 0};
}

FrameFormat format_of(const AVFrame& picture, const Stream& stream) {
  const AVPixFmtDescriptor& pixels = pixels_of(picture);
  FrameFormat format{
      .size = {picture.width, picture.height},
      .model = model_of(pixels),
      .depth = pixels.comp[0].depth,
      .padding_bits = pixels.comp[0].shift,
      .chroma_shift_x = pixels.log2_chroma_w,
      .chroma_shift_y = pixels.log2_chroma_h,
      .colour = make_colour(picture.colorspace, picture.color_primaries, picture.color_trc,
                            picture.color_range, picture.chroma_location),
      .orientation = stream.format.orientation};
  if (format.model == Model::rgb || std::string_view(pixels.name).starts_with("yuvj") ||
      (format.model == Model::gray && picture.color_range != AVCOL_RANGE_MPEG)) {
    format.colour.full_range = true;
  }
  if (format.model == Model::yuv && format.colour.matrix > Matrix::bt2020) {
    throw InputError(stream.path, fmt::format("colour matrix {} is not supported",
                                              static_cast<int>(format.colour.matrix)));
  }
  return format;
}

Frame to_frame(av::Handle<AVFrame> picture, const Stream& stream, bool straight_alpha) {
  if (picture->format == AV_PIX_FMT_PAL8) picture = look_up_palette(*picture);
  const Alpha alpha = straight_alpha ? Alpha(*picture, stream) : Alpha();
  if (!is_planar(pixels_of(*picture))) picture = repack(*picture, stream);
  if (!alpha.is_opaque()) {
    if (av_frame_make_writable(picture.get()) < 0) throw std::bad_alloc();
    alpha.composite(*picture, format_of(*picture, stream));
  }
  picture->crop_left += stream.crop.left;
  picture->crop_top += stream.crop.top;
  picture->crop_right += stream.crop.right;
  picture->crop_bottom += stream.crop.bottom;
  if (av_frame_apply_cropping(picture.get(), AV_FRAME_CROP_UNALIGNED) < 0) {
    throw InputError(stream.path, "it crops more than the whole picture");
  }
  const AVPixFmtDescriptor& pixels = pixels_of(*picture);

  Frame frame{format_of(*picture, stream)};
  const FrameFormat& format = frame.format;
  for (int i = 0; i < format.planes(); ++i) {
    const int plane = pixels.comp[i].plane;
    frame.planes[i] = {picture->data[plane], picture->linesize[plane], format.sample_bytes()};
  }
  // Viewers show an image's pixels as squares, whatever resolution it states.
  const auto [num, den] = picture->sample_aspect_ratio;
  if (num > 0 && den > 0 && stream.access != Access::images) frame.pixel_aspect = {num, den};
  frame.owner = std::shared_ptr<AVFrame>(std::move(picture));
  return frame;
}

}  // namespace reelfeed
