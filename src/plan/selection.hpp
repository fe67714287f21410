#pragma once
#include <cstdint>
#include <vector>

#include "core/span.hpp"
#include "reelfeed/selection.hpp"

namespace reelfeed {

/// Throws UsageError if the selection makes no sense for any video.
void validate(const Selection& selection);

/// By how much a time may miss a frame's start through rounding alone, and still mean that start:
/// 1e-4 s, or more where the container rounds (Matroska stores 66.67 ms as 67), plus the precision
/// of `seconds` if a float32 can hold it. It is never more than a third of the average frame.
double time_tolerance(const Index& index, double seconds = 0);

/// For a start or an end in a list, which is often rounded to milliseconds: the nearest time at
/// which a frame starts or the video ends, if `seconds` misses that only by rounding, or else
/// `seconds`. A time that was counted back `from_end` also has the rounding of the video's end.
double snap_to_frame(const Index& index, double seconds, bool from_end);

/// The frame on screen at this time. Nothing before the first frame or from the end of the last on.
std::optional<std::int64_t> frame_on_screen(const Index& index, double seconds);
/// The error message for a time at which there is no frame.
std::string no_frame_at(const Index& index, double seconds);

/// The numbers of the selected frames: ascending, each once, and possibly none.
std::vector<std::int64_t> select_frames(const Index& index, const Selection& selection);

}  // namespace reelfeed
