#pragma once
#include "storage/drive_reader.hpp"
#include "storage/read_options.hpp"

namespace reelfeed {

/// What a ReadService asks of the system, for tests to replace.
struct ReadSystem {
  std::function<Drive(const SourceFile&)> drive_of{};
  decltype(DriveReaderOptions::pread) pread = ::pread;
};

/// Chooses the back end for each job, and keeps a reader for each drive. Any thread may use it.
class ReadService {
 public:
  /// Throws UsageError, or Error if the back end that is asked for cannot be had.
  explicit ReadService(const ReaderOptions& options, ReadSystem system = {});

  /// The process's own, set by REELFEED_READ. It is never destroyed, so it cannot hold up an exit.
  static ReadService& shared();

  /// Takes jobs on one file, which no other thread has seen. Failures go to their `done`.
  void submit(std::vector<ReadJob> jobs);
  /// Takes a job whose bytes are known not to be in the page cache, and should end up there.
  void submit_cold(ReadJob job);

  std::vector<DriveStatus> status();

 private:
  /// A range that was read with direct I/O, and how many bytes had been read so by then.
  struct Visit {
    std::uint64_t key = 0;
    std::int64_t bytes_before = 0;
  };

  DriveReader& route(ReadJob& job);
  bool read_lately(const ReadJob& job);
  std::string why_no_gpu_direct(const Drive& drive, const ReadJob& job);
  Drive drive_of(const SourceFile& file);
  DriveReader& reader(const Drive& drive, ReadBackend backend, const std::string& note = {});

  ReaderOptions options_;
  ReadSystem system_;
  std::optional<ReadBackend> backend_;

  std::mutex trial_mutex_;
  std::map<std::string, std::string> trials_;  ///< By drive: why not GPUDirect Storage.

  std::mutex mutex_;
  std::map<dev_t, Drive> drives_;
  std::vector<Visit> visits_;
  std::int64_t visited_bytes_ = 0;
  std::int64_t cache_bytes_ = 0;
  std::map<std::pair<std::string, ReadBackend>, DriveReader> readers_;
};

}  // namespace reelfeed
