// What each video encoder can do, beyond what FFmpeg says of it.
#pragma once
#include <string>

#include "media/ffmpeg.hpp"
#include "sink/video_settings.hpp"

namespace reelfeed {

/// The encoder for `--codec`, which may be empty or a codec's name, in a file of this name.
/// Throws UsageError if FFmpeg lacks it or the container cannot hold it.
std::string choose_encoder(const std::string& codec, const std::string& file);

/// Throws UsageError if FFmpeg has no such video encoder.
const AVCodec& find_encoder(const std::string& name);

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
