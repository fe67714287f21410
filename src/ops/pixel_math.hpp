// What happens to one pixel after resampling. It compiles for the host and for the device.
#pragma once
#include <cmath>

#ifdef __CUDACC__
#define REELFEED_HD __host__ __device__
#else
#define REELFEED_HD
#endif

// std::array has no device members.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace reelfeed {

struct Pixel {
  float a, b, c;
};

/// A 3×3 matrix, with an offset in the fourth column.
struct Affine {
  float m[3][4];

  REELFEED_HD float row(int i, Pixel p) const {
    return m[i][0] * p.a + m[i][1] * p.b + m[i][2] * p.c + m[i][3];
  }
  REELFEED_HD Pixel operator()(Pixel p) const { return {row(0, p), row(1, p), row(2, p)}; }
};

/// Raises RGB to a power if `exponent` is not 0, and otherwise applies `affine`.
struct PointOp {
  Affine affine;
  float exponent;
};

struct PixelMath {
  static constexpr int kMostPoints = 6;

  Affine input;   ///< From samples to RGB in 0..255. In a direct pass, straight to the output.
  float unsharp;  ///< If not 0, the resampled value is a blur, to move this far away from.
  int point_count;
  PointOp points[kMostPoints];
  Affine output;      ///< From RGB to the output's samples.
  float left_weight;  ///< Subsampled chroma weighs three pixels as w, 1/2 and 1/2 - w.
};

REELFEED_HD inline float clamp_to(float value, float most) { return fminf(fmaxf(value, 0), most); }

REELFEED_HD inline Pixel clamp_rgb(Pixel p) {
  return {clamp_to(p.a, 255), clamp_to(p.b, 255), clamp_to(p.c, 255)};
}

REELFEED_HD inline float raise(float value, float exponent) {
  return 255 * powf(value * (1.0F / 255), exponent);
}

/// From resampled source samples to output samples, unrounded.
REELFEED_HD inline Pixel shade(Pixel samples, const PixelMath& math) {
  Pixel rgb = clamp_rgb(math.input(samples));
  for (int i = 0; i < math.point_count; ++i) {
    const float e = math.points[i].exponent;
    rgb = e != 0 ? Pixel{raise(rgb.a, e), raise(rgb.b, e), raise(rgb.c, e)}
                 : clamp_rgb(math.points[i].affine(rgb));
  }
  return math.output(rgb);
}

}  // namespace reelfeed
// NOLINTEND(modernize-avoid-c-arrays)
