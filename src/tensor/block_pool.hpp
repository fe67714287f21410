#pragma once
#include <unistd.h>

#include <cstdint>
#include <functional>
#include <list>
#include <mutex>

#include "core/cancel_token.hpp"
#include "reelfeed/tensor.hpp"
#include "tensor/block.hpp"

namespace reelfeed {

/// The memory of one device's tensors, and the budget that all its prefetching loaders share. Any
/// thread may call it.
class BlockPool {
 public:
  /// One loader's continuing need for batches of some size. It must not outlive the pool.
  class Demand {
   public:
    /// `shed` drops the loader's prefetched batches, if that can be done without waiting.
    Demand(BlockPool& pool, std::function<void()> shed);
    Demand(const Demand&) = delete;
    Demand& operator=(const Demand&) = delete;
    ~Demand();

    /// Says how large its batches are.
    void set(std::size_t batch_bytes);
    /// Whether it may have this many batches prefetched. All loaders get the same depth. It leaves
    /// room, for each loader, for one batch that the caller holds and two copies of that.
    bool has_room(std::size_t ahead) const;
    /// Records that this many batches are prefetched. The pool then keeps that much memory until
    /// the demand is set to 0, even if the caller takes them all at once.
    void reached(std::size_t ahead);
    /// Asks all other loaders to drop their prefetched batches.
    void ask_others_to_shed();

   private:
    friend BlockPool;
    BlockPool& pool_;
    std::function<void()> shed_;
    std::size_t batch_bytes_ = 0;
    std::size_t reached_bytes_ = 0;
  };

  /// This process's pool for a GPU, or for Tensor::kHost.
  static BlockPool& of(int device);
  /// Frees the idle blocks of all pools.
  static void release_idle();

  using Allocate = std::function<std::unique_ptr<Block>(std::size_t)>;
  /// Given the bytes that the pool holds, returns how many it could hold in all.
  using Room = std::function<std::size_t(std::size_t)>;
  BlockPool(Allocate allocate, Room room)
      : allocate_(std::move(allocate)), room_(std::move(room)) {}

  /// The most memory that was available when any Demand was created.
  std::size_t capacity() const { return capacity_; }

  /// Returns memory that no queued work uses, or null if the device has no room. The memory goes
  /// back to the pool with its last owner. It waits for the work on a marked block rather
  /// than allocate another. Once several blocks are unmarked, it also waits for a CallerScope.
  std::shared_ptr<void> take(std::size_t bytes, const CancelToken& cancel);

  /// Lets this much more memory stay idle from now on, as freeing GPU memory makes the caller wait.
  void keep(std::size_t bytes);

 private:
  struct Held {
    std::unique_ptr<Block> block;
    std::size_t bytes = 0;
  };

  /// Gives a block back to the pool, except in a forked child.
  struct Return {
    BlockPool* pool;
    Block* block;
    std::size_t bytes;
    pid_t process;

    void operator()(void* data) const;
  };

  void give_back(Held held);
  /// Frees the longest idle blocks beyond what the demands may soon need, or beyond `most_kept`.
  void trim(std::size_t most_kept = SIZE_MAX);
  /// What is left of the budget after the lent blocks and the caller's copies. It may be negative.
  /// The caller holds the lock.
  std::int64_t spare_bytes() const;

  Allocate allocate_;
  Room room_;
  std::atomic<std::size_t> capacity_{0};
  std::mutex mutex_;
  std::list<Held> idle_;  ///< Oldest first.
  std::size_t idle_bytes_ = 0;
  std::size_t kept_ = 0;  ///< The most that keep() was given.
  std::size_t demanded_ = 0;
  std::size_t reached_ = 0;
  std::size_t lent_ = 0;
  std::mutex demands_mutex_;  ///< Held while shedding, which gives blocks back.
  std::list<Demand*> demands_;
};

/// Tensor::empty() for reelfeed's own threads, which may wait for the program's next call.
Tensor allocate_tensor(std::vector<std::int64_t> shape, DType dtype, int device,
                       const CancelToken& cancel);

}  // namespace reelfeed
