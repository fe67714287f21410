#pragma once
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

namespace reelfeed {

/// The names of all that a folder holds, in natural order. Sets `error` if it cannot be read.
std::vector<std::string> list_folder(const std::filesystem::path& folder, std::error_code& error);

/// A file's size and time of last change, to tell whether it is still the same.
struct FileStamp {
  std::int64_t size = -1;  ///< -1 if there is no such file.
  std::int64_t modified_ns = 0;

  static FileStamp of(const std::filesystem::path& file);
  bool exists() const { return size >= 0; }
  bool operator==(const FileStamp&) const = default;
};

}  // namespace reelfeed
