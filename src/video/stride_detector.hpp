#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "core/trace.hpp"

namespace reelfeed {

/// Detects that each request for a video's frames is the previous one shifted by a constant amount.
class StrideDetector {
 public:
  /// Returns whether this request continues the stride. If not, detection restarts from it.
  bool observe(std::span<const std::int64_t> frames, std::int64_t video_frames,
               Clock::time_point now);
  /// Call when the caller has got the frames of the last request.
  void served(Clock::time_point now);

  /// Whether the stride has lasted long enough to trust, and the caller mostly waits for frames.
  bool suits_readahead() const;

  /// The request `steps` after the last, without the frames from `video_frames` on.
  std::vector<std::int64_t> ahead(std::int64_t steps, std::int64_t video_frames) const;
  std::span<const std::int64_t> last() const { return last_; }
  std::int64_t shift() const { return shift_; }

 private:
  std::vector<std::int64_t> last_;  ///< The last request; empty if its frames did not ascend.
  std::int64_t shift_ = 0;
  std::int64_t repeats_ = 0;
  Clock::time_point changed_;  ///< When the caller last began or ceased to wait.
  Clock::duration waited_{};
  Clock::duration away_{};
};

}  // namespace reelfeed
