#pragma once
#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

namespace reelfeed {

/// Keeps costly objects for reuse. take() makes one only when none is idle.
template <typename T>
class Pool {
 public:
  struct Return {
    Pool* pool;  ///< Null for an object that is destroyed when its loan ends.
    void operator()(T* item) const {
      std::unique_ptr<T> owned(item);
      if (!pool) return;
      const std::lock_guard lock(pool->mutex_);
      pool->idle_.push_back(std::move(owned));
    }
  };
  /// Sole use of one object. The pool outlives its loans.
  using Loan = std::unique_ptr<T, Return>;

  /// Lends a new object, which the pool keeps afterwards.
  Loan add(std::unique_ptr<T> item) { return Loan(item.release(), Return{this}); }

  /// Lends the idle object with the highest `score` (the most recently used, in a tie), or else the
  /// result of `make()`.
  template <typename Make, typename Score>
  Loan take(Make make, Score score) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return add(make());
    }
    const auto best = std::max_element(idle_.rbegin(), idle_.rend(),
                                       [&](auto& a, auto& b) { return score(*a) < score(*b); });
    Loan loan(best->release(), Return{this});
    idle_.erase(std::next(best).base());
    return loan;
  }

  template <typename Make>
  Loan take(Make make) {
    return take(make, [](const T&) { return 0; });
  }

  /// Destroys the idle objects.
  void clear() {
    std::vector<std::unique_ptr<T>> idle;
    const std::lock_guard lock(mutex_);
    idle.swap(idle_);
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
};

}  // namespace reelfeed
