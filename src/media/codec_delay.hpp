#pragma once
#include <charconv>
#include <cstdint>
#include <string_view>

#include "media/ffmpeg.hpp"

namespace reelfeed {

/// The ticks to add to the timestamps of an audio stream. FFmpeg before 6.0 writes Matroska's
/// CodecDelay for Opus, and does not add it to the timestamps as the format demands. Taken at their
/// word, those files have their sound 6.5 ms early.
inline std::int64_t omitted_codec_delay(const AVFormatContext& file, const AVStream& audio) {
  constexpr int kFixedLibavformat = 60;
  const AVDictionaryEntry* tag = av_dict_get(file.metadata, "encoder", nullptr, 0);
  const std::string_view writer = tag ? tag->value : "";
  int major = kFixedLibavformat;
  if (writer.starts_with("Lavf"))
    std::from_chars(writer.data() + 4, writer.data() + writer.size(), major);
  const bool omits = major < kFixedLibavformat && audio.codecpar->codec_id == AV_CODEC_ID_OPUS &&
                     std::string_view(file.iformat->name).starts_with("matroska");
  return omits ? av_rescale_q(audio.codecpar->initial_padding, {1, 48000}, audio.time_base) : 0;
}

}  // namespace reelfeed
