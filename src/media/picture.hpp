// Between FFmpeg's frames and ours.
#pragma once
#include "media/ffmpeg.hpp"

namespace reelfeed {

Colour colour_of(const AVCodecParameters& parameters);
void set_colour(AVCodecContext& context, const Colour& colour);

/// Reads a display matrix, to the nearest quarter turn. It may mirror as well as rotate.
Orientation orientation_of(const std::int32_t* display_matrix);

/// A planar frame that owns the pixels of `picture`. Packed, palette and big-endian pictures are
/// repacked. Alpha is composited over black or, if not straight, dropped. Throws InputError for
/// colour that cannot be converted to RGB.
Frame to_frame(av::Handle<AVFrame> picture, const Stream& stream, bool straight_alpha = true);

/// The format of a planar picture, which need have no pixels. Throws as to_frame() does.
FrameFormat format_of(const AVFrame& picture, const Stream& stream);

}  // namespace reelfeed
