// What is told of each clip: in the manifest, and beside each sample of a shard.
#pragma once
#include <span>
#include <string>

#include "curate/clip.hpp"
#include "curate/curation.hpp"
#include "curate/row_classes.hpp"

namespace reelfeed {

/// The `.json` of a scanned clip or, given its index in `frames`, of one of its frames.
std::string sample_json(const CuratedClip& clip, std::optional<std::size_t> frame = {});

/// Lists the scanned clips, but for those that have failed.
void write_manifest(const Curation& curation, std::span<const CuratedClip> clips,
                    const RowClasses& classes);

}  // namespace reelfeed
