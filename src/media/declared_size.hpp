#pragma once
#include <optional>

#include "core/frame.hpp"

namespace reelfeed {

/// How long a Matroska or AVI file is at least, by the first bytes of its header. Their demuxers
/// take the end of a cut file for the end of the video. Nothing if the file does not say.
std::optional<std::int64_t> declared_size(Bytes start);

}  // namespace reelfeed
