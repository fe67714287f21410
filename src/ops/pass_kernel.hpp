// Computes one output position of a Pass. This is the body of the CUDA kernel, and on the host the
// scalar reference against which the vectorised rows are tested.
#pragma once
#include <cstdint>

#include "ops/pass.hpp"

// std::array has no device members.
// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace reelfeed {

struct FilterView {
  const int* first;
  const float* weights;
  int taps;
};

struct FilterPairView {
  FilterView x;
  FilterView y;
};

/// A Pass with its memory, small enough to be a kernel's argument.
struct BoundPass {
  Plane in[3];
  Plane out[3];
  std::ptrdiff_t in_stride;  ///< From one frame of a launch to the next, in bytes.
  std::ptrdiff_t out_stride;
  FilterPairView luma;
  FilterPairView chroma;
  FilterPairView extra;
  Warp warp;
  PixelMath math;
  int columns;  ///< Of positions, each of which is the pixels that share an output chroma sample.
  int rows;
  int shift_x;  ///< log2 of a position's width.
  int shift_y;
  float most;  ///< The greatest sample of a direct pass.
  SampleType sample;
  bool deep_in;
  bool gray;
  bool direct;
  bool gray_out;

  REELFEED_HD Plane source(int plane, int frame) const {
    return {in[plane].data + frame * in_stride, in[plane].pitch_bytes, in[plane].step_bytes};
  }
};

/// `place(filter)` returns a FilterView of it, in the memory that the pass will run in.
template <typename Place>
BoundPass bind_tables(const Pass& pass, Place place) {
  BoundPass bound{};
  bound.luma = {place(pass.luma.x), place(pass.luma.y)};
  bound.chroma = {place(pass.chroma.x), place(pass.chroma.y)};
  bound.extra = {place(pass.extra.x), place(pass.extra.y)};
  bound.warp = pass.warp;
  bound.math = pass.math;
  bound.shift_x = pass.output.chroma_shift_x;
  bound.shift_y = pass.output.chroma_shift_y;
  bound.columns = pass.written().width >> bound.shift_x;
  bound.rows = pass.written().height >> bound.shift_y;
  bound.most = static_cast<float>((1 << pass.output.depth) - 1);
  bound.sample = pass.sample;
  bound.direct = pass.direct;
  bound.gray_out = pass.output.model == Model::gray;
  return bound;
}

inline void bind_frames(BoundPass& bound, const Pass& pass, const Frame& in, const Frame& out) {
  for (int i = 0; i < 3; ++i) {
    bound.in[i] = in.planes[i];
    bound.out[i] = out.planes[i];
    if (pass.transposed) std::swap(bound.in[i].pitch_bytes, bound.in[i].step_bytes);
  }
  bound.deep_in = in.format.depth > 8;
  bound.gray = in.format.model == Model::gray;
}

template <typename Sample>
REELFEED_HD float resample(const Plane& plane, const FilterPairView& s, int x, int y) {
  const float* across = s.x.weights + static_cast<std::ptrdiff_t>(x) * s.x.taps;
  const float* down = s.y.weights + static_cast<std::ptrdiff_t>(y) * s.y.taps;
  const std::uint8_t* row =
      plane.data + s.y.first[y] * plane.pitch_bytes + s.x.first[x] * plane.step_bytes;
  float sum = 0;
  REELFEED_ROLLED
  for (int j = 0; j < s.y.taps; ++j, row += plane.pitch_bytes) {
    float line = 0;
    for (int i = 0; i < s.x.taps; ++i) {
      line += across[i] * *reinterpret_cast<const Sample*>(row + i * plane.step_bytes);
    }
    sum += down[j] * line;
  }
  return sum;
}

/// The two chroma samples, as `b` and `c`.
template <typename Sample>
REELFEED_HD Pixel resample_chroma(const BoundPass& p, const FilterPairView& s, int x, int y,
                                  int frame) {
  if (p.gray) return {0, 0, 0};
  return {0, resample<Sample>(p.source(1, frame), s, x, y),
          resample<Sample>(p.source(2, frame), s, x, y)};
}

