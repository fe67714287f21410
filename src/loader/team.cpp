#include "loader/team.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <map>
#include <thread>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/host.hpp"
#include "core/per_process.hpp"
#include "core/trace.hpp"
#include "decode/strictness.hpp"

namespace reelfeed {
namespace {

constexpr std::chrono::seconds kIdleLife{20};
/// Unlike a run, a loader lives long enough to repay a second session for every engine.
constexpr int kSessionsPerEngine = 2;
/// The driver chooses each session's engine. With sessions of several codecs or depths it leaves
/// three engines in ten idle at two sessions each, and one at four.
constexpr int kMixedSessionsPerEngine = 4;

/// Up to this size, half or more of NVDEC's time for a picture is a fixed cost. One core then does
/// a third of what an engine does, where at 1080p it does a seventh.
bool has_small_pictures(const Errand& errand) {
  return errand.index->stream->format.size.area() <= Size{640, 480}.area();
}

}  // namespace

Team& Team::of(const FrameOptions& options, Customer& customer) {
  Hardware hardware = Hardware::parse(options.device, options.decoder, "");
  if (options.threads < 0 || options.threads > 1024)
    throw UsageError("threads must be from 1 to 1024");
  if (!hardware.gpu && hardware.device != DeviceChoice::cpu) hardware.gpu = current_gpu();

  struct Teams {
    std::mutex mutex;
    std::map<std::tuple<DeviceChoice, int, DecoderChoice, int>, std::pair<Team*, std::string>>
        by_request;
    std::map<std::tuple<int, DecoderChoice, int>, Team> by_device;
  };
  Teams& teams = per_process<Teams>();
  const std::lock_guard lock(teams.mutex);
  auto& [team, note] = teams.by_request[{hardware.device, hardware.gpu.value_or(-1),
                                         hardware.decoder, options.threads}];
  if (!team) {
    const Allotment allotment = local_allotment();
    const int cores = options.threads > 0 ? options.threads : allotment.cores;
    auto backend = open_backend(hardware, allotment);
    const bool fell_back = backend->info().ordinal < 0 && hardware.device != DeviceChoice::cpu;
    note =
        fell_back ? "the CPU is used: " + backend->refusal({}).value_or("") : backend->info().note;
    if (backend->info().ordinal >= 0) {
      // Registered after CUDA's own handlers, it runs before them.
      std::atexit([] {
        for (auto& each : per_process<Teams>().by_device) each.second.quit();
      });
    }
    const std::tuple key(backend->info().ordinal, hardware.decoder, cores);
    team = &teams.by_device.try_emplace(key, std::move(backend), hardware.decoder, cores)
                .first->second;
  }
  if (!note.empty()) customer.note(note);
  return *team;
}

Team::Team(std::unique_ptr<Backend> backend, DecoderChoice decoder, int cores)
    : backend_(std::move(backend)),
      decoder_(decoder),
      engines_(decoder == DecoderChoice::cpu ? 0 : backend_->info().engines),
      usable_cores_(usable_cores()) {
  sessions_.limit = kSessionsPerEngine * engines_;
  cores_.limit = cores;
  if (engines_ == 0) return;
  if (decoder == DecoderChoice::hybrid) spares_.limit = std::max(cores - 1, 1);
  // Under a quota of CPU time, giving way does not help, so the sessions' share is left to them.
  if (decoder == DecoderChoice::automatic) {
    spares_.limit = std::max(cores - engines_ - 1, 0);
  }
}

int Team::width(const Errand* like) const {
  // An errand's frames take their memory while it waits, and the host's is dear to touch.
  if (engines_ == 0) return cores_.limit + divide_up(cores_.limit, 2);
  const int sessions = kSessionsPerEngine * engines_;
  const bool helped = like && spares_.limit > 0;
  if (decoder_ == DecoderChoice::hybrid || (helped && like->scattered)) {
    return 4 * sessions + 2 * cores_.limit;
  }
  if (helped && may_overflow(*like)) return 2 * (sessions + spares_.limit);
  return 2 * std::max(sessions, cores_.limit / 2);
}

std::optional<Budget::Reservation> Team::admit_forecast() {
  const std::lock_guard lock(mutex_);
  // The errand of the caller's last request may not quite have ended.
  if (running_.size() > 1 || !sessions_.errands.empty()) return std::nullopt;
  return forecasts_.try_reserve(1);
}

void Team::note_opening() {
  vigil_.note_opening(Clock::now(), std::min(cores(), usable_cores_), running_threads);
}

bool Team::suits_nvdec(Customer& customer, const Stream& stream) const {
  if (device() == Tensor::kHost || decoder_ == DecoderChoice::cpu) return false;
  auto refusal = backend_->refusal(stream);
  if (!refusal && customer.strict && !reports_damage_on_gpu(stream)) {
    refusal = "NVDEC reports no damage in " + stream.codec + ", and strict was asked for";
  }
  if (refusal && decoder_ == DecoderChoice::nvdec) {
    throw DeviceError(stream.path + ": " + *refusal + "; use decoder auto");
  }
  if (refusal) customer.note(*refusal);
  return !refusal;
}

void Team::submit(std::vector<Errand> errands, bool urgent) {
  std::vector<std::pair<Group*, Errand*>> routed;
  for (Errand& errand : errands) {
    try {
      const bool on_device = suits_nvdec(*errand.customer, *errand.index->stream);
      routed.emplace_back(on_device ? &sessions_ : &cores_, &errand);
    } catch (const DeviceError&) {
      for (WantedFrame& want : errand.wants) want.settle(std::current_exception());
    }
  }
  if (urgent) std::ranges::reverse(routed);
  const std::lock_guard lock(mutex_);
  for (const auto& [group, errand] : routed) {
    group->errands.insert(urgent ? group->errands.begin() : group->errands.end(),
                          std::move(*errand));
  }
  if (engines_ > 1 && has_mixed_backlog()) sessions_.limit = kMixedSessionsPerEngine * engines_;
  for (Group* group : {&sessions_, &cores_}) {
    try {
      rouse(*group, group->errands.size() + (group == &cores_ ? chores_.size() : 0));
    } catch (const Error&) {  // It has no thread at all.
      for (Errand& errand : std::exchange(group->errands, {})) {
        for (WantedFrame& want : errand.wants) want.settle(std::current_exception());
      }
    }
  }
  rouse(spares_, sessions_.errands.end() - find_overflow());
}

void Team::post(std::function<void()> chore) {
  const std::lock_guard lock(mutex_);
  chores_.push_back(std::move(chore));
  rouse(cores_, chores_.size() + cores_.errands.size());
}

void Team::watch(Pulse& pulse, const std::function<void()>& work) {
  std::unique_lock lock(mutex_);
  if (quitting_) pulse.stop();
  const auto mark = running_.insert(&pulse);
  lock.unlock();
  work();
  lock.lock();
  running_.erase(mark);
  ended_.notify_all();
}

void Team::cancel(Pulse& pulse) {
  pulse.stop();
  std::vector<Errand> dropped;
  std::unique_lock lock(mutex_);
  for (Group* group : {&sessions_, &cores_}) {
    std::deque<Errand>& queue = group->errands;
    const auto own = std::stable_partition(queue.begin(), queue.end(), [&](const Errand& errand) {
      return errand.pulse.get() != &pulse;
    });
    std::move(own, queue.end(), std::back_inserter(dropped));
    queue.erase(own, queue.end());
  }
  // A read from a dead network drive may never return. Its errand owns all that it uses.
  ended_.wait_for(lock, std::chrono::seconds(5), [&] { return !running_.contains(&pulse); });
}

void Team::quit() {
  std::unique_lock lock(mutex_);
  quitting_ = true;
  for (Pulse* pulse : running_) pulse->stop();
  ended_.wait_for(lock, std::chrono::seconds(1), [&] { return running_.empty(); });
}

void Team::rouse(Group& group, std::size_t work) {
  while (!group.sleepers.empty() && group.idle - group.sleepers.size() < work) {
    group.sleepers.back()->notify_one();
    group.sleepers.pop_back();
    group.watcher = nullptr;
  }
  // A thread counts as idle from its start until it has found work.
  for (; work > static_cast<std::size_t>(group.idle) && group.threads < group.limit;
       ++group.idle, ++group.threads) {
    try {
      std::thread([this, &group] { this->work(group); }).detach();
    } catch (const std::system_error& error) {
      if (group.threads > 0 || &group == &spares_) return;
      throw Error(std::string("a thread cannot be started: ") + error.what());
    }
  }
}

void Team::work(Group& group) {
  pthread_setname_np(pthread_self(), &group == &sessions_ ? "reelfeed-nvdec" : "reelfeed-cpu");
  // A session's thread needs its core only for moments, but at once.
  if (&group == &spares_) {
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);  // Of this thread alone.
  }
  Pool<Lane>::Lease lane;  // Its buffers then suit this thread's work, and do not grow late.
  std::condition_variable wake;
  std::unique_lock lock(mutex_);
  for (bool timed_out = false;;) {
    --group.idle;
    while (!quitting_ && step(group, lane, lock)) timed_out = false;
    if (timed_out) break;
    ++group.idle;
    timed_out = !sleep(group, wake, lock);
  }
  if (--group.threads == 0 && &group == &sessions_) group.limit = kSessionsPerEngine * engines_;
}

