// Tells a damaged first key frame from a stream that was cut inside a GOP. Both begin with packets
// that give no picture, but only in the second are those left out of the frame numbers.
#pragma once
#include <optional>
#include <span>
#include <string>

#include "media/numbering.hpp"

namespace reelfeed {

struct LostStart {
  std::string cause{};
  std::size_t first = 0;    ///< The first packet that would have given a frame.
  std::int64_t absent = 0;  ///< How many such packets the demuxer did not find.
};

/// `facts` are all packets of the stream, and `entry` is the first key frame that decodes.
std::optional<LostStart> find_lost_start(Demuxer& demuxer, AVStream& video,
                                         std::span<const PacketFacts> facts, std::size_t entry,
                                         TimeRules rules);

}  // namespace reelfeed
