// How packed videos are encoded. docs/packing.md has the measurements behind it.
#pragma once
#include <string>

namespace reelfeed {

/// A key frame, and then whole runs of B-frames that each end in a P-frame: four of 8 or two of 16.
inline constexpr int kPackedGop = 33;
inline constexpr double kPackedCrf = 22;

/// For x264, on top of its preset.
inline std::string packed_x264_parameters(bool fast_decode) {
  // No B-frame is a reference, so only the wanted ones are decoded, beside the few P-frames.
  const std::string structure = fast_decode ? "bframes=15:no-deblock=1" : "bframes=7";
  return structure +
         ":b-pyramid=none:b-adapt=0:ref=1:scenecut=40"
         // CABAC would nearly double the decoder's work. Weighted prediction saves no bytes.
         ":cabac=0:weightb=0:weightp=0"
         // The frames are for a model, so bits go to the error and not to what pleases the eye.
         ":psy=0:aq-mode=0:qcomp=0.5";
}

}  // namespace reelfeed
