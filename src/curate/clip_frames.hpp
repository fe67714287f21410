// Which frames a clip has. These are pure functions of an index.
#pragma once
#include <vector>

#include "core/span.hpp"
#include "curate/clip.hpp"
#include "reelfeed/selection.hpp"

namespace reelfeed {

/// The frames that a selection chooses from. The range is empty if there are none.
Scene range_of(const Index& index, const Selection& selection);

/// The frames from the one on screen at the row's start to the last that appears before its end.
/// Throws InputError if the video does not have them.
Scene range_of(const Index& index, const InputRow& row);

/// What the user's step, rate, count or key frames select within a range.
Selection selection_within(const Index& index, Scene range, const Selection& user);

/// The shortest range that holds `range` and whose packets can be copied. It begins at a random
/// access point and ends before one, or before its leading pictures.
Scene widen_to_gops(const Index& index, Scene range);
/// The longest such range within `range`. It is empty if there is none.
Scene narrow_to_gops(const Index& index, Scene range);

/// Divides such a range at random access points, into parts of at most `seconds` or of one GOP.
/// Only the leading pictures of open GOPs are in no part.
std::vector<Scene> divide_at_gops(const Index& index, Scene range, double seconds);

}  // namespace reelfeed
