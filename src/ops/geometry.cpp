#include "ops/geometry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "ops/random_ops.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

int nearest_side(double length, int multiple) {
  return multiple * static_cast<int>(std::lround(std::clamp(length / multiple, 1.0, 5e8)));
}

Geometry turned(const Geometry& in) {
  return {in.size.transposed(), {in.pixel_aspect.den, in.pixel_aspect.num}, !in.transposed};
}

double shown_width(const Geometry& in) { return in.size.width * in.pixel_aspect.value(); }

/// The size that keeps the display aspect ratio with this width, or with this height.
Size with_side(const Geometry& in, bool is_width, int given, const Op& op, int multiple) {
  const double known = is_width ? shown_width(in) : in.size.height;
  const double other = is_width ? in.size.height : shown_width(in);
  const double length =
      op.like_torchvision ? std::floor(given * other / known) : other * (given / known);
  const Size size{given, nearest_side(length, multiple)};
  return is_width ? size : size.transposed();
}

/// The size after a resize. A side that the operation leaves free keeps the display aspect ratio,
/// rounded to the nearest `multiple`.
Size resized(const Geometry& in, const Op& op, int multiple) {
  const auto [width, height] = op.size;
  if (width > 0 && height > 0) return op.size;
  const bool sets_height = width < 0 || (height == 0 && in.size.height < shown_width(in));
  const Size size = with_side(in, !sets_height, std::max(width, height), op, multiple);
  if (op.longest_side == 0 || std::max(size.width, size.height) <= op.longest_side) return size;
  // torchvision limits the size that it has already rounded.
  return with_side(op.like_torchvision ? Geometry{size} : in, sets_height, op.longest_side, op,
                   multiple);
}

/// Whether the operation only shrinks, and this size is not smaller than the picture.
bool keeps_size(const Geometry& in, const Op& op) {
  if (!op.only_shrinks) return false;
  const Size out = resized(in, op, 1);
  return out.width >= std::round(shown_width(in)) && out.height >= in.size.height;
}

/// The largest size of the picture's shape within the operation's, or the least that covers it.
Size bounded_size(const Geometry& in, const Op& op, int multiple) {
  const bool wider = shown_width(in) * op.size.height > 1.0 * op.size.width * in.size.height;
  const bool by_width = wider == (op.kind == Op::Kind::fit);
  const Size size =
      with_side(in, by_width, by_width ? op.size.width : op.size.height, op, multiple);
  if (op.kind == Op::Kind::cover) return size;
  return {std::min(size.width, op.size.width), std::min(size.height, op.size.height)};
}

/// The sides are multiples of a patch's, and the area is within two bounds, as in Qwen-VL. The
/// order of the arithmetic is theirs too, since it decides the cases that fall on a multiple.
Size smart_size(const Geometry& in, const Op& op) {
  const double multiple = op.numbers[0];
  const double most = op.numbers[1];
  const double least = op.numbers[2];
  const double width = shown_width(in);
  const double height = in.size.height;
  const auto size_by = [&](auto patches) {
    const auto side = [&](double length) {
      return nearest_side(multiple * patches(length), static_cast<int>(multiple));
    };
    return Size{side(width), side(height)};
  };
  const Size nearest = size_by([&](double length) { return std::nearbyint(length / multiple); });
  if (static_cast<double>(nearest.area()) > most) {
    const double excess = std::sqrt(width * height / most);
    return size_by([&](double length) { return std::floor(length / excess / multiple); });
  }
  if (static_cast<double>(nearest.area()) >= least) return nearest;
  const double lack = std::sqrt(least / (width * height));
  return size_by([&](double length) { return std::ceil(length * lack / multiple); });
}

void check_limit(const char* name, Size out) {
  if (std::max(out.width, out.height) <= kLongestSide && out.area() <= kLargestArea) return;
  throw UsageError(fmt::format("{} to {}x{} is over the limit of {} a side and {} pixels", name,
                               out.width, out.height, kLongestSide, kLargestArea));
}

void check_pad(Size in, const Op& op) {
  const Size at = op.corner.value_or(Size{});
  if (at.width + in.width <= op.size.width && at.height + in.height <= op.size.height) return;
  throw UsageError(fmt::format(
      "pad={0}x{1}{2} has no room for the frame, which is {3}x{4}; fit={0}x{1} makes it smaller",
      op.size.width, op.size.height, op.corner ? fmt::format("+{}+{}", at.width, at.height) : "",
      in.width, in.height));
}

void check_crop(Size in, const Op& op) {
  const Size at = op.corner.value_or(Size{});
  if (at.width + op.size.width <= in.width && at.height + op.size.height <= in.height) return;
  throw UsageError(fmt::format(
      "crop={}x{}{} reaches outside the frame, which is {}x{}", op.size.width, op.size.height,
      op.corner ? fmt::format("+{}+{}", at.width, at.height) : "", in.width, in.height));
}

bool sets_size(const Op& op) {
  using enum Op::Kind;
  constexpr std::array kKinds{resize, crop, pad, fit, cover, smart_resize};
  return std::ranges::count(kKinds, op.kind) > 0;
}

/// Turns operations into plain ones, and follows the picture's size through them.
class PlainOps {
 public:
  PlainOps(const Geometry& in, std::uint64_t seed, SharedWindows* shared)
      : geometry_(in), drawer_(seed, shared) {}

