#pragma once
#include <span>

#include "media/scan.hpp"

namespace reelfeed {

/// AVI has no timestamps. Its demuxer counts chunks, and empty ones make the frame before last
/// longer. This gives each packet the usual duration of a frame, which it returns, and adds the
/// chunks that a damaged file has lost to the timestamps after them.
std::int64_t settle_avi_times(AVStream& video, const Stream& stream, std::span<PacketFacts> facts);

}  // namespace reelfeed
