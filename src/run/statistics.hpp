#pragma once
#include <map>
#include <set>
#include <tuple>

#include "core/host.hpp"
#include "run/task.hpp"

namespace reelfeed {

/// Gathers a run's report. One thread at a time.
class Statistics {
 public:
  double seconds() const { return seconds_since(start_); }

  void add_worker(const Worker& worker);
  void add_task(const std::string& input, std::int64_t first_frame, int rank, const Result& result);
  void add_stages(const StageTimes& times) { add(stages_, times); }
  void add_resumed(std::int64_t frames) { report_.resumed_frames += frames; }
  void add_skipped(const std::string& why) { report_.skipped.push_back(why); }
  void add_note(const std::string& note);
  /// A note that tells of something lost or left out.
  void add_warning(const std::string& note);
  void add_memory(std::size_t host_bytes, std::size_t device_bytes);
  /// Notes how many frames are done by now, for the steady rate.
  void sample(std::int64_t frames);

  /// The tasks that were added since the last call.
  std::vector<TaskRecord> take_new_tasks();
  /// Ends the run's time here, and not at finish().
  void stop_clock() { report_.seconds = seconds(); }
  RunReport finish();

 private:
  std::optional<double> steady_rate() const;

  Clock::time_point start_ = Clock::now();
  double cpu_at_start_ = process_cpu_seconds();
  RunReport report_;
  std::set<std::string> noted_;
  StageTimes stages_{};
  std::map<int, Worker> workers_;
  std::map<std::tuple<std::string, std::string, std::string>, std::int64_t> decoded_;
  std::vector<std::pair<double, std::int64_t>> samples_;
  std::size_t tasks_taken_ = 0;
};

}  // namespace reelfeed
