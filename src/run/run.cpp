#include "reelfeed/run.hpp"

#include "core/host.hpp"
#include "reelfeed/wait_scope.hpp"
#include "run/frame_function.hpp"
#include "run/job.hpp"
#include "run/short_job.hpp"
#include "run/task_runner.hpp"

namespace reelfeed {
namespace {

/// A pipe is slower than any number of decoders, so a larger window would only hold more frames.
constexpr std::size_t kWidestRawWindow = std::size_t{1} << 30;

/// Lets several threads share the dispatcher.
class LocalSource final : public TaskSource {
 public:
  LocalSource(Dispatcher& dispatcher, Statistics& statistics, CancelToken& cancel)
      : dispatcher_(dispatcher), statistics_(statistics), cancel_(cancel) {}

  std::optional<Task> take(const CancelToken& cancel) override {
    std::unique_lock lock(mutex_);
    std::optional<Task> task;
    guarded([&] {
      cancel.check();
      cancel.wait(changed_, lock,
                  [&] { return (task = dispatcher_.lease(0)) || dispatcher_.exhausted(); });
    });
    return task;
  }

  void give(Result result) override {
    const std::lock_guard lock(mutex_);
    guarded([&] { dispatcher_.complete(std::move(result)); });
    changed_.notify_all();
    if (fault_ || dispatcher_.exhausted()) ending_.notify_one();
  }

  /// Waits a moment, then tells the observer. Returns whether all is done; throws what went wrong.
  bool watch(const TaskRunner& runner, const RunObserver& observer) {
    std::unique_lock lock(mutex_);
    bool finished = false;
    ending_.wait_for(lock, kObserverInterval, [&] {
      if (fault_) fault_->raise();
      return finished = dispatcher_.finished();
    });
    const Progress progress{runner.frames(), dispatcher_.total_frames(), statistics_.seconds()};
    statistics_.sample(progress.frames);
    const auto tasks = statistics_.take_new_tasks();
    lock.unlock();
    notify(observer, tasks, progress);
    return finished;
  }

 private:
  template <typename Step>
  void guarded(Step step) {
    try {
      step();
    } catch (...) {
      // The first failure stops the others, which then fail as cancelled.
      if (!fault_) fault_ = Fault::current();
      cancel_.stop();
    }
  }

  Dispatcher& dispatcher_;
  Statistics& statistics_;
  CancelToken& cancel_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable ending_;
  std::optional<Fault> fault_;
};

}  // namespace

RunReport run(const RunOptions& options, const RunObserver& observer) {
  return run(Settings(options), observer, {usable_cores()});
}

RunReport run(const Settings& settings, const RunObserver& observer, const HostShare& share) {
  Statistics statistics;
  CancelToken cancel;
  std::int64_t frames = 0;
  const WaitScope scope([&] { notify(observer, {}, {frames, frames, statistics.seconds()}); });
  Job job(settings, statistics, cancel);
  Dispatcher& dispatcher = job.dispatcher();
  // Starting a GPU takes a good part of a second, in which the first input gets indexed.
  const auto open = [&] {
    return Resources(settings, share, choose_device(settings, share.local_rank));
  };
  std::future<Resources> opening;
  if (!may_be_short(settings, job.sources())) opening = std::async(std::launch::async, open);
  std::future<Result> indexing;
  if (auto task = dispatcher.lease(0)) {
    indexing = std::async(std::launch::async, [&, first = std::move(*task)] {
      return execute_indexing(first, settings, cancel);
    });
  }
  std::optional<Resources> resources;
  try {
    if (opening.valid()) resources = opening.get();
    while (indexing.valid() && indexing.wait_for(kObserverInterval) != std::future_status::ready) {
      notify(observer, {}, {0, 0, statistics.seconds()});
    }
  } catch (...) {
    cancel.stop();
    throw;
  }
  std::optional<Result> indexed;
  if (indexing.valid()) indexed = indexing.get();
  if (!resources) {
    const int cores = settings.threads > 0 ? std::min(settings.threads, share.cores) : share.cores;
    const bool is_short =
        indexed && indexed->index && is_short_job(settings, job.sources(), *indexed->index, cores);
    resources = is_short ? Resources(settings, share, {&cpu_device(), kShortJob}) : open();
  }
  if (settings.function) settings.function->start(*resources->chosen.device);
  dispatcher.add_worker(resources->worker);
  if (indexed) dispatcher.complete(std::move(*indexed));

  std::optional<OrderedWriter> raw;
  if (settings.output.format == OutputFormat::raw) {
    const std::size_t window = std::min(resources->host_budget / 2, kWidestRawWindow);
    raw.emplace(STDOUT_FILENO, window, cancel);
    resources->host_budget -= window;
  }
  LocalSource source(dispatcher, statistics, cancel);
  {
    const TaskRunner runner(settings, *resources, source, cancel, raw ? &*raw : nullptr);
    while (!source.watch(runner, observer)) {
    }
    frames = runner.frames();
  }
  while (raw && !raw->drained(kObserverInterval)) {
    notify(observer, {}, {frames, frames, statistics.seconds()});
  }
  if (raw) statistics.add_stages(raw->times());
  statistics.add_memory(0, resources->device_bytes());
  return job.conclude(1);
}

}  // namespace reelfeed
