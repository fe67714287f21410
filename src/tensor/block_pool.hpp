#pragma once
#include <unistd.h>

#include <cstdint>
#include <functional>
#include <list>
#include <mutex>

#include "core/pulse.hpp"
#include "tensor/block.hpp"

namespace reelfeed {

/// The memory of one device's tensors, and the one budget of all that prefetch into it.
/// Any thread may call it.
class BlockPool {
 public:
  /// A producer's standing need: one batch after another. It must not outlive the pool.
  class Claim {
   public:
    /// `shed` gives up the batches made ahead, if that can be done at once.
    Claim(BlockPool& pool, std::function<void()> shed);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    /// Says how large its batches are.
    void set(std::size_t batch_bytes);
    /// Whether it may have this many batches ahead. All producers get one depth, which leaves room
    /// for a batch of each that the caller holds and for two copies of that.
    bool has_room(std::size_t ahead) const;
    /// Says that it has this many batches ahead. Their memory then stays for as long as it claims
    /// any, even if the caller takes them all at once.
    void reached(std::size_t ahead);
    /// Asks all other producers to shed.
    void press_others();

   private:
    friend BlockPool;
    BlockPool& pool_;
    std::function<void()> shed_;
    std::size_t batch_bytes_ = 0;
    std::size_t reached_bytes_ = 0;
  };

  /// This process's pool for a GPU, or for Tensor::kHost.
  static BlockPool& of(int device);

  using Allocate = std::function<std::unique_ptr<Block>(std::size_t)>;
  /// The bytes that the pool could have, given those that it has.
  using Room = std::function<std::size_t(std::size_t)>;
  BlockPool(Allocate allocate, Room room)
      : allocate_(std::move(allocate)), room_(std::move(room)) {}

  /// The most room that it had when a claim was made.
  std::size_t capacity() const { return capacity_; }

  /// Memory that no queued work uses, which comes back when its last owner ends; or null if the
  /// device has no room. It waits for a retired block rather than allocate another.
  std::shared_ptr<void> take(std::size_t bytes, const Pulse& pulse);

  /// Says of memory from take() that no caller will ever see it, so that no work of theirs is
  /// marked when it comes back. A mark would spoil a CUDA graph capture.
  static void never_shown(const std::shared_ptr<void>& memory);

  /// From now on, this much more may lie idle. Freeing a block makes a GPU's caller wait.
  void keep(std::size_t bytes);

 private:
  struct Held {
    std::unique_ptr<Block> block;
    std::size_t bytes = 0;
  };

  /// Ends a loan, except in a forked child.
  struct Return {
    BlockPool* pool;
    Block* block;
    std::size_t bytes;
    pid_t process;
    bool shown = true;

    void operator()(void* data) const;
  };

  void give_back(Held held);
  /// Frees the longest idle blocks beyond what the claims may soon need, or beyond `most_kept`.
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
  std::size_t claimed_ = 0;
  std::size_t reached_ = 0;
  std::size_t lent_ = 0;
  std::mutex claims_mutex_;  ///< Held while shedding, which gives blocks back.
  std::list<Claim*> claims_;
};

}  // namespace reelfeed
