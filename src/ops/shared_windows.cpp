#include "ops/shared_windows.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace reelfeed {
namespace {

using Draw = SharedWindows::Draw;

/// The corner that leaves the same share of the room on each side, for a window of a fixed size.
Size corner_like(const Draw& lead, const Draw& own) {
  Random within{Random(lead.after).bits()};
  const auto along = [&](int Size::*side) {
    const auto places = [&](const Draw& draw) {
      return std::int64_t{draw.picture.*side - draw.window.size.*side + 1};
    };
    return static_cast<int>((lead.window.corner.*side * places(own) + within.below(places(own))) /
                            places(lead));
  };
  return {along(&Size::width), along(&Size::height)};
}

/// The same part of a picture of another size.
Window scaled(const Draw& lead, Size picture) {
  if (lead.window == Window{}) return {};
  Window window;
  for (int Size::*side : {&Size::width, &Size::height}) {
    const auto edge = [&](int at) {
      return static_cast<int>(std::lround(1.0 * at * picture.*side / lead.picture.*side));
    };
    const int first = lead.window.corner.*side;
    window.corner.*side = std::min(edge(first), picture.*side - 1);
    window.size.*side = std::max(edge(first + lead.window.size.*side) - window.corner.*side, 1);
  }
  return window;
}

}  // namespace

Draw SharedWindows::agree(Draw own) {
  // Sizes such as 426×240 and 640×368 are meant as 16:9 too.
  constexpr double kSameShape = 0.03;
  for (const Draw& lead : draws_) {
    if (lead.kind != own.kind || lead.before != own.before || lead.ranges != own.ranges) continue;
    own.after = lead.after;
    if (own.kind == Op::Kind::random_crop) {
      own.window.corner = corner_like(lead, own);
      return own;
    }
    if (std::abs(own.shape / lead.shape - 1) < kSameShape) {
      own.window = scaled(lead, own.picture);
      return own;
    }
  }
  return draws_.emplace_back(std::move(own));
}

}  // namespace reelfeed
