#pragma once
#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

namespace reelfeed {

/// Lets threads that have run out of spans take frames from those that still decode. It keeps the
/// cores busy on a video with few key frames, and at the end of any job.
///
/// There is no queue: a chore goes to a thread that is idle now, or stays with its owner. So
/// memory stays bounded, and no frame ever waits behind a later one.
class Helpers {
 public:
  using Chore = std::function<void()>;

  /// Returns whether an idle thread took the chore, which must not throw.
  bool offer(Chore chore);
  /// Does chores until close().
  void serve();
  void close();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Chore> taken_;
  std::size_t idle_ = 0;
  bool closed_ = false;
};

}  // namespace reelfeed
