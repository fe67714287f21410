// The size and shape that operations give a picture.
#pragma once
#include <span>
#include <vector>

#include "core/frame.hpp"
#include "ops/op.hpp"

namespace reelfeed {

/// An upright picture.
struct Geometry {
  /// Of a frame whose stored pixels have this aspect.
  static Geometry of(const FrameFormat& format, Ratio pixel_aspect);

  /// The display aspect ratio.
  double shape() const { return size.width * pixel_aspect.value() / size.height; }

  Size size{};
  Ratio pixel_aspect{};
  bool transposed = false;  ///< The stored rows are its columns.
};

/// The kind of output that will hold a result.
enum class Medium : int {
  array,  ///< A tensor or a raw stream, which gets the pixels as they are.
  image,  ///< It is shown with square pixels.
  video,  ///< A side that the operations leave free is made even, for 4:2:0.
};

/// Any resize gives square pixels. Throws UsageError if the operation does not fit.
Geometry geometry_after(Geometry in, const Op& op);

/// The operations, with the resize that the medium needs. Throws like geometry_after().
std::vector<Op> adapted_to(Medium medium, Geometry in, std::span<const Op> ops);

/// After the operations, adapted to the medium.
Geometry geometry_after(Geometry in, std::span<const Op> ops, Medium medium);

Size crop_corner(Size in, const Op& crop);

/// The largest part of `frame` that shows `picture` at its own display aspect ratio. That is all of
/// it if the ratios differ only by rounding to a codec's sizes.
Size fitted_size(const Geometry& picture, const Geometry& frame);

}  // namespace reelfeed
