#pragma once
#include <thread>

#include "core/trace.hpp"
#include "loader/dataset.hpp"
#include "plan/epoch.hpp"
#include "tensor/block_pool.hpp"

namespace reelfeed {

/// A batch that is being made.
struct Planned {
  std::int64_t epoch = 0;
  std::vector<Pick> picks{};
  std::int64_t padding = 0;
  std::shared_ptr<Order> order{};  ///< Null if it could not be planned.
  std::exception_ptr failure{};
  double cost = 0;
};

/// What a Prefetcher works with. It outlives the prefetcher.
struct Supply {
  const LoaderOptions& options;
  const Dealing& dealing;
  Dataset& dataset;
  Team& team;
  std::shared_ptr<Customer> customer;
  BlockPool& pool;
  BlockPool::Claim& claim;

  /// Says what a batch of such clips needs, and returns that. Throws UsageError if it cannot fit.
  std::size_t batch_bytes(const Clip& like) const;
};

/// A thread that plans batch after batch from one position on, through the ends of epochs, and
/// gives their errands to the team. One thread at a time may call it.
class Prefetcher {
 public:
  Prefetcher(Supply supply, Position start);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher();

  /// Waits for the oldest batch, whose order may not be finished yet.
  Planned& front(const Poll& poll);
  void pop();
  std::size_t size();
  /// How long it has waited for memory, which on a GPU is for the caller's kernels that read it.
  double held_up_seconds();
  /// Decodes a clip of a finished order again, before all else.
  void refill(const std::shared_ptr<Order>& order, std::size_t slot);

 private:
  void run(Position position);
  Planned plan(const Epoch& epoch, const Position& position, std::vector<Errand>& errands);
  std::shared_ptr<void> allocate(std::size_t bytes);
  std::shared_ptr<void> take_memory(std::size_t bytes);
  bool has_room(std::size_t bytes);
  void hold_back(const Epoch& epoch, const Position& position, const Planned& planned,
                 std::vector<Errand>& errands);
  void release_held();

  Supply supply_;
  Errand pattern_;
  Poll check_ = [this] { pattern_.pulse->check(); };

  // The thread's own.
  std::vector<Errand>
      held_;  ///< Not given to the team yet, as the next batch needs the same group.
  std::size_t held_batches_ = 0;
  double dearest_ = 0;
  int width_ = 0;              ///< The team's, for errands like those of the last batch.
  std::int64_t prepared_ = 0;  ///< The batches of this epoch before this one are being indexed.

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Planned> queue_;
  double queued_cost_ = 0;
  double held_up_seconds_ = 0;
  std::optional<Clock::time_point> held_up_since_;
  bool awaited_ = false;  ///< The caller waits on an empty queue.
  std::thread thread_;
};

}  // namespace reelfeed
