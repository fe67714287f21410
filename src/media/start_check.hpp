// Proves by decoding that the key frames of a counted stream are random access points.
#pragma once
#include <span>

#include "core/cancel_token.hpp"
#include "media/ffmpeg.hpp"

namespace reelfeed {

/// A hash of the picture's format, colour and pixels.
std::size_t hash_picture(const AVFrame& picture);

/// Whether a new decoder at each of the index's random access points gives the frames up to the
/// next one, each from its packet and with its hash in `hashes`. In a GOP with damage, only the
/// frames before its entry in `ends` count. It decodes all but the first GOP.
bool starts_are_exact(const Index& index, std::span<const std::int64_t> ends,
                      std::span<const std::size_t> hashes, CancelToken& cancel);

}  // namespace reelfeed
