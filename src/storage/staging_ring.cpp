#include "storage/staging_ring.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "core/arithmetic.hpp"
#include "core/huge_pages.hpp"

namespace reelfeed {

StagingRing::SlotLease::SlotLease(StagingRing& ring, std::int64_t bytes)
    : ring_(ring), bytes_(round_up(bytes, 4096)) {
  if (bytes_ > kSlabBytes) throw std::bad_alloc();
  const std::lock_guard lock(ring.mutex_);
  // The first fit is the memory most likely to be in the CPU's cache.
  for (;; ++slab_) {
    if (slab_ == ring.slabs_.size()) ring.grow();
    auto& [memory, gaps] = ring.slabs_[slab_];
    const auto gap = std::ranges::find_if(gaps, [&](auto& each) { return each.second >= bytes_; });
    if (gap == gaps.end()) continue;
    start_ = gap->first;
    data_ = memory.get() + start_;
    if (gap->second > bytes_) gaps.emplace(start_ + bytes_, gap->second - bytes_);
    gaps.erase(gap);
    return;
  }
}

void StagingRing::expect(std::int64_t bytes, std::int64_t most) {
  const std::lock_guard lock(mutex_);
  passed_bytes_ += bytes;
  // Leases of several sizes leave gaps.
  while (std::ssize(slabs_) * kSlabBytes < std::min(passed_bytes_, most + most / 4)) grow();
}

void StagingRing::grow() {
  // Huge pages are quicker to pin, and make fewer segments for a drive.
  Slab slab{map_huge_pages(kSlabBytes), {{0, kSlabBytes}}};
  if (!slab.memory) throw std::bad_alloc();
  madvise(slab.memory.get(), kSlabBytes, MADV_DONTFORK);
  if (port_) port_->pin({slab.memory.get(), kSlabBytes});
  slabs_.push_back(std::move(slab));
}

void StagingRing::give_back(std::size_t slab, std::int64_t start, std::int64_t bytes) {
  const std::lock_guard lock(mutex_);
  auto& gaps = slabs_[slab].gaps;
  if (const auto after = gaps.extract(start + bytes)) bytes += after.mapped();
  auto before = gaps.lower_bound(start);
  if (before != gaps.begin() && (--before, before->first + before->second == start)) {
    before->second += bytes;
  } else {
    gaps.emplace(start, bytes);
  }
}

}  // namespace reelfeed
