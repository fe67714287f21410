#pragma once
#include <optional>

#include "io/byte_source.hpp"

namespace reelfeed {

/// What a transport stream holds before its first key frame that decodes. The demuxer silently
/// skips damage there, since it cannot know that the stream had begun.
struct TransportStart {
  bool broken = false;  ///< Transport packets are destroyed or missing.
  int lost_units = 0;   ///< The PES packets that began before the first one found, at the least.
  /// Where the first PES packet with a random_access_indicator begins.
  std::optional<std::int64_t> random_access;
};

/// Reads the file up to `end`. That and `first`, the first packet of the stream with this PID, are
/// positions as the demuxer gives them. `stride` is the length of a transport packet in the file.
TransportStart read_transport_start(const ByteSource& file, std::int64_t stride, int pid,
                                    std::int64_t first, std::int64_t end);

}  // namespace reelfeed
