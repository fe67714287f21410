#include "io/byte_source.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>

#include "io/remote.hpp"
#include "io/url.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

FileVersion version_of(const struct stat& status) {
  const auto nanoseconds = [](timespec time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; };
  return {status.st_size, nanoseconds(status.st_mtim), static_cast<std::int64_t>(status.st_ino),
          nanoseconds(status.st_ctim), static_cast<std::int64_t>(status.st_dev)};
}

/// A file that is touched, or written again with the same bytes, has not changed. Only for a small
/// one is that cheap to know. Returns 0 for others.
std::size_t content_hash(int fd, std::int64_t size) {
  constexpr std::int64_t kLargestHashed = 64 << 10;
  if (size > kLargestHashed) return 0;
  std::string bytes(size, '\0');
  return pread(fd, bytes.data(), bytes.size(), 0) == size ? std::hash<std::string>()(bytes) : 0;
}

/// The file to open for a name.
std::filesystem::path file_of(const std::filesystem::path& path, const Extent& extent) {
  const std::filesystem::path file =
      extent.archive.empty() ? path : std::filesystem::path(extent.archive);
  return extent.folder && !file.empty() ? *extent.folder / file : file;
}

/// Cuts `out` to what a source of `size` bytes has at `offset`.
std::span<std::uint8_t> clipped(std::span<std::uint8_t> out, std::int64_t offset,
                                std::int64_t size) {
  return out.first(offset < 0 || offset >= size ? 0 : std::min(std::ssize(out), size - offset));
}

class MemorySource final : public ByteSource {
 public:
  MemorySource(const std::filesystem::path& path, const Extent& extent) : ByteSource(path, extent) {
    size_ = std::ssize(*extent_.memory);
  }

  std::size_t read_some(std::int64_t offset, std::span<std::uint8_t> out) const override {
    out = clipped(out, offset, size_);
    if (!out.empty()) std::copy_n(extent_.memory->begin() + offset, out.size(), out.begin());
    return out.size();
  }
};

/// A regular file, or the part of a tar file that holds one member.
class FileSource final : public ByteSource {
 public:
  FileSource(const std::filesystem::path& path, const Extent& extent, OnChange on_change)
      : ByteSource(path, extent), fd_(extent.opened.lock()), watches_(on_change == OnChange::fail) {
    if (!extent_.folder && file_of(path_, extent_).is_relative()) {
      std::error_code deleted;  // Opening then says that there is no such file.
      extent_.folder = std::make_shared<std::string>(std::filesystem::current_path(deleted));
    }
    struct stat status {};
    if (fd_) {
      status = status_now();
    } else {
      extent_.opened = fd_ =
          std::make_shared<Descriptor>(open_regular_file(file_of(path_, extent_), path_, status));
    }
    size_ = extent_.archive.empty() ? status.st_size : extent_.size;
    if (!watches_) return;
    if (extent_.version.size < 0) {
      extent_.version = version_of(status);
      extent_.version.content_hash = content_hash(fd_->get(), status.st_size);
    }
    check_version(status);
  }

  std::string identity() const override {
    return fmt::format("{}\n{}", file_of(path_, extent_).lexically_normal().string(),
                       extent_.offset);
  }

  std::size_t read_some(std::int64_t offset, std::span<std::uint8_t> out) const override {
    if (!extent_.archive.empty()) out = clipped(out, offset, size_);
    std::int64_t done = 0;
    while (done < std::ssize(out)) {
      const ssize_t count =
          pread(fd(), out.data() + done, out.size() - done, extent_.offset + offset + done);
      if (count == 0) break;
      if (count > 0) {
        done += count;
      } else if (errno != EINTR) {
        throw InputError(path_, fmt::format("{} at byte {}", errno_text(), offset + done));
      }
    }
    check_unchanged();
    return done;
  }

  int fd() const override { return fd_->get(); }

  void check_unchanged() const override {
    // On a network file system, each look can cost a request to the server.
    if (watches_ && std::chrono::steady_clock::now() - checked_ >= std::chrono::milliseconds(1))
      check_version(status_now());
  }

 private:
  struct stat status_now() const {
    struct stat status {};
    if (fstat(fd_->get(), &status) != 0) throw InputError(path_, errno_text());
    return status;
  }

  void check_version(const struct stat& status) const {
    const FileVersion& first = extent_.version;
    if (!first.matches(version_of(status)) &&
        (first.content_hash == 0 ||
         first.content_hash != content_hash(fd_->get(), status.st_size))) {
      throw InputError(path_, status.st_size < first.size
                                  ? "the file has changed since it was opened, and is now shorter"
                                  : "the file has changed since it was opened");
    }
    checked_ = std::chrono::steady_clock::now();
  }

  std::shared_ptr<const Descriptor> fd_;
  bool watches_;
  mutable std::chrono::steady_clock::time_point checked_;
};

}  // namespace

std::unique_ptr<const ByteSource> open_source(const std::filesystem::path& path,
                                              const Extent& extent, OnChange on_change) {
  std::unique_ptr<const ByteSource> source;
  if (extent.memory) {
    source = std::make_unique<MemorySource>(path, extent);
  } else if (is_url(path.native())) {
    source = open_remote(path, extent);
  } else {
    source = std::make_unique<FileSource>(path, extent, on_change);
  }
  if (source->size() == 0) throw InputError(source->path(), "the file is empty");
  return source;
}

FileVersion current_version(const std::filesystem::path& path, const Extent& extent) {
  if (is_url(path.native())) {
    if (extent.version.size >= 0) return extent.version;
    try {
      return remote_version(extent.archive.empty() ? path.native() : extent.archive);
    } catch (const RemoteError&) {
      return {};
    }
  }
  struct stat status {};
  return stat(file_of(path, extent).c_str(), &status) == 0 ? version_of(status) : FileVersion();
}

Descriptor open_regular_file(const std::filesystem::path& path, const std::filesystem::path& name,
                             struct stat& status) {
  if (path.native().find('\0') != std::string::npos) {
    throw InputError(name.c_str(), "the name goes on after a zero byte");
  }
  // Without O_NONBLOCK, opening a FIFO would wait for a writer.
  Descriptor fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!fd || fstat(fd.get(), &status) != 0) throw InputError(name, errno_text());
  if (S_ISDIR(status.st_mode)) throw InputError(name, "is a folder, where a file is expected");
  if (!S_ISREG(status.st_mode)) throw InputError(name, "is a pipe or device, not a regular file");
  return fd;
}

void ByteSource::read(std::int64_t offset, std::span<std::uint8_t> out) const {
  if (read_some(offset, out) == out.size()) return;
  throw InputError(
      path_, fmt::format("the file is cut short: it ends before byte {}", offset + out.size()));
}

void ByteSource::read_all(std::vector<std::uint8_t>& out) const {
  out.resize(size_);
  read(0, out);
}

}  // namespace reelfeed
