#include "bench/kernels/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace reelfeed::bench {
namespace {

std::vector<double> sorted_copy(std::span<const double> samples) {
  std::vector<double> sorted(samples.begin(), samples.end());
  std::ranges::sort(sorted);
  return sorted;
}

double quantile(const std::vector<double>& sorted, double share) {
  const double at = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(at);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   at - std::floor(at));
}

}  // namespace

Summary summarise(std::span<const double> samples, double resolution) {
  const std::vector<double> sorted = sorted_copy(samples);
  const auto count = static_cast<double>(samples.size());
  Summary summary{quantile(sorted, 0.5), std::reduce(sorted.begin(), sorted.end()) / count};
  if (samples.size() < kFewestSamples) return summary;

  std::vector<double> deviations(samples.size());
  std::ranges::transform(samples, deviations.begin(),
                         [&](double x) { return std::abs(x - summary.median); });
  const double deviation = 1.4826 * quantile(sorted_copy(deviations), 0.5);
  if (std::abs(summary.median) > std::max(deviation, resolution))
    summary.noise = deviation / std::abs(summary.median);
  summary.outliers = std::ranges::count_if(
      deviations, [&](double d) { return d > 5 * std::max(deviation, resolution); });

  // Order statistics take the samples to be independent. Times drift, which the fifths show.
  const double reach = std::min(0.98 / std::sqrt(count), 0.5);
  double low = std::min(quantile(sorted, 0.5 - reach), summary.median - resolution);
  double high = std::max(quantile(sorted, 0.5 + reach), summary.median + resolution);
  for (std::size_t part = 0; part < 5 && samples.size() >= 15; ++part) {
    const std::size_t first = part * samples.size() / 5;
    const double median =
        quantile(sorted_copy(samples.subspan(first, (part + 1) * samples.size() / 5 - first)), 0.5);
    low = std::min(low, median);
    high = std::max(high, median);
  }
  summary.low = low;
  summary.high = high;
  return summary;
}

bool Stopper::add(double sample) {
  samples_.push_back(sample);
  if (samples_.size() == next_look_) {
    next_look_ += next_look_ / 4;
    const Summary now = summarise(samples_, resolution_);
    const double reach = std::max(rule_.precision * now.median, resolution_);
    if (now.low >= now.median - reach && now.high <= now.median + reach) {
      reason_ = "converged";
      return true;
    }
  }
  if (std::ssize(samples_) < rule_.samples) return false;
  reason_ = "sample limit";
  return true;
}

}  // namespace reelfeed::bench
