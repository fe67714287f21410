#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/frame.hpp"
#include "ops/coordinate_map.hpp"
#include "ops/filter.hpp"

namespace reelfeed {

/// No operation makes a frame with a longer side, or with more pixels.
inline constexpr int kLongestSide = 32768;
inline constexpr std::int64_t kLargestArea = 1 << 28;

struct Interval {
  double least = 0;
  double most = 0;

  bool operator==(const Interval&) const = default;
};

/// An operation as the user gave it, or a plain one that adapted_to() has made of it.
struct Op {
  enum class Kind {
    invert,
    gray,
    resize,
    crop,
    pad,
    hflip,
    vflip,
    rotate,
    brightness,
    contrast,
    saturation,
    hue,
    gamma,
    blur,
    sharpen,
    sharpness,
    posterize,
    solarize,
    autocontrast,
    equalize,
    tonemap,
    deinterlace,
    // Only random operations give these.
    mean_contrast,  ///< As `contrast`, but about the frame's mean grey.
    erase,
    warp,
    // These become a resize, a crop or a pad.
    fit,
    cover,
    smart_resize,
    border,
    // The rest are random.
    random_crop,
    random_resized_crop,
    random_resize,
    random_hflip,
    random_vflip,
    random_affine,
    random_gray,
    random_blur,
    random_erase,
    color_jitter,
    rand_augment,
    random_apply,
    random_choice,
  };

  Kind kind;
  /// A factor, sigma or chance, quarter turns clockwise, a peak (0: the stream's), or the like.
  float amount = 0;
  /// For `resize`, a height of 0 makes `width` the shorter side; -1 is free. For a blur, the size
  /// of its kernel, if that is given.
  Size size{};
  /// Of a crop or an erased part, or of the picture in its padding. Without it, they are centred.
  std::optional<Size> corner{};
  Resampling resampling{};
  int longest_side = 0;  ///< A limit on a resize of the shorter side.
  bool only_shrinks = false;
  bool pads_if_needed = false;
  /// Sizes and centres are rounded as torchvision rounds them.
  bool like_torchvision = false;
  std::array<float, 3> fill{};   ///< The RGB of pixels that do not come from the picture.
  std::array<float, 3> noise{};  ///< The standard deviation of erased pixels around `fill`.
  std::uint32_t noise_seed = 0;
  /// Further numbers, and the ranges that values are drawn from, in the order of the usage text.
  std::vector<double> numbers{};
  std::vector<Interval> ranges{};
  CoordinateMap map{};      ///< Of a warp, from its input to its output.
  std::vector<Op> group{};  ///< Of `random_apply` and `random_choice`.

  bool is_random() const { return kind >= Kind::random_crop; }
  bool is_centred_crop() const { return kind == Kind::cover || (kind == Kind::crop && !corner); }
  bool operator==(const Op&) const = default;
};

inline bool contains(std::span<const Op> ops, Op::Kind kind) {
  return std::ranges::find(ops, kind, &Op::kind) != ops.end();
}

/// Whether Recipe::crop_position has a crop to move.
inline bool has_centred_crop(std::span<const Op> ops) {
  return std::ranges::any_of(ops, &Op::is_centred_crop);
}

/// Reads a list such as "resize=256,crop=224x224,invert". Throws UsageError, also for a random
/// operation unless `for_training`.
std::vector<Op> parse_ops(std::string_view list, bool for_training = false);

}  // namespace reelfeed
