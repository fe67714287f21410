#pragma once
#include <cstdint>

#include "core/cancel_token.hpp"
#include "media/demuxer.hpp"

namespace reelfeed {

/// Whether a transport stream has lost packets of `stream` between its PES packets at bytes `first`
/// and `last`, by their continuity counter. The demuxer does not tell if the start of a PES packet
/// is lost, which then looks like a pause.
bool loses_transport_packets(Demuxer& demuxer, const AVStream& stream, std::int64_t first,
                             std::int64_t last, CancelToken& cancel);

}  // namespace reelfeed
