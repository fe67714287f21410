// Random access where only a demuxer can give the packets, as in program streams, ASF and Ogg.
#pragma once
#include <algorithm>
#include <span>

#include "media/scan.hpp"

namespace reelfeed {

/// Tells each random access point of a stream with Access::sequential how to reach its packet.
/// `facts` are the demuxer's packets, one for each of the index's.
void add_seek_points(Index& index, std::span<const PacketFacts> facts);

/// Takes a demuxer that has just been opened to `start.seek_to`. Throws InputError if it cannot.
void seek_before(const RandomAccessPoint& start, Demuxer& demuxer, const Stream& stream);

/// Gives each packet a place that does not depend on where the demuxer began. Packets that share a
/// unit of the container have the same position, or only the first of them has one.
struct PacketPlace {
  std::int64_t position = -1;
  std::int32_t rank = 0;  ///< How many earlier packets have this position.

  void advance(std::int64_t packet_position) {
    rank = packet_position > position ? 0 : rank + 1;
    position = std::max(position, packet_position);
  }
};

}  // namespace reelfeed
