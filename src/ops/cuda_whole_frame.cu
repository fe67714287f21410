// At a few bytes a pixel, these kernels keep up with memory only below about 30 instructions a
// pixel. So chroma is interpolated in integers, U and V in one word, and nothing goes through the
// slow unit that converts between integers and floats.
#include "core/arithmetic.hpp"
#include "gpu/check.hpp"
#include "ops/cuda_tiny_floats.cuh"
#include "ops/cuda_whole_frame.hpp"

namespace reelfeed {
namespace {

constexpr int kStrip = 16;  ///< A thread does two rows of this many pixels.
constexpr int kWarp = 32;
constexpr int kMostWarps = 8;
constexpr float kMagic = 0x1p23F;

/// In sixteenths: the weights of a position's own chroma sample and of those beside it.
struct Blend {
  unsigned before;
  unsigned own;
  unsigned after;

  __device__ unsigned operator()(unsigned a, unsigned b, unsigned c) const {
    return before * a + own * b + after * c;
  }
};

Blend blend_at(float offset) {
  const auto part = static_cast<unsigned>(std::lround(16 * std::abs(offset)));
  return {offset < 0 ? part : 0, 16 - part, offset > 0 ? part : 0};
}

struct WholeFrame {
  Plane in[3];
  Plane out[3];
  std::ptrdiff_t in_stride;
  std::ptrdiff_t out_stride;
  Size size;
  Affine map;  ///< From tiny luma and tiny 256 × chroma to 0..1.
  /// For even pixels, odd pixels and output chroma.
  Blend across[3];
  Blend down[3];
  bool shifts;   ///< Any chroma is interpolated.
  bool aligned;  ///< All input rows start at multiples of 16.
};

/// `kWords` words, of which only the first `valid` bytes may be there.
template <int kWords>
__device__ void load_words(const std::uint8_t* from, int valid, bool aligned,
                           unsigned (&words)[kWords]) {
  if (aligned) {
    if constexpr (kWords == 4) {
      const uint4 v = __ldg(reinterpret_cast<const uint4*>(from));
      words[0] = v.x, words[1] = v.y, words[2] = v.z, words[3] = v.w;
    } else {
      const uint2 v = __ldg(reinterpret_cast<const uint2*>(from));
      words[0] = v.x, words[1] = v.y;
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < kWords; ++i) {
    words[i] = 0;
#pragma unroll 1
    for (int k = 0; k < 4 && 4 * i + k < valid; ++k) words[i] |= unsigned{from[4 * i + k]} << 8 * k;
  }
}

/// The strip's chroma as U | V << 16, and if `kBeside`, one neighbour on each side. Edges repeat.
template <bool kBeside>
__device__ void load_chroma(const WholeFrame& p, const std::uint8_t* u, const std::uint8_t* v,
                            int x, unsigned (&pairs)[10]) {
  const int count = min(p.size.width - x, kStrip) / 2;
  const bool left = kBeside && p.across[0].before > 0 && x > 0;
  const bool right = kBeside && x + kStrip < p.size.width;
  if (p.in[1].step_bytes == 2) {
    unsigned words[4];
    load_words(u, 2 * count, p.aligned, words);
#pragma unroll
    for (int i = 0; i < 8; ++i)
      pairs[1 + i] = __byte_perm(words[i / 2], 0, i % 2 ? 0x4342 : 0x4140);
    pairs[0] = left ? __ldg(u - 2) | unsigned{__ldg(u - 1)} << 16 : pairs[1];
    pairs[9] = right ? __ldg(u + 16) | unsigned{__ldg(u + 17)} << 16 : pairs[8];
  } else {
    unsigned us[2];
    unsigned vs[2];
    load_words(u, count, p.aligned, us);
    load_words(v, count, p.aligned, vs);
#pragma unroll
    for (int i = 0; i < 8; ++i)
      pairs[1 + i] = __byte_perm(us[i / 4], vs[i / 4], 0x0400 + i % 4 * 0x0101) & 0xFF00FF;
    pairs[0] = left ? __ldg(u - 1) | unsigned{__ldg(v - 1)} << 16 : pairs[1];
    pairs[9] = right ? __ldg(u + 8) | unsigned{__ldg(v + 8)} << 16 : pairs[8];
  }
  if (kBeside && p.size.width % kStrip != 0) {
#pragma unroll
    for (int i = 1; i < 9; ++i) pairs[1 + i] = i < count || right ? pairs[1 + i] : pairs[i];
  }
}

/// Row `i` of the map, as a level in the low byte. The terms that are known to be 0 are left out.
template <bool kLuma, bool kU, bool kV>
__device__ unsigned level(const Affine& map, int i, float luma, unsigned pair) {
  float sum = map.m[i][3];
  if (kLuma)
    sum = kU || kV ? add_tiny(map.m[i][0], luma, sum) : add_tiny_saturated(map.m[i][0], luma, sum);
  if (kU)
    sum = kV ? add_tiny(map.m[i][1], tiny_half(pair, 0), sum)
             : add_tiny_saturated(map.m[i][1], tiny_half(pair, 0), sum);
  if (kV) sum = add_tiny_saturated(map.m[i][2], tiny_half(pair, 1), sum);
  return __float_as_uint(fmaf(sum, 255, kMagic));
}

__device__ unsigned pack(const unsigned* levels) {
  return __byte_perm(__byte_perm(levels[0], levels[1], 0x40),
                     __byte_perm(levels[2], levels[3], 0x40), 0x5410);
}

__device__ void store_bytes(std::uint8_t* to, const unsigned* words, int count, int valid) {
  if (valid >= 4 * count && reinterpret_cast<std::uintptr_t>(to) % (4 * count) == 0) {
    if (count == 4) *reinterpret_cast<uint4*>(to) = {words[0], words[1], words[2], words[3]};
    if (count == 2) *reinterpret_cast<uint2*>(to) = {words[0], words[1]};
    return;
  }
#pragma unroll
  for (int i = 0; i < count; ++i) {
#pragma unroll 1
    for (int k = 0; k < 4 && 4 * i + k < valid; ++k) to[4 * i + k] = words[i] >> 8 * k;
  }
}

/// A warp's RGB goes through shared memory, so that its stores are of whole sectors.
__device__ void store_staged(std::uint8_t* to, const uint4* staged, int bytes) {
  const unsigned odd = reinterpret_cast<std::uintptr_t>(to) | bytes;
  if (odd % 16 == 0) {
#pragma unroll
    for (int k = 0; k < 3; ++k) {
      if (const int i = threadIdx.x + k * kWarp; 16 * i < bytes)
        reinterpret_cast<uint4*>(to)[i] = staged[i];
    }
  } else if (odd % 4 == 0) {
#pragma unroll 1
    for (int i = threadIdx.x; 4 * i < bytes; i += kWarp)
      reinterpret_cast<unsigned*>(to)[i] = reinterpret_cast<const unsigned*>(staged)[i];
  } else {
#pragma unroll 1
    for (int i = threadIdx.x; i < bytes; i += kWarp)
      to[i] = reinterpret_cast<const std::uint8_t*>(staged)[i];
  }
}

/// Without `kShifts`, as when only inverting, a strip needs no chroma but its own.
template <bool kToRgb, bool kShifts>
__global__ void __launch_bounds__(kWarp* kMostWarps, 4)
    whole_frame(const __grid_constant__ WholeFrame p) {
  __shared__ uint4 staged[kToRgb ? kMostWarps : 1][3 * kWarp];
  const int warp_x = blockIdx.x * kWarp * kStrip;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (2 * row >= p.size.height) return;
  const bool inside = warp_x + threadIdx.x * kStrip < p.size.width;
  if (!kToRgb && !inside) return;
  const int x = inside ? warp_x + threadIdx.x * kStrip : warp_x;
  const int valid = min(p.size.width - x, kStrip);
  const std::ptrdiff_t from = blockIdx.z * p.in_stride;
  const auto out = [&](int plane, int y) {
    return p.out[plane].data + blockIdx.z * p.out_stride + y * p.out[plane].pitch_bytes;
  };

  unsigned luma[2][4];
  unsigned above[10];
  unsigned own[10];
  unsigned below[10];
#pragma unroll
  for (int k = 0; k < 2; ++k)
    load_words(p.in[0].data + from + (2 * row + k) * p.in[0].pitch_bytes + x, valid, p.aligned,
               luma[k]);
  const int chroma_pitch = p.in[1].pitch_bytes;
  const std::ptrdiff_t at = from + static_cast<std::ptrdiff_t>(row) * chroma_pitch +
                            x / 2 * static_cast<int>(p.in[1].step_bytes);
  const std::uint8_t* u = p.in[1].data + at;
  const std::uint8_t* v = p.in[2].data + at;
  load_chroma<kShifts>(p, u, v, x, own);
  if (kShifts) {
    const int up = row > 0 ? -chroma_pitch : 0;
    const int down = 2 * row + 2 < p.size.height ? chroma_pitch : 0;
    load_chroma<true>(p, u + up, v + up, x, above);
    load_chroma<true>(p, u + down, v + down, x, below);
  }

  unsigned line[10];
#pragma unroll
  for (int k = 0; k < 2; ++k) {
    constexpr int kChannels = kToRgb ? 3 : 1;
    unsigned levels[kChannels * kStrip];
    if (kShifts) {
#pragma unroll
      for (int i = 0; i < 10; ++i)
        line[i] = k == 0 ? p.down[0](above[i], own[i], 0) : p.down[1](0, own[i], below[i]);
    }
#pragma unroll
    for (int i = 0; i < kStrip; ++i) {
      const unsigned* near = line + i / 2;
      const unsigned pair = !kShifts     ? 0
                            : i % 2 == 0 ? p.across[0](near[0], near[1], 0)
                                         : p.across[1](0, near[1], near[2]);
      const float y = tiny_byte(luma[k][i / 4], i % 4);
      if constexpr (kToRgb) {
        levels[3 * i] = level<true, false, true>(p.map, 0, y, pair);
        levels[3 * i + 1] = level<true, true, true>(p.map, 1, y, pair);
        levels[3 * i + 2] = level<true, true, false>(p.map, 2, y, pair);
      } else {
        levels[i] = level<true, kShifts, kShifts>(p.map, 0, y, pair);
      }
    }
    unsigned words[4 * kChannels];
#pragma unroll
    for (int i = 0; i < 4 * kChannels; ++i) words[i] = pack(levels + 4 * i);
    if constexpr (kToRgb) {
      __syncwarp();
#pragma unroll
      for (int i = 0; i < 3; ++i) {
        staged[threadIdx.y][3 * threadIdx.x + i] = {words[4 * i], words[4 * i + 1],
                                                    words[4 * i + 2], words[4 * i + 3]};
      }
      __syncwarp();
      store_staged(out(0, 2 * row + k) + 3 * warp_x, staged[threadIdx.y],
                   3 * min(p.size.width - warp_x, kWarp * kStrip));
    } else {
      store_bytes(out(0, 2 * row + k) + x, words, 4, valid);
    }
  }
  if constexpr (!kToRgb) {
    if (kShifts) {
#pragma unroll
      for (int i = 0; i < 10; ++i) line[i] = p.down[2](above[i], own[i], below[i]);
    }
    unsigned levels[2][8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const unsigned pair =
          kShifts ? p.across[2](line[i], line[i + 1], line[i + 2]) : 256 * own[i + 1];
      levels[0][i] = level<false, true, true>(p.map, 1, 0, pair);
      levels[1][i] = level<false, true, true>(p.map, 2, 0, pair);
    }
#pragma unroll
    for (int c = 1; c < 3; ++c) {
      const unsigned words[2] = {pack(levels[c - 1]), pack(levels[c - 1] + 4)};
      store_bytes(out(c, row) + x / 2, words, 2, valid / 2);
    }
  }
}

}  // namespace

bool suits_whole_frame(const Pass& pass, const Frame& in, const Frame& out) {
  const std::ptrdiff_t step = in.planes[1].step_bytes;
  const auto& m = pass.math.input.m;
  // All matrices but YCgCo have no U in red and no V in blue.
  const bool usual = pass.direct || (m[0][1] == 0 && m[2][2] == 0);
  return usual && is_whole_frame(pass, in.format, out) &&
         in.planes[1].pitch_bytes == in.planes[2].pitch_bytes && in.planes[0].step_bytes == 1 &&
         (step == 1 || (step == 2 && in.planes[2].data == in.planes[1].data + 1));
}

void launch_whole_frame(const Pass& pass, const Frame& in, const Frame& out, const Launch& launch,
                        const gpu::CudaStream& stream) {
  WholeFrame p{};
  p.in_stride = launch.in_stride;
  p.out_stride = launch.out_stride;
  p.size = in.format.size;
  p.map = pass.math.input;
  p.aligned = launch.in_stride % 16 == 0;
  for (int i = 0; i < 3; ++i) {
    p.in[i] = in.planes[i];
    p.out[i] = out.planes[i];
    constexpr std::array<double, 4> kUnits{kTinyByte, 256 * kTinyHalf, 256 * kTinyHalf, 1};
    for (int c = 0; c < 4; ++c) p.map.m[i][c] = static_cast<float>(p.map.m[i][c] / 255 / kUnits[c]);
    const bool own_rows = i < 2 || in.planes[i].step_bytes == 1;
    p.aligned &= !own_rows ||
                 (reinterpret_cast<std::uintptr_t>(p.in[i].data) | p.in[i].pitch_bytes) % 16 == 0;
  }
  const Colour& from = in.format.colour;
  const Colour& to = pass.direct ? pass.output.colour : from;
  const std::array<float, 3> across{0, 1, to.siting_x};
  const std::array<float, 3> down{0, 1, to.siting_y};
  for (int i = 0; i < 3; ++i) {
    p.across[i] = blend_at((across[i] - from.siting_x) / 2);
    p.down[i] = blend_at((down[i] - from.siting_y) / 2);
  }
  p.shifts = !pass.direct || p.map.m[0][1] != 0 || p.map.m[0][2] != 0 ||
             to.siting_x != from.siting_x || to.siting_y != from.siting_y;

  const int warps = launch.block.height > 0 ? launch.block.height
                    : !pass.direct          ? 8
                    : p.shifts              ? 4
                                            : 1;
  if (launch.block.height > 0 && (launch.block.width != kWarp || warps > kMostWarps)) {
    throw UsageError("this kernel's blocks are from 32x1 to 32x8");
  }
  const dim3 grid(divide_up(p.size.width, kWarp * kStrip), divide_up(p.size.height / 2, warps),
                  launch.frames);
  const auto kernel = !pass.direct ? whole_frame<true, true>
                      : p.shifts   ? whole_frame<false, true>
                                   : whole_frame<false, false>;
  kernel<<<grid, dim3(kWarp, warps), 0, stream.get()>>>(p);
  gpu::check(cudaGetLastError(), "launching the pass over whole frames");
}

}  // namespace reelfeed