/// Returns whether it was woken.
bool Team::sleep(Group& group, std::condition_variable& wake, std::unique_lock<std::mutex>& lock) {
  group.sleepers.push_back(&wake);
  if (&group != &spares_ && vigil_.lasts()) {
    group.watcher = &wake;
    lock.unlock();
    vigil_.keep([&] { return group.watcher != &wake; });
    lock.lock();
    if (std::ranges::count(group.sleepers, &wake) == 0) return true;
  }
  const bool woken = wake.wait_for(lock, kIdleLife) == std::cv_status::no_timeout;
  std::erase(group.sleepers, &wake);
  return woken;
}

bool Team::step(Group& group, Pool<Lane>::Lease& lane, std::unique_lock<std::mutex>& lock) {
  if (&group == &cores_ && !chores_.empty()) {
    auto chore = std::move(chores_.front());
    chores_.pop_front();
    lock.unlock();
    std::exchange(chore, nullptr)();
    lock.lock();
    return true;
  }
  const bool overflow = &group == &spares_;
  std::deque<Errand>& queue = overflow ? sessions_.errands : group.errands;
  const auto found = overflow ? find_overflow() : queue.begin();
  if (found == queue.end()) return false;
  Errand errand = std::move(*found);
  queue.erase(found);
  const auto mark = running_.insert(errand.pulse.get());
  lock.unlock();
  const double cost = errand.cost();
  const auto start = Clock::now();
  do_errand(errand, *backend_, lane, &group == &sessions_);
  lock.lock();
  constexpr double kMemory = 0.97;
  group.seconds = kMemory * group.seconds + seconds_since(start);
  group.cost = kMemory * group.cost + cost;
  running_.erase(mark);
  ended_.notify_all();
  return true;
}

