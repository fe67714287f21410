#pragma once
#include <CLI/CLI.hpp>

#include "reelfeed/curate.hpp"

namespace reelfeed::cli {

void add_shard_size_flag(CLI::App& app, std::size_t& bytes);

/// Adds the flags for clips, shards and manifests to `run`, whose inputs and output become
/// optional.
void add_curation_flags(CLI::App& run, CurateOptions& options);

}  // namespace reelfeed::cli
