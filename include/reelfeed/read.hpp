// Reading bytes from files into host or GPU memory, at the speed of their drives.
#pragma once
#include <cstdint>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "reelfeed/error.hpp"
#include "reelfeed/tensor.hpp"

namespace reelfeed {

struct ByteRange {
  std::filesystem::path path{};  ///< Or a URL, for which all Readers share one queue a server.
  std::int64_t offset = 0;
  std::optional<std::int64_t> size{};  ///< Without it, up to the end of the file.
};

/// A setting that is left at "auto" or 0 is tuned for each drive while that is read.
struct ReaderOptions {
  std::string backend = "auto";  ///< Or "uring", "pread", or "cufile" for reads to a GPU.
  /// "direct" bypasses the page cache, and "keep" reads through it. "auto" uses it for ranges that
  /// are cached already, that are small, or that were asked for a short while ago.
  std::string cache = "auto";
  int threads = 0;                 ///< For each drive: io_uring rings, or the most pread threads.
  int depth = 0;                   ///< Requests in flight on each drive, up to 128.
  std::int64_t request_bytes = 0;  ///< A multiple of 4 KiB, up to 16 MiB.
};

struct ReadOptions {
  std::string device = "cpu";  ///< Or "cuda" or "cuda:N".
  /// If not empty, holds one tensor for each range. The range is read into the start of it, and not
  /// into a new tensor on `device`. The call first waits for the work queued on their GPUs.
  std::vector<Tensor> out{};
  /// Gets the index of each range once its future is ready, on any thread. It must be brief, and
  /// must not throw, wait for a read, or end the Reader.
  std::function<void(std::size_t)> on_ready{};
  /// After a stop, the ranges that are not yet read fail with Cancelled.
  std::stop_token stop{};
};

/// What a Reader has found out about one drive.
struct DriveReport {
  std::string drive;    ///< Its disks or its server; "memory" for tmpfs and the page cache.
  std::string backend;  ///< "uring", "pread", "cufile" or "network".
  std::string note;     ///< Which way the bytes went to the GPU, and why a better one was not used.
  int threads = 0;
  int depth = 0;
  std::int64_t request_bytes = 0;
  std::int64_t bytes = 0;
  std::int64_t direct_bytes = 0;  ///< Of those, read past the page cache.
  double bytes_per_second = 0;    ///< While it was busy.
  double latency_seconds = 0;     ///< The median, of a request.
};

/// Keeps a queue for each drive, so that all drives work at once, in whatever order files come.
///
/// Threads: any number may call it at once. Ranges that one thread asks of one drive start in
/// order. Fork: it works in a child, to host memory. Futures that were not ready stay the parent's.
class Reader {
 public:
  /// Throws UsageError, or Error if it is to use io_uring and cannot.
  explicit Reader(const ReaderOptions& options = {});
  ~Reader();  ///< Waits for its reads from drives.

  /// The reader that `read`, runs, loaders and videos use. The variable REELFEED_READ sets it, as
  /// in "backend=pread,cache=keep,threads=4,depth=8,request=1M".
  static Reader& shared();

  /// Starts to read, and returns a future for each range: bytes in one dimension, or its tensor of
  /// `out`. It throws only for wrong options or a missing GPU. Whatever is wrong with one range,
  /// such as reaching past the end, is thrown by that one's future, and the others complete.
  std::vector<std::future<Tensor>> read(const std::vector<ByteRange>& ranges,
                                        const ReadOptions& options = {});

  /// For each drive and back end that has been used and, from the shared one, for each server.
  std::vector<DriveReport> report();

 private:
  struct Impl;
  explicit Reader(std::nullptr_t);

  std::unique_ptr<Impl> impl_;  ///< Null in the shared one.
};

inline std::vector<std::future<Tensor>> read(const std::vector<ByteRange>& ranges,
                                             const ReadOptions& options = {}) {
  return Reader::shared().read(ranges, options);
}

}  // namespace reelfeed
