#pragma once
#include "core/huge_pages.hpp"
#include "tensor/block.hpp"

namespace reelfeed {

/// Null if the host has no room. `bytes` is a multiple of 256, and from a huge page up, of that.
///
/// The pages of a large block that has ended serve the next of its size, unless the kernel has
/// needed them in between: touching new memory costs more than converting frames into it.
std::unique_ptr<Block> allocate_on_host(std::size_t bytes);

}  // namespace reelfeed
