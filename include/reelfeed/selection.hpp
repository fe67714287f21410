#pragma once
#include <cstdint>
#include <optional>
#include <string_view>

namespace reelfeed {

/// Frame numbers as a Python slice: `stop` is left out, and negative numbers count from the end.
struct Slice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;

  /// Reads "START:STOP:STEP", any part of which may be empty, or one number. Throws UsageError.
  static Slice parse(std::string_view text);
};

/// Which frames of each input to take; by default, all. No frame is taken twice.
///
/// At most one of `frames`, `fps`, `count` and `keyframes` may be set. Times are seconds from the
/// first frame.
struct Selection {
  std::optional<Slice> frames{};
  std::optional<double> fps{};          ///< The frames on screen at `start`, `start + 1/fps`, ...
  std::optional<std::int64_t> count{};  ///< This many, evenly from the first to the last.
  std::optional<double> start{};        ///< Begin with the frame on screen at this time.
  std::optional<double> end{};          ///< Leave out frames that appear at or after this time.
  bool keyframes = false;  ///< Only the random access points, so that nothing else is decoded.
};

/// Reads "90", "1:30" or "0:01:30.5" as seconds. Throws UsageError.
double parse_time(std::string_view text);

}  // namespace reelfeed
