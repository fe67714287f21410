#pragma once
#include <optional>
#include <string_view>
#include <vector>

#include "core/frame.hpp"

namespace reelfeed {

/// No operation makes a frame with a longer side, or with more pixels.
inline constexpr int kLongestSide = 32768;
inline constexpr std::int64_t kLargestArea = 1 << 28;

struct Op {
  enum class Kind {
    invert,
    gray,
    resize,
    crop,
    hflip,
    vflip,
    rotate,
    brightness,
    contrast,
    saturation,
    gamma,
    blur,
    sharpen,
  };

  Kind kind;
  float amount = 0;              ///< A factor, a sigma, or quarter turns clockwise.
  Size size{};                   ///< For `resize`, a height of 0 makes `width` the shorter side.
  std::optional<Size> corner{};  ///< Of a crop; without it, the crop is centred.

  bool operator==(const Op&) const = default;
};

/// Reads a list such as "resize=256,crop=224x224,invert". Throws UsageError.
std::vector<Op> parse_ops(std::string_view list);

}  // namespace reelfeed
