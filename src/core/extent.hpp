#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace reelfeed {

class Descriptor;

/// Identifies a version of a file's content without reading it.
struct FileVersion {
  std::int64_t size = -1;  ///< -1 if the file has not been opened yet.
  std::int64_t modified_ns = 0;
  std::int64_t inode = 0;
  std::int64_t status_changed_ns = 0;
  std::int64_t device = 0;  ///< It is not serialised, as hosts number their devices differently.
  /// A hash of all bytes of a small file, and otherwise 0. It is not serialised.
  std::size_t content_hash = 0;

  /// A copy can keep the size and the time of modification, but has a new inode and a new time of
  /// status change. Either of those alone means nothing: some network file systems number inodes
  /// anew, and a new link or owner changes the status.
  bool matches(const FileVersion& other) const {
    return size == other.size && modified_ns == other.modified_ns &&
           (inode == other.inode || status_changed_ns == other.status_changed_ns);
  }
};

/// Where the bytes of a named video are. By default they are the whole file of that name.
struct Extent {
  std::string archive{};  ///< The file that holds them, at `offset`.
  std::int64_t offset = 0;
  std::int64_t size = 0;
  std::shared_ptr<const std::vector<std::uint8_t>> memory{};  ///< Or the bytes themselves.
  /// The working folder at the time when a relative name was given. Null means the present one.
  std::shared_ptr<const std::string> folder{};
  /// The version of the file when it was first opened. Any other version is refused.
  FileVersion version{};
  /// While someone keeps this descriptor open, it is used even if the file was renamed or removed.
  std::weak_ptr<const Descriptor> opened{};
};

template <typename Archive>
void serialize(Archive& stored, Extent& value) {
  auto& [archive, offset, size, memory, folder, version, opened] = value;
  stored(archive, offset, size, memory, folder, version.size, version.modified_ns, version.inode,
         version.status_changed_ns);
}

}  // namespace reelfeed
