#include "tensor/caller_scope.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <utility>

#include "core/per_process.hpp"
#include "reelfeed/system.hpp"
#include "reelfeed/tensor.hpp"
#include "tensor/block.hpp"

namespace reelfeed {
namespace {

struct Callers {
  std::mutex mutex;
  bool main_is_inside = false;
  std::atomic<std::uint64_t> unmarked_begun{0};
  std::atomic<std::uint64_t> unmarked_ended{0};
};

thread_local bool thread_is_capturing = false;

}  // namespace

void set_capturing(bool capturing) { thread_is_capturing = capturing; }

thread_local CallerScope::Place CallerScope::place_ = Place::outside;

CallerScope::CallerScope(int device)
    : CallerScope(device == Tensor::kHost ? place_
                  : syscall(SYS_gettid) == getpid() && !thread_is_capturing
                      ? Place::inside
                      : Place::inside_unmarked) {}

CallerScope::Place CallerScope::move_to(Place place) {
  const Place before = std::exchange(place_, place);
  if (place == before) return before;
  auto& callers = per_process<Callers>();
  if (place == Place::inside_unmarked) ++callers.unmarked_begun;
  if (before == Place::inside_unmarked) ++callers.unmarked_ended;
  if (place == Place::inside || before == Place::inside) {
    const std::lock_guard lock(callers.mutex);
    callers.main_is_inside = place == Place::inside;
  }
  // Record the events now: the call may be too short for a thread that waits for memory to notice
  // it.
  if (place == Place::inside) mark_retired_blocks();
  return before;
}

bool CallerScope::if_not_capturing(const std::function<void()>& record) {
  auto& callers = per_process<Callers>();
  const std::lock_guard lock(callers.mutex);
  if (callers.main_is_inside) record();
  return callers.main_is_inside;
}

CallerScope::CallCounts CallerScope::unmarked_calls() {
  const auto& callers = per_process<Callers>();
  return {callers.unmarked_ended, callers.unmarked_begun};
}

}  // namespace reelfeed
