#pragma once
#include <span>

#include "audio/audio_bytes.hpp"
#include "audio/audio_timeline.hpp"

namespace reelfeed {

/// Sets `rate` and `samples` of packets that share a codec header, with as little decoding as the
/// codec allows. A container's durations will not do, as they are rounded and include gaps. Stamps
/// may be off by `tolerance` seconds.
///
/// Returns the packets from the first that decodes to the last that is not known to fail. Throws
/// InputError if none decodes.
std::span<TimedPacket> measure_packets(std::span<TimedPacket> packets, const AudioCodec& codec,
                                       const ByteSource& file, const AudioBytes& bytes,
                                       double tolerance, CancelToken& cancel);

}  // namespace reelfeed
