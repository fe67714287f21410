#pragma once
#include <chrono>
#include <functional>
#include <future>

namespace reelfeed {

/// Waits until `future` is ready, and meanwhile calls `poll`, which may be empty or throw.
template <typename Future>
void wait_until_ready(const Future& future, const std::function<void()>& poll) {
  while (future.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    if (poll) poll();
  }
}

}  // namespace reelfeed
