#pragma once
#include <optional>

namespace reelfeed {

enum class Seek : int {
  on_screen,  ///< The frame that a player shows at that time.
  nearest,    ///< The frame whose timestamp is nearest; of two, the earlier.
};

/// How a time is turned into a frame.
struct TimeLookup {
  Seek seek = Seek::on_screen;
  /// By how many seconds the frame's timestamp may miss the time. Without it, any time from the
  /// first frame to the end of the last has a frame.
  std::optional<double> tolerance{};
};

}  // namespace reelfeed
