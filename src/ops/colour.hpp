// The affine maps between samples and RGB in 0..255, and those of the point operations.
#pragma once
#include <array>

#include "core/frame.hpp"
#include "ops/pixel_math.hpp"

namespace reelfeed {

/// An affine map in double precision, for composing.
struct ColourMap {
  std::array<std::array<double, 4>, 3> m{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

  static ColourMap scale(double factor, double offset = 0);
  /// Moves each channel away from the pixel's BT.601 luma by this factor; 0 gives grey.
  static ColourMap saturation(double factor);
  /// To (x / 255 - mean) / deviation.
  static ColourMap normalisation(std::array<float, 3> mean, std::array<float, 3> deviation);
  /// Converts linear light from these H.273 primaries to BT.709's. Unknown ones are taken as
  /// BT.2020.
  static ColourMap linear_to_bt709(int primaries);
  static ColourMap samples_to_rgb(const FrameFormat& format);
  static ColourMap rgb_to_samples(const FrameFormat& format);

  /// This map, then `next`.
  ColourMap then(const ColourMap& next) const;
  /// In floats. Values that are only rounding noise become exactly 0, so that kernels can skip
  /// them.
  Affine rounded() const;
};

}  // namespace reelfeed
