#include "media/stream_description.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "media/avi_times.hpp"
#include "media/container_tags.hpp"
#include "media/limits.hpp"
#include "media/matroska_header.hpp"
#include "media/picture.hpp"
#include "media/sei.hpp"

namespace reelfeed {
namespace {

[[noreturn]] void refuse_codec(const Demuxer& demuxer, const AVStream& video, int number) {
  std::array<char, AV_FOURCC_MAX_STRING_SIZE> tag{};
  const std::string name = video.codecpar->codec_tag == 0 && demuxer.container() == "matroska"
                               ? matroska_codec(demuxer.file(), number)
                               : av_fourcc_make_string(tag.data(), video.codecpar->codec_tag);
  throw InputError(demuxer.file().path(),
                   fmt::format("this FFmpeg does not know its video codec, \"{}\"; convert it "
                               "with a program that does",
                               name));
}

[[noreturn]] void refuse_dolby_vision(const std::string& path, int profile) {
  throw InputError(path,
                   fmt::format("Dolby Vision profile {} is not supported, as its samples are "
                               "not YCbCr; convert it to HDR10 with ffmpeg's libplacebo filter",
                               profile));
}

const AVDOVIDecoderConfigurationRecord* dolby_vision_of(const AVStream& video) {
  return reinterpret_cast<const AVDOVIDecoderConfigurationRecord*>(
      av::side_data(video, AV_PKT_DATA_DOVI_CONF));
}

/// From FFmpeg's side data, either of which may be null.
Mastering mastering_of(const std::uint8_t* display_data, const std::uint8_t* light_data) {
  const auto in_units = [](AVRational value, double units) {
    return value.den > 0 && value.num > 0 ? std::llround(av_q2d(value) * units) : 0;
  };
  const auto word = [](std::int64_t value) {
    return static_cast<int>(std::min<std::int64_t>(value, 65535));
  };
  Mastering mastering;
  const auto* display = reinterpret_cast<const AVMasteringDisplayMetadata*>(display_data);
  for (int i = 0; display && display->has_primaries && i < 8; ++i) {
    const AVRational* point = i < 6 ? display->display_primaries[i / 2] : display->white_point;
    mastering.chromaticities[i] = word(in_units(point[i % 2], 50'000));
  }
  if (display && display->has_luminance) {
    mastering.max_luminance = in_units(display->max_luminance, 10'000);
    mastering.min_luminance = in_units(display->min_luminance, 10'000);
  }
  if (const auto* light = reinterpret_cast<const AVContentLightMetadata*>(light_data)) {
    mastering.max_content_light = word(light->MaxCLL);
    mastering.max_average_light = word(light->MaxFALL);
  }
  return mastering;
}

void prefer_mastering(Stream& stream, Mastering mastering) {
  complete(mastering, stream.mastering);
  stream.mastering = mastering;
}

FieldOrder marked_field_order(const Stream& stream) {
  // In other containers this is a parser's guess; Bitstream and OrderParser know better.
  const bool has_marks =
      stream.container == "mov" || stream.container == "matroska" || stream.container == "mxf";
  if (!has_marks && (stream.codec == "h264" || stream.codec == "hevc"))
    return FieldOrder::progressive;
  // FFmpeg writes and reads TB as top field first, whatever its header says.
  switch (stream.container_tags.field_order) {
    case AV_FIELD_TT:
    case AV_FIELD_TB: return FieldOrder::top_first;
    case AV_FIELD_BB:
    case AV_FIELD_BT: return FieldOrder::bottom_first;
    default: return FieldOrder::progressive;
  }
}

void adopt_aspect(Stream& stream, AVRational aspect) {
  if (aspect.num > 0 && aspect.den > 0) stream.pixel_aspect = {aspect.num, aspect.den};
}

void apply_crop(Demuxer& demuxer, Stream& stream) {
  Size& size = stream.format.size;
  Margins& crop = stream.crop;
  const bool matroska = stream.container == "matroska";
  if (stream.container == "mov") crop = demuxer.mp4_header().crop(stream.id, size);
  if (matroska) crop = matroska_crop(demuxer.file(), stream.number, size);
  size = {size.width - crop.left - crop.right, size.height - crop.top - crop.bottom};
  if (!matroska || crop == Margins()) return;
  // The display size is that of the cropped picture, which FFmpeg before 7.1 overlooks.
  const Size display = matroska_display(demuxer.file(), stream.number);
  stream.pixel_aspect = {};
  if (display.area() == 0) return;
  av_reduce(&stream.pixel_aspect.num, &stream.pixel_aspect.den,
            std::int64_t{display.width} * size.height, std::int64_t{display.height} * size.width,
            INT32_MAX);
}

/// An MP4 states two channels for any MP3, so the mode in the first frame's header counts.
int audio_channels(const Demuxer& demuxer, AVStream& audio) {
  const AVIndexEntry* first = avformat_index_get_entry(&audio, 0);
  std::array<std::uint8_t, 4> header{};
  if (first && audio.codecpar->codec_id == AV_CODEC_ID_MP3 && demuxer.container() == "mov")
    demuxer.file().read_some(first->pos, header);
  if (header[0] != 0xFF) return audio.codecpar->ch_layout.nb_channels;
  return header[3] >> 6 == 3 ? 1 : 2;
}

std::vector<AudioStreamInfo> describe_audio(const Demuxer& demuxer) {
  const AVFormatContext& file = demuxer.context();
  std::vector<AudioStreamInfo> found;
  for (AVStream* stream : std::span(file.streams, file.nb_streams)) {
    const AVCodecParameters& codec = *stream->codecpar;
    if (codec.codec_type != AVMEDIA_TYPE_AUDIO) continue;
    const AVDictionaryEntry* tag = av_dict_get(stream->metadata, "language", nullptr, 0);
    const std::string language = tag ? tag->value : "";
    found.push_back({stream->index, avcodec_get_name(codec.codec_id), codec.sample_rate,
                     audio_channels(demuxer, *stream), language == "und" ? "" : language});
  }
  return found;
}

/// If reelfeed wrote this MP4, takes the resolution of its times, and returns its length. Else 0.
/// libavformat does not tell how long the last of reordered frames lasts.
std::int64_t adopt_written_times(Demuxer& demuxer, Stream& stream, std::span<PacketFacts> facts) {
  const auto written = demuxer.mp4_header().written_times(stream.id);
  if (!written) return 0;
  const auto is_as_written = [](const PacketFacts& p) { return p.shown && is_plausible(p.pts); };
  // An editor may have cut the file, and kept its tags.
  if (std::ssize(facts) != demuxer.mp4_header().most_frames() ||
      !std::ranges::all_of(facts, is_as_written) ||
      demuxer.mp4_header().edits(stream.id).size() > 1) {
    return 0;
  }
  // Times that were equal in the source have been moved apart by a tick each.
  const std::int64_t first = facts.empty() ? 0 : std::ranges::min(facts, {}, &PacketFacts::pts).pts;
  for (PacketFacts& packet : facts) packet.pts -= (packet.pts - first) % written->resolution;
  stream.time_resolution = written->resolution;
  return written->length;
}

}  // namespace

AVStream& select_video(Demuxer& demuxer, const VideoInput& input) {
  if (input.salvage) demuxer.tolerate_losses();
  AVStream& video = demuxer.select_video(input.stream);
  demuxer.check_length();
  return video;
}

std::shared_ptr<Stream> describe_stream(Demuxer& demuxer, AVStream& video, int number) {
  const AVCodecParameters& codec = *video.codecpar;
  check_frame_size(demuxer.file().path(), {codec.width, codec.height}, kMostVideoPixels);
  // Profiles 10 and 20 without a compatible base layer have the samples of profile 5.
  if (const auto* dolby = dolby_vision_of(video);
      dolby && (dolby->dv_profile == 5 ||
                (dolby->dv_profile >= 10 && dolby->dv_bl_signal_compatibility_id == 0))) {
    refuse_dolby_vision(demuxer.file().path(), dolby->dv_profile);
  }
  if (codec.codec_id == AV_CODEC_ID_NONE) refuse_codec(demuxer, video, number);
  auto stream = std::make_shared<Stream>();
  stream->path = demuxer.file().path();
  stream->extent = demuxer.file().extent();
  stream->container = demuxer.container();
  stream->codec = avcodec_get_name(codec.codec_id);
  stream->id = video.id;
  stream->index = video.index;
  stream->number = number;
  stream->video_streams = demuxer.video_streams();
  stream->audio_streams = describe_audio(demuxer);
  stream->format = {.size = {codec.width, codec.height},
                    .colour = colour_of(codec),
                    .orientation = orientation_of(av::display_matrix(video))};
  stream->container_tags = container_tags(codec);
  stream->field_order = marked_field_order(*stream);
  stream->mastering = mastering_of(av::side_data(video, AV_PKT_DATA_MASTERING_DISPLAY_METADATA),
                                   av::side_data(video, AV_PKT_DATA_CONTENT_LIGHT_LEVEL));
  stream->time_base = {video.time_base.num, video.time_base.den};
  adopt_aspect(*stream, codec.sample_aspect_ratio);
  adopt_aspect(*stream, video.sample_aspect_ratio);
  apply_crop(demuxer, *stream);
  stream->extradata.assign(codec.extradata, codec.extradata + codec.extradata_size);
  const AVDictionaryEntry* alpha = av_dict_get(video.metadata, "alpha_mode", nullptr, 0);
  stream->alpha_layer =
      alpha && alpha->value[0] == '1' && (stream->codec == "vp8" || stream->codec == "vp9");
  stream->codec_tag = codec.codec_tag;
  stream->bits_per_coded_sample = codec.bits_per_coded_sample;
  if (codec.codec_id == AV_CODEC_ID_RAWVIDEO) stream->raw_pixel_format = codec.format;
  return stream;
}

FrameFormat format_shown(av::Handle<AVFrame> picture, const Stream& stream) {
  if (picture->data[0]) return to_frame(std::move(picture), stream).format;
  picture->width -= stream.crop.left + stream.crop.right;
  picture->height -= stream.crop.top + stream.crop.bottom;
  if (picture->width <= 0 || picture->height <= 0) {
    throw InputError(stream.path, "it crops more than the whole picture");
  }
  return format_of(*picture, stream);
}

void adopt_picture(Stream& stream, av::Handle<AVFrame> picture) {
  if (stream.pixel_aspect.num == stream.pixel_aspect.den) {
    adopt_aspect(stream, picture->sample_aspect_ratio);
  }
  const auto side_data = [&](AVFrameSideDataType type) {
    const AVFrameSideData* side = av_frame_get_side_data(picture.get(), type);
    return side ? side->data : nullptr;
  };
  prefer_mastering(stream, mastering_of(side_data(AV_FRAME_DATA_MASTERING_DISPLAY_METADATA),
                                        side_data(AV_FRAME_DATA_CONTENT_LIGHT_LEVEL)));
  // The H.264 decoder takes the first frames of soft pulldown for interlaced.
  const FieldOrder order = av::field_order(*picture);
  const bool believed = stream.codec != "h264" || stream.field_order != FieldOrder::progressive;
  if (order != FieldOrder::progressive && believed) stream.field_order = order;
  stream.format = format_shown(std::move(picture), stream);
  check_frame_size(stream.path, stream.format.size, kMostVideoPixels);
}

void adopt_square_pixels(Stream& stream, const AVStream& video) {
  const AVRational stated = video.sample_aspect_ratio;
  if (stated.num > 0 && stated.num == stated.den && stream.crop == Margins())
    stream.pixel_aspect = {1, 1};
}

void adopt_headers(Stream& stream, const Bitstream& bitstream, const AVStream& video) {
  // A raw stream has no record of its profile, and remuxing often drops it.
  if (bitstream.is_dolby_vision_5() && !dolby_vision_of(video)) refuse_dolby_vision(stream.path, 5);
  prefer_mastering(stream, bitstream.mastering());
  stream.picture_hashes = bitstream.has_picture_hashes();
  const FieldOrder order = bitstream.hevc_field_order();
  if (order != FieldOrder::progressive) stream.field_order = order;
}

TimeRules settle_times(Demuxer& demuxer, AVStream& video, Stream& stream,
                       std::span<PacketFacts> facts) {
  if (stream.container == "avi") return {settle_avi_times(video, stream, facts), INT64_MAX};
  AVRational rate = av_guess_frame_rate(&demuxer.context(), &video, nullptr);
  if (rate.num <= 0 || rate.den <= 0) rate = {25, 1};
  const bool resets = demuxer.context().iformat->flags & AVFMT_TS_DISCONT;
  return {av_rescale_q(1, av_inv_q(rate), video.time_base),
          resets ? av_rescale_q(av::kLongestPauseSeconds, {1, 1}, video.time_base) : INT64_MAX,
          stream.container == "mov" ? adopt_written_times(demuxer, stream, facts) : 0};
}

}  // namespace reelfeed
