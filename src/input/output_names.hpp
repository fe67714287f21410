#pragma once
#include "input/search.hpp"

namespace reelfeed {

/// Gives each source its `label` and `relative_path`.
void name_outputs(Found& found);

}  // namespace reelfeed
