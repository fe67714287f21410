// The columns of a run's manifest that say how to read its rows, also once it is saved as CSV.
#pragma once
#include <algorithm>
#include <span>
#include <string>

namespace reelfeed {

inline constexpr const char* kDroppedColumn = "dropped";
inline constexpr const char* kClassNumberColumn = "class_number";
inline constexpr const char* kImageRateColumn = "image_rate";

/// Whether rows with these columns may be ones that a run has dropped.
inline bool has_drops(std::span<const std::string> names) {
  return std::ranges::count(names, "source") > 0 && std::ranges::count(names, kDroppedColumn) > 0;
}

/// Whether these are the columns of a manifest, or of a table that was made of one.
inline bool is_manifest_header(std::span<const std::string> names) {
  return std::ranges::count(names, "source_start") > 0 &&
         std::ranges::count(names, "stop_frame") > 0;
}

}  // namespace reelfeed
