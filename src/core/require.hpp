#pragma once
#include <string>
#include <string_view>

#include "reelfeed/error.hpp"

namespace reelfeed {

/// Checks a caller's options. Throws UsageError.
inline void require(bool holds, std::string_view message) {
  if (!holds) throw UsageError(std::string(message));
}

}  // namespace reelfeed
