#pragma once
#include <sys/stat.h>

#include <filesystem>
#include <mutex>

#include "io/descriptor.hpp"
#include "storage/gpu_port.hpp"

namespace reelfeed {

class ByteSource;

/// A file that jobs wait to read. Only a few stay open until their turn, so that any number can
/// wait. Failures throw an InputError that names it.
class SourceFile {
 public:
  struct Handle {
    int fd = -1;
    /// What direct I/O requires of offsets and lengths, and of addresses. 0 for buffered reads.
    std::int64_t alignment = 0;
    std::int64_t memory_alignment = 0;
  };

  explicit SourceFile(std::filesystem::path name);
  /// The same bytes as `file`, which is not in memory.
  explicit SourceFile(const ByteSource& file);
  SourceFile(const SourceFile&) = delete;
  SourceFile& operator=(const SourceFile&) = delete;
  ~SourceFile();

  const std::filesystem::path& name() const { return name_; }
  std::int64_t size() const { return size_; }
  /// Where its first byte is in the file that is opened: not 0 for a part of an archive.
  std::int64_t base() const { return base_; }
  dev_t device() const { return status_.st_dev; }
  ino_t inode() const { return status_.st_ino; }

  /// Whether a sample of the range is in the page cache. Call it before `start_waiting`.
  bool seems_cached(std::int64_t offset, std::int64_t size) const;
  /// Closes the file for now, if many others wait. Call it before other threads get to see it.
  void start_waiting();

  /// Direct if that is wanted and the file system allows it. Valid as long as this object.
  Handle handle(bool direct);
  /// For when a direct read was refused after all.
  void forbid_direct();
  /// The file as cuFile knows it. Throws DeviceError too.
  const GpuFile& gpu_file();

 private:
  Descriptor reopen(int flags) const;
  void open_direct();

  std::filesystem::path name_;
  std::filesystem::path path_;  ///< Absolute, as the working folder may change.
  struct stat status_ {};
  std::int64_t size_ = 0;
  std::int64_t base_ = 0;
  bool waits_open_ = false;

  std::mutex mutex_;
  Descriptor cached_fd_;
  Descriptor direct_fd_;
  Handle direct_;
  bool direct_forbidden_ = false;
  std::unique_ptr<GpuFile> gpu_file_;
};

}  // namespace reelfeed
