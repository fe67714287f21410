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

/// The pixels from (left, top) to just before (right, bottom).
struct Rectangle {
  int left, top, right, bottom;

  REELFEED_HD bool contains(int x, int y) const {
    return x >= left && x < right && y >= top && y < bottom;
  }
};

inline constexpr int kLevels = 256;

/// How each channel changes, by a measurement of the whole frame.
struct Levels {
  float gain[3];
  float offset[3];
  float table[3][kLevels];
};

struct PointOp {
  enum class Kind : int {
    affine,
    power,
    pq,  ///< This and `hlg` map tones: `affine` changes the primaries, and `amount` is hdr::bend().
    hlg,
    hue,        ///< `amount` is in sixths of a turn, from 0 to 6.
    posterize,  ///< `amount` is the distance between the levels that remain.
    solarize,
    stretch,  ///< By the gain and offset of PixelMath::levels.
    lookup,   ///< In their table.
    pad,      ///< Outside `area`, pixels become the offset of `affine`.
    erase,    ///< Inside it, they become `affine` of three random numbers.
  };

  Affine affine;
  float amount;
  Kind kind;
  Rectangle area{};
  unsigned noise_seed = 0;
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
  Rectangle sharpened;  ///< The pixels that `unsharp` applies to.
  int point_count;
  PointOp points[kMostPoints];
  Affine output;         ///< From RGB to the output's samples.
  float left_weight;     ///< Subsampled chroma weighs three pixels as w, 1/2 and 1/2 - w.
  const Levels* levels;  ///< One for each frame, in the memory of the device that runs the pass.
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

/// Turns the hue of HSV, which keeps the greatest and the least channel.
REELFEED_HD inline Pixel turn_hue(Pixel p, float sixths) {
  const float most = fmaxf(fmaxf(p.a, p.b), p.c);
  const float chroma = most - fminf(fminf(p.a, p.b), p.c);
  // The hue in sixths of a turn, times the chroma, which spares a division.
  const float hue = sixths * chroma + (most == p.a   ? p.b - p.c
                                       : most == p.b ? p.c - p.a + 2 * chroma
                                                     : p.a - p.b + 4 * chroma);
  const auto channel = [&](float own_hue) {
    float away = fabsf(hue - own_hue * chroma);
    away = fminf(away, fabsf(away - 6 * chroma));
    return most - clamp_to(away - chroma, chroma);
  };
  // Red lies at 0 and at 6, and `hue` runs from -1 to 11.
  return {channel(6), channel(2), channel(4)};
}

REELFEED_HD inline unsigned scramble(unsigned bits) {
  bits = (bits ^ bits >> 16) * 0x85EBCA6BU;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35U;
  return bits ^ bits >> 16;
}

/// The colour of an erased pixel. Its noise is a sum of four random bytes, which is close to
/// normal.
REELFEED_HD inline Pixel erased_pixel(const PointOp& op, int x, int y) {
  const unsigned key = scramble(op.noise_seed + (static_cast<unsigned>(y) << 16) + x);
  const auto noise = [&](unsigned channel) {
    const unsigned bits = scramble(key + channel);
    const unsigned sum = (bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24);
    return (static_cast<float>(sum) - 510) * (1 / 147.8F);
  };
  return clamp_rgb(op.affine({noise(0), noise(1), noise(2)}));
}

/// For the operations that treat each channel by itself. Those with steps see levels of 8 bits.
REELFEED_HD inline float map_level(float value, int channel, const PointOp& op,
                                   const Levels* levels) {
  const float level = rintf(value);
  switch (op.kind) {
    case PointOp::Kind::posterize: return op.amount * floorf(level * (1 / op.amount));
    case PointOp::Kind::solarize: return level >= op.amount ? 255 - value : value;
    case PointOp::Kind::stretch:
      return clamp_to(levels->gain[channel] * value + levels->offset[channel], 255);
    default: return levels->table[channel][static_cast<int>(clamp_to(level, 255))];
  }
}

/// From resampled source samples to those of output pixel (x, y), unrounded.
REELFEED_HD inline Pixel shade(Pixel samples, const PixelMath& math, int x, int y, int frame) {
  using Kind = PointOp::Kind;
  Pixel rgb = clamp_rgb(math.input(samples));
  REELFEED_ROLLED
  for (int i = 0; i < math.point_count; ++i) {
    const PointOp& op = math.points[i];
    if (op.kind == Kind::affine) {
      rgb = clamp_rgb(op.affine(rgb));
    } else if (op.kind == Kind::power) {
      rgb = {raise(rgb.a, op.amount), raise(rgb.b, op.amount), raise(rgb.c, op.amount)};
    } else if (op.kind == Kind::pq || op.kind == Kind::hlg) {
      rgb = map_tones(rgb, op);
    } else if (op.kind == Kind::hue) {
      rgb = turn_hue(rgb, op.amount);
    } else if (op.kind == Kind::pad) {
      if (!op.area.contains(x, y)) rgb = op.affine({0, 0, 0});
    } else if (op.kind == Kind::erase) {
      if (op.area.contains(x, y)) rgb = erased_pixel(op, x, y);
    } else {
      const Levels* levels = math.levels ? math.levels + frame : nullptr;
      rgb = {map_level(rgb.a, 0, op, levels), map_level(rgb.b, 1, op, levels),
             map_level(rgb.c, 2, op, levels)};
    }
  }
  return math.output(rgb);
}

}  // namespace reelfeed
// NOLINTEND(modernize-avoid-c-arrays)
