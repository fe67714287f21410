#pragma once
#include <memory>
#include <mutex>

#include "core/trace.hpp"

namespace reelfeed {

/// A clock that runs while any work of a client waits for a server. Any thread may use it.
class NetworkWait {
 public:
  template <typename Wait>
  void during(Wait wait) {
    const auto leave = [](NetworkWait* self) { self->count(-1); };
    count(1);
    const std::unique_ptr<NetworkWait, decltype(leave)> waiting(this, leave);
    wait();
  }

  double seconds() { return count(0); }

 private:
  double count(int more_waiters) {
    const std::lock_guard lock(mutex_);
    if (waiters_ > 0) seconds_ += seconds_since(counted_);
    counted_ = Clock::now();
    waiters_ += more_waiters;
    return seconds_;
  }

  std::mutex mutex_;
  int waiters_ = 0;
  double seconds_ = 0;
  Clock::time_point counted_;
};

}  // namespace reelfeed
