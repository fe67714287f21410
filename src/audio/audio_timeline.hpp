// From the timestamps of audio packets, which are rounded and may jitter or jump, to the place of
// each sample on the video's clock.
#pragma once
#include <cmath>
#include <span>

#include "audio/audio_index.hpp"

namespace reelfeed {

/// A packet as the demuxer and the decoder describe it.
struct TimedPacket {
  double stamp = NAN;  ///< Of its first sample, in seconds. NaN if it has none.
  int rate = 0;
  int samples = 0;
  int padding = 0;      ///< Samples at its end that are not to be heard.
  bool hidden = false;  ///< An edit list leaves it out.
  AudioPacket entry{};
};

/// Where the container's clock starts anew, shifts the stamps as those of the video were shifted.
void follow_jumps(std::span<TimedPacket> packets, std::span<const Jump> jumps, Ratio time_base);

struct TimelineRules {
  double origin = 0;         ///< The stamp of the video's first frame.
  double begin = -INFINITY;  ///< What comes before this stamp is the encoder's delay.
  double tolerance = 0;      ///< By how many seconds a stamp may be off through rounding.
};

/// Sets `start`, `skip` and `length` of each entry. A packet follows the one before without a gap,
/// unless its stamp and those after it all disagree with that. Of two that overlap, the earlier is
/// heard.
void place_packets(std::span<TimedPacket> packets, const TimelineRules& rules);

}  // namespace reelfeed
