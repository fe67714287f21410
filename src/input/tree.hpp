// What a folder holds, to any depth.
#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "input/file_kind.hpp"
#include "input/search.hpp"
#include "input/working_folder.hpp"

namespace reelfeed {

struct Tree {
  struct Item {
    std::string path;
    std::string top_folder;  ///< The subfolder of the root that it lies in, if any.
    std::vector<std::string> images{};
  };

  std::vector<Item> files;          ///< Videos and tar files, in natural order.
  std::vector<Item> image_folders;  ///< A folder comes before those inside it.
  std::vector<std::string> top_folders;
  std::vector<std::string> packed_copies;  ///< Subfolders that were left out as such.
};

/// Skips hidden names, and follows links unless they lead back to a folder that they lie in. Throws
/// InputError.
Tree walk_tree(const std::filesystem::path& root, const WorkingFolder& here,
               const SearchOptions& options, VideoFilter& filter);

}  // namespace reelfeed
