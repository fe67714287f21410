// What the passes of a curation hand on to each other.
#pragma once
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "input/labels.hpp"
#include "input/sources.hpp"
#include "io/url.hpp"
#include "reelfeed/scenes.hpp"
#include "scenes/scores.hpp"

namespace reelfeed {

/// A video that was found, or the part of one that a row of a list asks for.
struct InputRow {
  Source source;           ///< With the row's excerpt.
  bool in_frames = false;  ///< The unit of that excerpt.
  std::string origin{};    ///< As in "cuts.csv, line 3". Empty if no list names it.
  /// The row's fields but for its path, start and end. Null if there are none.
  nlohmann::ordered_json columns{};
  std::string label_column = "label";  ///< Which of those holds the class, if the row has one.
  Label found_label{};                 ///< What its folder, tar file or manifest says.
};

/// The name of a source, whatever the working folder is now.
inline std::string full_name(const Source& source) {
  return is_url(source.name) || !source.extent.folder
             ? source.name
             : (std::filesystem::path(*source.extent.folder) / source.name).string();
}

/// What the scan has found out about a clip.
struct ScannedClip {
  Scene range;
  double start = 0;  ///< In seconds from the source's first frame.
  double end = 0;
  ClipScores scores{};
  std::string dropped{};  ///< Why it is not written, or empty.
  /// Where each frame is a sample of a shard: the number and the time of those that are selected.
  std::vector<std::pair<std::int64_t, double>> frames{};
};

struct CuratedClip {
  bool is_kept() const { return !scanned || scanned->dropped.empty(); }

  const InputRow* row = nullptr;
  std::optional<ScannedClip> scanned{};  ///< Without a scan, the clip is all of its row.
  std::string name{};    ///< Its key in a shard, or what its output's placeholders become.
  std::string output{};  ///< Its file, pattern or shard, once it is written.
  bool failed = false;   ///< `--keep-going` has skipped it.
};

}  // namespace reelfeed
