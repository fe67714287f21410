// In HEVC, and in H.264 fields, libavcodec does not notice a slice that is lost or ends early. It
// leaves those blocks as they were in the buffer. So each block gets a mark before it is decoded.
#pragma once
#include "media/ffmpeg.hpp"

namespace reelfeed {

/// Writes eight bytes into the first plane of each block of 16 by 16 samples.
void mark_blocks(AVFrame& picture);

/// Whether the decoder has left any of them in place.
bool has_marked_block(const AVFrame& picture);

}  // namespace reelfeed
