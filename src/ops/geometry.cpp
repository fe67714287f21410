#include "ops/geometry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

int nearest_side(double length, int multiple) {
  return multiple * static_cast<int>(std::lround(std::clamp(length / multiple, 1.0, 5e8)));
}

Geometry turned(const Geometry& in) {
  return {in.size.transposed(), {in.pixel_aspect.den, in.pixel_aspect.num}, !in.transposed};
}

/// The size after a resize. A side that the operation leaves free keeps the display aspect ratio,
/// rounded to the nearest `multiple`.
Size resized(const Geometry& in, const Op& op, int multiple) {
  const auto [width, height] = op.size;
  if (width > 0 && height > 0) return op.size;
  const double shown_width = in.size.width * in.pixel_aspect.value();
  const int given = std::max(width, height);
  if (width < 0 || (height == 0 && in.size.height < shown_width)) {
    return {nearest_side(shown_width * (1.0 * given / in.size.height), multiple), given};
  }
  return {given, nearest_side(in.size.height * (given / shown_width), multiple)};
}

void check_crop(Size in, const Op& op) {
  const Size at = op.corner.value_or(Size{});
  if (at.width + op.size.width <= in.width && at.height + op.size.height <= in.height) return;
  throw UsageError(fmt::format(
      "crop={}x{}{} reaches outside the frame, which is {}x{}", op.size.width, op.size.height,
      op.corner ? fmt::format("+{}+{}", at.width, at.height) : "", in.width, in.height));
}

}  // namespace

Geometry Geometry::of(const FrameFormat& format, Ratio pixel_aspect) {
  const Geometry stored{format.size, pixel_aspect};
  return format.orientation.transpose ? turned(stored) : stored;
}

Geometry geometry_after(Geometry in, const Op& op) {
  if (op.kind == Op::Kind::rotate) return op.amount == 1 || op.amount == 3 ? turned(in) : in;
  if (op.kind == Op::Kind::crop || op.kind == Op::Kind::random_crop) {
    check_crop(in.size, op);
    in.size = op.size;
  } else if (op.kind == Op::Kind::resize || op.kind == Op::Kind::random_resized_crop) {
    const Size out = resized(in, op, 1);
    if (std::max(out.width, out.height) > kLongestSide || out.area() > kLargestArea) {
      throw UsageError(fmt::format("resize to {}x{} is over the limit of {} a side and {} pixels",
                                   out.width, out.height, kLongestSide, kLargestArea));
    }
    in.size = out;
    in.pixel_aspect = {};
  }
  return in;
}

std::vector<Op> adapted_to(Medium medium, Geometry in, std::span<const Op> ops) {
  std::vector<Op> adapted(ops.begin(), ops.end());
  const Op* last_sizing = nullptr;
  for (const Op& op : adapted) {
    if (op.size != Size{}) last_sizing = &op;
  }
  for (Op& op : adapted) {
    if (medium == Medium::video && &op == last_sizing) op.size = resized(in, op, 2);
    in = geometry_after(in, op);
  }
  if (medium == Medium::image && in.pixel_aspect.num != in.pixel_aspect.den) {
    // As in a player, the number of stored rows stays, and the other side is scaled.
    const Size rows = in.transposed ? Size{in.size.width, -1} : Size{-1, in.size.height};
    adapted.push_back({.kind = Op::Kind::resize, .size = rows});
  }
  return adapted;
}

Geometry geometry_after(Geometry in, std::span<const Op> ops, Medium medium) {
  for (const Op& op : adapted_to(medium, in, ops)) in = geometry_after(in, op);
  return in;
}

Size crop_corner(Size in, const Op& crop) {
  return crop.corner.value_or(
      Size{(in.width - crop.size.width) / 2, (in.height - crop.size.height) / 2});
}

Size fitted_size(const Geometry& picture, const Geometry& frame) {
  constexpr double kRounding = 0.01;
  const auto part = [](int side, double share) {
    const bool fills = share > 1 - kRounding || side * (1 - share) < 2;
    return fills ? side : nearest_side(side * share, 2);
  };
  const double wider = picture.shape() / frame.shape();
  return {part(frame.size.width, wider), part(frame.size.height, 1 / wider)};
}

}  // namespace reelfeed
