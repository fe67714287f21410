// When the frames of a video output appear.
#pragma once
#include <cstdint>
#include <vector>

#include "core/span.hpp"
#include "reelfeed/selection.hpp"

namespace reelfeed {

/// A frame rate as a fraction. 29.97 and similar rates mean the exact NTSC fractions.
Ratio exact_rate(double rate);

/// The frames that a video with a constant frame rate shows.
struct SteadyFrames {
  std::vector<std::int64_t> frames;  ///< Of the source: ascending, and each once.
  /// The first output frame that each becomes, and then the number of output frames.
  std::vector<std::int64_t> slots;
};

/// Output frame n is the one on screen n / `rate` after the selection's start. There are as many
/// as come nearest to the selection's length, and one at least.
SteadyFrames steady_frames(const Index& index, const Selection& selection, Ratio rate);

/// When each of `frames` appears in the source, then when the last ends. Where frames are left out
/// in between, the last lasts as long as the one before it, within the source and `--end`.
std::vector<std::int64_t> source_times(const Index& index, std::span<const std::int64_t> frames,
                                       const Selection& selection);

/// The average frame rate of frames that have these times, in `time_base`.
Ratio average_rate(std::span<const std::int64_t> times, Ratio time_base);

}  // namespace reelfeed
