// What happens to one pixel after resampling. It compiles for the host and for the device.
#pragma once
#include <cmath>

#ifdef __CUDACC__
#define REELFEED_HD __host__ __device__
#else
#define REELFEED_HD
#endif

// Before a loop whose body is too long to gain from unrolling.
#ifdef __CUDA_ARCH__
#define REELFEED_ROLLED _Pragma("unroll 1")
#else
#define REELFEED_ROLLED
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

struct PointOp {
  /// `pq` and `hlg` map tones: `affine` changes the primaries, and `amount` is hdr::bend().
  enum class Kind : int { affine, power, pq, hlg };

  Affine affine;
  float amount;
  Kind kind;
};

/// The constants of BT.2100, and of the curve that takes its light to BT.709.
namespace hdr {
/// Light is counted in this unit. It takes BT.2408's white of 203 nits to 75% of the output's
/// range, which leaves the rest for highlights.
inline constexpr float kUnitNits = 250;
inline constexpr float kNominalPeakNits = 1000;  // Of HLG, and of PQ that states none.
inline constexpr float kPqPeakNits = 10000;
inline constexpr float kPqM1 = 2610.0F / 16384, kPqM2 = 2523.0F / 32;
inline constexpr float kPqC1 = 107.0F / 128, kPqC2 = 2413.0F / 128, kPqC3 = 2392.0F / 128;
inline constexpr float kHlgA = 0.17883277F, kHlgB = 0.28466892F, kHlgC = 0.55991073F;
inline constexpr float kLumaR = 0.2627F, kLumaG = 0.6780F, kLumaB = 0.0593F;
/// The steepest that the output's gamma gets. A pure power is vertical at black, where it would
/// magnify noise and rounding.
inline constexpr float kToeSlope = 32;

/// Grey light x becomes x / (1 + bend · x), Reinhard's curve, which takes the peak to 1.
inline float bend(float peak_nits) { return 1 - kUnitNits / peak_nits; }
}  // namespace hdr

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

/// The GPU's quick form errs far less than a level, and the exact one is many times as long.
REELFEED_HD inline float power(float value, float exponent) {
#ifdef __CUDA_ARCH__
  return __powf(value, exponent);
#else
  return powf(value, exponent);
#endif
}

REELFEED_HD inline float raise(float value, float exponent) {
  return 255 * power(value * (1.0F / 255), exponent);
}

/// From a level in 0..255 to light: for PQ in hdr::kUnitNits, for HLG that of the scene.
REELFEED_HD inline float to_light(float level, bool pq) {
  using namespace hdr;
  const float e = level * (1.0F / 255);
  if (!pq)
    return e <= 0.5F ? e * e * (1.0F / 3) : (expf((e - kHlgC) * (1 / kHlgA)) + kHlgB) * (1.0F / 12);
  const float p = power(e, 1 / kPqM2);
  return kPqPeakNits / kUnitNits * power(fmaxf(p - kPqC1, 0) / (kPqC2 - kPqC3 * p), 1 / kPqM1);
}

/// The curve's input is the mean of this channel and the greatest channel. The greatest alone would
/// keep all of a highlight's tint, so that a pale sky turns cyan; the channel alone would shift
/// hues.
REELFEED_HD inline float to_sdr_level(float light, float greatest, float bend) {
  const float x = fminf(light / (1 + 0.5F * bend * (light + greatest)), 1);
  return 255 * fminf(power(x, 1 / 2.4F), hdr::kToeSlope * x);
}

REELFEED_HD inline Pixel map_tones(Pixel rgb, const PointOp& op) {
  using namespace hdr;
  const bool pq = op.kind == PointOp::Kind::pq;
  Pixel v{to_light(rgb.a, pq), to_light(rgb.b, pq), to_light(rgb.c, pq)};
  const float luma = kLumaR * v.a + kLumaG * v.b + kLumaB * v.c;
  const float gain = pq ? 1 : kNominalPeakNits / kUnitNits * power(luma, 0.2F);  // HLG's OOTF.
  v = op.affine({gain * v.a, gain * v.b, gain * v.c});
  v = {fmaxf(v.a, 0), fmaxf(v.b, 0), fmaxf(v.c, 0)};
  const float greatest = fmaxf(fmaxf(v.a, v.b), v.c);
  return {to_sdr_level(v.a, greatest, op.amount), to_sdr_level(v.b, greatest, op.amount),
          to_sdr_level(v.c, greatest, op.amount)};
}

/// From resampled source samples to output samples, unrounded.
REELFEED_HD inline Pixel shade(Pixel samples, const PixelMath& math) {
  Pixel rgb = clamp_rgb(math.input(samples));
  REELFEED_ROLLED
  for (int i = 0; i < math.point_count; ++i) {
    const PointOp& op = math.points[i];
    if (op.kind == PointOp::Kind::affine) {
      rgb = clamp_rgb(op.affine(rgb));
    } else if (op.kind == PointOp::Kind::power) {
      rgb = {raise(rgb.a, op.amount), raise(rgb.b, op.amount), raise(rgb.c, op.amount)};
    } else {
      rgb = map_tones(rgb, op);
    }
  }
  return math.output(rgb);
}

}  // namespace reelfeed
// NOLINTEND(modernize-avoid-c-arrays)
