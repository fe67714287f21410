// The rows of a list of clips, as text with separators or as JSON.
#pragma once
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "input/list.hpp"

namespace reelfeed {

struct ClipList {
  struct Row : ListRow {
    nlohmann::ordered_json columns{};  ///< All fields but the path, the start and the end.
    bool in_frames = false;            ///< The names of those two say that they are frame numbers.
    std::string label_column = "label";
  };

  /// Relative paths are looked for in `folder`, and then in the working folder, unless the list is
  /// remote. A row that cannot be used has an `error`. Throws InputError if none can be read.
  static ClipList read(const std::string& file, const std::filesystem::path& folder);

  std::vector<Row> rows;
  std::string unit = "line";  ///< What the `line` of a row counts.
};

}  // namespace reelfeed
