#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>

namespace reelfeed {

inline constexpr std::size_t kHugePageBytes = 2 << 20;

/// Maps new memory that is aligned to a huge page, and backed by huge pages if the kernel has any.
/// Returns null if there is no memory at all.
std::shared_ptr<std::uint8_t> map_huge_pages(std::size_t bytes);

}  // namespace reelfeed
