#include "scenes/difference.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <tuple>
#include <utility>

namespace reelfeed {
namespace {

constexpr int kLumaSide = Signature::kSide;
constexpr int kLumaSamples = kLumaSide * kLumaSide;
/// The side of a block, and how far a block may have moved beyond the whole picture's shift.
constexpr int kBlockSide = 8;
constexpr int kBlockReach = 1;
/// How far the whole picture may have moved: three eighths of its width or height.
constexpr int kPanReach = 12;
/// Added to the contrast, so that noise in a flat picture stays a small difference.
constexpr float kNoiseLevels = 10;

int sum_of_differences(const std::uint8_t* a, const std::uint8_t* b, int count) {
  int sum = 0;
  for (int i = 0; i < count; ++i) sum += std::abs(a[i] - b[i]);
  return sum;
}

/// The mean and the standard deviation of the luma, without a margin on each side.
std::pair<float, float> moments(const Signature& frame, int margin) {
  std::int64_t sum = 0;
  std::int64_t squares = 0;
  for (int y = margin; y < kLumaSide - margin; ++y) {
    const std::uint8_t* row = &frame.luma[std::size_t{1} * y * kLumaSide];
    for (int x = margin; x < kLumaSide - margin; ++x) {
      sum += row[x];
      squares += std::int64_t{row[x]} * row[x];
    }
  }
  const std::int64_t side = kLumaSide - 2 * margin;
  const auto count = static_cast<float>(side * side);
  return {static_cast<float>(sum) / count,
          std::sqrt(static_cast<float>(squares * side * side - sum * sum)) / count};
}

struct Shift {
  int x = 0;
  int y = 0;
};

/// The mean difference between a square of `a` and the shifted square of `b`, where that lies
/// inside the picture. It is negative if less than half does.
float shifted_difference(const Signature& a, const Signature& b, Shift corner, int side, Shift by) {
  const int left = std::max(corner.x, -by.x);
  const int top = std::max(corner.y, -by.y);
  const int width = std::min(corner.x + side, kLumaSide - by.x) - left;
  const int height = std::min(corner.y + side, kLumaSide - by.y) - top;
  if (width <= 0 || 2 * width * height < side * side) return -1;
  const std::uint8_t* from = a.luma.data() + std::ptrdiff_t{top} * kLumaSide + left;
  const std::uint8_t* to = b.luma.data() + std::ptrdiff_t{top + by.y} * kLumaSide + left + by.x;
  int sum = 0;
  for (int y = 0; y < height; ++y, from += kLumaSide, to += kLumaSide) {
    // With a constant count, a row of a block takes one vector instruction.
    sum += width == kBlockSide ? sum_of_differences(from, to, kBlockSide)
                               : sum_of_differences(from, to, width);
  }
  return static_cast<float>(sum) / static_cast<float>(width * height);
}

/// Tries pans and tilts, then follows the best downhill. Large shifts cost a little more, since
/// among unrelated pictures some small overlap is always alike.
Shift picture_shift(const Signature& a, const Signature& b) {
  Shift best;
  float least = INFINITY;
  const auto consider = [&](Shift by) {
    const float difference = shifted_difference(a, b, {}, kLumaSide, by);
    const float cost =
        difference * (1 + static_cast<float>(std::abs(by.x) + std::abs(by.y)) / kLumaSide);
    if (difference < 0 || cost >= least) return;
    least = cost;
    best = by;
  };
  consider({});
  for (int distance = 2; distance <= kPanReach; distance += 2) {
    for (const int step : {-distance, distance}) {
      consider({step, 0});
      consider({0, step});
    }
  }
  for (int round = 0; round < kPanReach; ++round) {
    const Shift from = best;
    for (const int step : {-1, 1}) {
      consider({from.x + step, from.y});
      consider({from.x, from.y + step});
    }
    if (best.x == from.x && best.y == from.y) break;
  }
  return best;
}

/// The earth mover's distance between the histograms of two planes, in levels.
template <std::size_t kCount>
float histogram_shift(const std::array<std::uint8_t, kCount>& a,
                      const std::array<std::uint8_t, kCount>& b) {
  int surplus[256] = {};
  for (const std::uint8_t value : a) ++surplus[value];
  for (const std::uint8_t value : b) --surplus[value];
  int carried = 0;
  int moved = 0;
  for (const int count : surplus) moved += std::abs(carried += count);
  return static_cast<float>(moved) / kCount;
}

float chroma_shift(const Signature& a, const Signature& b) {
  return histogram_shift(a.chroma[0], b.chroma[0]) + histogram_shift(a.chroma[1], b.chroma[1]);
}

float scale_of(const MeasuredFrame& a, const MeasuredFrame& b) {
  return (a.inner_contrast + b.inner_contrast) / 2 + kNoiseLevels;
}

}  // namespace

MeasuredFrame::MeasuredFrame(const Signature& signature) : Signature(signature) {
  std::tie(mean, contrast) = moments(signature, 0);
  std::tie(inner_mean, inner_contrast) = moments(signature, kLumaSide / 6);
  const std::uint8_t* at = luma.data();
  int squares = 0;
  // The edge of a bar would count as detail.
  constexpr int kEdge = 3;
  for (int y = kEdge + 1; y < kLumaSide - kEdge; ++y) {
    for (int i = y * kLumaSide + kEdge + 1; i < (y + 1) * kLumaSide - kEdge; ++i) {
      const int across = at[i] - at[i - 1];
      const int down = at[i] - at[i - kLumaSide];
      squares += across * across + down * down;
    }
  }
  constexpr int kPairs = kLumaSide - 2 * kEdge - 1;
  detail = static_cast<float>(squares) / (2 * kPairs * kPairs);
}

float luma_difference(const Signature& a, const Signature& b) {
  return static_cast<float>(sum_of_differences(a.luma.data(), b.luma.data(), kLumaSamples)) /
         kLumaSamples;
}

float greatest_difference(const Signature& a, const Signature& b) {
  float most = 0;
  for (int y = 0; y < kLumaSide; y += kBlockSide) {
    for (int x = 0; x < kLumaSide; x += kBlockSide)
      most = std::max(most, shifted_difference(a, b, {x, y}, kBlockSide, {}));
  }
  constexpr int kCount = Signature::kChromaSide * Signature::kChromaSide;
  const int colour = sum_of_differences(a.chroma[0].data(), b.chroma[0].data(), kCount) +
                     sum_of_differences(a.chroma[1].data(), b.chroma[1].data(), kCount);
  return most + static_cast<float>(colour) / kCount;
}

float residual(const MeasuredFrame& a, const MeasuredFrame& b) {
  const float scale = scale_of(a, b);
  const float colour = chroma_shift(a, b);
  const float plain = luma_difference(a, b);
  // Most frames differ so little that a search could not matter.
  if (plain < 0.03F * scale) return (plain + colour) / scale;
  const Shift whole = picture_shift(a, b);
  float sum = 0;
  float blocks = 0;
  for (int y = 0; y < kLumaSide; y += kBlockSide) {
    for (int x = 0; x < kLumaSide; x += kBlockSide) {
      float least = shifted_difference(a, b, {x, y}, kBlockSide, whole);
      if (least < 0) continue;  // It has left the picture.
      least = std::min(least, shifted_difference(a, b, {x, y}, kBlockSide, {}));
      for (int dy = -kBlockReach; dy <= kBlockReach; ++dy) {
        for (int dx = -kBlockReach; dx <= kBlockReach; ++dx) {
          const float found =
              shifted_difference(a, b, {x, y}, kBlockSide, {whole.x + dx, whole.y + dy});
          if (found >= 0) least = std::min(least, found);
        }
      }
      // Black bars are alike in any two frames, and would hide how much the picture differs.
      if (least == 0 && a.luma[(y + kBlockSide / 2) * kLumaSide + x + kBlockSide / 2] == 0)
        continue;
      sum += least;
      ++blocks;
    }
  }
  return (sum / std::max(blocks, 1.0F) + colour) / scale;
}

float histogram_distance(const MeasuredFrame& a, const MeasuredFrame& b) {
  return (histogram_shift(a.luma, b.luma) + chroma_shift(a, b)) / scale_of(a, b);
}

float correlation(const MeasuredFrame& a, const MeasuredFrame& b) {
  constexpr int kMargin = kLumaSide / 6;
  if (std::min(a.inner_contrast, b.inner_contrast) < 1) return 0;
  int products = 0;
  for (int y = kMargin; y < kLumaSide - kMargin; ++y) {
    for (int i = y * kLumaSide + kMargin; i < (y + 1) * kLumaSide - kMargin; ++i)
      products += a.luma[i] * b.luma[i];
  }
  constexpr double kCount = (kLumaSide - 2 * kMargin) * (kLumaSide - 2 * kMargin);
  return static_cast<float>(products / kCount - double{a.inner_mean} * b.inner_mean) /
         (a.inner_contrast * b.inner_contrast);
}

float blend_error(const Signature& a, const Signature& middle, const Signature& b) {
  const std::uint8_t* first = a.luma.data();
  const std::uint8_t* between = middle.luma.data();
  const std::uint8_t* last = b.luma.data();
  int error = 0;
  for (int i = 0; i < kLumaSamples; ++i) error += std::abs(2 * between[i] - first[i] - last[i]);
  return static_cast<float>(error) / 2 / kLumaSamples / std::max(luma_difference(a, b), 1.0F);
}

}  // namespace reelfeed
