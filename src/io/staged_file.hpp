#pragma once
#include <filesystem>
#include <string_view>

#include "core/frame.hpp"
#include "io/descriptor.hpp"

namespace reelfeed {

inline Bytes bytes_of_text(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

inline std::filesystem::path folder_of(const std::filesystem::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

/// A file that gets its name only when it is whole. Failures throw OutputError.
///
/// It is written in `staging`, a folder on the same file system. Whoever removes that folder
/// thereby stops the writer from ever committing.
class StagedFile {
 public:
  /// The last two have no name in `staging`, so a process that is killed leaves nothing there.
  enum class Kind {
    named,
    unnamed,  ///< It is `named` on a file system without such files, such as NFS.
    scratch,  ///< It never gets a name, and can be read at temporary() after commit() too.
  };

  StagedFile(const std::filesystem::path& staging, std::filesystem::path destination,
             Kind kind = Kind::named);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();  ///< Removes the file unless it was committed.

  const std::filesystem::path& destination() const { return destination_; }
  const std::filesystem::path& temporary() const { return temporary_; }
  int fd() const { return fd_.get(); }

  void append(Bytes bytes);
  void append(std::string_view text) { append(bytes_of_text(text)); }
  /// Waits until the content is on the disk.
  void sync();
  /// Without `replace`, fails if the destination exists.
  void commit(bool replace);

 private:
  std::filesystem::path destination_;
  std::filesystem::path name_;  ///< In the staging folder. An unnamed file has it only in commit().
  std::filesystem::path temporary_;
  Kind kind_;
  Descriptor fd_;
};

/// Makes or replaces a file, in a folder that is made if need be.
void write_text_file(const std::filesystem::path& file, std::string_view text);

/// Writes all of `bytes` to `fd`. Throws an OutputError that names `file`.
void write_all(int fd, Bytes bytes, const std::filesystem::path& file);

[[noreturn]] void fail_to_write(const std::filesystem::path& file, const std::string& cause,
                                bool disk_full);

/// Makes a folder and its parents. Throws OutputError.
void make_folder(const std::filesystem::path& folder);

}  // namespace reelfeed
