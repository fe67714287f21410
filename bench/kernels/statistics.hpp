// Statistics of times that one wild sample cannot spoil. docs/metrics.md has the formulas.
#pragma once
#include <optional>
#include <span>
#include <vector>

#include "reelfeed/bench.hpp"

namespace reelfeed::bench {

inline constexpr std::size_t kFewestSamples = 10;

struct Summary {
  double median = 0;
  double mean = 0;
  /// These need kFewestSamples. Noise is also left out where the median is lost in the spread.
  std::optional<double> noise{};
  std::optional<double> low{};
  std::optional<double> high{};
  std::int64_t outliers = 0;
};

/// For at least one sample, in the order taken, from a timer that can be off by `resolution`.
Summary summarise(std::span<const double> samples, double resolution);

/// Applies a stopping rule but for its time.
class Stopper {
 public:
  Stopper(const StoppingRule& rule, double resolution) : rule_(rule), resolution_(resolution) {}

  /// Returns whether that is enough.
  bool add(double sample);
  /// "converged", "sample limit", or else "out of time".
  const char* reason() const { return reason_; }

 private:
  StoppingRule rule_;
  double resolution_;
  std::vector<double> samples_;
  std::size_t next_look_ = 5 * kFewestSamples;
  const char* reason_ = "out of time";
};

}  // namespace reelfeed::bench
