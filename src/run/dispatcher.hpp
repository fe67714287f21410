#pragma once
#include <deque>
#include <future>
#include <list>
#include <map>
#include <set>

#include "run/output_plan.hpp"
#include "run/statistics.hpp"

namespace reelfeed {

/// Cuts a job into tasks, and leases them to the threads of this process or to other ranks. It
/// knows no device, and one thread at a time may call it.
///
/// Sources are indexed only a little ahead of need, so memory does not grow with their number and a
/// file that was just scanned is still in the page cache when it is decoded.
class Dispatcher {
 public:
  Dispatcher(const Settings& settings, std::span<const Source> sources, OutputPlan& output,
             Statistics& statistics, CancelToken& cancel);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher();

  void add_worker(const Worker& worker);

  /// Leases a task to a rank. Nothing if there is none now.
  std::optional<Task> lease(int rank);
  /// Accepts a result, unless its lease has expired. Throws an error that must end the run.
  void complete(Result result);
  /// Ends all of a rank's leases; it can no longer commit them, and they are handed out again.
  void expire(int rank);
  bool has_leases(int rank) const;

  /// Whether lease() has nothing more to give, unless a lease expires.
  bool exhausted() const;
  /// Whether all is done. Throws an error that must end the run.
  bool finished();
  /// Whether any image, frame or video is complete.
  bool has_output() const { return has_output_; }
  /// The frames that this run has to do, estimated for the sources not yet indexed.
  std::int64_t total_frames() const { return planned_frames_ + unplanned_frames(); }

 private:
  /// A range of indices into a plan's `frames`.
  struct Share {
    std::size_t first = 0;
    std::size_t count = 0;
  };
  struct OpenSource {
    SourcePlan plan;
    std::size_t cursor = 0;
    std::int64_t unleased = 0;
    std::vector<Share> returned{};
    int leases = 0;
    bool flawed = false;     ///< Some frames were skipped.
    bool abandoned = false;  ///< No more of it is handed out.
  };
  struct Lease {
    int rank;
    int source;
    std::optional<Share> share;  ///< Nothing for indexing.
  };
  struct StepResult {
    FinishedVideo video;
    StageTimes stages;
  };

  std::int64_t unplanned_frames() const;
  bool needs_frames() const;
  bool should_index() const;
  Task lease_indexing(int rank);
  Task lease_frames(int rank, OpenSource& open);
  Share next_share(OpenSource& open);
  void accept_index(int source, Result result);
  void plan_next();
  void plan(int source, std::shared_ptr<const Index> shared);
  int threads_for(const SourcePlan& plan) const;
  void record(const Lease& lease, const Result& result);
  void close_if_done(int source);
  void give_up(int source, Fault fault);

  const Settings& settings_;
  std::span<const Source> sources_;
  OutputPlan& output_;
  OutputFolder* folder_;
  Statistics& statistics_;
  CancelToken& cancel_;
  int threads_ = 0;
  int cores_ = 0;
  int fewest_cores_ = 1;

  std::set<int> unindexed_;
  std::set<int> indexing_;
  /// A file is indexed for the first of its excerpts. By that source, these are the others.
  std::multimap<int, int> same_file_;
  std::deque<std::pair<int, std::shared_ptr<const Index>>> indexed_;  ///< And not yet planned.
  std::map<int, OpenSource> open_;
  std::map<std::int64_t, Lease> leases_;
  std::list<std::pair<int, std::future<StepResult>>> last_steps_;  ///< By source.
  bool has_output_ = false;
  std::int64_t next_id_ = 1;
  std::int64_t unleased_ = 0;
  std::int64_t planned_frames_ = 0;
  std::int64_t planned_sources_ = 0;
};

}  // namespace reelfeed
