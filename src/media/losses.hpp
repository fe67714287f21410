#pragma once
#include "media/lost_start.hpp"

namespace reelfeed {

/// Pictures are reordered only within this many packets.
inline constexpr std::size_t kReorderingReach = 64;

/// The usual frame duration at the start of `facts`, in ticks and fractions of one.
double usual_step(std::span<const PacketFacts> facts, TimeRules rules);

/// How many such steps lead from one time to another, or 0 if the times cannot tell.
std::int64_t steps_between(std::int64_t from, std::int64_t to, double step, TimeRules rules);

/// The time that many steps before `stamp`, which may be kNoTime.
std::int64_t steps_before(std::int64_t stamp, std::int64_t steps, double step);

/// Replaces the packets before `entry`, and its leading pictures, by an empty packet for each frame
/// that they would have given.
std::vector<PacketFacts> bridge_start(std::vector<PacketFacts> facts, std::size_t entry,
                                      const LostStart& lost, TimeRules rules);

/// Replaces the packets from each loss to the next key frame by empty ones, one for each frame that
/// the timestamps imply. The frames after the loss then keep their numbers, if the frame rate is
/// constant. `reorder_depth` is what the stream's headers state.
std::vector<PacketFacts> bridge_losses(std::vector<PacketFacts> facts, int reorder_depth,
                                       TimeRules rules);

}  // namespace reelfeed
