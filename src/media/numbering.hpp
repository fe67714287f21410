// From facts about packets to frame numbers and times. No I/O.
#pragma once
#include <span>

#include "media/scan.hpp"

namespace reelfeed {

struct Numbering {
  std::vector<Packet> packets;
  std::vector<Start> starts;
  int reorder_depth = 0;
};

/// Numbers the shown packets in display order. Returns nothing if two of them claim one place,
/// or if frame 0 does not follow a place where a decoder can start.
std::optional<Numbering> number_frames(std::span<const PacketFacts> facts);

/// Index::times for numbered packets, from the best timestamps that the container has.
std::vector<std::int64_t> frame_times(std::span<const PacketFacts> facts,
                                      std::span<const Packet> packets, std::int64_t nominal_step);

/// Turns the timestamps of consecutive frames into Index::times: fills in those that are
/// kNoTime, carries on steadily across jumps back, and adds the end of the last frame.
std::vector<std::int64_t> repair_times(std::vector<std::int64_t> stamps, std::int64_t last_duration,
                                       std::int64_t nominal_step);

}  // namespace reelfeed
