// Reads a picture through an affine map, which no pair of filters can do. It compiles for the host
// and for the device.
#pragma once
#include <cstdint>

#include "core/frame.hpp"
#include "ops/pixel_math.hpp"

// std::array has no device members.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace reelfeed {

struct Warp {
  enum class Kind : int { none, nearest, bilinear };
  /// Positions are in fixed point, so that every device picks the same pixel.
  static constexpr int kFractionBits = 24;
  static constexpr std::int64_t kOne = std::int64_t{1} << kFractionBits;

  Kind kind;
  int width;  ///< Of the source and of the result.
  int height;
  Pixel fill;            ///< The samples beyond the source.
  std::int64_t m[2][3];  ///< From a pixel's column and row to those in the source.
};

/// `planes` are three of 16-bit samples, without gaps between the samples of a row.
REELFEED_HD inline Pixel pixel_or_fill(const Warp& warp, const Plane* planes, std::int64_t x,
                                       std::int64_t y) {
  if (x < 0 || x >= warp.width || y < 0 || y >= warp.height) return warp.fill;
  const auto sample = [&](int i) -> float {
    return reinterpret_cast<const std::uint16_t*>(planes[i].data + y * planes[i].pitch_bytes)[x];
  };
  return {sample(0), sample(1), sample(2)};
}

REELFEED_HD inline Pixel blend(Pixel from, Pixel to, float share) {
  return {from.a + share * (to.a - from.a), from.b + share * (to.b - from.b),
          from.c + share * (to.c - from.c)};
}

REELFEED_HD inline Pixel warped_pixel(const Warp& warp, const Plane* planes, int column, int row) {
  constexpr int kBits = Warp::kFractionBits;
  constexpr std::int64_t kOne = Warp::kOne;
  const std::int64_t x = warp.m[0][0] * column + warp.m[0][1] * row + warp.m[0][2];
  const std::int64_t y = warp.m[1][0] * column + warp.m[1][1] * row + warp.m[1][2];
  if (warp.kind == Warp::Kind::nearest) {
    return pixel_or_fill(warp, planes, (x + kOne / 2) >> kBits, (y + kOne / 2) >> kBits);
  }
  const auto fraction = [](std::int64_t position) {
    return static_cast<float>(static_cast<int>(position & (kOne - 1))) * (1.0F / kOne);
  };
  const auto along_row = [&](std::int64_t source_row) {
    return blend(pixel_or_fill(warp, planes, x >> kBits, source_row),
                 pixel_or_fill(warp, planes, (x >> kBits) + 1, source_row), fraction(x));
  };
  return blend(along_row(y >> kBits), along_row((y >> kBits) + 1), fraction(y));
}

}  // namespace reelfeed
// NOLINTEND(modernize-avoid-c-arrays)
