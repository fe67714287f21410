#include "ops/filter.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>

#include "core/arithmetic.hpp"

namespace reelfeed {
namespace {

/// The weights of one output sample. They are added in ascending order.
struct Taps {
  int first = 0;
  std::vector<double> weights;

  void add(int position, double weight) {
    if (std::abs(weight) < 1e-9) return;
    if (weights.empty()) first = position;
    const std::size_t place = position - first;
    if (place >= weights.size()) weights.resize(place + 1);
    weights[place] += weight;
  }
};

Taps triangle(double centre, double radius, int lowest, int highest) {
  centre = std::clamp<double>(centre, lowest - radius / 2, highest + radius / 2);
  Taps taps;
  const int last = std::min(highest, static_cast<int>(std::floor(centre + radius)));
  for (int k = std::max(lowest, static_cast<int>(std::ceil(centre - radius))); k <= last; ++k) {
    taps.add(k, 1 - std::abs(k - centre) / radius);
  }
  return taps;
}

Taps gaussian(int centre, double sigma, int lowest, int highest) {
  const int radius = static_cast<int>(std::ceil(3.5 * sigma));
  Taps taps;
  for (int d = -radius; d <= radius; ++d) {
    taps.add(std::clamp(centre + d, lowest, highest), std::exp(-0.5 * (d / sigma) * (d / sigma)));
  }
  return taps;
}

Taps reflected_gaussian(int centre, double sigma, int radius, int lowest, int highest) {
  Taps taps{std::max(centre - radius, lowest), {0}};
  for (int d = -radius; d <= radius; ++d) {
    const int k = centre + d;
    const int inside = k < lowest ? 2 * lowest - k : k > highest ? 2 * highest - k : k;
    taps.add(std::clamp(inside, taps.first, highest), std::exp(-0.5 * (d / sigma) * (d / sigma)));
  }
  return taps;
}

/// Keys' cubic, with this slope at a distance of 1.
double cubic(double distance, double slope) {
  const double d = std::abs(distance);
  if (d >= 1) return d < 2 ? slope * (d - 1) * (d - 2) * (d - 2) : 0;
  return 1 + d * d * ((slope + 2) * d - slope - 3);
}

double lanczos3(double distance) {
  const double angle = std::numbers::pi * distance;
  return angle == 0 ? 1 : 3 * std::sin(angle) * std::sin(angle / 3) / (angle * angle);
}

/// The taps of an output sample that is `step` source samples wide. Not for picking pixels.
Taps resampling_taps(Resampling how, double centre, double step, int lowest, int highest) {
  const double width = how.antialias ? std::max(step, 1.0) : 1;
  if (how.interpolation == Interpolation::bilinear) return triangle(centre, width, lowest, highest);
  const bool by_area = how.interpolation == Interpolation::area;
  const bool by_cubic = how.interpolation == Interpolation::bicubic;
  const double radius = by_area ? (step + 1) / 2 : (by_cubic ? 2 : 3) * width;
  const auto weight = [&](double d) {
    if (by_area) return std::min(d + 0.5, step / 2) - std::max(d - 0.5, -step / 2);
    return by_cubic ? cubic(d / width, how.antialias ? -0.5 : -0.75) : lanczos3(d / width);
  };
  // With antialiasing, Pillow and PyTorch leave out the taps beyond the edge. Without it, PyTorch
  // has a sharper cubic, and repeats the edge.
  const bool repeats_edge = by_cubic && !how.antialias;
  centre = std::clamp(centre, lowest - 0.5, highest + 0.5);
  const int first = static_cast<int>(std::floor(centre - radius)) + 1;
  Taps taps{std::clamp(first, lowest, highest), {0}};
  for (int k = first; k < centre + radius; ++k) {
    const int inside = std::clamp(k, lowest, highest);
    if (inside == k || repeats_edge) taps.add(inside, weight(k - centre));
  }
  return taps;
}

/// The source pixel that an output pixel takes.
int picked_pixel(const Axis& axis, int output) {
  const int unflipped = (axis.flip ? axis.count - 1 - output : output) + axis.offset;
  const int inside = std::clamp(unflipped, 0, axis.scaled - 1);
  const int i = axis.resized_flipped ? axis.scaled - 1 - inside : inside;
  // PyTorch computes its position in floats, which decides the pixel where it is a whole number.
  const float step = static_cast<float>(axis.length) / static_cast<float>(axis.scaled);
  const auto pixel = static_cast<int>(
      axis.resampling.interpolation == Interpolation::nearest
          ? (2 * std::int64_t{i} + 1) * axis.length / (2 * std::int64_t{axis.scaled})
          : std::min<std::int64_t>(static_cast<int>(static_cast<float>(i) * step),
                                   axis.length - 1));
  return axis.start + (axis.resized_flipped ? axis.length - 1 - pixel : pixel);
}

double ratio(const Axis& axis) { return static_cast<double>(axis.length) / axis.scaled; }

/// Where in the source an output position lies. Pixel centres are whole numbers.
double source_position(const Axis& axis, double output) {
  const double unflipped = axis.flip ? axis.count - 1 - output : output;
  return axis.start + (unflipped + axis.offset + 0.5) * ratio(axis) - 0.5;
}

Taps pixel_taps(const Axis& axis, int output) {
  const int last = axis.start + axis.length - 1;
  const double centre = source_position(axis, output);
  const int pixel = static_cast<int>(std::lround(std::clamp<double>(centre, axis.start, last)));
  Taps taps;
  if (axis.sigma > 0) {
    taps = axis.blur_taps > 0
               ? reflected_gaussian(pixel, axis.sigma, axis.blur_taps / 2, axis.start, last)
               : gaussian(pixel, axis.sigma, axis.start, last);
  } else if (axis.resampling.picks()) {
    taps = {picked_pixel(axis, output), {1}};
  } else {
    taps = resampling_taps(axis.resampling, centre, ratio(axis), axis.start, last);
  }
  if (centre < axis.start - 0.5 || centre > last + 0.5) taps.weights = {0};  // In the padding.
  return taps;
}

double plane_position(double pixel, Subsampling plane) {
  const int factor = 1 << plane.shift;
  return (pixel - plane.siting * (factor - 1)) / factor;
}

Taps interpolate(const Taps& pixels, Subsampling plane, int plane_extent) {
  Taps taps;
  int pixel = pixels.first;
  for (const double weight : pixels.weights) {
    const double at = std::clamp<double>(plane_position(pixel++, plane), 0, plane_extent - 1);
    const int below = static_cast<int>(at);
    if (taps.weights.empty()) taps = {below, {0}};
    taps.add(below, weight * (1 - (at - below)));
    taps.add(below + 1, weight * (at - below));
  }
  return taps;
}

/// Replaces each row of the other field by the mean of its neighbours. In chroma planes too, the
/// rows of the two fields alternate.
Taps within_field(const Taps& taps, int parity, int extent) {
  Taps result{std::max(taps.first - 1, 0), {0}};
  int row = taps.first;
  for (const double weight : taps.weights) {
    const int away = row % 2 != parity ? 1 : 0;
    result.add(row - away >= 0 ? row - away : row + away, weight / 2);
    result.add(row + away < extent ? row + away : row - away, weight / 2);
    ++row;
  }
  return result;
}

/// Normalises the rows and gives them one length, without reaching outside the source.
Filter pack(std::vector<Taps> rows, int extent, FieldMode fields) {
  for (int i = 0; i < std::ssize(rows) && fields != FieldMode::both && extent > 1; ++i) {
    const int parity = fields == FieldMode::own ? i % 2 : fields == FieldMode::bottom ? 1 : 0;
    rows[i] = within_field(rows[i], parity, extent);
  }
  Filter filter;
  for (const Taps& row : rows) filter.taps = std::max<int>(filter.taps, std::ssize(row.weights));
  filter.weights.resize(rows.size() * filter.taps);
  for (const Taps& row : rows) {
    const int first = std::min(row.first, extent - filter.taps);
    const double sum = std::reduce(row.weights.begin(), row.weights.end());
    float* out = &filter.weights[filter.first.size() * filter.taps + row.first - first];
    for (const double weight : row.weights) *out++ = sum > 0 ? static_cast<float>(weight / sum) : 0;
    filter.first.push_back(first);
  }
  return filter;
}

}  // namespace

void Axis::resize(int size, Resampling how) {
  scaled = count = size;
  if (scaled == length) return;
  resampling = how;
  resized_flipped = flip;
}

void Axis::crop(int from, int size) {
  if (flip) from = count - from - size;
  if (filters() || count != scaled || offset != 0) {
    offset += from;
  } else {
    start += from;
    length = scaled = size;
  }
  count = size;
}

void Axis::pad(int from, int size) {
  offset -= flip ? size - from - count : from;
  count = size;
}

Filter pixel_filter(const Axis& axis, Subsampling source, int count) {
  const int extent = divide_up(axis.extent, 1 << source.shift);
  std::vector<Taps> rows;
  rows.reserve(count);
  for (int i = 0; i < count; ++i) {
    Taps taps = pixel_taps(axis, std::min(i, axis.count - 1));
    rows.push_back(source.shift > 0 ? interpolate(taps, source, extent) : std::move(taps));
  }
  return pack(std::move(rows), extent, axis.fields);
}

Filter chroma_filter(const Axis& axis, Subsampling source, Subsampling output) {
  const int factor = 1 << output.shift;
  const double step = ratio(axis) * factor / (1 << source.shift);
  std::vector<Taps> rows;
  for (int i = 0; i < axis.count; i += factor) {
    if (axis.resampling.picks()) {
      rows.push_back({picked_pixel(axis, i) >> source.shift, {1}});
      continue;
    }
    const double centre = source_position(axis, i + output.siting * (factor - 1));
    rows.push_back(resampling_taps(axis.resampling, plane_position(centre, source), step,
                                   axis.start >> source.shift,
                                   (axis.start + axis.length - 1) >> source.shift));
  }
  return pack(std::move(rows), divide_up(axis.extent, 1 << source.shift), axis.fields);
}

}  // namespace reelfeed
