#pragma once
#include <cstddef>
#include <span>

#include "curate/clip.hpp"
#include "curate/curation.hpp"

namespace reelfeed {

/// Removes the files of clips that an earlier run of a job wrote, and that the job now drops or no
/// longer cuts, if they are as they were written. Only those of videos that are still inputs and
/// could be read count, as no others could be made again. Returns how many files that were. Throws
/// OutputError.
std::size_t remove_stale_clips(const Curation& curation, std::span<const InputRow> rows,
                               std::span<const CuratedClip> clips);

}  // namespace reelfeed
