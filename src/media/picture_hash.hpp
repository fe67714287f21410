// The decoded picture hash that an HEVC encoder may put after each picture (H.265, D.3.20).
// libavcodec knows only one of its three types.
#pragma once
#include <vector>

#include "media/ffmpeg.hpp"

namespace reelfeed {

/// The payload of the packet's hash message, or nothing. Any bytes are safe to pass.
std::vector<std::uint8_t> find_picture_hash(Bytes packet, int length_bytes);

/// `picture` is not yet cropped. A hash of an unknown type or length matches every picture.
bool matches_picture_hash(const AVFrame& picture, Bytes hash);

}  // namespace reelfeed
