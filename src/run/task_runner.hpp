#pragma once
#include <thread>

#include "core/budget.hpp"
#include "io/byte_source.hpp"
#include "run/execution.hpp"
#include "runtime/client.hpp"

namespace reelfeed {

/// Where a process's tasks come from: the dispatcher in this process, or the master's.
class TaskSource {
 public:
  TaskSource() = default;
  TaskSource(const TaskSource&) = delete;
  TaskSource& operator=(const TaskSource&) = delete;
  virtual ~TaskSource() = default;

  /// Waits for a task. Nothing means that no more will come, or that the cancel token was stopped.
  virtual std::optional<Task> take(const CancelToken& cancel) = 0;
  virtual void give(Result result) = 0;
  /// Whether other processes would take the tasks that this one leaves.
  virtual bool is_shared() const { return false; }
};

/// What one process uses for a run.
struct Resources {
  Resources(const Settings& settings, const HostShare& share, ChosenDevice device);

  /// By how much the device's free memory has fallen. Its buffers only grow, so that is the peak.
  std::size_t device_bytes() const;

  ChosenDevice chosen;
  std::size_t free_at_start;  ///< On the device.
  Worker worker;
  int sessions = 0;
  std::size_t host_budget = 0;  ///< In bytes, for the frames in flight.
  std::size_t device_budget = SIZE_MAX;
};

/// Gives a run's tasks to the device's WorkerPool, as many at a time as the run has threads.
///
/// Tasks get their memory and their sessions in the order in which they were handed out. With
/// ordered output, the oldest task therefore never waits for a later one. With any other output, a
/// remote task gets its slot only when its packets have arrived, and later tasks may pass it.
class TaskRunner {
 public:
  /// `raw` is the writer of standard output, if that is the output.
  TaskRunner(const Settings& settings, const Resources& resources, TaskSource& source,
             CancelToken& cancel, OrderedWriter* raw = nullptr);
  TaskRunner(const TaskRunner&) = delete;
  TaskRunner& operator=(const TaskRunner&) = delete;
  ~TaskRunner();  ///< Cancels the run and waits for the tasks.

  /// The frames passed to the output so far.
  std::int64_t frames() const { return run_.frames; }

 private:
  void admit_all();
  void admit_on_arrival(const std::shared_ptr<const Task>& task, std::shared_ptr<Fetch> packets);
  void admit(const std::shared_ptr<const Task>& task, std::shared_ptr<Fetch> packets);
  bool share_frame(const SharedFrame& frame);
  void submit(DecodeTask task, int slot, Budget::Reservation memory);

  RunContext run_;
  TaskSource& source_;
  std::shared_ptr<Client> client_;
  const int threads_;
  Budget memory_;
  const int sessions_;
  WarmRange warm_;
  std::atomic<std::size_t> shared_frame_bytes_{0};
  std::mutex mutex_;
  std::condition_variable freed_;
  std::vector<int> free_slots_;  ///< Unused task slots. The report calls their numbers threads.
  int waiting_ = 0;              ///< Tasks that have been taken, and are not submitted yet.
  bool exhausted_ = false;
  std::thread admission_;
};

}  // namespace reelfeed
