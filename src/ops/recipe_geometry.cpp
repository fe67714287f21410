#include "ops/recipe_geometry.hpp"

namespace reelfeed {
namespace {

CoordinateMap map_of(const Op& op, Size in, Size out) {
  const double width = in.width;
  const double height = in.height;
  switch (op.kind) {
    case Op::Kind::resize: return CoordinateMap::scale(out.width / width, out.height / height);
    case Op::Kind::crop: {
      const Size corner = crop_corner(in, op);
      return CoordinateMap::shift(-corner.width, -corner.height);
    }
    case Op::Kind::pad: {
      const Size corner = pad_corner(in, op);
      return CoordinateMap::shift(corner.width, corner.height);
    }
    case Op::Kind::hflip: return CoordinateMap::of(-1, 0, width, 0, 1, 0);
    case Op::Kind::vflip: return CoordinateMap::of(1, 0, 0, 0, -1, height);
    case Op::Kind::rotate: {
      CoordinateMap map;
      for (int i = 0; i < static_cast<int>(op.amount); ++i) {
        map = map.then(CoordinateMap::of(0, -1, i % 2 == 0 ? height : width, 1, 0, 0));
      }
      return map;
    }
    case Op::Kind::warp: return op.map;
    default: return {};
  }
}

}  // namespace

Geometry result_geometry(const Stream& stream, const Recipe& recipe) {
  Geometry geometry = Geometry::of(stream.format, stream.pixel_aspect);
  for (const Op& op : recipe.plain_ops(geometry)) geometry = geometry_after(geometry, op);
  return geometry;
}

std::array<double, 9> source_to_output(const Stream& stream, const Recipe& recipe) {
  Geometry geometry = Geometry::of(stream.format, stream.pixel_aspect);
  CoordinateMap map;
  for (const Op& op : recipe.plain_ops(geometry)) {
    const Size in = geometry.size;
    geometry = geometry_after(geometry, op);
    map = map.then(map_of(op, in, geometry.size));
  }
  const auto& [x, y] = map.m;
  return {x[0], x[1], x[2], y[0], y[1], y[2], 0, 0, 1};
}

}  // namespace reelfeed
