#pragma once
#include <optional>
#include <vector>

#include "core/span.hpp"
#include "ops/filter.hpp"
#include "ops/geometry.hpp"
#include "ops/op.hpp"
#include "ops/pixel_math.hpp"
#include "ops/sample.hpp"
#include "ops/statistics.hpp"
#include "ops/warp.hpp"

namespace reelfeed {

/// What the operations need to know of the stream that a frame comes from.
struct StreamTraits {
  static StreamTraits of(const Stream& stream);

  /// Frames of this stored size have `pixel_aspect`, which may be the container's. Others have
  /// their own. It is empty if the container cannot state one.
  Size size{};
  Ratio pixel_aspect{};
  FieldOrder field_order = FieldOrder::progressive;
  float peak_nits = hdr::kNominalPeakNits;  ///< Of PQ.

  bool operator==(const StreamTraits&) const = default;
};

/// What to make of each frame. The result is always upright.
struct Recipe {
  std::vector<Op> ops{};
  /// The format of a planar result, whose size is ignored. Without it, the result is packed RGB.
  std::optional<FrameFormat> planar{};
  StreamTraits stream{};
  Medium medium = Medium::array;
  /// HDR gives its code values, unless `tonemap` is among the operations. Else it is tone-mapped.
  bool keeps_hdr = false;
  bool keeps_fields = false;  ///< The result is interlaced, so no row may mix the two fields.
  Size size{};                ///< If set, other results are fitted into it, between black bars.
  Ratio pixel_aspect{};       ///< Of a result of that size.
  SampleType sample = SampleType::u8;  ///< Of packed RGB.
  /// A float is (x - mean) / deviation, for x from 0 to 1.
  std::array<float, 3> mean{0, 0, 0};
  std::array<float, 3> deviation{1, 1, 1};
  std::uint64_t seed = 0;  ///< Of the random operations.
  /// Moves the last centred crop or `cover` along the side that has more room for its length, from
  /// the start (0) to the end (1).
  std::optional<float> crop_position{};
  bool swscale = false;     ///< As in FrameOptions. The CPU device acts on it before the passes.
  SharedWindows windows{};  ///< Of the cameras of a view.

  std::vector<Op> plain_ops(const Geometry& source) const {
    SharedWindows shared = windows;
    return adapted_to(medium, source, ops, seed, crop_position, shared.empty() ? nullptr : &shared);
  }

  bool operator==(const Recipe&) const = default;
};

struct FilterPair {
  Filter x;
  Filter y;
};

/// One sweep from a frame to another: resample each plane, then shade each pixel.
struct Pass {
  bool transposed = false;  ///< The filters apply to the transposed source.
  /// The source's pixels that the output has, if none is filtered, mirrored or added.
  std::optional<Rectangle> window;
  /// From YUV or grey to YUV or grey by `math.input` alone, never through RGB.
  bool direct = false;
  FilterPair luma;    ///< From the first plane to output pixels.
  FilterPair chroma;  ///< From the other planes to output pixels.
  /// If direct, from the other planes to output chroma. If sharpening, `luma` without the blur.
  FilterPair extra;
  /// If there is one, the source is warped first, and `luma` only picks pixels of the result.
  Warp warp{};
  Measurement measurement{};  ///< Of the source. It gives `math.levels`.
  PixelMath math{};
  FrameFormat output;
  SampleType sample = SampleType::u8;
  Layout layout;

  /// The pixels to write. They fill whole chroma samples, as JPEG encoders expect.
  Size written() const { return {luma.x.count(), luma.y.count()}; }
};

/// Whether a pass takes 8-bit 4:2:0 frames of even size to RGB24, with no operation but a crop and
/// `invert`.
bool is_crop_to_rgb24(const Pass& pass, const FrameFormat& source, const Frame& out);

/// Whether a pass is the commonest kind: whole 8-bit 4:2:0 frames of even size to RGB24 or 4:2:0,
/// with no operation but `invert`.
bool is_whole_frame(const Pass& pass, const FrameFormat& source, const Frame& out);

/// Whether a pass filters three planes along the rows and the columns, with enough taps to gain
/// from doing one after the other, and then only shades each pixel.
bool is_long_separable(const Pass& pass, const FrameFormat& source);

/// YUV 4:2:0 of 8 bits, for Recipe::planar.
inline FrameFormat yuv420(const Colour& colour) {
  return {.chroma_shift_x = 1, .chroma_shift_y = 1, .colour = colour};
}

/// Fuses a recipe into as few passes as its order allows; between passes, samples have 16 bits.
/// `own_aspect` is Frame::pixel_aspect. Throws UsageError if an operation does not fit.
std::vector<Pass> plan_passes(const FrameFormat& source, const Recipe& recipe,
                              Ratio own_aspect = {});

}  // namespace reelfeed
