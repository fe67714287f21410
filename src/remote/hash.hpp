#pragma once
#include <array>
#include <cstdint>
#include <string_view>

namespace reelfeed {

/// The first 128 bits of the SHA-256 of a text, which are the same on every machine.
std::array<std::uint64_t, 2> strong_hash(std::string_view text);

}  // namespace reelfeed
