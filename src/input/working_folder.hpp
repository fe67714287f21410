#pragma once
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "core/extent.hpp"

namespace reelfeed {

/// Resolves relative names against the working folder of the time when they were given.
class WorkingFolder {
 public:
  /// An empty `folder` is the present one.
  explicit WorkingFolder(const std::string& folder);

  /// The Extent of a whole file whose name is relative to this folder.
  const Extent& extent() const { return extent_; }
  std::filesystem::path locate(const std::filesystem::path& name) const;

  /// The tar file and the member that a name such as "a.tar/k0.mp4" stands for.
  std::optional<std::pair<std::string, std::string>> split_member(const std::string& name) const;
  /// Whether there is such a file, the folder of such a pattern, or the tar file of such a member.
  /// A URL is judged by its form alone, so this asks no server.
  bool has(const std::filesystem::path& name) const;

 private:
  bool is_tar_file(const std::string& name) const;

  Extent extent_;
  mutable std::map<std::string, bool> remote_tars_;
};

}  // namespace reelfeed
