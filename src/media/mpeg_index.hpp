#pragma once
#include <memory>
#include <optional>

#include "core/cancel_token.hpp"
#include "media/demuxer.hpp"

namespace reelfeed {

/// Indexes MPEG-1, MPEG-2 or MPEG-4 part 2 from the headers of its packets, without decoding.
/// A packed B-frame becomes a packet of its own. Returns nothing at any sign of
/// damage, and if the headers do not prove which frames a decoder shows.
std::optional<Index> index_mpeg(Demuxer& demuxer, AVStream& video,
                                const std::shared_ptr<Stream>& stream, CancelToken& cancel);

}  // namespace reelfeed
