// From a time to a frame, as `seek` and `tolerance` say.
#pragma once
#include <cstdint>

#include "core/span.hpp"
#include "reelfeed/seek.hpp"

namespace reelfeed {

/// Throws UsageError if the tolerance is no length of time.
void validate(const TimeLookup& lookup);

/// The frame for a time, and `last` at most. Throws an InputError that names the video if there is
/// none, or none within the tolerance. `rounding` is by how much the time itself may be off, as
/// when it is the timestamp of another video.
std::int64_t seek_frame(const Index& index, double seconds, const TimeLookup& lookup,
                        double rounding = 0, std::int64_t last = INT64_MAX);

}  // namespace reelfeed
