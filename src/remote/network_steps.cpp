#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <utility>

#include "core/per_process.hpp"
#include "io/remote.hpp"
#include "storage/quiet_thread.hpp"

namespace reelfeed {
namespace {

/// Threads that start when a step would otherwise wait, and end when they are idle.
class NetworkSteps {
 public:
  void post(std::function<void()> step) {
    constexpr int kMostThreads = 256;
    std::unique_lock lock(mutex_);
    if (std::cmp_less_equal(idle_, steps_.size()) && threads_ < kMostThreads) {
      try {
        quiet_thread("reelfeed-net", [this] { work(); }).detach();
        ++threads_;
        ++idle_;
      } catch (const std::system_error&) {
        if (threads_ == 0) throw;
      }
    }
    steps_.push_back(std::move(step));
    posted_.notify_one();
  }

 private:
  void work() {
    constexpr std::chrono::seconds kIdleLife{10};
    std::unique_lock lock(mutex_);
    while (posted_.wait_for(lock, kIdleLife, [&] { return !steps_.empty(); })) {
      std::function<void()> step = std::move(steps_.front());
      steps_.pop_front();
      --idle_;
      lock.unlock();
      std::exchange(step, nullptr)();
      lock.lock();
      ++idle_;
    }
    --idle_;
    --threads_;
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> steps_;
  int threads_ = 0;
  int idle_ = 0;
};

}  // namespace

void post_network_step(std::function<void()> step) {
  per_process<NetworkSteps>().post(std::move(step));
}

}  // namespace reelfeed
