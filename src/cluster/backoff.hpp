#pragma once
#include <algorithm>
#include <chrono>

namespace reelfeed {

/// MPI has no way to wait for a message without spinning, so ranks sleep between polls: briefly
/// after traffic, when more is likely, and longer while it is quiet.
class Backoff {
 public:
  std::chrono::microseconds next() { return pause_ = std::min(pause_ * 2, kLongest); }
  void reset() { pause_ = kShortest; }

 private:
  static constexpr std::chrono::microseconds kShortest{25};
  static constexpr std::chrono::microseconds kLongest{4000};

  std::chrono::microseconds pause_ = kShortest;
};

}  // namespace reelfeed
