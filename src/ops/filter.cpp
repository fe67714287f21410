#include "ops/filter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/arithmetic.hpp"

namespace reelfeed {
namespace {

/// The weights of one output sample. They are added in ascending order.
struct Taps {
  int first = 0;
  std::vector<double> weights;

  void add(int position, double weight) {
    if (weight < 1e-9) return;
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

double ratio(const Axis& axis) { return static_cast<double>(axis.length) / axis.scaled; }

/// Where in the source an output position lies. Pixel centres are whole numbers.
double source_position(const Axis& axis, double output) {
  const double unflipped = axis.flip ? axis.count - 1 - output : output;
  return axis.start + (unflipped + axis.offset + 0.5) * ratio(axis) - 0.5;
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

void Axis::crop(int from, int size) {
  if (flip) from = count - from - size;
  if (filters()) {
    offset += from;
  } else {
    start += from;
    length = scaled = size;
  }
  count = size;
}

void Axis::pad(int from, int size) {
  offset = -from;
  count = size;
}

Filter pixel_filter(const Axis& axis, Subsampling source, int count) {
  const int extent = divide_up(axis.extent, 1 << source.shift);
  const int last = axis.start + axis.length - 1;
  std::vector<Taps> rows;
  rows.reserve(count);
  for (int i = 0; i < count; ++i) {
    const double centre = source_position(axis, std::min(i, axis.count - 1));
    Taps taps = axis.sigma > 0
                    ? gaussian(static_cast<int>(std::lround(centre)), axis.sigma, axis.start, last)
                    : triangle(centre, std::max(ratio(axis), 1.0), axis.start, last);
    if (centre < axis.start - 0.5 || centre > last + 0.5) taps.weights = {0};  // In the padding.
    rows.push_back(source.shift > 0 ? interpolate(taps, source, extent) : std::move(taps));
  }
  return pack(std::move(rows), extent, axis.fields);
}

Filter chroma_filter(const Axis& axis, Subsampling source, Subsampling output) {
  const int factor = 1 << output.shift;
  const double radius = std::max(1.0, ratio(axis) * factor / (1 << source.shift));
  std::vector<Taps> rows;
  for (int i = 0; i < axis.count; i += factor) {
    const double centre = source_position(axis, i + output.siting * (factor - 1));
    rows.push_back(triangle(plane_position(centre, source), radius, axis.start >> source.shift,
                            (axis.start + axis.length - 1) >> source.shift));
  }
  return pack(std::move(rows), divide_up(axis.extent, 1 << source.shift), axis.fields);
}

}  // namespace reelfeed
