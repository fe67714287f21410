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

bool may_change_size(const Op& op) {
  using enum Op::Kind;
  constexpr std::array kKinds{resize,       crop,         pad,    rotate,      fit,
                              cover,        smart_resize, border, random_crop, random_resized_crop,
                              random_resize};
  return std::ranges::count(kKinds, op.kind) > 0 || std::ranges::any_of(op.group, may_change_size);
}

/// Puts `cover` right after the last operation that may change the size, so that the later ones
/// work on the smaller picture.
void add_cover(Size size, std::vector<Op>& ops) {
  const Op cover{.kind = Op::Kind::cover, .size = size, .resampling = implied_resampling(ops)};
  ops.insert(std::find_if(ops.rbegin(), ops.rend(), may_change_size).base(), cover);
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
              .sample = sample_type(dtype_),
              .swscale = options.swscale} {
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
  recipe.crop_position = framing.crop_position;
  if (framing.cover) add_cover(*framing.cover, recipe.ops);
  try {
    if (framing.windows) {
      adapted_to(recipe.medium, Geometry::of(stream.format, stream.pixel_aspect), recipe.ops,
                 recipe.seed, recipe.crop_position, framing.windows);
      recipe.windows = *framing.windows;
    }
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
