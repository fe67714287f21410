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

/// What happens along one axis, in this order: a choice of fields, a window, a resize or a blur,
/// a crop or bars, a flip.
struct Axis {
  explicit Axis(int size) : extent(size), length(size), scaled(size), count(size) {}

  int extent;  ///< Of the source, in pixels.
  int start = 0;
  int length;
  int scaled;  ///< The window's length after the resize.
  double sigma = 0;
  int offset = 0;
  int count;
  bool flip = false;
  FieldMode fields = FieldMode::both;

  bool filters() const { return scaled != length || sigma > 0; }
  bool is_identity() const {
    return !filters() && !flip && count == extent && fields == FieldMode::both;
  }
  /// Keeps `size` pixels of the present output, from `from` on.
  void crop(int from, int size);
  /// Puts the output among zeros, at `from` of `size` pixels. Nothing else may have been done.
  void pad(int from, int size);
};

/// How a plane is sampled along one axis.
struct Subsampling {
  int shift = 0;
  double siting = 0;
};

/// From a source plane to `count` output pixels. Beyond `axis.count`, the last one repeats.
/// A resize weighs as Pillow's bilinear does; subsampled planes are first interpolated bilinearly.
Filter pixel_filter(const Axis& axis, Subsampling source, int count);

/// From a source plane straight to an output plane of chroma. The axis must not blur.
Filter chroma_filter(const Axis& axis, Subsampling source, Subsampling output);

}  // namespace reelfeed
