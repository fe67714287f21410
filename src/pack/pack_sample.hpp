// What packing has cost and gained, judged by a few videos.
#pragma once
#include <optional>
#include <span>

#include "core/cancel_token.hpp"
#include "pack/set_layout.hpp"
#include "reelfeed/pack.hpp"

namespace reelfeed {

/// Takes a few of `videos`, evenly spread, and decodes a little of each on the CPU. Nothing if none
/// of them can be read.
std::optional<PackSample> compare_sample(std::span<const SetVideo* const> videos,
                                         const Settings& settings, CancelToken& cancel);

}  // namespace reelfeed