bool Team::has_mixed_backlog() const {
  const auto differ = [](const Errand& a, const Errand& b) {
    const Stream& one = *a.index->stream;
    const Stream& other = *b.index->stream;
    return one.codec != other.codec || one.format.depth != other.format.depth;
  };
  return std::ranges::adjacent_find(sessions_.errands, differ) != sessions_.errands.end();
}

bool Team::may_overflow(const Errand& errand) const {
  const Stream& stream = *errand.index->stream;
  if (!decodes_bit_exactly(stream)) return false;
  if (decoder_ == DecoderChoice::hybrid) return true;
  // Unasked, cores help only where they add much, and only with H.264: in other codecs the two
  // decoders need not notice the same damage.
  return decoder_ == DecoderChoice::automatic && stream.codec == "h264" &&
         (errand.scattered || has_small_pictures(errand));
}

/// The first errand waiting for NVDEC that a core would finish no later than NVDEC.
std::deque<Errand>::iterator Team::find_overflow() {
  std::deque<Errand>& queue = sessions_.errands;
  if (spares_.limit == 0 || !cores_.errands.empty()) return queue.end();
  const bool measured = spares_.cost > 0 && sessions_.seconds > 0;
  const double slower =
      measured ? spares_.seconds / spares_.cost / (sessions_.seconds / sessions_.cost) : 3;
  double ahead = 0;
  return std::ranges::find_if(queue, [&](const Errand& errand) {
    const double cost = errand.cost();
    ahead += cost;
    return may_overflow(errand) && ahead > (std::min(slower, 5.0) - 1) * sessions_.limit * cost;
  });
}

}  // namespace reelfeed
