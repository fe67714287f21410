#pragma once
#include <string>

#include "input/catalog.hpp"
#include "reelfeed/loader.hpp"

namespace reelfeed {

/// The `reelfeed pack` command for a data set that is not packed, or an empty string if `stats`
/// show that it would gain little. `shorter_side` is that of a typical video.
std::string pack_command_for(const LoaderOptions& options, const Catalog& catalog,
                             const LoaderStats& stats, int shorter_side);

}  // namespace reelfeed
