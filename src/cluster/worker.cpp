#include "cluster/worker.hpp"

#include <fmt/core.h>

#include <deque>

#include "cluster/backoff.hpp"
#include "cluster/messages.hpp"
#include "core/host.hpp"
#include "io/byte_source.hpp"
#include "run/task_runner.hpp"

namespace reelfeed {
namespace {

/// Often enough for a progress bar, seldom enough for a master with a thousand ranks.
constexpr double kHeartbeatSeconds = 0.25;

/// The run's threads leave messages here, and the main thread alone talks to MPI.
class Link final : public TaskSource {
 public:
  explicit Link(Transport& transport) : transport_(transport) {}

  std::optional<Task> take(const CancelToken& cancel) override {
    post(Want{});
    std::unique_lock lock(mutex_);
    try {
      cancel.wait(arrived_, lock, [&] { return stopped_ || task_; });
    } catch (const Cancelled&) {
      return std::nullopt;
    }
    return stopped_ ? std::nullopt : std::exchange(task_, std::nullopt);
  }

  void give(Result result) override { post(std::move(result)); }
  bool is_shared() const override { return true; }

  void post(const Message& message) {
    auto bytes = encode(message);
    const std::lock_guard lock(mutex_);
    outbox_.push_back(std::move(bytes));
    posted_.notify_one();
  }

  /// Sends and receives once, or sleeps a moment. Returns false once the master has sent Stop.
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
  std::optional<Task> task_;  ///< The runner asks for one at a time.
  bool stopped_ = false;
  bool released_ = false;
};

void check_shared_files(const Setup& setup) {
  for (const auto& [file, size] : setup.shared_files) {
    // An NFS client may remember for a moment that a folder was not there.
    for (int tries = 0; current_version(file).size != size; ++tries) {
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
  const Resources resources(settings, setup.share, choose_device(settings, setup.share.local_rank));
  link.post(Ready{resources.worker, {}});

  CancelToken cancel;
  const TaskRunner runner(settings, resources, link, cancel);
  const double interval = std::min(kHeartbeatSeconds, settings.options.lease_seconds / 4);
  std::uint64_t heartbeats = 0;
  for (auto last = Clock::now(); link.pump();) {
    // Heartbeats are sent only on progress, so a rank whose threads hang loses its leases.
    if (seconds_since(last) < interval || cancel.heartbeats() == heartbeats) continue;
    heartbeats = cancel.heartbeats();
    last = Clock::now();
    link.post(Heartbeat{runner.frames()});
  }
  return resources.device_bytes();
}

}  // namespace

void work_for_master(Transport& transport, const MakeSettings& make_settings) {
  Link link(transport);
  Hello hello{"", host_name(), affinity_text(), usable_cores()};
  if (const char* gpus = std::getenv("CUDA_VISIBLE_DEVICES")) hello.gpus = gpus;
  std::optional<Settings> settings;
  std::size_t device_bytes = 0;
  try {
    settings.emplace(make_settings());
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
    Ready failed;
    failed.fault = Fault::current();
    link.post(failed);
  }
  link.say_goodbye({peak_resident_bytes(), device_bytes});
}

}  // namespace reelfeed
