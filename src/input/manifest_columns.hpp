// The columns of a run's manifest that say how to read its rows, also once it is saved as CSV.
#pragma once
#include <algorithm>
#include <span>
#include <string>

namespace reelfeed {

inline constexpr const char* kDroppedColumn = "dropped";
inline constexpr const char* kClassNumberColumn = "class_number";
inline constexpr const char* kImageRateColumn = "image_rate";

/// Whether these are the columns of a manifest, or of a table that was made of one.
inline bool is_manifest_header(std::span<const std::string> names) {
  return std::ranges::count(names, "source_start") > 0 &&
         std::ranges::count(names, "stop_frame") > 0;
}

/// Where those three are in a header. Each is -1 if it is missing, or is not known to be a run's.
struct ManifestPlaces {
  static ManifestPlaces of(std::span<const std::string> names) {
    const auto place = [&](const char* name) {
      const auto found = std::ranges::find(names, name);
      return found == names.end() ? -1 : static_cast<int>(found - names.begin());
    };
    const int dropped = place("source") >= 0 ? place(kDroppedColumn) : -1;
    if (!is_manifest_header(names)) return {dropped};
    return {dropped, place(kClassNumberColumn), place(kImageRateColumn)};
  }

  int dropped = -1;
  int class_number = -1;
  int image_rate = -1;
};

}  // namespace reelfeed
