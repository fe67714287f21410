// Which clips make each batch of a shard. Memory use does not grow with the number of clips.
#pragma once
#include <cstdint>
#include <vector>

#include "reelfeed/loader_options.hpp"

namespace reelfeed {

/// How an epoch's clips are divided into shards and batches.
struct ShardLayout {
  std::int64_t shards = 1;
  std::int64_t batch_size = 1;

  bool operator==(const ShardLayout&) const = default;
};

/// A position in the sequence of epochs and batches. It is the same for all shards.
struct Position {
  /// A part of the epoch that was done under another layout.
  struct Earlier {
    ShardLayout layout;
    std::int64_t batches = 0;

    bool operator==(const Earlier&) const = default;
  };

  std::int64_t epoch = 0;
  std::int64_t batch = 0;
  std::vector<Earlier> earlier{};
  std::int64_t step = 1;  ///< From one batch to the next, for the rest of this epoch.

  bool operator==(const Position&) const = default;
};

struct SamplerConfig {
  std::int64_t clips = 0;
  ShardLayout layout{};
  std::int64_t shard = 0;
  bool shuffle = false;
  std::uint64_t seed = 0;
  Sharding sharding = Sharding::mixed;
  LastBatch last_batch = LastBatch::partial;
  bool mix_once = false;
  /// How many of the clips each bucket has; they are numbered bucket by bucket. Empty is one
  /// bucket.
  std::vector<std::int64_t> buckets{};
};

/// Converts a position that counts batches of the layout `from` to one for the layout `to`.
Position with_layout(Position position, ShardLayout from, ShardLayout to);

/// Whether no batch of the epoch is left, under this layout or under the one that was used last.
bool is_at_end(SamplerConfig sampler, Position position);

struct BatchIndices {
  std::vector<std::int64_t> clips;
  std::int64_t padding = 0;
};

/// One shard's batches from one bucket, whose clips are all that `sampler` counts.
class BucketEpoch {
 public:
  BucketEpoch(SamplerConfig sampler, std::int64_t epoch);

  /// Removes the clips that all shards took in their first batches under another layout.
  void consume(ShardLayout layout, std::int64_t done);
  std::int64_t clips() const { return sampler_.clips; }
  std::int64_t batches(ShardLayout layout) const { return batches(left_, layout); }
  BatchIndices indices(std::int64_t batch) const;

 private:
  /// The clips that one earlier layout left in each shard: the index of the first of them before
  /// the consumed clips are removed, and after.
  struct Rest {
    std::vector<std::int64_t> before;
    std::vector<std::int64_t> after;
  };

  std::int64_t batches(std::int64_t clips, ShardLayout layout) const;
  /// Where a batch begins among a shard's `length` clips. One past the last batch is their end.
  std::int64_t offset(std::int64_t clips, ShardLayout layout, std::int64_t length,
                      std::int64_t batch) const;
  std::int64_t clip_at(std::int64_t begin, std::int64_t length, std::int64_t place) const;

  SamplerConfig sampler_;
  std::uint64_t number_;
  std::int64_t left_;
  std::vector<Rest> rests_;
};

/// One shard's batches of an epoch, or of the part that earlier layouts have not consumed. Each
/// bucket's batches are spread evenly over it, at the same places on all shards.
class Epoch {
 public:
  Epoch(const SamplerConfig& sampler, const Position& position);

  std::int64_t batches() const { return batches(layout_); }
  BatchIndices indices(std::int64_t batch) const;

 private:
  std::int64_t batches(ShardLayout layout) const;
  /// How many of the first `count` batches come from each bucket.
  std::vector<std::int64_t> split(ShardLayout layout, std::int64_t count) const;

  ShardLayout layout_;
  std::uint64_t phase_key_;
  std::vector<BucketEpoch> buckets_;
};

}  // namespace reelfeed
