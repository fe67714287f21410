// Which part of a video's sound belongs to a clip.
#pragma once
#include <cstdint>

#include "core/span.hpp"
#include "plan/clips.hpp"
#include "reelfeed/loader_options.hpp"

namespace reelfeed {

/// All are seconds.
struct ClipSound {
  double start = 0;  ///< From the video's first frame.
  double length = 0;
  double heard = 0;   ///< How much of `length` is the video's sound. Silence follows it.
  double period = 0;  ///< If it is set, all begins again after so long.

  bool operator==(const ClipSound&) const = default;
};

/// The sound of a clip whose frames were chosen from an excerpt that ends before frame
/// `end`. `is_short` says that the excerpt is shorter than a clip.
ClipSound clip_sound(const LoaderOptions& options, const Index& index, const ClipFrames& clip,
                     std::int64_t end, bool is_short);

}  // namespace reelfeed
