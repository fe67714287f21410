#pragma once
#include <unistd.h>

#include <atomic>

namespace reelfeed {

/// The single T of this process. It is never destroyed. A forked child gets a new one, because
/// threads that the child lacks may have held the locks of the parent's.
template <typename T>
T& per_process() {
  struct Owned {
    pid_t process = getpid();
    T value{};
  };
  static std::atomic<Owned*> current{nullptr};
  Owned* found = current;
  if (found && found->process == getpid()) return found->value;
  auto* made = new Owned;
  if (current.compare_exchange_strong(found, made)) return made->value;
  delete made;
  return found->value;
}

}  // namespace reelfeed
