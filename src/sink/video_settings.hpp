#pragma once
#include <cstdint>
#include <string>

#include "core/span.hpp"

namespace reelfeed {

/// All that shapes an encoded stream. Segments with equal settings can be joined as they are.
struct VideoSettings {
  std::string encoder;  ///< FFmpeg's name for it.
  std::string preset;   ///< Empty for the encoder's default.
  double crf = -1;      ///< Negative for the default.
  FrameFormat format;
  Ratio rate;  ///< The average, if it varies.
  Ratio pixel_aspect;
  /// Unless it is progressive, frames keep their two fields, and are marked as interlaced.
  FieldOrder field_order = FieldOrder::progressive;
  Mastering mastering{};                 ///< Of HDR output.
  std::string pixel_format = "yuv420p";  ///< FFmpeg's name for how the encoder takes `format`.
  int gop = 0;  ///< The exact distance between key frames, or 0 for about kKeyInterval.
  std::string x264_parameters{};  ///< More of them, as "name=value:name=value".
};

/// The approximate GOP length of the output, in frames.
inline constexpr std::int64_t kKeyInterval = 250;

}  // namespace reelfeed
