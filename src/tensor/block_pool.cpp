#include "tensor/block_pool.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <thread>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/host.hpp"
#include "core/per_process.hpp"
#include "reelfeed/tensor.hpp"
#include "tensor/caller_scope.hpp"
#include "tensor/host_block.hpp"

namespace reelfeed {
namespace {

/// The idle memory that is kept with no loader at work: enough for the frames that a Video returns.
constexpr std::size_t kAlwaysKept = 256 << 20;
constexpr std::size_t kMostIdleBlocks = 1024;
/// Blocks for which no event can be recorded share one wait for the device, up to this many.
constexpr std::size_t kMostBlocksPerWait = 64;

std::size_t block_size(std::size_t bytes) {
  return bytes >= kHugePageBytes ? round_up(bytes, kHugePageBytes)
                                 : std::bit_ceil(std::max<std::size_t>(bytes, 256));
}

/// The rest of the device's memory is left for decoders.
std::size_t usable_part(std::size_t capacity) { return capacity / 32 * 31; }

struct BlockPools {
  std::mutex mutex;
  std::map<int, BlockPool> by_device;
};

}  // namespace

BlockPool::Demand::Demand(BlockPool& pool, std::function<void()> shed)
    : pool_(pool), shed_(std::move(shed)) {
  {
    const std::lock_guard lock(pool.mutex_);
    pool.capacity_ = std::max(pool.capacity(), pool.room_(pool.lent_ + pool.idle_bytes_));
  }
  const std::lock_guard lock(pool.demands_mutex_);
  pool.demands_.push_back(this);
}

BlockPool::Demand::~Demand() {
  {
    const std::lock_guard lock(pool_.demands_mutex_);
    pool_.demands_.remove(this);
  }
  set(0);
}

void BlockPool::Demand::set(std::size_t batch_bytes) {
  {
    const std::lock_guard lock(pool_.mutex_);
    pool_.demanded_ += batch_bytes - std::exchange(batch_bytes_, batch_bytes);
    if (batch_bytes == 0) pool_.reached_ -= std::exchange(reached_bytes_, 0);
  }
  if (batch_bytes == 0) pool_.trim();
}

bool BlockPool::Demand::has_room(std::size_t ahead) const {
  const std::lock_guard lock(pool_.mutex_);
  return (ahead == 1 || (ahead + 3) * pool_.demanded_ <= usable_part(pool_.capacity_)) &&
         std::cmp_less_equal(batch_bytes_, pool_.spare_bytes());
}

void BlockPool::Demand::reached(std::size_t ahead) {
  const std::lock_guard lock(pool_.mutex_);
  // The caller holds one more batch, and briefly two. Earlier batches may have been smaller.
  const std::size_t bytes = std::min((ahead + 2) * block_size(batch_bytes_), pool_.lent_);
  if (bytes > reached_bytes_) pool_.reached_ += bytes - std::exchange(reached_bytes_, bytes);
}

void BlockPool::Demand::ask_others_to_shed() {
  // Whoever holds the lock may be waiting for this thread to end.
  const std::unique_lock lock(pool_.demands_mutex_, std::try_to_lock);
  if (!lock) return;
  for (Demand* other : pool_.demands_) {
    if (other != this) other->shed_();
  }
}

void BlockPool::release_idle() {
  auto& pools = per_process<BlockPools>();
  const std::lock_guard lock(pools.mutex);
  for (auto& [device, pool] : pools.by_device) {
    pool.trim(0);
    const std::lock_guard own(pool.mutex_);
    pool.kept_ = 0;
  }
  release_host_pages();
}

BlockPool& BlockPool::of(int device) {
  auto& pools = per_process<BlockPools>();
  const std::lock_guard lock(pools.mutex);
  const bool host = device == Tensor::kHost;
  const auto allocate = [=](std::size_t bytes) {
    return host ? allocate_on_host(bytes) : allocate_on_gpu(device, bytes);
  };
  const auto room = [=](std::size_t own) {
    return host ? usable_memory_bytes() / local_ranks() : own + free_bytes_on_gpu(device);
  };
  return pools.by_device.try_emplace(device, allocate, room).first->second;
}

std::shared_ptr<void> BlockPool::take(std::size_t bytes, const CancelToken& cancel) {
  bytes = block_size(bytes);
  Held held;
  std::int64_t spare = 0;
  {
    const std::lock_guard lock(mutex_);
    const auto fits = [&](const Held& idle) {
      return idle.bytes >= bytes && idle.bytes / 2 < bytes;
    };
    const auto found = std::ranges::find_if(idle_, fits);
    // Up to a limit, another block is better than a wait for the mark or for the whole device.
    const auto may_grow = [&] {
      const std::size_t count = std::ranges::count_if(idle_, fits);
      return count < 2 || (count < kMostBlocksPerWait && (count + 1) * bytes <= kAlwaysKept);
    };
    if (found != idle_.end() && (found->block->is_marked() || !may_grow())) {
      held = std::move(*found);
      idle_bytes_ -= held.bytes;
      idle_.erase(found);
    }
    spare = spare_bytes() - static_cast<std::int64_t>(bytes);
  }
  // With no caller waiting, the event can be recorded during the main thread's next call.
  const auto is_ready = [ended = CallerScope::unmarked_calls().ended](Block& block) {
    return (block.is_marked() || CallerScope::unmarked_calls().begun > ended) &&
           block.is_work_done();
  };
  while (held.block && !is_ready(*held.block)) {
    if (cancel.stopped()) {
      const std::lock_guard lock(mutex_);
      idle_bytes_ += held.bytes;
      idle_.push_front(std::move(held));
      throw Cancelled();
    }
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  if (!held.block) {
    // Idle blocks of other sizes must not take the room that is left for the caller's copies.
    trim(std::max<std::int64_t>(spare, kAlwaysKept));
    held = {allocate_(bytes), bytes};
  }
  if (!held.block) {
    trim(0);
    held.block = allocate_(bytes);
  }
  if (!held.block) return nullptr;
  {
    const std::lock_guard lock(mutex_);
    lent_ += held.bytes;
  }
  Block* block = held.block.release();
  return {block->data(), Return{this, block, held.bytes, getpid()}};
}

void BlockPool::Return::operator()(void* /*data*/) const {
  if (process != getpid()) return;
  block->retire();
  pool->give_back({std::unique_ptr<Block>(block), bytes});
}

void BlockPool::keep(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  kept_ = std::max(kept_, bytes);
}

void BlockPool::give_back(Held held) {
  {
    const std::lock_guard lock(mutex_);
    lent_ -= held.bytes;
    idle_bytes_ += held.bytes;
    idle_.push_back(std::move(held));
  }
  trim();
}

std::int64_t BlockPool::spare_bytes() const {
  return static_cast<std::int64_t>(usable_part(capacity_)) -
         static_cast<std::int64_t>(lent_ + 2 * demanded_);
}

void BlockPool::trim(std::size_t most_kept) {
  std::list<Held> freed;  // Destroyed after the lock is released, since freeing waits for a GPU.
  const std::lock_guard lock(mutex_);
  const std::size_t needed =
      std::max(demanded_ > 0 ? 2 * demanded_ + lent_ / 2 : 0, reached_ - std::min(reached_, lent_));
  const std::size_t kept = std::min(most_kept, std::max(kAlwaysKept + kept_, needed));
  while (idle_bytes_ > kept || idle_.size() > kMostIdleBlocks) {
    idle_bytes_ -= idle_.front().bytes;
    freed.splice(freed.end(), idle_, idle_.begin());
  }
}

}  // namespace reelfeed
