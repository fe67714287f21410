#include "scenes/signature.hpp"

#include <cstddef>

namespace reelfeed {
namespace {

/// The mean of each square of a plane.
template <int kFrom, int kTo>
void average_squares(const Plane& plane, std::array<std::uint8_t, std::size_t{kTo} * kTo>& out) {
  constexpr int kStep = kFrom / kTo;
  for (int y = 0; y < kTo; ++y) {
    std::uint16_t columns[kFrom] = {};
    for (int i = 0; i < kStep; ++i) {
      const std::uint8_t* row = plane.data + (y * kStep + i) * plane.pitch_bytes;
      for (int x = 0; x < kFrom; ++x) columns[x] += row[x];
    }
    for (int x = 0; x < kTo; ++x) {
      int sum = kStep * kStep / 2;
      for (int i = 0; i < kStep; ++i) sum += columns[x * kStep + i];
      out[y * kTo + x] = static_cast<std::uint8_t>(sum / (kStep * kStep));
    }
  }
}

float laplacian_variance(const Plane& luma) {
  constexpr double kCount = (kSmallFrameSide - 2) * (kSmallFrameSide - 2);
  std::int64_t sum = 0;
  std::int64_t squares = 0;
  for (int y = 1; y + 1 < kSmallFrameSide; ++y) {
    const std::uint8_t* row = luma.data + y * luma.pitch_bytes;
    const std::uint8_t* above = row - luma.pitch_bytes;
    const std::uint8_t* below = row + luma.pitch_bytes;
    int row_sum = 0;
    int row_squares = 0;
    for (int x = 1; x + 1 < kSmallFrameSide; ++x) {
      const auto value =
          static_cast<std::int16_t>(above[x] + below[x] + row[x - 1] + row[x + 1] - 4 * row[x]);
      row_sum += value;
      row_squares += value * value;
    }
    sum += row_sum;
    squares += row_squares;
  }
  const double mean = static_cast<double>(sum) / kCount;
  return static_cast<float>(static_cast<double>(squares) / kCount - mean * mean);
}

}  // namespace

Signature Signature::of(const Frame& small) {
  Signature signature;
  average_squares<kSmallFrameSide, kSide>(small.planes[0], signature.luma);
  for (std::size_t c = 0; c < 2; ++c)
    average_squares<kSmallFrameSide / 2, kChromaSide>(small.planes[1 + c], signature.chroma[c]);
  signature.sharpness = laplacian_variance(small.planes[0]);
  return signature;
}

}  // namespace reelfeed
