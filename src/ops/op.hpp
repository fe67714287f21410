#pragma once
#include <algorithm>
#include <optional>
#include <span>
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
    tonemap,
    deinterlace,
    random_crop,
    random_resized_crop,
    random_hflip,
  };

  Kind kind;
  /// A factor, sigma, chance or least area, quarter turns clockwise, or a peak (0: the stream's).
  float amount = 0;
  Size size{};  ///< For `resize`, a height of 0 makes `width` the shorter side; -1 is free.
  std::optional<Size> corner{};  ///< Of a crop; without it, the crop is centred.

  bool is_random() const { return kind >= Kind::random_crop; }
  bool operator==(const Op&) const = default;
};

inline bool contains(std::span<const Op> ops, Op::Kind kind) {
  return std::ranges::find(ops, kind, &Op::kind) != ops.end();
}

/// Reads a list such as "resize=256,crop=224x224,invert". Throws UsageError, also for a random
/// operation unless `for_training`.
std::vector<Op> parse_ops(std::string_view list, bool for_training = false);

}  // namespace reelfeed
