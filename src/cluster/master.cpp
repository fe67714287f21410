#include "cluster/master.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <thread>

#include "io/byte_source.hpp"
#include "io/staged_file.hpp"

namespace reelfeed {
namespace {

/// Ranks get at least this long to start, however short the lease; a GPU takes seconds.
constexpr double kLeastStartSeconds = 20;
/// Ranks get at most this long to stop.
constexpr double kLeaveSeconds = 10;

/// A file in the output folder that other ranks see only if the folder is shared.
class SharedFolderMarker {
 public:
  explicit SharedFolderMarker(const std::filesystem::path& folder)
      : path_(folder / fmt::format(".reelfeed-{:08x}.token", std::random_device()())) {
    write_text_file(path_, "reelfeed checks that all ranks see this folder.\n");
  }
  SharedFolderMarker(const SharedFolderMarker&) = delete;
  SharedFolderMarker& operator=(const SharedFolderMarker&) = delete;
  ~SharedFolderMarker() { unlink(path_.c_str()); }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace

template <typename Handle>
void Master::listen(Handle handle) {
  const auto envelope = transport_.poll();
  if (!envelope) return std::this_thread::sleep_for(backoff_.next());
  Message message = decode(envelope->bytes);
  if (!std::holds_alternative<Heartbeat>(message)) backoff_.reset();
  ranks_[envelope->rank].heard = Clock::now();
  ranks_[envelope->rank].silent = false;
  handle(envelope->rank, std::move(message));
}

RunReport Master::run(const MakeSettings& make_settings, const RunObserver& observer) {
  try {
    const Settings settings = make_settings();
    if (settings.output.format == OutputFormat::raw) {
      throw UsageError(
          "-o - cannot be used with several ranks, since no pixels travel between them");
    }
    lease_seconds_ = settings.options.lease_seconds;
    digest_ = job_digest(settings);
    CancelToken cancel;
    Job job(settings, statistics_, cancel);
    assemble(settings, job, observer);
    serve(job, observer);
    statistics_.stop_clock();
    dismiss();
    return job.conclude(transport_.size());
  } catch (...) {
    dismiss();
    throw;
  }
}

bool Master::all_left() const {
  return std::all_of(ranks_.begin() + 1, ranks_.end(), [](auto& r) { return r.left; });
}

/// Gives each rank its share of its machine, and has it check that it sees the shared files. Ranks
/// that take too long get no work.
void Master::assemble(const Settings& settings, Job& job, const RunObserver& observer) {
  const auto start = Clock::now();
  const double patience = std::max(lease_seconds_, kLeastStartSeconds);
  const auto wait_for_all = [&](auto has_answered, double deadline) {
    while (!std::ranges::all_of(workers(), has_answered) && seconds_since(start) < deadline) {
      listen(
          [&](int rank, Message message) { receive(job.dispatcher(), rank, std::move(message)); });
      notify(observer, {}, {0, 0, statistics_.seconds()});
    }
  };
  wait_for_all([](const Rank& rank) { return rank.hello.has_value(); }, patience);

  const SharedFolderMarker marker(settings.output.folder);
  Setup setup;
  std::vector<std::string> files{marker.path()};
  if (const auto sources = job.sources(); !sources.empty())
    files.insert(files.end(), {sources.front().files().front(), sources.back().files().back()});
  for (const std::string& file : files) {
    setup.shared_files.emplace_back(file, current_version(file).size);
  }
  send_setups(setup);
  wait_for_all([](const Rank& rank) { return rank.ready || !rank.set_up; },
               seconds_since(start) + patience);
  for (int rank = 1; rank < std::ssize(ranks_); ++rank) {
    if (ranks_[rank].ready) continue;
    ranks_[rank].set_up = false;
    statistics_.add_note(fmt::format("rank {} did not start in time, and got no work", rank));
  }
}

void Master::send_setups(Setup setup) {
  std::map<std::string, int> on_host;
  std::map<std::pair<std::string, std::string>, int> on_cores;
  std::map<std::pair<std::string, std::string>, int> on_gpus;
  for (const Rank& rank : workers()) {
    if (!rank.hello) continue;
    ++on_host[rank.hello->host];
    ++on_cores[{rank.hello->host, rank.hello->affinity}];
    ++on_gpus[{rank.hello->host, rank.hello->gpus}];
  }
  std::map<std::string, int> placed;
  for (int i = 1; i < std::ssize(ranks_); ++i) {
    if (!ranks_[i].hello) continue;
    const Hello& hello = *ranks_[i].hello;
    const int local_rank = placed[hello.host]++;
    const int sharers = on_cores[{hello.host, hello.affinity}];
    // The cores that do not divide evenly go to the first ranks.
    const int cores = (hello.cores + sharers - 1 - local_rank % sharers) / sharers;
    setup.share = {std::max(cores, 1), local_rank, on_host[hello.host],
                   on_gpus[{hello.host, hello.gpus}] == on_host[hello.host]};
    transport_.send(i, encode(setup));
    ranks_[i].set_up = true;
  }
}

void Master::serve(Job& job, const RunObserver& observer) {
  Dispatcher& dispatcher = job.dispatcher();
  auto observed = Clock::now();
  for (bool finished = false; !finished;) {
    hand_out(dispatcher);
    listen([&](int rank, Message message) { receive(dispatcher, rank, std::move(message)); });
    finished = dispatcher.finished();
    if (!finished && Clock::now() - observed < kObserverInterval) continue;
    observed = Clock::now();
    if (!finished) watch_leases(dispatcher);
    Progress progress{0, dispatcher.total_frames(), statistics_.seconds()};
    for (const Rank& rank : workers()) progress.frames += rank.frames;
    progress.frames = std::min(progress.frames, progress.total);  // Redone tasks count twice.
    notify(observer, statistics_.take_new_tasks(), progress);
  }
}

void Master::receive(Dispatcher& dispatcher, int rank, Message message) {
  Rank& state = ranks_[rank];
  const auto blame = [&](Fault fault) {
    fault.message = fmt::format("rank {} on {}: {}", rank, state.hello->host, fault.message);
    return fault;
  };
  if (auto* hello = std::get_if<Hello>(&message)) {
    state.hello = std::move(*hello);
    if (state.hello->job != digest_) {
      blame({Fault::Kind::usage, "its arguments or its release of reelfeed differ from rank 0's"})
          .raise();
    }
  } else if (auto* ready = std::get_if<Ready>(&message); ready && state.set_up) {
    if (ready->fault) blame(*ready->fault).raise();
    ready->worker.rank = rank;
    dispatcher.add_worker(ready->worker);
    state.ready = true;
  } else if (std::holds_alternative<Want>(message)) {
    ++state.wants;
  } else if (const auto* heartbeat = std::get_if<Heartbeat>(&message)) {
    state.frames = heartbeat->frames;
  } else if (auto* result = std::get_if<Result>(&message)) {
    if (result->fault && !result->fault->is_local()) result->fault = blame(*result->fault);
    dispatcher.complete(std::move(*result));
  }
}

void Master::hand_out(Dispatcher& dispatcher) {
  for (int rank = 1; rank < std::ssize(ranks_); ++rank) {
    Rank& state = ranks_[rank];
    if (state.wants == 0 || !state.ready || state.silent) continue;
    auto task = dispatcher.lease(rank);
    if (!task) return;
    transport_.send(rank, encode(std::move(*task)));
    --state.wants;
    state.heard = Clock::now();
    backoff_.reset();
  }
}

void Master::watch_leases(Dispatcher& dispatcher) {
  // If the master itself was held up, the workers' heartbeats are still in the queue.
  const bool held_up =
      seconds_since(std::exchange(watched_, Clock::now())) > lease_seconds_ / 2 + 0.1;
  bool anyone = false;
  for (int rank = 1; rank < std::ssize(ranks_); ++rank) {
    Rank& state = ranks_[rank];
    if (held_up) state.heard = Clock::now();
    const double quiet = seconds_since(state.heard);
    if (!state.silent && quiet > lease_seconds_ && dispatcher.has_leases(rank)) {
      state.silent = true;
      dispatcher.expire(rank);
      statistics_.add_note(
          fmt::format("rank {} on {} made no progress for {} s, so its work went to others", rank,
                      state.hello->host, lease_seconds_));
    }
    anyone |= state.ready && (!state.silent || quiet < 2 * lease_seconds_ + kLeaveSeconds);
  }
  if (!anyone) throw Error("no rank is making progress; use --resume to finish the job");
}

void Master::dismiss() {
  if (std::exchange(dismissed_, true)) return;
  for (int rank = 1; rank < std::ssize(ranks_); ++rank) transport_.send(rank, encode(Stop{}));
  const auto start = Clock::now();
  const double patience = std::clamp(lease_seconds_, 3.0, kLeaveSeconds);
  while (!all_left() && seconds_since(start) < patience) {
    listen([&](int rank, const Message& message) {
      const auto* bye = std::get_if<Bye>(&message);
      if (!bye) return;
      ranks_[rank].left = true;
      statistics_.add_memory(bye->host_bytes, bye->device_bytes);
    });
  }
  const bool complete = all_left();
  for (int rank = 1; rank < std::ssize(ranks_); ++rank) {
    if (complete) transport_.send(rank, encode(Release{}));
    if (!ranks_[rank].left)
      statistics_.add_note(fmt::format(
          "rank {} does not stop, so the job is aborted; its output is complete", rank));
  }
}

}  // namespace reelfeed
