#pragma once
#include "reelfeed/loader_options.hpp"

namespace reelfeed {

/// Returns its argument. Throws UsageError if the options that choose clips are out of range, or
/// contradict each other.
const LoaderOptions& checked_sampling(const LoaderOptions& options);

inline bool has_view_grid(const LoaderOptions& options) {
  return options.views && options.views->is_grid();
}

}  // namespace reelfeed
