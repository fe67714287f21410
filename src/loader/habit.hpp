#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "core/trace.hpp"

namespace reelfeed {

/// Notices when each request for a video's frames is the one before, moved on by the same amount.
class Habit {
 public:
  /// Whether this request goes on with the habit. If not, a new one starts from it.
  bool observe(std::span<const std::int64_t> frames, std::int64_t video_frames,
               Clock::time_point now);
  /// Says that the caller has got the last request.
  void served(Clock::time_point now);

  /// Whether it has lasted long enough to bet on, and its caller mostly waits for frames.
  bool is_eager() const;

  /// The request `steps` after the last, without the frames from `video_frames` on.
  std::vector<std::int64_t> ahead(std::int64_t steps, std::int64_t video_frames) const;
  std::span<const std::int64_t> last() const { return last_; }
  std::int64_t shift() const { return shift_; }

 private:
  std::vector<std::int64_t> last_;  ///< Empty if it did not ascend.
  std::int64_t shift_ = 0;
  std::int64_t repeats_ = 0;
  Clock::time_point changed_;  ///< When the caller last began or ceased to wait.
  Clock::duration waited_{};
  Clock::duration away_{};
};

}  // namespace reelfeed