  /// A free side becomes a `multiple`, and a centred crop goes to `position`.
  void add(const Op& op, int multiple = 1, std::optional<float> position = {}) {
    if (op.is_random()) {
      for (const Op& drawn : drawer_.draw(op, geometry_)) add(drawn);
      return;
    }
    switch (op.kind) {
      case Op::Kind::resize:
        if (!keeps_size(geometry_, op)) resize(resized(geometry_, op, multiple), op);
        return;
      case Op::Kind::fit: {
        const Op exact{.kind = Op::Kind::resize,
                       .size = bounded_size(geometry_, op, 1),
                       .only_shrinks = op.only_shrinks};
        if (!keeps_size(geometry_, exact)) resize(bounded_size(geometry_, op, multiple), op);
        return;
      }
      case Op::Kind::cover:
        resize(bounded_size(geometry_, op, 1), op);
        return crop({.kind = Op::Kind::crop, .size = op.size}, position);
      case Op::Kind::smart_resize: return resize(smart_size(geometry_, op), op);
      case Op::Kind::crop: return crop(op, position);
      case Op::Kind::border: return border(op);
      default: return push(op);
    }
  }

  const Geometry& geometry() const { return geometry_; }
  std::vector<Op> take() { return std::move(ops_); }

 private:
  void push(const Op& op) {
    geometry_ = geometry_after(geometry_, op);
    ops_.push_back(op);
  }

  void resize(Size size, const Op& op) {
    push({.kind = Op::Kind::resize, .size = size, .resampling = op.resampling});
  }

  void crop(Op op, std::optional<float> position) {
    const Size& in = geometry_.size;
    if (op.pads_if_needed) {
      push({.kind = Op::Kind::pad,
            .size = {std::max(in.width, op.size.width), std::max(in.height, op.size.height)},
            .fill = op.fill});
    }
    if (position && *position != 0.5F) {
      check_crop(in, op);
      const auto along = [&](int room) { return static_cast<int>(1.0 * room * *position); };
      Size corner = crop_corner(in, op);
      if (1.0 * in.width * op.size.height >= 1.0 * in.height * op.size.width) {
        corner.width = along(in.width - op.size.width);
      } else {
        corner.height = along(in.height - op.size.height);
      }
      op.corner = corner;
    }
    push(op);
  }

  void border(const Op& op) {
    const auto width = [&](int i) { return static_cast<int>(op.numbers[i]); };
    const Size in = geometry_.size;
    push({.kind = Op::Kind::pad,
          .size = {width(0) + in.width + width(2), width(1) + in.height + width(3)},
          .corner = Size{width(0), width(1)},
          .fill = op.fill});
  }

  Geometry geometry_;
  OpDrawer drawer_;
  std::vector<Op> ops_;
};

}  // namespace

Geometry Geometry::of(const FrameFormat& format, Ratio pixel_aspect) {
  const Geometry stored{format.size, pixel_aspect};
  return format.orientation.transpose ? turned(stored) : stored;
}

Geometry geometry_after(Geometry in, const Op& op) {
  if (op.kind == Op::Kind::rotate) return op.amount == 1 || op.amount == 3 ? turned(in) : in;
  if (op.kind == Op::Kind::crop) {
    check_crop(in.size, op);
    in.size = op.size;
  } else if (op.kind == Op::Kind::pad) {
    check_pad(in.size, op);
    check_limit("pad", op.size);
    in.size = op.size;
  } else if (op.kind == Op::Kind::resize && !keeps_size(in, op)) {
    in.size = resized(in, op, 1);
    in.pixel_aspect = {};
    check_limit("resize", in.size);
  }
  return in;
}

std::vector<Op> adapted_to(Medium medium, Geometry in, std::span<const Op> ops, std::uint64_t seed,
                           std::optional<float> crop_position, SharedWindows* shared) {
  const Op* last_sizing = nullptr;
  const Op* last_centred = nullptr;
  for (const Op& op : ops) {
    if (sets_size(op)) last_sizing = &op;
    if (op.is_centred_crop()) last_centred = &op;
  }
  PlainOps plain(in, seed, shared);
  for (const Op& op : ops) {
    plain.add(op, medium == Medium::video && &op == last_sizing ? 2 : 1,
              &op == last_centred ? crop_position : std::nullopt);
  }
  const Geometry out = plain.geometry();
  if (medium == Medium::image && out.pixel_aspect.num != out.pixel_aspect.den) {
    // As in a player, the number of stored rows stays, and the other side is scaled.
    const Size rows = out.transposed ? Size{out.size.width, -1} : Size{-1, out.size.height};
    plain.add({.kind = Op::Kind::resize, .size = rows, .resampling = implied_resampling(ops)});
  }
  return plain.take();
}

Geometry geometry_after(Geometry in, std::span<const Op> ops, Medium medium) {
  for (const Op& op : adapted_to(medium, in, ops)) in = geometry_after(in, op);
  return in;
}

Size crop_corner(Size in, const Op& crop) {
  const auto half = [&](int room) {
    return crop.like_torchvision ? static_cast<int>(std::nearbyint(room / 2.0)) : room / 2;
  };
  return crop.corner.value_or(
      Size{half(in.width - crop.size.width), half(in.height - crop.size.height)});
}

Size pad_corner(Size in, const Op& pad) {
  return pad.corner.value_or(
      Size{(pad.size.width - in.width) / 2, (pad.size.height - in.height) / 2});
}

Resampling implied_resampling(std::span<const Op> ops) {
  const bool picks = std::ranges::any_of(ops, [](const Op& op) {
    // A warp picks pixels by default, so that says nothing of what the frames hold.
    const bool warps = op.kind == Op::Kind::random_affine || op.kind == Op::Kind::rand_augment;
    return (!warps && op.resampling.picks()) || implied_resampling(op.group).picks();
  });
  return {picks ? Interpolation::nearest : Interpolation::bilinear};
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
