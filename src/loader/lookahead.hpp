#pragma once
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "io/byte_source.hpp"
#include "loader/dataset.hpp"
#include "plan/epoch.hpp"

namespace reelfeed {

/// A thread that asks for the indexes, packets and sidecars of remote clips long before their
/// batches are planned. That costs the memory of compressed bytes, where planning further ahead
/// would cost that of tensors. It stays within the epoch, which may be the caller's last. It
/// decides nothing: what it has not fetched, or has failed to, is fetched when its batch is
/// planned.
class Lookahead {
 public:
  /// The first two must outlive it. `width` is Client::width().
  Lookahead(Dataset& dataset, const SamplerConfig& sampler, int width);
  Lookahead(const Lookahead&) = delete;
  Lookahead& operator=(const Lookahead&) = delete;
  ~Lookahead();

  /// Says that this batch is planned now, and lets go of the packets of those well before it.
  void reach(const Position& position);

 private:
  struct Fetched {
    std::int64_t batch = 0;
    std::int64_t bytes = 0;
    std::vector<std::shared_ptr<Fetch>> packets{};
  };

  void run();
  /// Returns at the end of the epoch, or when the planner has left it.
  void fetch_epoch(const Position& start);
  Fetched fetch_sample(std::int64_t draw, const Position& position);
  void fetch_sidecars(std::int64_t row);

  Dataset& dataset_;
  const SamplerConfig& sampler_;
  const std::int64_t lead_;  ///< In samples. Indexes are as far ahead again.
  CancelToken cancel_;
  /// These are read only when the caller takes their batch, so the latest stay. Only the thread
  /// uses them.
  std::deque<std::shared_ptr<Fetch>> sidecars_;
  std::int64_t sidecar_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable moved_;
  std::optional<Position> planned_;
  std::deque<Fetched> samples_;
  std::int64_t bytes_ = 0;
  std::thread thread_;
};

}  // namespace reelfeed
