#pragma once
#include <cstdint>

namespace reelfeed {

/// Whether this byte of an open file can be had without waiting for a drive; false where the system
/// does not tell. In another user's file it may start a read of that one page, and be misled by it.
bool in_page_cache(int fd, std::int64_t offset);

}  // namespace reelfeed
