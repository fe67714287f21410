#pragma once
#include <deque>
#include <list>
#include <optional>
#include <thread>

#include "storage/drive.hpp"
#include "storage/latencies.hpp"
#include "storage/read_job.hpp"
#include "storage/tuner.hpp"

namespace reelfeed {

inline constexpr int kMostDepth = 128;
inline constexpr std::int64_t kRequestUnitBytes = 4096;
inline constexpr std::int64_t kMostRequestBytes = 16 << 20;

/// The start and limits of a drive's tuning. Fields of `pinned` that are not 0 are fixed. A pool of
/// threads that each wait for one request limits the depth to `most_depth`.
TuningRange tuning_range(const Drive& drive, QueueSetting pinned, int most_depth = kMostDepth);

struct QueueTotals {
  std::int64_t bytes = 0;   ///< That reached their destination.
  double busy_seconds = 0;  ///< With a request under way.
  Latencies latencies;      ///< From when a request is taken until the drive has answered.
};

/// The scheduler of one drive: it cuts jobs into requests, and says when the next may start.
///
/// It has no thread, lock or clock, so it runs against simulated drives as it does against real
/// ones. Times are in seconds. A request is taken, answered by the drive, and finished when its
/// bytes have been copied on.
class DriveQueue {
 public:
  explicit DriveQueue(const TuningRange& range) : tuner_(range), most_(range.most) {}

  /// Each caller's jobs are served in order, and callers take turns.
  void add(std::shared_ptr<ReadJob> job, std::thread::id caller);

  /// Whether a request may be taken now.
  bool ready() const;
  ReadRequest take(double now);
  void answered(const ReadRequest& request, double now);
  /// Returns whether that completes the job, which keeps its first error.
  bool finished(const ReadRequest& request, const std::exception_ptr& error, double now);

  /// As in Tuner.
  void halve_depth();

  bool idle() const { return turns_.empty() && held_ == 0; }
  const Tuner& tuner() const { return tuner_; }
  const QueueTotals& totals() const { return totals_; }

 private:
  struct Turn {
    std::thread::id caller;
    std::deque<std::shared_ptr<ReadJob>> jobs;
  };

  /// One measurement for the tuner.
  struct Window {
    int to_skip = 0;  ///< Answers, until the queue is steady.
    int answers = 0;
    double seconds = 0;
    double request_seconds = 0;  ///< Requests in flight, integrated over `seconds`.
    double latency_seconds = 0;
    double bytes = 0;
  };

  void advance(double now);
  void measure(const ReadRequest& request, double latency);

  Tuner tuner_;
  QueueSetting most_;
  std::list<Turn> turns_;
  std::int64_t turn_bytes_ = 0;
  int in_flight_ = 0;  ///< Taken and not answered.
  int held_ = 0;       ///< Taken and not finished.
  std::int64_t held_bytes_ = 0;
  double now_ = 0;
  Window window_{.to_skip = tuner_.setting().depth};
  QueueTotals totals_;
};

}  // namespace reelfeed
