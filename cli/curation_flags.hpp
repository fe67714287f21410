#pragma once
#include <CLI/CLI.hpp>

#include "reelfeed/curate.hpp"

namespace reelfeed::cli {

/// Adds the flags for clips, shards and manifests to `run`, whose inputs and output become
/// optional.
void add_curation_flags(CLI::App& run, CurateOptions& options);

}  // namespace reelfeed::cli
