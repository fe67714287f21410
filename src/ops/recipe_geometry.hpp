// Where a recipe takes the pixels of a stream. These functions make no tables, so they are quick.
#pragma once
#include <array>

#include "core/span.hpp"
#include "ops/pass.hpp"

namespace reelfeed {

/// What the operations make of the stream's first frame, with the recipe's random draws. Throws
/// UsageError if one does not fit.
Geometry result_geometry(const Stream& stream, const Recipe& recipe);

/// The 3×3 matrix, row by row, that takes (x, y, 1) in the upright source picture to its place in
/// that result. (0, 0) is the top left corner of the first pixel.
std::array<double, 9> source_to_output(const Stream& stream, const Recipe& recipe);

}  // namespace reelfeed
