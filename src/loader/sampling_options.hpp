#pragma once
#include "reelfeed/loader_options.hpp"

namespace reelfeed {

/// Returns its argument. Throws UsageError if the options that choose clips are out of range, or
/// contradict each other.
const LoaderOptions& checked_sampling(const LoaderOptions& options);

}  // namespace reelfeed
