#pragma once
#include <memory>

#include "run/custom_output.hpp"

namespace reelfeed {

/// A NumPy file for each source, of the arrays that a caller's function returns for its frames.
std::shared_ptr<const CustomOutput> array_output();

}  // namespace reelfeed
