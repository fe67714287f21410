#include "engine/helpers.hpp"

namespace reelfeed {

bool Helpers::offer(Chore chore) {
  const std::lock_guard lock(mutex_);
  if (taken_.size() >= idle_) return false;
  taken_.push_back(std::move(chore));
  changed_.notify_one();
  return true;
}

void Helpers::serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    ++idle_;
    changed_.wait(lock, [&] { return closed_ || !taken_.empty(); });
    --idle_;
    if (taken_.empty()) return;
    Chore chore = std::move(taken_.back());
    taken_.pop_back();
    lock.unlock();
    chore();
    chore = nullptr;
    lock.lock();
  }
}

void Helpers::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

}  // namespace reelfeed
