#pragma once
#include <chrono>
#include <functional>
#include <future>
#include <utility>

namespace reelfeed {

/// While it lives, this thread's waits for the network call `check` often, and end with what that
/// throws. That is how a call that takes no Poll, such as a read of a remote table, is cancelled.
/// Scopes nest.
class WaitScope {
 public:
  explicit WaitScope(std::function<void()> check)
      : check_(std::move(check)), outer_(std::exchange(innermost(), this)) {}
  WaitScope(const WaitScope&) = delete;
  WaitScope& operator=(const WaitScope&) = delete;
  ~WaitScope() { innermost() = outer_; }

  /// Waits until the future is ready, or a check of this thread throws.
  template <typename Future>
  static void wait(const Future& future) {
    while (future.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
      for (const WaitScope* scope = innermost(); scope; scope = scope->outer_) {
        if (scope->check_) scope->check_();
      }
    }
  }

 private:
  static const WaitScope*& innermost() {
    thread_local const WaitScope* scope = nullptr;
    return scope;
  }

  std::function<void()> check_;
  const WaitScope* outer_;
};

}  // namespace reelfeed
