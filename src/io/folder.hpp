#pragma once
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

namespace reelfeed {

struct FolderEntry {
  std::string name;
  /// `directory` or `regular`, or else `unknown`: a link, or whatever the file system did not tell.
  std::filesystem::file_type type;
};

/// All that a folder holds, in natural order, without a stat of any entry. Sets `error` if the
/// folder cannot be read, or for a URL throws InputError.
std::vector<FolderEntry> list_entries(const std::filesystem::path& folder, std::error_code& error);

/// The same, with the names alone.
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
