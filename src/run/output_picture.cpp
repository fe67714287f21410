#include "run/output_picture.hpp"

#include <algorithm>
#include <cmath>

namespace reelfeed {
namespace {

Medium medium_of(const Settings& settings) {
  switch (settings.output.format) {
    case OutputFormat::custom:
    case OutputFormat::raw: return Medium::array;
    case OutputFormat::video: return Medium::video;
    default: return Medium::image;
  }
}

/// Square pixels and even sides. Neither side is longer than a player shows it, and the shorter is
/// at most `limit`.
Geometry packed_geometry(const Geometry& source, int limit) {
  const Size shown = geometry_after(source, {}, Medium::image).size;
  const auto [narrow, wide] = std::minmax(shown.width, shown.height);
  const int shorter = std::max(std::min(narrow, limit) / 2 * 2, 2);
  const double elongation = std::max(source.shape(), 1 / source.shape());
  const int longer = std::max(
      std::min(2 * static_cast<int>(std::lround(shorter * elongation / 2)), wide / 2 * 2), 2);
  return {shown.width < shown.height ? Size{shorter, longer} : Size{longer, shorter}};
}

/// Frames that the operations leave at another size are fitted into this.
Geometry output_geometry(const Settings& settings, const Stream& stream) {
  if (settings.packing) {
    return packed_geometry(Geometry::of(stream.format, stream.pixel_aspect),
                           settings.packing->size);
  }
  return geometry_after(Geometry::of(stream.format, stream.pixel_aspect), settings.ops,
                        medium_of(settings));
}

/// Whether each row of the result is made of one row of the same parity.
bool keeps_rows(const Geometry& in, const Op& op) {
  switch (op.kind) {
    case Op::Kind::vflip:
    case Op::Kind::blur:
    case Op::Kind::sharpen:
    case Op::Kind::sharpness:
    case Op::Kind::deinterlace: return false;
    case Op::Kind::rotate: return op.amount == 0;
    case Op::Kind::resize: return geometry_after(in, op).size.height == in.size.height;
    case Op::Kind::crop: return crop_corner(in.size, op).height % 2 == 0;
    case Op::Kind::pad: return pad_corner(in.size, op).height % 2 == 0;
    default: return true;
  }
}

/// All that is done to the source's frames, but for the format of the result.
Recipe source_recipe(const Settings& settings, const Task& task) {
  const Stream& stream = *task.spans.front().stream;
  Recipe recipe{.ops = settings.ops,
                .stream = StreamTraits::of(stream),
                .medium = medium_of(settings),
                .keeps_hdr = settings.keeps_hdr,
                .size = task.address.size,
                .pixel_aspect = output_aspect(settings, stream)};
  if (recipe.medium == Medium::video) {
    recipe.keeps_hdr = task.address.video.format.colour.is_hdr();
    recipe.keeps_fields = task.address.video.field_order != FieldOrder::progressive;
    if (!recipe.keeps_fields) recipe.ops.push_back({Op::Kind::deinterlace});
  }
  return recipe;
}

}  // namespace

Size output_size(const Settings& settings, const Stream& stream) {
  return output_geometry(settings, stream).size;
}

Ratio output_aspect(const Settings& settings, const Stream& stream) {
  return output_geometry(settings, stream).pixel_aspect;
}

/// Limited range with chroma on the left, which is what players assume.
Colour output_colour(const Settings& settings, const Stream& stream, Size size, int depth) {
  constexpr int kBt709 = 1;  // The primaries of sRGB too.
  const FrameFormat source = settings.retagged(stream.format);
  const Colour& colour = source.colour;
  if (colour.is_hdr()) {
    const bool keeps = settings.keeps_hdr || (depth > 8 && !settings.function);
    if (!keeps || contains(settings.ops, Op::Kind::tonemap)) return {Matrix::bt709, kBt709, kBt709};
    return {source.model == Model::yuv ? source.matrix() : Matrix::bt2020, colour.primaries,
            colour.transfer};
  }
  if (source.model == Model::yuv && stream.access != Access::images) {
    return {source.matrix(), colour.primaries, colour.transfer};
  }
  return {FrameFormat{.size = size}.matrix(), kBt709, kBt709};
}

bool keeps_fields(const Settings& settings, const Stream& stream) {
  const Orientation& orientation = stream.format.orientation;
  if (settings.function || settings.packing || orientation.transpose || orientation.flip_y)
    return false;
  Geometry geometry = Geometry::of(stream.format, stream.pixel_aspect);
  for (const Op& op : adapted_to(Medium::video, geometry, settings.ops)) {
    if (!keeps_rows(geometry, op)) return false;
    geometry = geometry_after(geometry, op);
  }
  return true;
}

Recipe recipe_before_function(const Settings& settings, const Task& task) {
  Recipe recipe = source_recipe(settings, task);
  recipe.size = output_size(settings, *task.spans.front().stream);
  return recipe;
}

Recipe output_recipe(const Settings& settings, const Task& task) {
  Recipe recipe = settings.function ? Recipe{.keeps_hdr = true} : source_recipe(settings, task);
  if (settings.output.format == OutputFormat::video) {
    recipe.planar = task.address.video.format;
  } else if (settings.output.format == OutputFormat::jpeg) {
    recipe.planar = yuv420(kJfifColour);
  } else if (settings.options.depth > 8) {
    recipe.sample = SampleType::u16;
  }
  return recipe;
}

}  // namespace reelfeed
