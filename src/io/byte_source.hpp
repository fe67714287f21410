// The one way to the bytes of an input.
#pragma once
#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/span.hpp"
#include "io/descriptor.hpp"

namespace reelfeed {

struct Region {
  std::int64_t offset = 0;
  std::int64_t size = 0;

  std::int64_t end() const { return offset + size; }
};

/// Regions of a remote source that have been asked for. While it is held, reading them makes no
/// other request. Dropping it cancels the requests that nobody else waits for.
class Fetch {
 public:
  virtual ~Fetch() = default;

  /// Whether all have arrived or failed. A failure is thrown when the bytes are read.
  virtual bool is_over() const = 0;
  /// Waits for that, or until a WaitScope ends the wait.
  virtual void wait() const = 0;
  virtual std::int64_t bytes() const = 0;
  /// For headers, which are read more than once: lets those that are read stay in memory a while.
  virtual void keep_after_reading() = 0;
};

/// Bytes that can be read at any offset: a file, a remote object, a member of a tar file, or
/// memory. Failures throw an InputError that names `path()`. Threads: one at a time.
class ByteSource {
 public:
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  /// The name as the user gave it.
  const std::filesystem::path& path() const { return path_; }
  std::int64_t size() const { return size_; }
  /// With this, open_source() later gives the same bytes or throws.
  const Extent& extent() const { return extent_; }
  /// Names the same bytes in every process and working folder, for as long as `extent().version`
  /// holds. It is empty if no other process can reach them.
  virtual std::string identity() const { return {}; }

  /// Fills `out`, or as much of it as there is. Returns the number of bytes read.
  virtual std::size_t read_some(std::int64_t offset, std::span<std::uint8_t> out) const = 0;
  /// Fills `out`, or throws.
  void read(std::int64_t offset, std::span<std::uint8_t> out) const;
  /// Replaces the content of `out` with all the bytes.
  void read_all(std::vector<std::uint8_t>& out) const;

  /// Whether a read costs a round trip to a server, unless it was announced or continues the last.
  virtual bool is_remote() const { return false; }
  /// Announces reads. A remote source asks for each region in one request, and others return null.
  [[nodiscard]] virtual std::shared_ptr<Fetch> will_read(
      std::span<const Region> /*regions*/) const {
    return nullptr;
  }

  /// For the drive queues: the open file that has the bytes at `extent().offset`, or -1.
  virtual int fd() const { return -1; }
  /// Throws if the bytes have changed. Call it after reading through fd().
  virtual void check_unchanged() const {}

 protected:
  ByteSource(std::filesystem::path path, Extent extent)
      : path_(std::move(path)), extent_(std::move(extent)) {}

  std::filesystem::path path_;
  Extent extent_;
  std::int64_t size_ = 0;
};

/// What a source does about a file that changes after it was first opened.
enum class OnChange {
  fail,
  ignore,  ///< For a file that is read once and whole, such as an image. It gets no version.
};

/// Throws InputError, also for a source that is empty.
std::unique_ptr<const ByteSource> open_source(const std::filesystem::path& path,
                                              const Extent& extent = {},
                                              OnChange on_change = OnChange::fail);

/// The version of the file that open_source() would find by its name now, without opening it. For
/// a member that is the tar file. The size is -1 if there is none. For a URL it is that of `extent`
/// if that has one, as each read checks it.
FileVersion current_version(const std::filesystem::path& path, const Extent& extent = {});

/// For the drive queues: opens `path` and fills `status`. Throws an InputError that names `name`.
Descriptor open_regular_file(const std::filesystem::path& path, const std::filesystem::path& name,
                             struct stat& status);

}  // namespace reelfeed
