// Before a tensor's memory is reused, one CUDA event is recorded after all the work that the
// program has queued on the GPU, which "marks" that work. Recording it invalidates any CUDA graph
// that is being captured, and the driver does not tell whether one is. So it is recorded only while
// the main thread is inside reelfeed.
#pragma once
#include <cstdint>
#include <functional>

namespace reelfeed {

/// Records, while it lives, whether a thread of the program is inside reelfeed. Scopes nest.
class CallerScope {
 public:
  /// The thread has called reelfeed for this device. It has no effect for Tensor::kHost.
  explicit CallerScope(int device);
  /// The thread runs the program's own code again, as in a callback.
  static CallerScope outside() { return CallerScope(Place::outside); }
  CallerScope(const CallerScope&) = delete;
  CallerScope& operator=(const CallerScope&) = delete;
  ~CallerScope() { move_to(before_); }

  /// Calls `record` if no graph can be being captured now, and returns whether it did. The main
  /// thread stays inside reelfeed meanwhile.
  static bool if_not_capturing(const std::function<void()>& record);
  struct CallCounts {
    std::uint64_t ended = 0;
    std::uint64_t begun = 0;
  };
  /// Counts the calls that cannot rely on that: those on another thread, or inside a capture.
  static CallCounts unmarked_calls();

 private:
  enum class Place { outside, inside, inside_unmarked };

  explicit CallerScope(Place place) : before_(move_to(place)) {}
  /// Returns the thread's previous state.
  static Place move_to(Place place);

  static thread_local Place place_;
  Place before_;
};

}  // namespace reelfeed
