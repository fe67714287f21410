// What a data set holds, and where each part of it goes in the packed copy.
#pragma once
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "input/sources.hpp"
#include "run/settings.hpp"
#include "run/statistics.hpp"

namespace reelfeed {

/// One video of the set. Its names are relative to the root, and to the packed folder.
struct SetVideo {
  Source source;
  std::string origin;  ///< Of the video, of its folder of images, or of its tar file and member.
  std::string name;    ///< Of the packed video. It ends in ".mp4".
  std::string tar;     ///< The tar file that holds it, if any.
};

class EarlierSet;

struct SetLayout {
  /// Finds the videos that a Loader would, each once. Throws InputError or UsageError.
  SetLayout(const Settings& settings, const EarlierSet& earlier, Statistics& statistics);

  /// Whether nothing has this name in the root any more. Of a remote root, only the folders that
  /// were given can tell.
  bool is_gone(const std::filesystem::path& name) const;

  /// Throws UsageError if what is written to this folder of the copy, which is relative, could
  /// replace a source or become one. A link can have that effect.
  void refuse_to_write_among_sources(const std::filesystem::path& output,
                                     const std::filesystem::path& folder) const;

  /// The deepest folder that holds all inputs, or the earlier set's root if that does. It is
  /// absolute, as are the other paths.
  std::filesystem::path root;
  std::vector<SetVideo> videos;
  std::vector<std::filesystem::path> folders;  ///< Those that were given.
  std::vector<std::filesystem::path> lists;    ///< Those that were given, and hold when copied.
  /// The files and folders that are packed or were found to be bad, and so are not copied.
  std::set<std::string> taken;

 private:
  std::set<std::filesystem::path> real_folders_;  ///< `folders`, without links.
};

/// An absolute path, or a URL that is not encoded, without dots or a slash at its end.
std::filesystem::path plain_path(const std::filesystem::path& name);

}  // namespace reelfeed
