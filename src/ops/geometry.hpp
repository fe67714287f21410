// The size and shape that operations give a picture.
#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/frame.hpp"
#include "ops/op.hpp"
#include "ops/shared_windows.hpp"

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

/// For one of the operations that adapted_to() gives. Any resize gives square pixels. Throws
/// UsageError if the operation does not fit.
Geometry geometry_after(Geometry in, const Op& op);

/// The plain operations that do the list's work on this picture: none is random or made of others,
/// and there is the resize that the medium needs. `seed` and `crop_position` are as in a Recipe.
/// Random windows agree with those in `shared`, and join them. Throws like geometry_after().
std::vector<Op> adapted_to(Medium medium, Geometry in, std::span<const Op> ops,
                           std::uint64_t seed = 0, std::optional<float> crop_position = {},
                           SharedWindows* shared = nullptr);

/// After the operations, adapted to the medium.
Geometry geometry_after(Geometry in, std::span<const Op> ops, Medium medium);

Size crop_corner(Size in, const Op& crop);
/// Where the picture lies in its padding.
Size pad_corner(Size in, const Op& pad);

/// For a resize that reelfeed adds. If the list picks pixels, as for a mask, it does so too.
Resampling implied_resampling(std::span<const Op> ops);

/// The largest part of `frame` that shows `picture` at its own display aspect ratio. That is all of
/// it if the ratios differ only by rounding to a codec's sizes.
Size fitted_size(const Geometry& picture, const Geometry& frame);

}  // namespace reelfeed
