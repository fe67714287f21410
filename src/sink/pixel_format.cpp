#include "sink/pixel_format.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "media/ffmpeg_writing.hpp"
#include "reelfeed/error.hpp"
#include "sink/video_codecs.hpp"

namespace reelfeed {
namespace {

/// Nothing unless each sample is a byte or a 16-bit word of its own.
std::optional<FrameFormat> samples_of(const AVPixFmtDescriptor& pixels) {
  constexpr auto kUnusable = AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_BITSTREAM |
                             AV_PIX_FMT_FLAG_HWACCEL | AV_PIX_FMT_FLAG_FLOAT |
                             AV_PIX_FMT_FLAG_BAYER;
  const int depth = pixels.comp[0].depth;
  const auto whole = [&](const AVComponentDescriptor& component) {
    return component.depth == depth && (component.shift == 0 || component.shift + depth == 16);
  };
  const std::string_view name = pixels.name;
  if ((pixels.flags & kUnusable) || depth < 8 || depth > 16 || name.starts_with("yuvj") ||
      name.starts_with("xyz") ||
      !std::all_of(pixels.comp, pixels.comp + pixels.nb_components, whole)) {
    return std::nullopt;
  }
  const Model model = pixels.flags & AV_PIX_FMT_FLAG_RGB ? Model::rgb
                      : pixels.nb_components < 3         ? Model::gray
                                                         : Model::yuv;
  return FrameFormat{.model = model,
                     .depth = depth,
                     .chroma_shift_x = pixels.log2_chroma_w,
                     .chroma_shift_y = pixels.log2_chroma_h};
}

bool has_plain_planes(const AVPixFmtDescriptor& pixels) {
  return !(pixels.flags & (AV_PIX_FMT_FLAG_BE | AV_PIX_FMT_FLAG_ALPHA)) &&
         std::all_of(pixels.comp, pixels.comp + pixels.nb_components, [](const auto& component) {
           return component.shift == 0 && component.step == (component.depth > 8 ? 2 : 1);
         });
}

std::vector<AVPixelFormat> formats_on_offer(const std::string& encoder,
                                            const std::string& extension) {
  if (encoder == "rawvideo" && extension == ".mov") {
    return {AV_PIX_FMT_UYVY422, AV_PIX_FMT_RGB24, AV_PIX_FMT_RGB48BE, AV_PIX_FMT_GRAY16BE};
  }
  std::vector<AVPixelFormat> formats = av::pixel_formats(find_encoder(encoder));
  if (encoder == "rawvideo") {
    for (auto* pixels = av_pix_fmt_desc_next(nullptr); pixels;
         pixels = av_pix_fmt_desc_next(pixels)) {
      const AVPixelFormat format = av_pix_fmt_desc_get_id(pixels);
      if (has_plain_planes(*pixels) && avcodec_pix_fmt_to_codec_tag(format) != 0) {
        formats.push_back(format);
      }
    }
  }
  // Its grey is stored inverted, and is read back as a palette.
  if (encoder == "qtrle") std::erase(formats, AV_PIX_FMT_GRAY8);
  // Its 16-bit RGB loses colours, also in ffmpeg.
  if (encoder == "jpeg2000") std::erase(formats, AV_PIX_FMT_RGB48);
  if (formats.empty()) formats.push_back(AV_PIX_FMT_YUV420P);
  return formats;
}

/// How far `offered` is from `wanted`, with the most important difference first.
std::array<int, 7> format_distance(const FrameFormat& wanted, const FrameFormat& offered,
                                   bool marks_range) {
  const bool grey = wanted.model == Model::gray;
  const int coarser_x = offered.chroma_shift_x - (grey ? 1 : wanted.chroma_shift_x);
  const int coarser_y = offered.chroma_shift_y - (grey ? 1 : wanted.chroma_shift_y);
  const bool rounds = offered.model == Model::yuv
                          ? wanted.model == Model::rgb || (wanted.colour.full_range && !marks_range)
                          : wanted.model == Model::yuv;
  // With two more bits, YUV of limited range has a value of its own for each RGB or full-range one.
  const bool reversible = offered.model == Model::yuv && offered.depth >= wanted.depth + 2;
  return {std::max(wanted.depth - offered.depth, 0),
          grey ? 0 : std::max(coarser_x, 0) + std::max(coarser_y, 0),
          rounds,
          rounds && !reversible,
          offered.model != wanted.model,
          std::abs(coarser_x) + std::abs(coarser_y),
          offered.depth};
}

/// Adjusts the colour description to what a reader will assume, given the colour model and what the
/// encoder and the container can signal.
void fit_colour(FrameFormat& format, Model from, const std::string& encoder, bool marks_range) {
  Colour& colour = format.colour;
  if (format.model == Model::rgb) {
    colour.matrix = Matrix::rgb;
    colour.full_range = true;
  } else if (find_encoder(encoder).id == AV_CODEC_ID_MJPEG) {
    colour.matrix = kJfifColour.matrix;
    colour.full_range = true;
    colour.siting_x = kJfifColour.siting_x;
    colour.siting_y = kJfifColour.siting_y;
  } else if (!marks_range || from == Model::rgb) {
    colour.full_range = format.model == Model::gray;
  }
  // Ut Video and VC-2 tell BT.601 from BT.709 and know no other matrix. SpeedHQ is read as BT.601.
  if (format.model == Model::yuv &&
      (encoder == "utvideo" || encoder == "vc2" || encoder == "speedhq")) {
    const bool is_601 = colour.matrix == Matrix::bt601 || colour.matrix == Matrix::bt470bg;
    colour.matrix = is_601 || encoder == "speedhq" ? Matrix::bt470bg : Matrix::bt709;
  }
}

void pack_component(const Frame& frame, int index, const AVPixFmtDescriptor& pixels,
                    AVFrame& picture) {
  const AVComponentDescriptor component = pixels.comp[index];
  const Plane plane = frame.planes[index];
  const Size size = frame.format.plane_size(index);
  const bool big_endian = pixels.flags & AV_PIX_FMT_FLAG_BE;
  for (std::ptrdiff_t y = 0; y < size.height; ++y) {
    const std::uint8_t* in = plane.data + y * plane.pitch_bytes;
    std::uint8_t* out =
        picture.data[component.plane] + y * picture.linesize[component.plane] + component.offset;
    for (int x = 0; x < size.width; ++x, in += plane.step_bytes, out += component.step) {
      if (component.depth == 8) {
        *out = *in;
      } else {
        const int value = (in[0] | in[1] << 8) << component.shift;
        out[big_endian ? 1 : 0] = value & 255;
        out[big_endian ? 0 : 1] = value >> 8;
      }
    }
  }
}

}  // namespace

void choose_pixel_format(VideoSettings& settings, int depth, const std::string& extension) {
  const std::string& encoder = settings.encoder;
  const FrameFormat wanted = settings.format;
  const bool marks_range = can_mark_range(encoder, extension);
  const bool any_size = takes_odd_sizes(encoder);
  std::optional<std::pair<std::array<int, 7>, int>> nearest;
  for (const AVPixelFormat format : formats_on_offer(encoder, extension)) {
    const AVPixFmtDescriptor& pixels = *av_pix_fmt_desc_get(format);
    auto offered = samples_of(pixels);
    if (!offered || (depth != 0 && offered->depth != depth) ||
        (offered->model == Model::gray && wanted.model != Model::gray)) {
      continue;
    }
    if (!any_size && (wanted.size.width % (1 << offered->chroma_shift_x) != 0 ||
                      wanted.size.height % (1 << offered->chroma_shift_y) != 0)) {
      continue;
    }
    const int packing = pixels.flags & AV_PIX_FMT_FLAG_ALPHA ? 2 : has_plain_planes(pixels) ? 0 : 1;
    const std::pair distance(format_distance(wanted, *offered, marks_range), packing);
    if (nearest && *nearest <= distance) continue;
    nearest = distance;
    offered->size = wanted.size;
    offered->colour = wanted.colour;
    settings.format = *offered;
    settings.pixel_format = pixels.name;
  }
  if (!nearest && encoder == "libopenh264") {
    refuse_for_openh264(depth > 8 ? fmt::format("{}-bit H.264", depth)
                                  : fmt::format("H.264 of an odd size ({}x{})", wanted.size.width,
                                                wanted.size.height));
  }
  if (!nearest && depth != 0) {
    throw UsageError(
        fmt::format("{} cannot write {}-bit video; leave --depth out, or use another "
                    "--codec, such as h264 or ffv1",
                    encoder, depth));
  }
  if (!nearest) {
    throw UsageError(encoder + " takes no pixel format that reelfeed writes; use another --codec");
  }
  fit_colour(settings.format, wanted.model, encoder, marks_range);
}

av::Handle<AVFrame> encoder_picture(const Frame& frame, AVPixelFormat format) {
  const AVPixFmtDescriptor& pixels = *av_pix_fmt_desc_get(format);
  auto picture = av::own(av_frame_alloc());
  picture->format = format;
  picture->width = frame.format.size.width;
  picture->height = frame.format.size.height;
  if (has_plain_planes(pixels) && frame.planes[0].step_bytes == frame.format.sample_bytes()) {
    for (int i = 0; i < frame.format.planes(); ++i) {
      picture->data[pixels.comp[i].plane] = frame.planes[i].data;
      picture->linesize[pixels.comp[i].plane] = static_cast<int>(frame.planes[i].pitch_bytes);
    }
    return picture;
  }
  if (av_frame_get_buffer(picture.get(), 0) < 0) throw std::bad_alloc();
  // This makes alpha opaque, and leaves no padding byte undefined.
  std::memset(picture->buf[0]->data, 255, picture->buf[0]->size);
  for (int i = 0; i < frame.format.planes(); ++i) pack_component(frame, i, pixels, *picture);
  return picture;
}

}  // namespace reelfeed
