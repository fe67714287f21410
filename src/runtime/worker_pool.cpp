#include "runtime/worker_pool.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <map>
#include <thread>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/per_process.hpp"
#include "reelfeed/wait_scope.hpp"
#include "runtime/client.hpp"

namespace reelfeed {
namespace {

constexpr std::chrono::seconds kIdleLife{20};
constexpr std::chrono::seconds kUrgentLead{1};
/// The driver chooses each session's engine. With sessions of several codecs or depths, it leaves
/// the engines 30% idle at two sessions an engine, and about 10% at four.
constexpr int kMixedSessionsPerEngine = 4;

/// A thread cannot raise its priority again, and passes it on to the threads that it starts.
thread_local bool has_low_priority = false;

struct WorkerPools {
  std::mutex mutex;
  std::map<Device*, WorkerPool> by_device;
};

void perform(WorkerPool::Entry& entry, Pool<WorkerContext>::Loan& context) noexcept {
  DecodeTask& task = entry.task;
  std::exception_ptr failure;
  try {
    task.cancel->check();
    const WaitScope scope([&] { task.cancel->check(); });
    SpanDecoder decoder(*entry.client, std::move(entry.route), context, *task.cancel,
                        task.codec_threads);
    task.run(decoder);
  } catch (...) {
    failure = std::current_exception();
    if (context) context->drain();
  }
  // The callbacks' captures are destroyed here, and not under the pool's lock.
  task.run = nullptr;
  std::exchange(task.end, nullptr)(failure);
}

}  // namespace

WorkerPool& WorkerPool::of(Device& device) {
  auto& pools = per_process<WorkerPools>();
  const std::lock_guard lock(pools.mutex);
  const auto [found, added] = pools.by_device.try_emplace(&device, device);
  if (added && device.info().ordinal >= 0) {
    // This is registered after CUDA's own exit handlers, so it runs before them.
    std::atexit([] {
      for (auto& each : per_process<WorkerPools>().by_device) each.second.quit();
    });
  }
  return found->second;
}

void WorkerPool::release_idle() {
  auto& pools = per_process<WorkerPools>();
  const std::lock_guard all(pools.mutex);
  for (auto& each : pools.by_device) {
    WorkerPool& pool = each.second;
    Lock lock(pool.mutex_);
    for (std::vector<Thread*>& idle : pool.idle_) {
      for (Thread* thread : std::exchange(idle, {})) {
        ++pool.leaving_;
        thread->dismissed = true;
        thread->wake.notify_one();
      }
    }
    pool.ended_.wait(lock, [&] { return pool.leaving_ == 0; });
    lock.unlock();
    pool.device_.release_idle();
  }
}

WorkerPool::WorkerPool(Device& device)
    : device_(device),
      cores_(HostShare::from_environment().cores),
      sessions_(kSessionsPerEngine * device.info().engines) {}

bool WorkerPool::is_nearly_idle() {
  const std::lock_guard lock(mutex_);
  return session_queue_.empty() &&
         shared_in_use_[kSession] + shared_in_use_[kCore] + shared_in_use_[kSpare] <= 1;
}

void WorkerPool::submit(std::vector<Entry> entries, Priority priority) {
  Lock lock(mutex_);
  const auto due = Clock::now() - (priority == Priority::urgent ? 1 : 0) * kUrgentLead;
  for (Entry& entry : entries) {
    // nvJPEG has no sessions, and does part of its work on the calling thread.
    const bool on_nvdec = entry.route.on_device && entry.task.stream->access != Access::images;
    Queue& queue = queue_for(on_nvdec ? kSession : kCore);
    entry.due = due;
    entry.urgent = priority == Priority::urgent;
    queue.insert(std::ranges::upper_bound(queue, due, {}, &Entry::due), std::move(entry));
  }
  const int engines = device_.info().engines;
  if (engines > 1 && has_mixed_backlog()) sessions_ = kMixedSessionsPerEngine * engines;
  schedule(lock);
}

void WorkerPool::set_ahead(Quota& quota, bool ahead) {
  Lock lock(mutex_);
  if (std::exchange(quota.is_ahead_, ahead) && !ahead) schedule(lock);
}

void WorkerPool::cancel(CancelToken& cancel) {
  cancel.stop();
  std::vector<Entry> dropped;
  Lock lock(mutex_);
  for (Queue* queue : {&session_queue_, &core_queue_}) {
    const auto own = std::stable_partition(queue->begin(), queue->end(), [&](const Entry& entry) {
      return entry.task.cancel.get() != &cancel;
    });
    std::move(own, queue->end(), std::back_inserter(dropped));
    queue->erase(own, queue->end());
  }
  schedule(lock);
  lock.unlock();
  for (const Entry& entry : dropped) entry.task.end(std::make_exception_ptr(Cancelled()));
  lock.lock();
  // A read from a dead network drive may never return, so the wait is limited. That is safe because
  // a task owns all that it uses.
  ended_.wait_for(lock, std::chrono::seconds(5), [&] { return !running_.contains(&cancel); });
}

void WorkerPool::watch(CancelToken& cancel, const std::function<void()>& work) {
  Lock lock(mutex_);
  if (quitting_) cancel.stop();
  running_.insert(&cancel);
  lock.unlock();
  work();
  lock.lock();
  running_.erase(running_.find(&cancel));
  ended_.notify_all();
}

void WorkerPool::quit() {
  Lock lock(mutex_);
  quitting_ = true;
  for (CancelToken* cancel : running_) cancel->stop();
  ended_.wait_for(lock, std::chrono::seconds(1), [&] { return running_.empty() && leaving_ == 0; });
}

void WorkerPool::schedule(Lock& lock) {
  if (quitting_) return;
  std::vector<Entry> failed;
  std::string cause;
  for (const Slot slot : {kSession, kCore, kSpare}) {
    Queue& queue = queue_for(slot);
    for (auto next = find_next(slot); next != queue.end(); next = find_next(slot)) {
      try {
        start(slot, *next);
      } catch (const std::system_error& error) {
        // The task can wait for a running thread, unless that thread may itself be waiting for it.
        if (slot == kSpare || (!next->quota->may_block_ && shared_in_use_[slot] > 0)) break;
        cause = error.what();
        failed.push_back(std::move(*next));
      }
      queue.erase(next);
    }
  }
  if (failed.empty()) return;
  lock.unlock();
  for (const Entry& entry : std::exchange(failed, {})) {
    entry.task.end(std::make_exception_ptr(
        Error(fmt::format("a thread cannot be started ({}); lower {}", cause,
                          entry.client->options().name("threads")))));
  }
  lock.lock();
}

WorkerPool::Queue::iterator WorkerPool::find_next(Slot slot) {
  if (slot == kSpare) return find_overflow();
  bool full = false;  // Once a task waits for a shared slot, no later one may take it.
  return std::ranges::find_if(queue_for(slot), [&](const Entry& entry) {
    const Quota::Usage& own = entry.quota->usage_[slot];
    if (own.running >= own.limit) return false;
    if (entry.quota->may_block_) return true;
    if (slot == kCore && yields_to_sessions(entry)) return false;
    full |= shared_in_use_[slot] >= (slot == kSession ? sessions_ : std::max(cores_, own.limit));
    return !full;
  });
}

/// While tasks wait for NVDEC, reading sound takes its cores from the spare ones. On further cores
/// it would delay the sessions' threads, and so leave the engines idle.
bool WorkerPool::yields_to_sessions(const Entry& entry) const {
  const int room = std::max(entry.quota->spares(), divide_up(cores_, 2));
  return !entry.task.stream && !entry.urgent && !session_queue_.empty() &&
         shared_in_use_[kSession] >= sessions_ &&
         shared_without_stream_ + shared_in_use_[kSpare] >= room;
}

/// The first task waiting for NVDEC that a spare core would finish before its frames are needed.
WorkerPool::Queue::iterator WorkerPool::find_overflow() {
  if (!core_queue_.empty()) return session_queue_.end();
  double ahead = 0;
  return std::ranges::find_if(session_queue_, [&](const Entry& entry) {
    const Quota& quota = *entry.quota;
    const Quota::Usage& own = quota.usage_[kSpare];
    ahead += entry.task.cost;
    const int in_use =
        quota.may_block_ ? own.running : shared_in_use_[kCore] + shared_in_use_[kSpare];
    if (quota.is_ahead_ || in_use >= entry.spares) return false;
    const int sessions = std::min(quota.usage_[kSession].limit, sessions_);
    return ahead + entry.task.slack > (quota.slowdown() - 1) * sessions * entry.task.cost;
  });
}

double WorkerPool::Quota::slowdown() const {
  const Usage& spare = usage_[kSpare];
  const Usage& session = usage_[kSession];
  if (spare.cost <= 0 || session.seconds <= 0) return 3;
  return std::min(spare.seconds / spare.cost / (session.seconds / session.cost), 5.0);
}

void WorkerPool::start(Slot slot, Entry& entry) {
  Thread* thread = nullptr;
  const Slot kind = idle_[slot].empty() && has_low_priority ? kSpare : slot;
  if (idle_[kind].empty()) {
    auto made = std::make_unique<Thread>(kind);
    thread = made.get();
    std::thread([this, self = std::move(made)] { work(*self); }).detach();
  } else {
    thread = idle_[kind].back();
    idle_[kind].pop_back();
  }
  ++entry.quota->usage_[slot].running;
  if (!entry.quota->may_block_) ++shared_in_use_[slot];
  if (!entry.quota->may_block_ && !entry.task.stream) ++shared_without_stream_;
  running_.insert(entry.task.cancel.get());
  if (slot == kSpare) entry.route = {false, "all NVDEC sessions were busy"};
  thread->slot = slot;
  thread->entry = std::move(entry);
  thread->wake.notify_one();
}

void WorkerPool::work(Thread& self) {
  pthread_setname_np(pthread_self(), self.kind == kSession ? "reelfeed-nvdec" : "reelfeed-cpu");
  // Spare threads run at a low priority: a session's thread needs a core only briefly, but at once.
  has_low_priority = self.kind == kSpare;
  if (has_low_priority) {
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);  // Of this thread alone.
  }
  Pool<WorkerContext>::Loan
      context;  // The thread keeps one context, whose buffers then suit its kind of work.
  Lock lock(mutex_);
  while (self.entry) {
    Entry entry = *std::exchange(self.entry, std::nullopt);
    lock.unlock();
    const auto began = Clock::now();
    perform(entry, context);
    lock.lock();
    account(self.slot, entry, seconds_since(began));
    entry = {};
    idle_[self.kind].push_back(&self);
    schedule(lock);
    self.wake.wait_for(lock, kIdleLife, [&] { return self.entry || self.dismissed; });
  }
  std::erase(idle_[self.kind], &self);
  if (idle_[kSession].empty() && shared_in_use_[kSession] == 0) {
    sessions_ = kSessionsPerEngine * device_.info().engines;
  }
  if (!self.dismissed) ++leaving_;
  lock.unlock();
  context.reset();
  lock.lock();
  --leaving_;
  ended_.notify_all();
}

void WorkerPool::account(Slot slot, const Entry& entry, double seconds) {
  constexpr double kDecay = 0.97;
  Quota::Usage& usage = entry.quota->usage_[slot];
  --usage.running;
  usage.seconds = kDecay * usage.seconds + seconds;
  usage.cost = kDecay * usage.cost + entry.task.cost;
  if (!entry.quota->may_block_) --shared_in_use_[slot];
  if (!entry.quota->may_block_ && !entry.task.stream) --shared_without_stream_;
  running_.erase(running_.find(entry.task.cancel.get()));
  ended_.notify_all();
}

bool WorkerPool::has_mixed_backlog() const {
  const auto differ = [](const Entry& a, const Entry& b) {
    const Stream& one = *a.task.stream;
    const Stream& other = *b.task.stream;
    return one.codec != other.codec || one.format.depth != other.format.depth;
  };
  return std::ranges::adjacent_find(session_queue_, differ) != session_queue_.end();
}

}  // namespace reelfeed
