#include "plan/epoch.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/random.hpp"

namespace reelfeed {
namespace {

/// ⌊clips · shard / shards⌋, without the product.
std::int64_t shard_begin(std::int64_t clips, std::int64_t shard, std::int64_t shards) {
  return clips / shards * shard + clips % shards * shard / shards;
}

/// A permutation of the numbers below `count`: a Feistel network over the next power of four,
/// applied again until the result is small enough.
std::int64_t permuted(std::uint64_t value, std::uint64_t count, std::uint64_t key) {
  const int half = std::max(3, (static_cast<int>(std::bit_width(count - 1)) + 1) / 2);
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  do {
    for (std::uint64_t round = 0; round < 6; ++round) {
      const std::uint64_t low = value & mask;
      value = low << half | ((value >> half) ^ (Random{key, round, low}.bits() & mask));
    }
  } while (value >= count);
  return static_cast<std::int64_t>(value);
}

}  // namespace

Position with_layout(Position position, ShardLayout from, ShardLayout to) {
  if (position.batch > 0) position.earlier.push_back({from, std::exchange(position.batch, 0)});
  if (!position.earlier.empty() && position.earlier.back().layout == to) {
    position.batch = position.earlier.back().batches;
    position.earlier.pop_back();
  }
  return position;
}

bool is_at_end(SamplerConfig sampler, Position position) {
  if (position.batch >= Epoch(sampler, position).batches()) return true;
  if (position.batch > 0 || position.earlier.empty()) return false;
  // If the previous layout had finished the epoch, the clips that it dropped stay dropped.
  const ShardLayout own = std::exchange(sampler.layout, position.earlier.back().layout);
  position = with_layout(std::move(position), own, sampler.layout);
  return position.batch >= Epoch(sampler, position).batches();
}

BucketEpoch::BucketEpoch(SamplerConfig sampler, std::int64_t epoch)
    : sampler_(std::move(sampler)), number_(epoch), left_(sampler_.clips) {}

void BucketEpoch::consume(ShardLayout layout, std::int64_t done) {
  Rest& rest = rests_.emplace_back();
  std::int64_t left = 0;
  for (std::int64_t shard = 0; shard < layout.shards; ++shard) {
    const std::int64_t begin = shard_begin(left_, shard, layout.shards);
    const std::int64_t length = shard_begin(left_, shard + 1, layout.shards) - begin;
    const std::int64_t used = offset(left_, layout, length, done);
    rest.before.push_back(begin + used);
    rest.after.push_back(left);
    left += length - used;
  }
  left_ = left;
}

std::int64_t BucketEpoch::batches(std::int64_t clips, ShardLayout layout) const {
  return sampler_.last_batch == LastBatch::drop
             ? clips / layout.shards / layout.batch_size
             : divide_up(divide_up(clips, layout.shards), layout.batch_size);
}

std::int64_t BucketEpoch::offset(std::int64_t clips, ShardLayout layout, std::int64_t length,
                                 std::int64_t batch) const {
  const std::int64_t count = batches(clips, layout);
  const std::int64_t plain = std::min(std::min(batch, count) * layout.batch_size, length);
  // Every shard gets the same number of batches. If a shard would be one batch short, the last clip
  // of its last batch becomes a batch of its own.
  const bool saves = sampler_.last_batch == LastBatch::partial && layout.batch_size > 1 &&
                     batch == count - 1 && plain == length && length > 0;
  return saves ? plain - 1 : plain;
}

std::int64_t BucketEpoch::clip_at(std::int64_t begin, std::int64_t length,
                                  std::int64_t place) const {
  const bool mixed = sampler_.sharding == Sharding::mixed;
  const std::uint64_t key = Random{sampler_.seed, number_, mixed ? 0 : std::uint64_t(begin)}.bits();
  if (sampler_.shuffle && !mixed && length > 0) place = permuted(place, length, key);
  place = std::min(begin + place, left_ - 1);
  for (auto rest = rests_.rbegin(); rest != rests_.rend(); ++rest) {
    const auto shard = std::ranges::upper_bound(rest->after, place) - rest->after.begin() - 1;
    place += rest->before[shard] - rest->after[shard];
  }
  if (sampler_.shuffle && mixed) return permuted(place, sampler_.clips, key);
  return sampler_.mix_once ? permuted(place, sampler_.clips, 0) : place;
}

BatchIndices BucketEpoch::indices(std::int64_t batch) const {
  const ShardLayout layout = sampler_.layout;
  const auto turn = sampler_.sharding == Sharding::rotating ? number_ % layout.shards : 0;
  const auto shard = static_cast<std::int64_t>((sampler_.shard + turn) % layout.shards);
  const std::int64_t begin = shard_begin(left_, shard, layout.shards);
  const std::int64_t length = shard_begin(left_, shard + 1, layout.shards) - begin;
  BatchIndices indices;
  const std::int64_t end = offset(left_, layout, length, batch + 1);
  for (std::int64_t place = offset(left_, layout, length, batch); place < end; ++place) {
    indices.clips.push_back(clip_at(begin, length, place));
  }
  const std::int64_t least = sampler_.last_batch == LastBatch::partial ? 1 : layout.batch_size;
  for (; std::ssize(indices.clips) < least; ++indices.padding) {
    const std::int64_t places = std::max<std::int64_t>(length, 1);
    const bool wraps = sampler_.last_batch == LastBatch::fill;
    indices.clips.push_back(clip_at(begin, length, wraps ? indices.padding % places : places - 1));
  }
  return indices;
}

Epoch::Epoch(const SamplerConfig& sampler, const Position& position)
    // The seed has no part in the order of the buckets, as with fixed sharding each rank may have
    // its own.
    : layout_(sampler.layout), phase_key_(sampler.shuffle ? position.epoch : 0) {
  SamplerConfig part = sampler;
  std::vector<std::int64_t> sizes = std::exchange(part.buckets, {});
  if (sizes.empty()) sizes.push_back(sampler.clips);
  for (const std::int64_t size : sizes) {
    part.clips = size;
    buckets_.emplace_back(part, position.epoch);
    part.seed = Random{part.seed}.bits();
  }
  for (const auto& [layout, done] : position.earlier) {
    const std::vector<std::int64_t> taken = split(layout, done);
    for (std::size_t i = 0; i < buckets_.size(); ++i) buckets_[i].consume(layout, taken[i]);
  }
}

std::int64_t Epoch::batches(ShardLayout layout) const {
  std::int64_t count = 0;
  for (const BucketEpoch& bucket : buckets_) count += bucket.batches(layout);
  return count;
}

std::vector<std::int64_t> Epoch::split(ShardLayout layout, std::int64_t count) const {
  std::vector<std::int64_t> taken(buckets_.size());
  std::int64_t rest = batches(layout);
  count = std::min(count, rest);
  // Each bucket takes its share of the places that those before it left, as Bresenham's line does.
  for (std::size_t i = 0; rest > 0; ++i) {
    const std::int64_t own = buckets_[i].batches(layout);
    const std::int64_t phase = Random{phase_key_, i}.below(rest);
    taken[i] = static_cast<std::int64_t>((static_cast<__int128_t>(count) * own + phase) / rest);
    count -= taken[i];
    rest -= own;
  }
  return taken;
}

BatchIndices Epoch::indices(std::int64_t batch) const {
  const std::vector<std::int64_t> before = split(layout_, batch);
  const std::vector<std::int64_t> after = split(layout_, batch + 1);
  std::size_t bucket = 0;
  std::int64_t first = 0;
  while (bucket + 1 < buckets_.size() && before[bucket] == after[bucket])
    first += buckets_[bucket++].clips();
  BatchIndices indices = buckets_[bucket].indices(before[bucket]);
  for (std::int64_t& clip : indices.clips) clip += first;
  return indices;
}

}  // namespace reelfeed
