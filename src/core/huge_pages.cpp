#include "core/huge_pages.hpp"

#include <sys/mman.h>

namespace reelfeed {

std::shared_ptr<std::uint8_t> map_huge_pages(std::size_t bytes) {
  std::size_t room = bytes + kHugePageBytes;
  void* map = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (map == MAP_FAILED) return nullptr;
  const std::shared_ptr<void> owner(map, [room](void* old) { munmap(old, room); });
  std::align(kHugePageBytes, bytes, map, room);
  madvise(map, bytes, MADV_HUGEPAGE);
  return {owner, static_cast<std::uint8_t*>(map)};
}

}  // namespace reelfeed
