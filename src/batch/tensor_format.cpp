#include "batch/tensor_format.hpp"

#include <algorithm>
#include <cmath>

#include "core/choice.hpp"
#include "ops/recipe_geometry.hpp"
#include "runtime/decode_options.hpp"

namespace reelfeed {
namespace {

void set_channels(const char* name, const std::vector<float>& given, std::array<float, 3>& out) {
  if (given.empty()) return;
  const bool finite = std::ranges::all_of(given, [](float x) { return std::isfinite(x); });
  if (!finite || (given.size() != 1 && given.size() != 3)) {
    throw UsageError(fmt::format("{} must be one number, or one each for R, G and B", name));
  }
  for (std::size_t c = 0; c < 3; ++c) out[c] = given[c % given.size()];
}

Geometry geometry_of(const Stream& stream, std::span<const Op> ops) {
  return geometry_after(Geometry::of(stream.format, stream.pixel_aspect), ops, Medium::array);
}

void add_cover(const Stream& stream, Size size, std::vector<Op>& ops) {
  const double shape = geometry_of(stream, ops).shape();
  const Size scaled{std::max<int>(size.width, std::lround(size.height * shape)),
                    std::max<int>(size.height, std::lround(size.width / shape))};
  ops.push_back({.kind = Op::Kind::resize, .size = scaled});
  ops.push_back({.kind = Op::Kind::crop, .size = size});
}

void move_crop(const Stream& stream, float position, std::vector<Op>& ops) {
  for (std::size_t i = ops.size(); i-- > 0;) {
    if (ops[i].kind != Op::Kind::crop || ops[i].corner) continue;
    const Size in = geometry_of(stream, std::span(ops).first(i)).size;
    Size corner = crop_corner(in, ops[i]);
    const auto side = in.width >= in.height ? &Size::width : &Size::height;
    corner.*side = static_cast<int>(position * std::max(in.*side - ops[i].size.*side, 0));
    ops[i].corner = corner;
    return;
  }
}

}  // namespace

SampleType sample_type(DType dtype) {
  switch (dtype) {
    case DType::uint8: return SampleType::u8;
    case DType::float16: return SampleType::f16;
    case DType::bfloat16: return SampleType::bf16;
    case DType::float32: return SampleType::f32;
    default: throw UsageError("frames are uint8, float16, bfloat16 or float32");
  }
}

TensorFormat::TensorFormat(const FrameOptions& options, bool for_training)
    : dtype_(options.dtype),
      order_(choose<AxisOrder>(
          "layout", options.layout,
          {{"THWC", AxisOrder::thwc}, {"TCHW", AxisOrder::tchw}, {"CTHW", AxisOrder::cthw}})),
      recipe_{.ops = parse_ops(options.ops, for_training),
              .keeps_hdr = DecodeOptions(options, false).keeps_hdr,
              .sample = sample_type(dtype_)} {
  if (dtype_ == DType::uint8 && options.mean.size() + options.std.size() > 0) {
    throw UsageError("mean and std need a dtype of float16, bfloat16 or float32");
  }
  set_channels("mean", options.mean, recipe_.mean);
  set_channels("std", options.std, recipe_.deviation);
  if (std::ranges::min(recipe_.deviation) <= 0) throw UsageError("std must be above 0");
}

Recipe TensorFormat::recipe(const Stream& stream, std::uint64_t seed,
                            const Framing& framing) const {
  Recipe recipe = recipe_;
  // The seed is set only where it matters, because equal recipes share their tables.
  if (std::ranges::any_of(recipe.ops, &Op::is_random)) recipe.seed = seed;
  recipe.stream = StreamTraits::of(stream);
  try {
    if (framing.cover) add_cover(stream, *framing.cover, recipe.ops);
    if (framing.crop_position) move_crop(stream, *framing.crop_position, recipe.ops);
    const Geometry first = result_geometry(stream, recipe);
    recipe.size = first.size;
    recipe.pixel_aspect = first.pixel_aspect;
  } catch (const UsageError& error) {
    throw UsageError(stream.path + ": " + error.what());
  }
  return recipe;
}

Recipe TensorFormat::with_samples(Recipe recipe) const {
  recipe.sample = recipe_.sample;
  recipe.mean = recipe_.mean;
  recipe.deviation = recipe_.deviation;
  return recipe;
}

std::array<int, 4> TensorFormat::axes() const {
  switch (order_) {
    case AxisOrder::thwc: return {0, 1, 2, 3};
    case AxisOrder::tchw: return {0, 2, 3, 1};
    default: return {1, 2, 3, 0};
  }
}

std::vector<std::int64_t> TensorFormat::clip_shape(std::int64_t frames, Size size) const {
  const std::array<std::int64_t, 4> lengths{frames, size.height, size.width, 3};
  std::vector<std::int64_t> shape(4);
  for (int i = 0; i < 4; ++i) shape[axes()[i]] = lengths[i];
  return shape;
}

Planes TensorFormat::planes(std::uint8_t* clip, std::int64_t frames, Size size,
                            std::int64_t place) const {
  const int sample = bytes_of(recipe_.sample);
  const std::size_t plane = size.area() * sample;
  const bool by_channel = order_ == AxisOrder::cthw;
  const Layout layout = order_ == AxisOrder::thwc
                            ? Layout::packed_rgb(size, sample)
                            : Layout::planar_rgb(size, sample, by_channel ? frames * plane : plane);
  return layout.view({.model = Model::rgb}, clip + place * (by_channel ? 1 : 3) * plane, false)
      .planes;
}

}  // namespace reelfeed
