#pragma once
#include <string>
#include <string_view>

#include "reelfeed/error.hpp"

namespace reelfeed {

/// Checks a caller's options. Throws UsageError.
inline void require(bool holds, std::string_view message) {
  if (!holds) throw UsageError(std::string(message));
}

/// For a file or folder to be written, which would otherwise make a local folder such as "s3:".
inline void require_local(std::string_view option, std::string_view path) {
  require(path.find("://") == std::string_view::npos,
          std::string(option) + " must be a local path");
}

}  // namespace reelfeed
