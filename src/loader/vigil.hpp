#pragma once
#include <atomic>
#include <optional>
#include <thread>

#include "core/trace.hpp"

namespace reelfeed {

/// While Videos are opened in quick succession, threads that wait for one another keep their cores.
/// Each index and first frame passes to another thread and back, and a core that has slept is slow
/// for a while. A lone opening would gain nothing. Any thread may call it.
class Vigil {
 public:
  /// Covers the opening and first frame of a 4K video.
  static constexpr std::chrono::milliseconds kLength{10};

  /// Begins or prolongs it, if the opening before was just now and half of the `cores` would stay
  /// idle beside the machine's running threads. Counting those reads a file, so it comes last.
  template <typename Count>
  void note_opening(Clock::time_point now, int cores, Count count_running) {
    constexpr int kWatchers = 2;  // One that indexes, and one that decodes.
    const bool follows = now < opened_.exchange(now) + kLength;
    const int most_running = cores / 2 - kWatchers;
    if (!follows || most_running < 1) return;
    const std::optional<int> running = count_running();
    if (running && *running <= most_running) end_ = now + kLength;
  }

  bool lasts(Clock::time_point now = Clock::now()) const { return now < end_.load(); }

  /// Until `ready()`, or the vigil is over.
  template <typename Predicate>
  void keep(Predicate ready) const {
    while (lasts() && !ready()) std::this_thread::yield();
  }

 private:
  std::atomic<Clock::time_point> opened_{Clock::time_point::min()};
  std::atomic<Clock::time_point> end_{Clock::time_point::min()};
};

}  // namespace reelfeed
