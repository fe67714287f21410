#pragma once
#include <cstdint>
#include <vector>

#include "core/span.hpp"
#include "reelfeed/selection.hpp"

namespace reelfeed {

/// Throws UsageError if the selection makes no sense for any video.
void validate(const Selection& selection);

/// The numbers of the selected frames: ascending, each once, and possibly none.
std::vector<std::int64_t> select_frames(const Index& index, const Selection& selection);

}  // namespace reelfeed
