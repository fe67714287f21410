#pragma once
#include <unistd.h>

#include <condition_variable>
#include <map>
#include <mutex>

#include "core/trace.hpp"
#include "storage/drive_queue.hpp"
#include "storage/transfer.hpp"
#include "storage/uring.hpp"

namespace reelfeed {

enum class ReadBackend { uring, pread, cufile };

struct DriveReaderOptions {
  ReadBackend backend = ReadBackend::uring;  ///< Without io_uring, a thread pool is used.
  int threads = 0;                           ///< Rings, or the most that a pool may have.
  QueueSetting pinned{0, 0};
  std::function<ssize_t(int, void*, std::size_t, off_t)> pread = ::pread;
};

struct DriveStatus {
  std::string name;
  std::string backend;
  std::string note;
  int threads = 0;
  QueueSetting setting;
  QueueTotals totals;
  std::int64_t direct_bytes = 0;
  std::int64_t gpu_bytes = 0;
  double cpu_seconds = 0;
};

/// The threads and buffers that serve one drive's queue, and no other's. Any thread may use it.
class DriveReader {
 public:
  /// `note` is for the status.
  DriveReader(const Drive& drive, DriveReaderOptions options, std::string note);
  DriveReader(const DriveReader&) = delete;
  DriveReader& operator=(const DriveReader&) = delete;
  ~DriveReader();  ///< Waits for the jobs.

  /// If this throws, the job was not taken.
  void add(const std::shared_ptr<ReadJob>& job);
  DriveStatus status();

 private:
  using Transfers = std::vector<std::shared_ptr<Transfer>>;

  TuningRange open_rings(const Drive& drive);
  void add_thread();
  void wake_threads();

  void serve_pool();
  void read_and_wait(Transfer& transfer);
  void serve_ring(Uring& ring);
  void run_ring(Uring& ring, Transfers& in_flight, Transfers& over);

  void start(Transfer& transfer);
  StagingRing& staging(int gpu);
  void deliver(const std::shared_ptr<Transfer>& transfer);
  void finish(Transfer& transfer, const std::exception_ptr& error);
  double now() const { return seconds_since(born_); }

  const std::string name_;
  const DriveReaderOptions options_;
  const Clock::time_point born_ = Clock::now();

  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable closed_;
  std::string note_;
  std::vector<std::unique_ptr<Uring>> rings_;
  bool pool_ = true;
  DriveQueue queue_;
  std::vector<std::thread> threads_;
  int sleepers_ = 0;
  bool closing_ = false;
  std::int64_t direct_bytes_ = 0;
  std::int64_t gpu_bytes_ = 0;

  std::mutex staging_mutex_;
  std::map<int, StagingRing> staging_;  ///< By GPU. Last, as its threads call `finish`.
};

}  // namespace reelfeed
