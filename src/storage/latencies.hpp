#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace reelfeed {

/// A histogram of times from a microsecond to a minute, exact to 2.2%.
class Latencies {
 public:
  void add(double seconds) {
    const double step = kStepsPerDoubling * std::log2(std::max(seconds / kShortest, 1.0));
    ++counts_[std::min(static_cast<std::size_t>(step), counts_.size() - 1)];
    sum_ += seconds;
  }

  /// With a `sign` of -1, takes away an earlier state of this histogram.
  void merge(const Latencies& other, int sign = 1) {
    for (std::size_t i = 0; i < counts_.size(); ++i) counts_[i] += sign * other.counts_[i];
    sum_ += sign * other.sum_;
  }

  std::int64_t count() const { return std::reduce(counts_.begin(), counts_.end()); }
  double mean() const { return sum_ / static_cast<double>(std::max<std::int64_t>(count(), 1)); }

  /// The time that `share` of all stay within, or 0 if there are none.
  double percentile(double share) const {
    double left = share * static_cast<double>(count());
    for (std::size_t i = 0; i < counts_.size(); ++i) {
      left -= static_cast<double>(counts_[i]);
      if (left <= 0 && counts_[i] > 0) {
        return kShortest * std::exp2((static_cast<double>(i) + 0.5) / kStepsPerDoubling);
      }
    }
    return 0;
  }

 private:
  static constexpr double kShortest = 1e-6;
  static constexpr int kStepsPerDoubling = 16;

  std::array<std::int64_t, 26 * kStepsPerDoubling> counts_{};
  double sum_ = 0;
};

}  // namespace reelfeed
