// Lists of "path [label [start [end]]]", with spaces between the fields or as a spreadsheet saves
// them.
#pragma once
#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "input/manifest_columns.hpp"
#include "plan/clips.hpp"
#include "reelfeed/table.hpp"

namespace reelfeed {

struct ListRow {
  int line = 0;  ///< From 1.
  std::string path{};
  std::string label{};  ///< Empty if there is none.
  Excerpt excerpt{};
  std::string error{};  ///< If the row cannot be used, why not.

  // What a manifest says of it.
  bool dropped = false;
  std::int64_t class_number = -1;
  double image_rate = 0;  ///< At which `excerpt` counts a folder of images, or 0.
};

struct ListOptions {
  bool in_frames = false;     ///< The unit of start and end, which a header must not contradict.
  bool needs_labels = false;  ///< Whether a column that may hold the labels must not be lost.
  /// Whether a name is that of a file. It is asked only where a line can be read in several ways.
  std::function<bool(const std::string&)> is_there = [](const std::string&) { return false; };
};

inline bool is_whole(const Excerpt& excerpt) { return excerpt.start == 0 && excerpt.end == 0; }

/// Throws InputError if a bound is not finite, or the end does not come after the start.
void check_excerpt(const Excerpt& excerpt);

/// A list, kept as the text of its cells.
struct List {
  /// `text` is UTF-8. If there is no row or the header is wrong, throws an InputError that names
  /// `file`, the line and the cause.
  static List parse(const std::filesystem::path& file, std::string_view text,
                    const ListOptions& options = {});

  ListRow row(std::int64_t number) const;

  std::string file{};
  bool has_header = false;
  TextTable table{};  ///< Without a header, its columns are path, label, start and end.
  std::array<int, 4> places{0, 1, 2, 3};  ///< The columns of those four, or -1.
  ManifestPlaces manifest{};
};

/// All rows of List::parse().
std::vector<ListRow> parse_rows(const std::filesystem::path& file, std::string_view text,
                                const ListOptions& options = {});

}  // namespace reelfeed
