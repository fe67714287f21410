#pragma once
#include <thread>

#include "core/trace.hpp"
#include "loader/lookahead.hpp"
#include "loader/planned_batch.hpp"
#include "plan/epoch.hpp"
#include "tensor/block_pool.hpp"

namespace reelfeed {

/// What a Prefetcher works with. All that it refers to must outlive the prefetcher.
struct PrefetchSetup {
  const LoaderOptions& options;
  const SamplerConfig& sampler;
  Dataset& dataset;
  std::shared_ptr<TensorClient> client;
  BlockPool& pool;
  BlockPool::Demand& demand;
  std::shared_ptr<AudioIndexStore> audio_indexes;

  /// Returns the memory to take for a batch, and declares it as the demand on the pool. A stacked
  /// batch counts as a full one, so that all take the same blocks. Throws UsageError if it cannot
  /// fit; `first` is its first clip.
  std::size_t batch_bytes(const BatchLayout& layout, const Clip& first) const;
};

/// A thread that plans batches from a position on, across epochs, and gives their tasks to the
/// WorkerPool. One thread at a time may call it.
///
/// A user's sampling function runs only on that caller's thread, inside front(). So the planning
/// thread never needs a lock of the user's, such as Python's GIL, and can always be joined.
class Prefetcher {
 public:
  Prefetcher(PrefetchSetup setup, Position start);
  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;
  ~Prefetcher();

  /// Waits for the oldest batch, whose frames may not be finished yet.
  PlannedBatch& front(const Poll& poll);
  void pop();
  std::size_t size();
  /// How long it has waited for memory. On a GPU, that is waiting for the caller's kernels.
  double held_up_seconds();
  /// Decodes the frames of a replaced sample, at urgent priority, and the batch's sound again.
  void refill(PlannedBatch& planned, std::vector<WantedFrame> wants);

 private:
  void run(Position position);
  /// Moves the look-ahead on, and waits for the indexes of this batch.
  void look_ahead(const Epoch& epoch, const Position& position);
  PlannedBatch plan(const Epoch& epoch, const Position& position, std::vector<GopTask>& tasks);
  /// Returns when front() has run `step`, and throws the Error that it threw.
  void run_on_caller(const std::function<void()>& step);
  void serve_steps(std::unique_lock<std::mutex>& lock, const Poll& poll);
  std::shared_ptr<void> allocate(std::size_t bytes);
  std::shared_ptr<void> take_memory(std::size_t bytes);
  bool has_room(std::size_t bytes);
  void hold_back(const Epoch& epoch, const Position& position, const PlannedBatch& planned,
                 std::vector<GopTask>& tasks);
  void release_held();
  void read_sound(PlannedBatch& planned, Priority priority);

  PrefetchSetup setup_;
  GopTask pattern_;
  Poll check_ = [this] { pattern_.cancel->check(); };

  // Only the planning thread uses these.
  std::vector<GopTask> held_;  ///< Not submitted yet, as the next batch needs the same GOP.
  std::size_t held_batches_ = 0;
  double highest_cost_ = 0;
  std::size_t audio_bytes_ = 0;  ///< Of the batch that is being planned.
  int width_ = 0;                ///< Client::width() for tasks like those of the last batch.
  /// Indexing has been started for this epoch's batches before this one.
  std::int64_t prepared_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<PlannedBatch> queue_;
  double queued_cost_ = 0;
  double held_up_seconds_ = 0;
  std::optional<Clock::time_point> held_up_since_;
  bool awaited_ = false;  ///< The caller waits on an empty queue.
  bool resting_ = false;  ///< The planning thread has found no room since the last pop().
  const std::function<void()>* step_ = nullptr;  ///< What run_on_caller() waits for.
  std::exception_ptr step_failure_;
  std::optional<Lookahead> lookahead_;  ///< For remote videos. It is the planning thread's.
  std::thread thread_;
};

}  // namespace reelfeed
