// What the operations and the kind of output make of a source's pictures.
#pragma once
#include "ops/pass.hpp"
#include "run/settings.hpp"
#include "run/task.hpp"

namespace reelfeed {

/// The output size of the first frame, before a caller's function. Throws UsageError if an
/// operation does not fit.
Size output_size(const Settings& settings, const Stream& stream);

/// The pixel aspect of a video output.
Ratio output_aspect(const Settings& settings, const Stream& stream);

/// The colour of a video output of this size and depth. HDR stays HDR above 8 bits or with `--hdr
/// keep`, unless `tonemap` is among the operations; with a caller's function, only `--hdr keep`
/// keeps it.
Colour output_colour(const Settings& settings, const Stream& stream, Size size, int depth);

/// Whether the operations leave the two fields of an interlaced source apart, in rows of their own.
bool keeps_fields(const Settings& settings, const Stream& stream);

/// From a task's frames to the RGB that a caller's function gets.
Recipe recipe_before_function(const Settings& settings, const Task& task);

/// What to make of each frame of a task, or of what a caller's function returns, for the output
/// that its address describes.
Recipe output_recipe(const Settings& settings, const Task& task);

}  // namespace reelfeed
