// From facts about packets to frame numbers and times. No I/O.
#pragma once
#include <span>

#include "media/scan.hpp"

namespace reelfeed {

struct Numbering {
  std::vector<Packet> packets;
  std::vector<RandomAccessPoint> starts;
  int reorder_depth = 0;
};

/// Numbers the shown packets in display order. Returns nothing if two of them have the same
/// position, or if a frame cannot be decoded from any random access point.
std::optional<Numbering> number_frames(std::span<const PacketFacts> facts);

/// The reorder depth: the most pictures that are decoded before another and shown after it.
int measure_reordering(std::span<const PacketFacts> facts);

/// In ticks.
struct TimeRules {
  std::int64_t nominal_step = 1;          ///< For where timestamps are missing.
  std::int64_t longest_step = INT64_MAX;  ///< A longer one is a discontinuity, not a pause.
  std::int64_t length = 0;                ///< Of all frames together, where it is known exactly.
};

/// A damaged timestamp must not overflow the sums and differences made from it.
inline bool is_plausible(std::int64_t stamp) { return stamp > -(1LL << 52) && stamp < 1LL << 52; }

struct Timeline {
  std::vector<std::int64_t> times;  ///< As in Index.
  std::vector<Jump> jumps;
};

/// For numbered packets, from the best timestamps that the container has.
Timeline frame_times(std::span<const PacketFacts> facts, std::span<const Packet> packets,
                     TimeRules rules);

/// For the timestamps of consecutive frames: fills in those that are kNoTime, removes
/// discontinuities, and adds the end of the last frame.
Timeline repair_times(std::vector<std::int64_t> stamps, std::int64_t last_duration,
                      TimeRules rules);

}  // namespace reelfeed
