// What is told of each clip: in the manifest, and beside each sample of a shard.
#pragma once
#include <span>
#include <string>

#include "curate/clip.hpp"
#include "curate/curation.hpp"
#include "curate/row_classes.hpp"

namespace reelfeed {

/// If the row is of a manifest, takes out the columns that say how to read its label and its times,
/// and applies them. The job plays folders of images at `image_rate`.
void apply_manifest_columns(InputRow& row, double image_rate);

/// The `.json` of a scanned clip or, given its index in `frames`, of one of its frames.
std::string sample_json(const CuratedClip& clip, std::optional<std::size_t> frame = {});

/// Lists the scanned clips, but for those that have failed.
void write_manifest(const Curation& curation, std::span<const CuratedClip> clips,
                    const RowClasses& classes);

}  // namespace reelfeed
