#include "tensor/host_block.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <mutex>
#include <vector>

#include "core/host.hpp"
#include "core/per_process.hpp"

namespace reelfeed {
namespace {

class SmallBlock final : public Block {
 public:
  explicit SmallBlock(void* data) : data_(data) {}
  ~SmallBlock() override { std::free(data_); }
  std::uint8_t* data() const override { return static_cast<std::uint8_t*>(data_); }

 private:
  void* data_;
};

/// Pages that the kernel may reclaim while they are idle. `data` is null if there was no memory.
class HugePages {
 public:
  explicit HugePages(std::size_t size)
      : bytes(size), data(map_huge_pages(size)), touched_(bytes / getpagesize()) {}

  /// Lets the kernel drop them, with no swapping, whenever it is short of memory.
  bool offer() noexcept {
    if (mincore(data.get(), bytes, touched_.data()) != 0) return false;
    touched_pages = std::ranges::count_if(touched_, [](auto state) { return state & 1; });
    return madvise(data.get(), bytes, MADV_FREE) == 0;
  }

  /// Cancels MADV_FREE by touching each page. Any write would, but before Linux 5.18 a write by
  /// direct I/O could be lost.
  void withdraw() const {
    const std::size_t page_bytes = getpagesize();
    volatile std::uint8_t* pages = data.get();
    for (std::size_t i = 0; i < touched_.size(); ++i) {
      if (touched_[i] & 1) pages[i * page_bytes] = 0;
    }
  }

  const std::size_t bytes;
  const std::shared_ptr<std::uint8_t> data;
  std::ptrdiff_t touched_pages = 0;  ///< When they were offered.

 private:
  std::vector<unsigned char> touched_;
};

/// Lists, so that pages change hands without an allocation, and are unmapped outside of the lock.
using PageList = std::list<HugePages>;

class OfferedPages {
 public:
  /// Returns one mapping of this size, or none. It prefers the one with the most touched pages, as
  /// a prefetched batch that was never filled has few.
  PageList take(std::size_t bytes) {
    PageList taken;
    const std::lock_guard lock(mutex_);
    const auto best = std::ranges::max_element(pages_, {}, [&](const HugePages& pages) {
      return pages.bytes == bytes ? pages.touched_pages : -1;
    });
    if (best != pages_.end() && best->bytes == bytes) {
      taken.splice(taken.end(), pages_, best);
      bytes_ -= bytes;
    }
    return taken;
  }

  void add(PageList& pages) {
    const std::size_t bytes = pages.front().bytes;
    if (bytes > most_bytes_ || !pages.front().offer()) return;
    PageList dropped;
    const std::lock_guard lock(mutex_);
    shrink_to(most_bytes_ - bytes, dropped);
    pages_.splice(pages_.end(), pages);
    bytes_ += bytes;
  }

  void drop(std::size_t bytes) {
    PageList dropped;
    const std::lock_guard lock(mutex_);
    shrink_to(bytes_ - std::min(bytes, bytes_), dropped);
  }

 private:
  void shrink_to(std::size_t bytes, PageList& dropped) {
    while (bytes_ > bytes) {
      bytes_ -= pages_.front().bytes;
      dropped.splice(dropped.end(), pages_, pages_.begin());
    }
  }

  const std::size_t most_bytes_ = usable_memory_bytes() / local_ranks() / 4;
  std::mutex mutex_;
  PageList pages_;  ///< Oldest first.
  std::size_t bytes_ = 0;
};

class LargeBlock final : public Block {
 public:
  LargeBlock(OfferedPages& offered, PageList pages) : offered_(offered), pages_(std::move(pages)) {}
  ~LargeBlock() override { offered_.add(pages_); }
  std::uint8_t* data() const override { return pages_.front().data.get(); }

 private:
  OfferedPages& offered_;
  PageList pages_;
};

}  // namespace

void release_host_pages() { per_process<OfferedPages>().drop(SIZE_MAX); }

std::unique_ptr<Block> allocate_on_host(std::size_t bytes) {
  if (bytes < kHugePageBytes) {
    void* data = std::aligned_alloc(256, bytes);
    return data ? std::make_unique<SmallBlock>(data) : nullptr;
  }
  auto& offered = per_process<OfferedPages>();
  PageList pages = offered.take(bytes);
  if (pages.empty()) {
    offered.drop(bytes);  // Unmapping as much first keeps idle pages from raising the peak.
    if (!pages.emplace_back(bytes).data) return nullptr;
  } else {
    pages.front().withdraw();
  }
  return std::make_unique<LargeBlock>(offered, std::move(pages));
}

}  // namespace reelfeed
