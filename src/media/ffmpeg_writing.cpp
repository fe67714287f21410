#include "media/ffmpeg_writing.hpp"

extern "C" {
#include <libavutil/mastering_display_metadata.h>
}

#include <algorithm>
#include <climits>
#include <cstring>

namespace reelfeed::av {
namespace {

template <typename T>
void add_stream_side_data(AVStream& stream, AVPacketSideDataType type, const T& value) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
  const AVPacketSideData* side = av_packet_side_data_new(
      &stream.codecpar->coded_side_data, &stream.codecpar->nb_coded_side_data, type, sizeof(T), 0);
  std::uint8_t* data = side ? side->data : nullptr;
#else
  std::uint8_t* data = av_stream_new_side_data(&stream, type, sizeof(T));
#endif
  if (!data) throw std::bad_alloc();
  std::memcpy(data, &value, sizeof(T));
}

}  // namespace

std::vector<AVPixelFormat> pixel_formats(const AVCodec& encoder) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 13, 100)
  const void* listed = nullptr;
  avcodec_get_supported_config(nullptr, &encoder, AV_CODEC_CONFIG_PIX_FORMAT, 0, &listed, nullptr);
  const auto* next = static_cast<const AVPixelFormat*>(listed);
#else
  const AVPixelFormat* next = encoder.pix_fmts;
#endif
  std::vector<AVPixelFormat> formats;
  while (next && *next != AV_PIX_FMT_NONE) formats.push_back(*next++);
  return formats;
}

void set_field_order(AVFrame& picture, FieldOrder order) {
#ifdef AV_FRAME_FLAG_INTERLACED
  if (order != FieldOrder::progressive) picture.flags |= AV_FRAME_FLAG_INTERLACED;
  if (order == FieldOrder::top_first) picture.flags |= AV_FRAME_FLAG_TOP_FIELD_FIRST;
#else
  picture.interlaced_frame = order != FieldOrder::progressive;
  picture.top_field_first = order == FieldOrder::top_first;
#endif
}

void set_mastering(AVStream& stream, const Mastering& mastering) {
  const auto point = [&](int i) { return AVRational{mastering.chromaticities[i], 50000}; };
  const auto nits = [](std::int64_t units) {
    return AVRational{static_cast<int>(std::min<std::int64_t>(units, INT_MAX)), 10000};
  };
  AVMasteringDisplayMetadata display{};
  for (int i = 0; i < 6; ++i) display.display_primaries[i / 2][i % 2] = point(i);
  for (int i = 0; i < 2; ++i) display.white_point[i] = point(6 + i);
  display.min_luminance = nits(mastering.min_luminance);
  display.max_luminance = nits(mastering.max_luminance);
  display.has_primaries = mastering.chromaticities[0] > 0;
  display.has_luminance = mastering.max_luminance > 0;
  if (display.has_primaries || display.has_luminance) {
    add_stream_side_data(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, display);
  }
  if (mastering.max_content_light > 0 || mastering.max_average_light > 0) {
    add_stream_side_data(
        stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL,
        AVContentLightMetadata{static_cast<unsigned>(mastering.max_content_light),
                               static_cast<unsigned>(mastering.max_average_light)});
  }
}

void copy_description(const AVStream& in, AVStream& out) {
  if (avcodec_parameters_copy(out.codecpar, in.codecpar) < 0) throw std::bad_alloc();
  if (in.sample_aspect_ratio.num > 0) out.codecpar->sample_aspect_ratio = in.sample_aspect_ratio;
  out.sample_aspect_ratio = out.codecpar->sample_aspect_ratio;
#if LIBAVCODEC_VERSION_INT < AV_VERSION_INT(60, 31, 100)
  for (int i = 0; i < in.nb_side_data; ++i) {
    const AVPacketSideData& side = in.side_data[i];
    std::uint8_t* data = av_stream_new_side_data(&out, side.type, side.size);
    if (!data) throw std::bad_alloc();
    std::memcpy(data, side.data, side.size);
  }
#endif
}

}  // namespace reelfeed::av
