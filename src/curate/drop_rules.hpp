#pragma once
#include <optional>
#include <string>
#include <string_view>

#include "scenes/scores.hpp"

namespace reelfeed {

/// What `--drop` says: the scores below which a clip is left out.
struct DropRules {
  /// Reads a list such as "black,static=0.8". Throws UsageError.
  static DropRules parse(std::string_view list);

  /// The name of the first rule that the clip breaks, or an empty string.
  std::string verdict(const ClipScores& scores) const;
  /// The list with all its thresholds.
  std::string text() const;

  std::optional<double> brightness;
  std::optional<double> motion;
  std::optional<double> sharpness;
};

}  // namespace reelfeed
