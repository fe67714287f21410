#include "audio/audio_timeline.hpp"

#include <algorithm>
#include <vector>

#include "media/ffmpeg.hpp"

namespace reelfeed {
namespace {

/// Stamps that come back within this many packets were only jitter, as live recordings have it.
constexpr std::size_t kJitterPackets = 32;

double seconds_of(const TimedPacket& packet) {
  return static_cast<double>(packet.samples) / packet.rate;
}

/// Whether the first of `offsets` and those that follow are all on one side of `shift`.
bool has_moved(std::span<const double> offsets, double shift, double tolerance) {
  if (std::isnan(offsets[0])) return false;
  const double side = offsets[0] > shift ? 1 : -1;
  return std::ranges::none_of(offsets.first(std::min(offsets.size(), kJitterPackets)),
                              [&](double offset) { return side * (offset - shift) <= tolerance; });
}

}  // namespace

void follow_jumps(std::span<TimedPacket> packets, std::span<const Jump> jumps, Ratio time_base) {
  constexpr double kLongestStepBack = 0.1;
  constexpr double kLongestLead = 3;  // Of one stream over another, where a recording starts.
  const double tick = time_base.value();
  double shift = 0;
  double expected = NAN;
  for (TimedPacket& packet : packets) {
    const double step = packet.stamp + shift - expected;
    if (step < -kLongestStepBack - seconds_of(packet) || step > av::kLongestPauseSeconds) {
      const auto jump = std::ranges::find_if(jumps, [&](const Jump& one) {
        return std::abs(static_cast<double>(one.stamp) * tick - packet.stamp) < kLongestLead;
      });
      if (jump != jumps.end()) {
        shift = static_cast<double>(jump->shift) * tick;
        jumps = {jump + 1, jumps.end()};
      } else if (step < 0) {
        shift -= step;
      }
    }
    packet.stamp += shift;
    expected = (std::isnan(packet.stamp) ? expected : packet.stamp) + seconds_of(packet);
  }
}

void place_packets(std::span<TimedPacket> packets, const TimelineRules& rules) {
  // By how much each stamp exceeds the length of the packets before it.
  std::vector<double> offsets;
  offsets.reserve(packets.size());
  double elapsed = 0;
  for (const TimedPacket& packet : packets) {
    offsets.push_back(packet.stamp - elapsed);
    elapsed += seconds_of(packet);
  }
  const auto stamped = std::ranges::find_if(offsets, [](double at) { return !std::isnan(at); });
  double shift = stamped == offsets.end() ? rules.origin : *stamped;

  constexpr double kLongAgo = -1e11;
  int rate = 0;
  std::int64_t next = 0;     // Where the next packet starts if it follows at once.
  std::int64_t covered = 0;  // The end of what is heard so far.
  elapsed = 0;
  for (std::size_t i = 0; i < packets.size(); ++i) {
    TimedPacket& packet = packets[i];
    const auto place = [&](double stamp) {
      return std::llround((stamp - rules.origin) * packet.rate);
    };
    const bool moved = has_moved(std::span(offsets).subspan(i), shift, rules.tolerance);
    if (moved) shift = offsets[i];
    if (moved || packet.rate != rate) next = place(elapsed + shift);
    if (packet.rate != rate) {
      covered = rate > 0 ? av_rescale(covered, packet.rate, rate)
                         : place(std::max(rules.begin, kLongAgo));
      rate = packet.rate;
    }
    const std::int64_t start = std::max(next, covered);
    const std::int64_t end = next + packet.samples - packet.padding;
    if (packet.hidden || end <= start) {
      packet.entry.start = covered;
    } else {
      packet.entry.start = start;
      packet.entry.skip = static_cast<std::int32_t>(start - next);
      packet.entry.length = static_cast<std::int32_t>(end - start);
      covered = end;
    }
    next += packet.samples;
    elapsed += seconds_of(packet);
  }
}

}  // namespace reelfeed
