#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>

namespace reelfeed {

inline constexpr std::size_t kHugePageBytes = 2 << 20;

/// New memory that starts at a huge page, and is made of them where the kernel has any.
/// Null if it has no room at all.
std::shared_ptr<std::uint8_t> map_huge_pages(std::size_t bytes);

}  // namespace reelfeed
