#include "plan/clip_table.hpp"

#include <algorithm>
#include <cmath>

#include "reelfeed/error.hpp"

namespace reelfeed {

ClipTable::ClipTable(std::span<const std::int64_t> counts, std::span<const double> weights,
                     std::span<const int> buckets) {
  first_clips_.reserve(counts.size() + 1);
  for (const std::int64_t count : counts) first_clips_.push_back(clips() + count);
  if (weights.empty() && buckets.empty()) return;

  // Relative to the largest, the weights cannot add up to infinity.
  const double largest = weights.empty() ? 1 : std::ranges::max(weights);
  buckets_.resize(buckets.empty() ? 1 : std::ranges::max(buckets) + 1);
  for (std::int64_t row = 0; row < std::ssize(counts); ++row) {
    const double weight = weights.empty() ? 1 : weights[row];
    if (weight == 0 || counts[row] == 0) continue;
    Bucket& bucket = buckets_[buckets.empty() ? 0 : buckets[row]];
    bucket.rows.push_back(row);
    bucket.sums.push_back(bucket.sums.back() + weight / largest * static_cast<double>(counts[row]));
  }
  share_out_draws();
}

void ClipTable::share_out_draws() {
  double total = 0;
  for (const Bucket& bucket : buckets_) total += bucket.sums.back();
  if (total == 0) throw UsageError("weights: no video that gives a clip has a weight above 0");
  double sum = 0;
  std::int64_t given = 0;
  for (Bucket& bucket : buckets_) {
    sum += bucket.sums.back();
    bucket.draws = std::llround(sum / total * static_cast<double>(clips())) - given;
    given += bucket.draws;
  }
  // Rounding must not keep a bucket out of all epochs.
  for (Bucket& bucket : buckets_) {
    if (bucket.draws > 0 || bucket.rows.empty()) continue;
    --std::ranges::max_element(buckets_, {}, &Bucket::draws)->draws;
    bucket.draws = 1;
  }
  for (std::size_t i = 1; i < buckets_.size(); ++i)
    buckets_[i].first_draw = buckets_[i - 1].first_draw + buckets_[i - 1].draws;
}

std::vector<std::int64_t> ClipTable::bucket_draws() const {
  if (buckets_.empty()) return {clips()};
  std::vector<std::int64_t> draws;
  draws.reserve(buckets_.size());
  for (const Bucket& bucket : buckets_) draws.push_back(bucket.draws);
  return draws;
}

int ClipTable::bucket_of(std::int64_t draw) const {
  if (buckets_.empty()) return 0;
  const auto after = std::ranges::upper_bound(buckets_, draw, {}, &Bucket::first_draw);
  return static_cast<int>(after - buckets_.begin() - 1);
}

std::int64_t ClipTable::draw_beside(std::int64_t draw, std::uint64_t bits) const {
  if (buckets_.empty()) return static_cast<std::int64_t>(bits % clips());
  const Bucket& bucket = buckets_[bucket_of(draw)];
  return bucket.first_draw + static_cast<std::int64_t>(bits % bucket.draws);
}

ClipTable::Drawn ClipTable::resolve(std::int64_t draw, double share) const {
  if (buckets_.empty()) {
    const auto row = std::ranges::upper_bound(first_clips_, draw) - first_clips_.begin() - 1;
    return {draw, row, draw - first_clips_[row]};
  }
  const Bucket& bucket = buckets_[bucket_of(draw)];
  const std::vector<double>& sums = bucket.sums;
  const double point = (static_cast<double>(draw - bucket.first_draw) + share) *
                       (sums.back() / static_cast<double>(bucket.draws));
  const auto at = std::upper_bound(sums.begin(), sums.end() - 1, point) - sums.begin() - 1;
  const std::int64_t row = bucket.rows[at];
  const std::int64_t count = clips_of(row);
  const double part = point < sums[at + 1] ? (point - sums[at]) / (sums[at + 1] - sums[at]) : 1;
  const std::int64_t window =
      std::min(static_cast<std::int64_t>(part * static_cast<double>(count)), count - 1);
  return {first_clips_[row] + window, row, window};
}

}  // namespace reelfeed
