#include "scenes/scores.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace reelfeed {
namespace {

/// Motion compares frames this far apart, so that it does not depend on the frame rate.
constexpr double kMotionSeconds = 0.2;

double mean_luma(const Signature& frame) {
  return std::accumulate(frame.luma.begin(), frame.luma.end(), 0) /
         static_cast<double>(frame.luma.size());
}

/// The brighter frame is first dimmed to match the other, so that a fade is no motion.
double moved_levels(const Signature& a, const Signature& b) {
  const double mean_a = mean_luma(a) + 1e-3;
  const double mean_b = mean_luma(b) + 1e-3;
  const double darker = std::min(mean_a, mean_b);
  double sum = 0;
  for (std::size_t i = 0; i < a.luma.size(); ++i)
    sum += std::abs(a.luma[i] * (darker / mean_a) - b.luma[i] * (darker / mean_b));
  return sum / static_cast<double>(a.luma.size());
}

}  // namespace

std::uint64_t perceptual_hash(const Signature& frame) {
  constexpr int kLow = 8;
  constexpr int kSide = Signature::kSide;
  double cosines[kLow][kSide];
  for (int k = 0; k < kLow; ++k) {
    for (int n = 0; n < kSide; ++n)
      cosines[k][n] = std::cos(std::numbers::pi * k * (2 * n + 1) / (2 * kSide));
  }
  std::array<double, std::size_t{kLow} * kLow> terms{};
  for (int y = 0; y < kSide; ++y) {
    for (int u = 0; u < kLow; ++u) {
      double row = 0;
      for (int x = 0; x < kSide; ++x) row += frame.luma[y * kSide + x] * cosines[u][x];
      for (int v = 0; v < kLow; ++v) terms[v * kLow + u] += row * cosines[v][y];
    }
  }
  auto sorted = terms;
  std::ranges::sort(sorted);
  // The margin keeps rounding errors from setting bits for a flat picture.
  const double median =
      std::midpoint(sorted[terms.size() / 2 - 1], sorted[terms.size() / 2]) + 1e-6;
  std::uint64_t hash = 0;
  for (const double term : terms) hash = hash << 1U | (term > median ? 1U : 0U);
  return hash;
}

void ClipScorer::add(const Signature& frame, double seconds) {
  const std::int64_t place = added_++;
  brightness_ += mean_luma(frame);
  sharpness_ += frame.sharpness;
  if (place == frames_ / 2) hash_ = perceptual_hash(frame);
  const bool last_chance = added_ == frames_ && comparisons_ == 0;
  if (place > 0 && seconds - earlier_seconds_ < kMotionSeconds - 2e-3 && !last_chance) return;
  if (place > 0) {
    motion_ += moved_levels(earlier_, frame);
    ++comparisons_;
  }
  earlier_ = frame;
  earlier_seconds_ = seconds;
}

ClipScores ClipScorer::scores() const {
  const auto frames = static_cast<double>(added_);
  return {brightness_ / frames,
          comparisons_ > 0 ? std::optional(motion_ / comparisons_) : std::nullopt,
          sharpness_ / frames, hash_};
}

}  // namespace reelfeed
