#pragma once
#include <memory>

#include "run/custom_output.hpp"

namespace reelfeed {

/// A video of each source's own packets. The selected frames must be as widen_to_gops() gives them.
std::shared_ptr<const CustomOutput> copy_output();

}  // namespace reelfeed
