#pragma once
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

#include "reelfeed/error.hpp"
#include "tensor/caller_scope.hpp"

namespace reelfeed {

/// Lets other threads run functions on the one thread that calls serve().
class CallQueue {
 public:
  /// Waits until `step` has run. Throws Cancelled once any step has thrown.
  void call(const std::function<void()>& step) {
    std::unique_lock lock(mutex_);
    steps_.push_back(&step);
    const std::uint64_t ticket = done_ + steps_.size();
    changed_.notify_all();
    changed_.wait(lock, [&] { return done_ >= ticket; });
    if (failure_) throw Cancelled();
  }

  /// Runs the steps until close(). Returns the exception of the first that failed.
  std::exception_ptr serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [&] { return closed_ || !steps_.empty(); });
      if (steps_.empty()) return failure_;
      const std::function<void()>& step = *steps_.front();
      std::exception_ptr failure = failure_;
      lock.unlock();
      try {
        const CallerScope outside = CallerScope::outside();  // A step runs the caller's own code.
        if (!failure) step();
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      failure_ = failure;
      steps_.pop_front();
      ++done_;
      changed_.notify_all();
    }
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<const std::function<void()>*> steps_;
  std::uint64_t done_ = 0;
  std::exception_ptr failure_;
  bool closed_ = false;
};

}  // namespace reelfeed
