// The differences between FFmpeg's versions that concern encoding and muxing.
#pragma once
#include <vector>

#include "media/ffmpeg.hpp"

namespace reelfeed::av {

/// Empty if the encoder does not list them.
std::vector<AVPixelFormat> pixel_formats(const AVCodec& encoder);

void set_field_order(AVFrame& picture, FieldOrder order);

/// Has the container state the mastering display and the light levels, as far as they are known.
void set_mastering(AVStream& stream, const Mastering& mastering);

/// Gives `out` the codec parameters, the pixel aspect and the side data of `in`.
void copy_description(const AVStream& in, AVStream& out);

}  // namespace reelfeed::av
