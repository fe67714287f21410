// Measures of how two frames differ. Levels are those of full-range luma, from 0 to 255.
#pragma once
#include "scenes/signature.hpp"

namespace reelfeed {

/// A signature, and the statistics that comparisons use again and again.
struct MeasuredFrame : Signature {
  explicit MeasuredFrame(const Signature& signature);

  float mean = 0;
  float contrast = 0;  ///< The standard deviation of the luma.
  /// The same for the middle of the picture, which has none of any narrow bars.
  float inner_contrast = 0;
  float inner_mean = 0;
  float detail = 0;  ///< The mean squared difference between neighbouring samples, edges aside.
};

/// The mean absolute difference of the luma, in levels.
float luma_difference(const Signature& a, const Signature& b);

/// The same for the block that differs most, plus that of the chroma. Bars do not lessen it.
float greatest_difference(const Signature& a, const Signature& b);

/// What differs after motion compensation, relative to the contrast. It is below 0.2 for most
/// neighbouring frames of a shot, even in a pan, and above 0.3 for most unrelated pictures.
float residual(const MeasuredFrame& a, const MeasuredFrame& b);

/// How far apart the histograms are, relative to the contrast. Motion hardly changes it.
float histogram_distance(const MeasuredFrame& a, const MeasuredFrame& b);

/// The correlation of the luma, which a change of light hardly affects. It is 0 for a flat frame.
float correlation(const MeasuredFrame& a, const MeasuredFrame& b);

/// The distance of `middle` from the average of `a` and `b`, relative to the distance between
/// those. It is 0 in a cross-fade of still pictures, and 0.5 if `middle` is one of the two.
float blend_error(const Signature& a, const Signature& middle, const Signature& b);

}  // namespace reelfeed
