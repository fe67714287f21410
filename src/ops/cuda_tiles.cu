// A block makes one tile of output: first down the columns of the source, whose words its threads
// read side by side, into shared memory; then along those rows, with one thread for each channel.
#include <algorithm>
#include <utility>

#include "core/arithmetic.hpp"
#include "gpu/check.hpp"
#include "ops/cuda_tiles.hpp"
#include "ops/cuda_tiny_floats.cuh"

namespace reelfeed {
namespace {

constexpr int kMostTileThreads = 768;
constexpr std::size_t kMostSharedBytes = 48 << 10;

struct Tiles {
  BoundPass pass;
  int runs;        ///< Rows of samples to read: 2 if U and V lie in one, as in NV12.
  int words[3];    ///< How many of each a tile may need.
  int floats[3];   ///< Where each run's sums begin in shared memory,
  int weights[2];  ///< and the tile's weights across, for luma and chroma.
  int channels;
};

/// Weights are scaled by this, so that their products with denormal samples lose no digits.
constexpr float kLift = 0x1p100F;

template <typename Sample>
__global__ void __launch_bounds__(kMostTileThreads) tiles(const __grid_constant__ Tiles t) {
  extern __shared__ float4 memory[];
  constexpr int kPerWord = 4 / sizeof(Sample);
  float* shared = reinterpret_cast<float*>(memory);
  const BoundPass& p = t.pass;
  const int width = blockDim.x;
  const int height = blockDim.y;
  const int left = blockIdx.x * width;
  const int top = blockIdx.y * height;
  const int last = min(left + width, p.columns) - 1;
  const int place = threadIdx.y * width + threadIdx.x;
  const int thread = threadIdx.z * width * height + place;
  const int threads = 3 * width * height;

  // Where the tile's first sample of a run is in its row, in bytes, and its last word.
  const auto bounds = [&](int run) {
    const FilterView& across = run == 0 ? p.luma.x : p.chroma.x;
    const int a = across.first[left];
    const int b = across.first[last];
    const int skew = reinterpret_cast<std::uintptr_t>(p.in[run].data) % 4;
    const int step = p.in[run].step_bytes;
    return int2{skew + min(a, b) * step, (skew + (max(a, b) + across.taps) * step - 1) / 4};
  };
  const int channel = threadIdx.z;
  const int own_run = min(channel, t.runs - 1);
  const FilterView& across = channel == 0 ? p.luma.x : p.chroma.x;
  const int x = min(left + static_cast<int>(threadIdx.x), last);
  const int first_byte = reinterpret_cast<std::uintptr_t>(p.in[own_run].data) % 4 +
                         across.first[x] * p.in[own_run].step_bytes +
                         (channel - own_run) * sizeof(Sample) - bounds(own_run).x / 4 * 4;
  if (channel < 2) {
    const float* weights = across.weights + static_cast<std::ptrdiff_t>(left) * across.taps;
    for (int i = place; i < (last - left + 1) * across.taps; i += width * height)
      shared[t.weights[channel] + i] = weights[i];
  }

  const int row_words = t.words[0] + t.words[1] + t.words[2];
  for (int item = thread; item < height * row_words; item += threads) {
    const int row = item / row_words;
    int word = item - row * row_words;
    const int run = word < t.words[0] ? 0 : word < t.words[0] + t.words[1] ? 1 : 2;
    word -= run == 0 ? 0 : run == 1 ? t.words[0] : t.words[0] + t.words[1];
    const int2 range = bounds(run);
    if (range.x / 4 + word > range.y || top + row >= p.rows) continue;
    const FilterView& down = run == 0 ? p.luma.y : p.chroma.y;
    const float* weights = down.weights + static_cast<std::ptrdiff_t>(top + row) * down.taps;
    const Plane& plane = p.in[run];
    const std::uint8_t* at = plane.data - reinterpret_cast<std::uintptr_t>(plane.data) % 4 +
                             blockIdx.z * p.in_stride + down.first[top + row] * plane.pitch_bytes +
                             4 * (range.x / 4 + word);
    float sums[kPerWord] = {};
    // Loads go out five at a time, whatever the number of taps.
    constexpr int kAtOnce = 5;
    const auto* words = reinterpret_cast<const unsigned*>(at);
    const int pitch = plane.pitch_bytes / 4;
    const int taps = down.taps;
#pragma unroll 1
    for (int tap = 0; tap < taps; tap += kAtOnce, words += kAtOnce * pitch, weights += kAtOnce) {
      unsigned samples[kAtOnce];
      float factors[kAtOnce];
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) {
        samples[k] = tap + k < taps ? __ldg(words + k * pitch) : 0;
        factors[k] = tap + k < taps ? __ldg(weights + k) : 0;
      }
#pragma unroll
      for (int k = 0; k < kAtOnce; ++k) {
#pragma unroll
        for (int i = 0; i < kPerWord; ++i) {
          sums[i] = add_tiny(kLift * factors[k],
                             kPerWord == 4 ? tiny_byte(samples[k], i) : tiny_half(samples[k], i),
                             sums[i]);
        }
      }
    }
    float* out = shared + t.floats[run] + (row * t.words[run] + word) * kPerWord;
    if constexpr (kPerWord == 4) {
      *reinterpret_cast<float4*>(out) = {sums[0], sums[1], sums[2], sums[3]};
    } else {
      *reinterpret_cast<float2*>(out) = {sums[0], sums[1]};
    }
  }
  __syncthreads();