template <typename Sample>
REELFEED_HD Pixel shade_at(const BoundPass& p, int x, int y, int frame) {
  if constexpr (sizeof(Sample) == 2) {  // Only the RGB between passes is warped.
    if (p.warp.kind != Warp::Kind::none) {
      const Plane planes[3] = {p.source(0, frame), p.source(1, frame), p.source(2, frame)};
      return shade(warped_pixel(p.warp, planes, p.luma.x.first[x], p.luma.y.first[y]), p.math, x, y,
                   frame);
    }
  }
  Pixel v = resample_chroma<Sample>(p, p.chroma, x, y, frame);
  v.a = resample<Sample>(p.source(0, frame), p.luma, x, y);
  if (p.math.unsharp != 0) {
    const float amount = p.math.sharpened.contains(x, y) ? p.math.unsharp : 0;
    Pixel c = resample_chroma<Sample>(p, p.extra, x, y, frame);
    c.a = resample<Sample>(p.source(0, frame), p.extra, x, y);
    v = {c.a + amount * (c.a - v.a), c.b + amount * (c.b - v.b), c.c + amount * (c.c - v.c)};
  }
  return shade(v, p.math, x, y, frame);
}

REELFEED_HD inline void store(const BoundPass& p, int plane, int x, int y, int frame, float value) {
  const Plane& out = p.out[plane];
  store_sample(p.sample, out.data + frame * p.out_stride + y * out.pitch_bytes + x * out.step_bytes,
               value);
}

template <typename Sample>
REELFEED_HD void direct_block(const BoundPass& p, int column, int row, int frame) {
  const Affine& map = p.math.input;
  const bool mixes = map.m[0][1] != 0 || map.m[0][2] != 0;
  const auto put = [&](int plane, int x, int y, Pixel v) {
    store(p, plane, x, y, frame, fminf(map.row(plane, v), p.most));
  };
  for (int i = 0; i < 1 << (p.shift_x + p.shift_y); ++i) {
    const int x = (column << p.shift_x) + (i & ((1 << p.shift_x) - 1));
    const int y = (row << p.shift_y) + (i >> p.shift_x);
    Pixel v = mixes ? resample_chroma<Sample>(p, p.chroma, x, y, frame) : Pixel{0, 0, 0};
    v.a = resample<Sample>(p.source(0, frame), p.luma, x, y);
    put(0, x, y, v);
  }
  if (p.gray_out) return;
  const Pixel v = resample_chroma<Sample>(p, p.extra, column, row, frame);
  put(1, column, row, v);
  put(2, column, row, v);
}

/// From RGB to 4:2:0.
template <typename Sample>
REELFEED_HD void subsampled_block(const BoundPass& p, int column, int row, int frame) {
  const float left = p.math.left_weight;
  float u = 0;
  float v = 0;
  REELFEED_ROLLED
  for (int y = 2 * row; y < 2 * row + 2; ++y) {
    REELFEED_ROLLED
    for (int dx = left != 0 ? -1 : 0; dx < 2; ++dx) {
      const int x = 2 * column + dx;
      const Pixel yuv = shade_at<Sample>(p, x < 0 ? 0 : x, y, frame);
      const float weight = dx < 0 ? left : dx == 0 ? 0.5F : 0.5F - left;
      u += weight * yuv.b;
      v += weight * yuv.c;
      if (dx >= 0) store(p, 0, x, y, frame, yuv.a);
    }
  }
  store(p, 1, column, row, frame, u / 2);
  store(p, 2, column, row, frame, v / 2);
}

template <typename Sample>
REELFEED_HD void run_position(const BoundPass& p, int column, int row, int frame) {
  if (p.direct) return direct_block<Sample>(p, column, row, frame);
  if (p.shift_x > 0) return subsampled_block<Sample>(p, column, row, frame);
  const Pixel v = shade_at<Sample>(p, column, row, frame);
  store(p, 0, column, row, frame, v.a);
  store(p, 1, column, row, frame, v.b);
  store(p, 2, column, row, frame, v.c);
}

}  // namespace reelfeed
// NOLINTEND(modernize-avoid-c-arrays)
