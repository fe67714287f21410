#pragma once
#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <utility>

#include "input/set_index.hpp"
#include "input/working_folder.hpp"
#include "io/url.hpp"

namespace reelfeed {

/// The names in a list or table are relative to its file or, if they are not there, to the working
/// folder.
class ListBase {
 public:
  static constexpr std::size_t kNamesToSample = 16;

  /// Unless `each` is set, the `first_names` decide for all, provided that they agree.
  ListBase(const WorkingFolder& here, std::filesystem::path folder,
           std::span<const std::string> first_names, bool each)
      : here_(here), folder_(std::move(folder)), each_(each) {
    bool beside = false;
    bool elsewhere = false;
    for (const std::string& name : first_names) {
      if (std::filesystem::path(name).is_absolute() || is_url(name)) continue;
      is_beside(name) ? beside = true : elsewhere |= here_.has(name);
    }
    each_ |= beside && elsewhere;
    if (elsewhere && !each_) folder_.clear();
  }

  /// The name as it is, or with the folder before it.
  std::string resolve(const std::string& name) const {
    if (folder_.empty()) return name;
    return !each_ || is_beside(name) ? (folder_ / name).string() : name;
  }

 private:
  /// A list that was copied into a packed set has the names from before the packing.
  bool is_beside(const std::string& name) const {
    std::filesystem::path file = folder_ / name;
    return here_.has(file) ||
           (here_.has(folder_ / kSetIndexName) &&
            (here_.has(file.string() + ".mp4") || here_.has(file.replace_extension(".mp4"))));
  }

  const WorkingFolder& here_;
  std::filesystem::path folder_;
  bool each_;
};

}  // namespace reelfeed