  const int y = top + threadIdx.y;
  const bool inside = left + threadIdx.x <= last && y < p.rows;
  if (inside) {
    const float* sums = shared + t.floats[own_run] + threadIdx.y * t.words[own_run] * kPerWord +
                        first_byte / sizeof(Sample);
    const float* weights = shared + t.weights[min(channel, 1)] + threadIdx.x * across.taps;
    const int step = p.in[own_run].step_bytes / sizeof(Sample);
    float sum = 0;
    for (int tap = 0; tap < across.taps; ++tap) sum = fmaf(weights[tap], sums[tap * step], sum);
    shared[t.channels + thread] =
        sum * static_cast<float>(1 / (kLift * (kPerWord == 4 ? kTinyByte : kTinyHalf)));
  }
  __syncthreads();
  if (!inside || channel > 0) return;
  const float* samples = shared + t.channels + place;
  const Pixel v = shade({samples[0], samples[width * height], samples[2 * width * height]}, p.math,
                        x, y, blockIdx.z);
  const float values[3] = {v.a, v.b, v.c};
#pragma unroll
  for (int c = 0; c < 3; ++c) {
    const Plane& out = p.out[c];
    store_sample(p.sample,
                 out.data + blockIdx.z * p.out_stride + y * out.pitch_bytes + x * out.step_bytes,
                 values[c]);
  }
}

/// The most source samples that `width` consecutive outputs draw on, or 0 if they are out of order.
int widest_reach(const Filter& filter, int width) {
  if (!std::ranges::is_sorted(filter.first) &&
      !std::ranges::is_sorted(filter.first, std::greater()))
    return 0;
  int widest = 0;
  for (int left = 0; left < filter.count(); left += width) {
    widest = std::max(widest, std::abs(filter.first[std::min(left + width, filter.count()) - 1] -
                                       filter.first[left]));
  }
  return widest + filter.taps;
}

}  // namespace

bool launch_tiles(const Pass& pass, const BoundPass& bound, const Launch& launch,
                  const gpu::CudaStream& stream) {
  const int sample = bound.deep_in ? 2 : 1;
  const Plane* in = bound.in;
  const bool paired = in[1].step_bytes == 2 * sample && in[2].data == in[1].data + sample;
  const bool readable = std::all_of(in, in + 3, [&](const Plane& plane) {
    return plane.pitch_bytes % 4 == 0 && (plane.step_bytes == sample || (paired && &plane != in));
  });
  if (!readable || launch.in_stride % 4 != 0) return false;
  const Size tile = launch.block.height > 0 ? launch.block : Size{16, 4};
  if (3 * tile.area() > kMostTileThreads)
    throw UsageError("this kernel's blocks have at most 256 pixels");
  const int luma = widest_reach(pass.luma.x, tile.width) * sample;
  const int chroma = widest_reach(pass.chroma.x, tile.width) * sample;
  if (luma == 0 || chroma == 0) return false;

  // A run may begin anywhere in a word. Either way, U and V take the same room.
  const int each = divide_up(chroma, 4) + 1;
  Tiles t{bound,
          paired ? 2 : 3,
          {divide_up(luma, 4) + 1, paired ? 2 * each : each, paired ? 0 : each},
          {},
          {},
          0};
  std::size_t floats = 0;
  const auto take = [&](std::size_t count) {
    return static_cast<int>(std::exchange(floats, floats + count));
  };
  for (int run = 0; run < 3; ++run)
    t.floats[run] = take(std::size_t{4} / sample * t.words[run] * tile.height);
  t.weights[0] = take(std::size_t(tile.width) * pass.luma.x.taps);
  t.weights[1] = take(std::size_t(tile.width) * pass.chroma.x.taps);
  t.channels = take(3 * tile.area());
  if (floats * sizeof(float) > kMostSharedBytes) return false;

  const dim3 grid(divide_up(bound.columns, tile.width), divide_up(bound.rows, tile.height),
                  launch.frames);
  const auto kernel = bound.deep_in ? tiles<std::uint16_t> : tiles<std::uint8_t>;
  kernel<<<grid, dim3(tile.width, tile.height, 3), floats * sizeof(float), stream.get()>>>(t);
  gpu::check(cudaGetLastError(), "launching the pass in tiles");
  return true;
}

}  // namespace reelfeed
