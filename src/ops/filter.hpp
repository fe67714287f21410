// Crops, flips, resizes, blurs, bars, deinterlacing and chroma interpolation are all linear and
// separable, so along each axis they fold into one table of weights.
#pragma once
#include <vector>

namespace reelfeed {

/// Output sample i is the sum over t of weights[i * taps + t] * source[first[i] + t].
struct Filter {
  int taps = 0;
  std::vector<int> first;
  std::vector<float> weights;

  int count() const { return static_cast<int>(first.size()); }
};

/// Which rows of an interlaced source an output row draws on.
enum class FieldMode : int {
  both,
  top,
  bottom,
  own,  ///< Those of its own field, so that the result is interlaced too.
};

enum class Interpolation : int {
  bilinear,
  bicubic,
  lanczos,
  area,           ///< Each source pixel counts by how much of it the output pixel covers.
  nearest,        ///< The pixel under the output pixel's centre.
  nearest_floor,  ///< The pixel under its top left corner, which is what PyTorch calls nearest.
};

struct Resampling {
  Interpolation interpolation = Interpolation::bilinear;
  bool antialias = true;  ///< When shrinking, the kernel is widened to match.

  /// Whether each output pixel is one of the source's.
  bool picks() const { return interpolation >= Interpolation::nearest; }
  /// Whether some weights are negative.
  bool overshoots() const {
    return interpolation == Interpolation::bicubic || interpolation == Interpolation::lanczos;
  }
  bool operator==(const Resampling&) const = default;
};

/// What happens along one axis, in this order: a choice of fields, a window, a resize or a blur,
/// a crop or bars, a flip.
struct Axis {
  explicit Axis(int size) : extent(size), length(size), scaled(size), count(size) {}

  int extent;  ///< Of the source, in pixels.
  int start = 0;
  int length;
  int scaled;  ///< The window's length after the resize.
  Resampling resampling;
  bool resized_flipped = false;  ///< The flip came first, which matters when pixels are picked.
  double sigma = 0;
  /// If not 0, the blur has this many taps and reflects the edge. Else it repeats the edge.
  int blur_taps = 0;
  int offset = 0;
  int count;
  bool flip = false;
  FieldMode fields = FieldMode::both;

  bool filters() const { return scaled != length || sigma > 0; }
  /// Whether the output is the window, as it is.
  bool only_crops() const {
    return !filters() && !flip && count == length && offset == 0 && fields == FieldMode::both;
  }
  void resize(int size, Resampling how);
  /// Keeps `size` pixels of the present output, from `from` on.
  void crop(int from, int size);
  /// Puts the output among zeros, at `from` of `size` pixels.
  void pad(int from, int size);
};

/// How a plane is sampled along one axis.
struct Subsampling {
  int shift = 0;
  double siting = 0;
};

/// From a source plane to `count` output pixels. Beyond `axis.count`, the last one repeats.
/// A resize weighs as Pillow does; subsampled planes are first interpolated bilinearly.
Filter pixel_filter(const Axis& axis, Subsampling source, int count);

/// From a source plane straight to an output plane of chroma. The axis must not blur.
Filter chroma_filter(const Axis& axis, Subsampling source, Subsampling output);

}  // namespace reelfeed
