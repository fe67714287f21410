// Lists of "path [label [start [end]]]", with spaces between the fields or as a spreadsheet saves
// them.
#pragma once
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "plan/clips.hpp"

namespace reelfeed {

struct ListRow {
  int line = 0;  ///< From 1.
  std::string path{};
  std::string label{};  ///< Empty if there is none.
  Excerpt excerpt{};
  std::string error{};  ///< If the row cannot be used, why not.
};

struct ListOptions {
  bool in_frames = false;     ///< The unit of start and end, which a header must not contradict.
  bool needs_labels = false;  ///< Whether a column that may hold the labels must not be lost.
  /// Whether a name is that of a file. It is asked only where a line can be read in several ways.
  std::function<bool(const std::string&)> is_there = [](const std::string&) { return false; };
};

inline bool is_whole(const Excerpt& excerpt) { return excerpt.start == 0 && excerpt.end == 0; }

/// The rows of a list, given as UTF-8. If there is none or the header is wrong, throws an
/// InputError that names `file`, the line and the cause.
std::vector<ListRow> parse_rows(const std::filesystem::path& file, std::string_view text,
                                const ListOptions& options = {});

}  // namespace reelfeed
