// From cuts to scenes of the wanted lengths.
#pragma once
#include <span>
#include <vector>

#include "core/span.hpp"
#include "reelfeed/scenes.hpp"

namespace reelfeed {

/// Messages spell the options as flags of the command if `as_flags` is set. Throws UsageError.
void validate(const SceneOptions& options, bool as_flags);

/// Divides `whole` at `cuts`, which count from its first frame, and then into the fewest equal
/// parts that are no longer than `max_length`. If those would be too short, all but the last are
/// as long as they may be. A part has one frame at least.
std::vector<Scene> divide(const Index& index, Scene whole, std::span<const std::int64_t> cuts,
                          const SceneOptions& options);

bool is_too_short(const Index& index, Scene scene, const SceneOptions& options);

/// The average number of frames in a second.
double rate_of(const Index& index, Scene scene);

}  // namespace reelfeed
