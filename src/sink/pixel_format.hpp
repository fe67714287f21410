// Choosing among an encoder's pixel formats, and laying frames out in the chosen one.
#pragma once
#include <string>

#include "media/ffmpeg.hpp"
#include "sink/video_settings.hpp"

namespace reelfeed {

/// Sets `pixel_format` to the encoder's nearest to `settings.format`, and changes that to match.
/// A format that loses nothing is nearer than any that does. `depth`, unless it is 0, is required.
/// `extension` is that of the file. Throws UsageError if the encoder has no format that will do.
void choose_pixel_format(VideoSettings& settings, int depth, const std::string& extension);

/// A host frame as a picture in a pixel format of the same model, depth and subsampling. If that is
/// planar, the picture has no buffer, and points into the frame.
av::Handle<AVFrame> encoder_picture(const Frame& frame, AVPixelFormat format);

}  // namespace reelfeed
