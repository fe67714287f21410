#include "ops/random_ops.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>

namespace reelfeed {
namespace {

using Kind = Op::Kind;

constexpr int kWindowTries = 10;

bool moves_pixels(const Op& op) {
  using enum Op::Kind;
  constexpr std::array kKinds{
      resize,        crop,         pad,          hflip,         vflip,       rotate,
      fit,           cover,        smart_resize, border,        random_crop, random_resized_crop,
      random_resize, random_hflip, random_vflip, random_affine, rand_augment};
  return std::ranges::count(kKinds, op.kind) > 0 || std::ranges::any_of(op.group, moves_pixels);
}

double uniform(Interval range, Random& random) { return random.between(range.least, range.most); }

double log_uniform(Interval range, Random& random) {
  return std::exp(random.between(std::log(range.least), std::log(range.most)));
}

Op with_amount(Kind kind, double amount) { return {kind, static_cast<float>(amount)}; }

Size random_corner(Size picture, Size window, Random& random) {
  const auto x = static_cast<int>(random.below(picture.width - window.width + 1));
  const auto y = static_cast<int>(random.below(picture.height - window.height + 1));
  return {x, y};
}

int whole_side(double length) {
  return static_cast<int>(std::lround(std::clamp(length, 1.0, 1e9)));
}

/// A window with a random share of the area and a random display aspect ratio. If no try fits, it
/// is the largest window whose ratio is allowed.
Window draw_resized_window(const Op& op, const Geometry& picture, Random& random) {
  const Size in = picture.size;
  const double aspect = picture.pixel_aspect.value();
  const Interval shapes = op.ranges[1];
  std::optional<Size> window;
  for (int attempt = 0; attempt < kWindowTries && !window; ++attempt) {
    const double area = static_cast<double>(in.area()) * uniform(op.ranges[0], random);
    const double shape = log_uniform(shapes, random) / aspect;
    const Size size{whole_side(std::sqrt(area * shape)), whole_side(std::sqrt(area / shape))};
    if (size.width <= in.width && size.height <= in.height) window = size;
  }
  const Size largest{std::min(in.width, whole_side(in.height * shapes.most / aspect)),
                     std::min(in.height, whole_side(in.width * (1 / shapes.least) * aspect))};
  const Size size = window.value_or(largest);
  const bool is_centred = !window && op.like_torchvision;
  return {is_centred ? crop_corner(in, {.kind = Kind::crop, .size = size})
                     : random_corner(in, size, random),
          size};
}

Op draw_resize(const Op& op, Random& random) {
  const auto [least, most] = op.ranges[0];
  const int side = static_cast<int>(least) +
                   static_cast<int>(random.below(static_cast<std::int64_t>(most - least) + 1));
  return {.kind = Kind::resize,
          .size = {side, 0},
          .resampling = op.resampling,
          .like_torchvision = op.like_torchvision};
}

Window draw_erased_window(const Op& op, Size in, Random& random) {
  for (int attempt = 0; attempt < kWindowTries; ++attempt) {
    const double area = static_cast<double>(in.area()) * uniform(op.ranges[0], random);
    const double tallness = log_uniform(op.ranges[1], random);
    const Size size{whole_side(std::sqrt(area / tallness)), whole_side(std::sqrt(area * tallness))};
    if (size.width >= in.width || size.height >= in.height) continue;
    return {random_corner(in, size, random), size};
  }
  return {};
}

Window draw_window(const Op& op, const Geometry& picture, Random& random) {
  switch (op.kind) {
    case Kind::random_crop: return {random_corner(picture.size, op.size, random), op.size};
    case Kind::random_erase: return draw_erased_window(op, picture.size, random);
    default: return draw_resized_window(op, picture, random);
  }
}

std::vector<Op> draw_jitter(const Op& op, Random& random) {
  constexpr std::array kKinds{Kind::brightness, Kind::mean_contrast, Kind::saturation, Kind::hue};
  std::vector<Op> ops;
  for (std::size_t i = 0; i < kKinds.size(); ++i) {
    const double neutral = kKinds[i] == Kind::hue ? 0 : 1;
    if (op.ranges[i] == Interval{neutral, neutral}) continue;
    const Op drawn = with_amount(kKinds[i], uniform(op.ranges[i], random));
    ops.insert(ops.begin() + random.below(std::ssize(ops) + 1), drawn);
  }
  return ops;
}

Op warp_by(const CoordinateMap& map, const Op& options) {
  return {.kind = Kind::warp, .resampling = options.resampling, .fill = options.fill, .map = map};
}

double radians(double degrees) { return degrees * std::numbers::pi / 180; }

CoordinateMap clockwise(double degrees) {
  const double cosine = std::cos(radians(degrees));
  const double sine = std::sin(radians(degrees));
  return CoordinateMap::of(cosine, -sine, 0, sine, cosine, 0);
}

CoordinateMap shear_along_x(double slope) { return CoordinateMap::of(1, -slope, 0, 0, 1, 0); }
CoordinateMap shear_along_y(double slope) { return CoordinateMap::of(1, 0, 0, -slope, 1, 0); }

CoordinateMap about_centre(const CoordinateMap& map, Size size) {
  const auto from_centre = CoordinateMap::shift(size.width / 2.0, size.height / 2.0);
  return from_centre.inverse().then(map).then(from_centre);
}

Op draw_affine(const Op& op, Size in, Random& random) {
  std::array<double, 6> drawn{};
  for (std::size_t i = 0; i < drawn.size(); ++i) drawn[i] = uniform(op.ranges[i], random);
  const auto [degrees, x, y, scale, shear_x, shear_y] = drawn;
  const CoordinateMap map =
      shear_along_x(std::tan(radians(shear_x)))
          .then(shear_along_y(std::tan(radians(shear_y))))
          .then(clockwise(degrees))
          .then(CoordinateMap::scale(scale, scale))
          .then(CoordinateMap::shift(std::round(x * in.width), std::round(y * in.height)));
  return warp_by(about_centre(map, in), op);
}

/// A shift by whole pixels is a crop and a pad, which need no pass of their own.
std::vector<Op> shifted(Size in, int x, int y, const Op& options) {
  return {{.kind = Kind::crop,
           .size = {in.width - std::abs(x), in.height - std::abs(y)},
           .corner = Size{std::max(-x, 0), std::max(-y, 0)}},
          {.kind = Kind::pad,
           .size = in,
           .corner = Size{std::max(x, 0), std::max(y, 0)},
           .fill = options.fill}};
}

/// One of RandAugment's 14 operations.
std::vector<Op> draw_augmentation(const Op& op, Size in, Random& random) {
  constexpr double kFurthestShift = 150.0 / 331;
  const double strength = op.numbers[1] / (op.numbers[2] - 1);
  const std::int64_t choice = random.below(14);
  const double change = random.below(2) == 0 ? strength : -strength;
  switch (choice) {
    case 0: return {warp_by(shear_along_x(0.3 * change), op)};
    case 1: return {warp_by(shear_along_y(0.3 * change), op)};
    case 2: return shifted(in, static_cast<int>(kFurthestShift * in.width * change), 0, op);
    case 3: return shifted(in, 0, static_cast<int>(kFurthestShift * in.height * change), op);
    case 4: return {warp_by(about_centre(clockwise(30 * change), in), op)};
    case 5: return {with_amount(Kind::brightness, 1 + 0.9 * change)};
    case 6: return {with_amount(Kind::saturation, 1 + 0.9 * change)};
    case 7: return {with_amount(Kind::mean_contrast, 1 + 0.9 * change)};
    case 8: return {with_amount(Kind::sharpness, 1 + 0.9 * change)};
    case 9: return {with_amount(Kind::posterize, std::nearbyint(8 - 4 * strength))};
    case 10: return {with_amount(Kind::solarize, 255 * (1 - strength))};
    case 11: return {Op{Kind::autocontrast}};
    case 12: return {Op{Kind::equalize}};
    default: return {};
  }
}

std::vector<Op> draw_augmentations(const Op& op, Size in, Random& random) {
  std::vector<Op> ops;
  for (int i = 0; i < static_cast<int>(op.numbers[0]); ++i) {
    for (Op& drawn : draw_augmentation(op, in, random)) ops.push_back(std::move(drawn));
  }
  return ops;
}

Op draw_member(const Op& op, Random& random) {
  std::vector<double> ends(op.numbers.size());
  std::partial_sum(op.numbers.begin(), op.numbers.end(), ends.begin());
  const auto chosen =
      std::upper_bound(ends.begin(), ends.end() - 1, random.between(0, ends.back()));
  return op.group[chosen - ends.begin()];
}

}  // namespace

Window OpDrawer::window(const Op& op, const Geometry& picture, Random& random) {
  const Random before = random;
  const Window own = draw_window(op, picture, random);
  if (!shared_) return own;
  const SharedWindows::Draw agreed =
      shared_->agree({op.kind, op.ranges, before, random, picture.size, picture.shape(), own});
  random = agreed.after;
  return agreed.window;
}

std::vector<Op> OpDrawer::crop(const Op& op, Geometry picture, Random& random) {
  std::vector<Op> ops;
  if (op.pads_if_needed) {
    // Each side gets all that is missing, so that the picture can lie anywhere in the crop.
    const Size in = picture.size;
    picture.size = {std::max(in.width, 2 * op.size.width - in.width),
                    std::max(in.height, 2 * op.size.height - in.height)};
    ops.push_back({.kind = Kind::pad, .size = picture.size, .fill = op.fill});
  }
  Op plain{.kind = Kind::crop, .size = op.size};
  geometry_after(picture, plain);  // Throws if it does not fit.
  plain.corner = window(op, picture, random).corner;
  ops.push_back(plain);
  return ops;
}

std::vector<Op> OpDrawer::resized_crop(const Op& op, const Geometry& picture, Random& random) {
  const auto [corner, size] = window(op, picture, random);
  return {{.kind = Kind::crop, .size = size, .corner = corner},
          {.kind = Kind::resize, .size = op.size, .resampling = op.resampling}};
}

std::vector<Op> OpDrawer::erase(const Op& op, const Geometry& picture, Random& random) {
  const auto [corner, size] = window(op, picture, random);
  if (size.area() == 0) return {};
  return {{.kind = Kind::erase,
           .size = size,
           .corner = corner,
           .fill = op.fill,
           .noise = op.noise,
           .noise_seed = static_cast<std::uint32_t>(random.bits())}};
}

std::vector<Op> OpDrawer::draw(const Op& op, const Geometry& picture) {
  Random& random = moves_pixels(op) ? geometric_ : photometric_;
  const auto happens = [&] { return random.between(0, 1) < op.amount; };
  const auto perhaps = [&](Kind kind) { return std::vector<Op>(happens() ? 1 : 0, Op{kind}); };
  switch (op.kind) {
    case Kind::random_crop: return crop(op, picture, random);
    case Kind::random_resized_crop: return resized_crop(op, picture, random);
    case Kind::random_resize: return {draw_resize(op, random)};
    case Kind::random_hflip: return perhaps(Kind::hflip);
    case Kind::random_vflip: return perhaps(Kind::vflip);
    case Kind::random_gray: return perhaps(Kind::gray);
    case Kind::random_affine: return {draw_affine(op, picture.size, random)};
    case Kind::random_blur:
      return {{Kind::blur, static_cast<float>(uniform(op.ranges[0], random)), op.size}};
    case Kind::random_erase: return happens() ? erase(op, picture, random) : std::vector<Op>();
    case Kind::color_jitter: return draw_jitter(op, random);
    case Kind::rand_augment: return draw_augmentations(op, picture.size, random);
    case Kind::random_apply: return happens() ? op.group : std::vector<Op>();
    case Kind::random_choice: return {draw_member(op, random)};
    default: return {op};
  }
}

}  // namespace reelfeed
