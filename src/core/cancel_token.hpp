#pragma once
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "reelfeed/error.hpp"

namespace reelfeed {

/// Shared by the threads of one piece of work. It tells them to stop, and counts their heartbeats
/// to show that they make progress.
class CancelToken {
 public:
  /// Call between small steps of work. Throws Cancelled after stop().
  void heartbeat() {
    check();
    heartbeats_.fetch_add(1, std::memory_order_relaxed);
  }
  void check() const {
    if (stopped()) throw Cancelled();
  }

  /// Waits on `changed` until `ready()`, or throws Cancelled within moments of a stop.
  template <typename Predicate>
  void wait(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
            Predicate ready) const {
    while (!changed.wait_for(lock, std::chrono::milliseconds(20), ready)) check();
  }

  void stop() { stopped_ = true; }
  bool stopped() const { return stopped_; }
  std::uint64_t heartbeats() const { return heartbeats_; }

 private:
  std::atomic<bool> stopped_{false};
  std::atomic<std::uint64_t> heartbeats_{0};
};

}  // namespace reelfeed
