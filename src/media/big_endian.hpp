#pragma once
#include "core/frame.hpp"

namespace reelfeed {

/// Of at most 8 bytes.
inline std::uint64_t big_endian(Bytes bytes) {
  std::uint64_t value = 0;
  for (const auto byte : bytes) value = value << 8 | byte;
  return value;
}

}  // namespace reelfeed
