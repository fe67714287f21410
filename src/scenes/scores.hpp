#pragma once
#include <cstdint>
#include <optional>

#include "scenes/signature.hpp"

namespace reelfeed {

/// Brightness and motion are in levels of luma, from 0 to 255.
struct ClipScores {
  double brightness = 0;
  std::optional<double> motion{};  ///< One frame has none.
  double sharpness = 0;
  std::uint64_t hash = 0;
};

/// One bit for each of the 8×8 lowest frequencies of the luma: whether it is above their median.
std::uint64_t perceptual_hash(const Signature& frame);

/// Scores a clip from its frames, in order.
class ClipScorer {
 public:
  /// `frames` is how many will be added, which is one at least.
  explicit ClipScorer(std::int64_t frames) : frames_(frames) {}

  void add(const Signature& frame, double seconds);
  ClipScores scores() const;

 private:
  std::int64_t frames_;
  std::int64_t added_ = 0;
  double brightness_ = 0;
  double sharpness_ = 0;
  std::uint64_t hash_ = 0;
  double motion_ = 0;
  int comparisons_ = 0;
  Signature earlier_;  ///< The frame that was compared last.
  double earlier_seconds_ = 0;
};

}  // namespace reelfeed
