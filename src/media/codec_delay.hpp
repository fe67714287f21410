#pragma once
#include <algorithm>
#include <charconv>
#include <cmath>
#include <string_view>

#include "core/span.hpp"
#include "media/demuxer.hpp"

namespace reelfeed {

/// The major version of the libavformat that this tag names as the file's writer, or 0.
inline int libavformat_in(const AVFormatContext& file, const char* key) {
  const AVDictionaryEntry* tag = av_dict_get(file.metadata, key, nullptr, 0);
  const std::string_view writer = tag ? tag->value : "";
  int major = 0;
  if (writer.starts_with("Lavf"))
    std::from_chars(writer.data() + 4, writer.data() + writer.size(), major);
  return major;
}

/// The samples by which the output of FFmpeg's encoder for this codec lags its input.
inline int ffmpeg_encoder_delay(const AVCodecParameters& codec) {
  switch (codec.codec_id) {
    case AV_CODEC_ID_MP3: return 1105;
    case AV_CODEC_ID_MP2: return 481;
    case AV_CODEC_ID_AAC: return 1024;
    case AV_CODEC_ID_AC3:
    case AV_CODEC_ID_EAC3: return 256;
    case AV_CODEC_ID_WMAV2:
      return codec.sample_rate <= 16000 ? 512 : codec.sample_rate <= 22050 ? 1024 : 2048;
    default: return 0;
  }
}

/// AVI has no timestamps: its streams start together, and their chunks are counted. The first frame
/// still gets a later time if the codec reorders frames. FFmpeg also leaves its audio encoder's
/// delay in the sound, and roughly makes up for that with empty chunks after the first frame.
inline double avi_sound_shift(const AVFormatContext& file, const AVStream& audio,
                              const Index& video) {
  constexpr double kMostReorderedFrames = 4;
  const AVCodecParameters& codec = *audio.codecpar;
  const bool by_ffmpeg = codec.sample_rate > 0 && libavformat_in(file, "software") > 0;
  const double delay = by_ffmpeg ? 1.0 * ffmpeg_encoder_delay(codec) / codec.sample_rate : 0;
  if (video.frames() < 2) return -delay;
  const double tick = video.stream->time_base.value();
  const auto time = [&](int frame) { return static_cast<double>(video.times[frame]); };
  const double step = time(2) - time(1);
  const double reordering = time(0) > 0 ? step : 0;
  // FFmpeg rounds the delay to the sound's time base first, which may be a whole packet.
  const double filler = delay > 0 ? std::ceil((delay + av_q2d(audio.time_base) / 2) / tick) : 0;
  const double start = time(1) - step;
  const bool starts_late = start > filler + kMostReorderedFrames * reordering;
  return (starts_late ? filler + reordering : std::max(start, time(0))) * tick - delay;
}

/// The seconds to add to the timestamps of an audio stream of this video's file.
///
/// Where libavformat has moved the frames of an MP4 to the start of their edit, the sound follows.
///
/// FFmpeg before 6.0 writes Matroska's CodecDelay for Opus, and does not add it to the timestamps
/// as the format demands. Taken at their word, those files have their sound 6.5 ms early.
inline double sound_shift(Demuxer& demuxer, const AVStream& audio, const Index& video) {
  constexpr int kFixedLibavformat = 60;
  const AVFormatContext& file = demuxer.context();
  const AVCodecParameters& codec = *audio.codecpar;
  const std::string_view container = file.iformat->name;
  if (container == "avi") return avi_sound_shift(file, audio, video);
  if (demuxer.container() == "mov") {
    const std::int64_t ticks = demuxer.mp4_header().first_frame_delay(video.stream->id);
    return -static_cast<double>(ticks) * video.stream->time_base.value();
  }
  const int major = libavformat_in(file, "encoder");
  if (major <= 0 || major >= kFixedLibavformat || codec.codec_id != AV_CODEC_ID_OPUS ||
      !container.starts_with("matroska")) {
    return 0;
  }
  const auto ticks = av_rescale_q(codec.initial_padding, {1, 48000}, audio.time_base);
  return static_cast<double>(ticks) * av_q2d(audio.time_base);
}

}  // namespace reelfeed
