#pragma once
#include <filesystem>
#include <span>

#include "curate/clip.hpp"
#include "curate/curation.hpp"

namespace reelfeed {

inline constexpr int kThumbnailsPerClip = 5;
/// A page with more would be too large for a browser.
inline constexpr std::size_t kMostSheetClips = 5000;

struct SheetRow {
  const CuratedClip* clip;
  std::filesystem::path thumbnails;  ///< A folder of JPEG files, named by their frame numbers.
};

/// Writes one HTML page that needs no other file and runs no script. `total` counts the clips that
/// have no row too.
void write_contact_sheet(const Curation& curation, std::span<const SheetRow> rows,
                         std::size_t total);

}  // namespace reelfeed
