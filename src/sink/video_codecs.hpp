// What each video encoder can do, beyond what FFmpeg says of it.
#pragma once
#include <string>

#include "media/ffmpeg.hpp"
#include "sink/video_settings.hpp"

namespace reelfeed {

/// The encoder for `--codec`, which may be empty or a codec's name, in a file of this name.
/// H.264 is x264's, or else OpenH264's.
/// Throws UsageError if FFmpeg lacks it or the container cannot hold it.
std::string choose_encoder(const std::string& codec, const std::string& file);

/// Whether FFmpeg or the package reelfeed-x264 has this video encoder.
bool has_encoder(const std::string& name);

/// Throws UsageError if there is no such video encoder.
const AVCodec& find_encoder(const std::string& name);

/// The remedy for this installation, as the end of a message.
std::string how_to_get_x264();

/// Throws the UsageError for something that x264 can do and OpenH264 cannot.
[[noreturn]] void refuse_for_openh264(const std::string& what);

bool is_nvenc(const std::string& encoder);

/// Whether the codec is a lossless or intermediate one by its nature, as FFV1 and ProRes are.
bool is_intermediate(const std::string& encoder);

/// Whether it is that, or is made lossless by `--crf 0`.
bool keeps_source_format(const VideoSettings& settings);

/// Whether the encoder takes subsampled chroma at a size that the subsampling does not divide.
bool takes_odd_sizes(const std::string& encoder);

/// Whether a reader will know that YUV or grey has another range than is usual for it.
bool can_mark_range(const std::string& encoder, const std::string& extension);

/// Whether a reader will know the field order of frames in the settings' format.
bool can_mark_fields(const VideoSettings& settings);

}  // namespace reelfeed
