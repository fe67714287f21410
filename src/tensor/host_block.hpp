#pragma once
#include "core/huge_pages.hpp"
#include "tensor/block.hpp"

namespace reelfeed {

/// Returns null if the host has no room. `bytes` is a multiple of 256 or, if it is a huge page or
/// more, of the huge page size.
///
/// The pages of a destroyed large block are reused for the next of its size, unless the kernel has
/// reclaimed them: touching new memory costs more than converting frames into it.
std::unique_ptr<Block> allocate_on_host(std::size_t bytes);

/// Unmaps the pages that are kept for reuse.
void release_host_pages();

}  // namespace reelfeed
