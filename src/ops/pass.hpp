#pragma once
#include <vector>

#include "core/frame.hpp"
#include "ops/filter.hpp"
#include "ops/op.hpp"
#include "ops/pixel_math.hpp"

namespace reelfeed {

/// What to make of each frame. The result is always upright and has 8 bits.
struct Recipe {
  enum class Pixels : int { rgb24, yuv420, yuv444 };

  std::vector<Op> ops{};
  Pixels pixels = Pixels::rgb24;
  Colour colour{};  ///< Of YUV output.
  Size size{};      ///< If set, results of another size are resized to it.

  bool operator==(const Recipe&) const = default;
};

struct Sampling {
  Filter x;
  Filter y;
};

/// One sweep from a frame to another: resample each plane, then shade each pixel.
struct Pass {
  bool transposed = false;      ///< The filters apply to the transposed source.
  bool keeps_geometry = false;  ///< Each output pixel is the source pixel in the same place.
  /// From YUV to YUV 4:2:0 by `math.input` alone, never through RGB.
  bool direct = false;
  Sampling luma;    ///< From the first plane to output pixels.
  Sampling chroma;  ///< From the other planes to output pixels.
  /// If direct, from the other planes to output chroma. If sharpening, `luma` without the blur.
  Sampling extra;
  PixelMath math{};
  FrameFormat output;
  Layout layout;

  /// The pixels to write. For 4:2:0 that is an even number each way, as JPEG encoders expect.
  Size written() const { return {luma.x.count(), luma.y.count()}; }
};

/// The size of the result, before `Recipe::size`. Throws UsageError if an operation does not fit.
Size size_after(Size upright, std::span<const Op> ops);

/// Fuses a recipe into as few passes as its order allows; between passes, RGB has 16 bits.
/// Throws like size_after().
std::vector<Pass> plan_passes(const FrameFormat& source, const Recipe& recipe);

}  // namespace reelfeed
