#include "cluster/worker.hpp"

#include <fmt/core.h>

#include <deque>

#include "cluster/backoff.hpp"
#include "cluster/messages.hpp"
#include "core/host.hpp"
#include "engine/crew.hpp"
#include "io/folder.hpp"

namespace reelfeed {
namespace {

/// Often enough for a progress bar, seldom enough for a master with a thousand ranks.
constexpr double kBeatSeconds = 0.25;

/// The crew's threads leave messages here, and the main thread alone talks to MPI.
class Link final : public Feed {
 public:
  explicit Link(Transport& transport) : transport_(transport) {}

  std::optional<Task> take() override {
    post(Want{});
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return stopped_ || task_; });
    return stopped_ ? std::nullopt : std::exchange(task_, std::nullopt);
  }

  void give(Result result) override { post(std::move(result)); }

  void post(const Message& message) {
    auto bytes = encode(message);
    const std::lock_guard lock(mutex_);
    outbox_.push_back(std::move(bytes));
    posted_.notify_one();
  }

  /// Sends and receives once, or sleeps a moment. Returns false once the master has said stop.
  bool pump() {
    std::unique_lock lock(mutex_);
    for (; !outbox_.empty(); outbox_.pop_front()) {
      transport_.send(0, std::move(outbox_.front()));
      backoff_.reset();
    }
    if (const auto envelope = transport_.poll()) {
      Message message = decode(envelope->bytes);
      if (auto* task = std::get_if<Task>(&message)) task_ = std::move(*task);
      if (auto* given = std::get_if<Setup>(&message)) setup = std::move(*given);
      stopped_ |= std::holds_alternative<Stop>(message);
      released_ |= std::holds_alternative<Release>(message);
      arrived_.notify_all();
    } else {
      posted_.wait_for(lock, backoff_.next());
    }
    return !stopped_;
  }

  void say_goodbye(const Bye& bye) {
    while (pump()) {
    }
    post(bye);
    while (!released_) pump();
  }

  std::optional<Setup> setup;

 private:
  Transport& transport_;
  Backoff backoff_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable arrived_;
  std::deque<std::vector<std::uint8_t>> outbox_;
  std::optional<Task> task_;  ///< The crew asks for one at a time.
  bool stopped_ = false;
  bool released_ = false;
};

void check_shared_files(const Setup& setup) {
  for (const auto& [file, size] : setup.shared_files) {
    // An NFS client may remember for a moment that a folder was not there.
    for (int tries = 0; FileStamp::of(file).size != size; ++tries) {
      if (tries == 30) {
        throw Error(fmt::format(
            "it does not see {} as rank 0 does; inputs and output must be on a "
            "file system that all ranks share, under the same path",
            file.ends_with(".token") ? std::filesystem::path(file).parent_path().string() : file));
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
}

/// Returns the device memory that was used.
std::size_t work(Link& link, const Settings& settings, const Setup& setup) {
  check_shared_files(setup);
  const auto backend = open_backend(settings, setup.allotment);
  const Worker worker = plan_crew(settings, *backend, setup.allotment);
  link.post(Ready{worker, {}});

  Pulse pulse;
  Workshop workshop{settings, *backend, pulse};
  const Crew crew(workshop, link, worker.threads, memory_budget(settings, setup.allotment));
  const double interval = std::min(kBeatSeconds, settings.options.lease_seconds / 4);
  std::uint64_t beats = 0;
  for (auto last = Clock::now(); link.pump();) {
    // A rank whose threads hang falls silent, just as one that is stopped.
    if (seconds_since(last) < interval || pulse.beats() == beats) continue;
    beats = pulse.beats();
    last = Clock::now();
    link.post(Beat{workshop.frames});
  }
  return backend->device_bytes();
}

}  // namespace

void work_for_master(Transport& transport, const RunOptions& options) {
  Link link(transport);
  Hello hello{"", host_name(), affinity_text(), usable_cores()};
  std::optional<Settings> settings;
  std::size_t device_bytes = 0;
  try {
    settings.emplace(options);
    hello.job = job_digest(*settings);
  } catch (const Error&) {
    // The master has the same error to report, or sees that this rank differs.
  }
  link.post(hello);
  while (link.pump() && !link.setup) {
  }
  try {
    if (link.setup && settings) device_bytes = work(link, *settings, *link.setup);
  } catch (...) {
    link.post(Ready{{}, Fault::current()});
  }
  link.say_goodbye({peak_resident_bytes(), device_bytes});
}

}  // namespace reelfeed
