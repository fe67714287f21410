#pragma once
#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

namespace reelfeed {

/// Keeps costly objects for reuse. It never holds more than were once in use at the same time.
template <typename T>
class Pool {
 public:
  struct Return {
    Pool* pool;
    void operator()(T* item) const {
      const std::lock_guard lock(pool->mutex_);
      pool->idle_.emplace_back(item);
    }
  };
  /// Sole use of one object. The pool outlives its leases.
  using Lease = std::unique_ptr<T, Return>;

  /// The idle object with the highest `score` (of equals, the last used), or else `make()`.
  template <typename Make, typename Score>
  Lease take(Make make, Score score) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return Lease(make().release(), Return{this});
    }
    const auto best = std::max_element(idle_.rbegin(), idle_.rend(),
                                       [&](auto& a, auto& b) { return score(*a) < score(*b); });
    Lease lease(best->release(), Return{this});
    idle_.erase(std::next(best).base());
    return lease;
  }

  template <typename Make>
  Lease take(Make make) {
    return take(make, [](const T&) { return 0; });
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace reelfeed
