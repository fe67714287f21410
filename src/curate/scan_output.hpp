// The first pass. Its tasks store a signature of each frame, and a source's last step turns those
// into a small file that lists its clips and their scores.
#pragma once
#include <filesystem>
#include <memory>
#include <vector>

#include "curate/clip.hpp"
#include "curate/curation.hpp"
#include "run/custom_output.hpp"

namespace reelfeed {

/// It changes with the stored formats, the rules for cuts and the scores. A scan of another version
/// is done again.
inline constexpr int kScanVersion = 2;

/// `curation` must outlive it.
std::shared_ptr<const CustomOutput> scan_output(const Curation& curation);

/// Throws InputError.
std::vector<ScannedClip> read_scan(const std::filesystem::path& file);

}  // namespace reelfeed
