#pragma once
#include <cstdint>
#include <vector>

#include "ops/pass.hpp"

namespace reelfeed {

/// Whether is_whole_frame() or is_crop_to_rgb24() holds, and the result and the processor are wide
/// enough.
bool suits_fixed_point(const Pass& pass, const FrameFormat& source, const Frame& out);

/// Runs such a pass in 16-bit integers, which is several times faster than floats. Before the
/// final rounding it is within a tenth of a level of them.
void run_fixed_point(const Pass& pass, const Frame& in, const Frame& out,
                     std::vector<std::int16_t>& scratch);

}  // namespace reelfeed
