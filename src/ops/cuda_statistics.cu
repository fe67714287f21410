// Each block counts some rows in shared memory, and adds its counts to the frame's. The block that
// finishes last turns those into Levels, which spares a launch for that and one to clear them.
#include <algorithm>

#include "core/arithmetic.hpp"
#include "gpu/check.hpp"
#include "ops/cuda_statistics.hpp"

namespace reelfeed {
namespace {

constexpr int kMeasuringThreads = 256;
constexpr int kRowsPerBlock = 8;
constexpr int kMostMeasuringBlocks = 256;

struct MeasuringJob {
  Plane planes[3];
  std::ptrdiff_t stride;  ///< From one frame to the next, in bytes.
  int width;
  int height;
  Measurement measurement;
  MeasurementMemory* memory;
};

__global__ void __launch_bounds__(kMeasuringThreads)
    measure_frame(const __grid_constant__ MeasuringJob job) {
  __shared__ Histograms own;
  __shared__ bool is_last;
  const int frame = blockIdx.y;
  Plane planes[3] = {job.planes[0], job.planes[1], job.planes[2]};
  for (Plane& plane : planes) plane.data += frame * job.stride;
  Histograms& all = job.memory->histograms[frame];
  const auto for_own_bins = [](auto visit) {
    for (int i = threadIdx.x; i < 3 * kLevels; i += kMeasuringThreads) {
      visit(i / kLevels, i % kLevels);
    }
  };

  for_own_bins([&](int c, int level) { own.counts[c][level] = 0; });
  __syncthreads();
  for (int y = blockIdx.x; y < job.height; y += gridDim.x) {
    for (int x = threadIdx.x; x < job.width; x += kMeasuringThreads) {
      count_pixel(planes, x, y,
                  [&](int c, unsigned level) { atomicAdd(&own.counts[c][level], 1U); });
    }
  }
  __syncthreads();
  for_own_bins([&](int c, int level) {
    if (own.counts[c][level] > 0) atomicAdd(&all.counts[c][level], own.counts[c][level]);
  });

  // All of a block's sums are visible before it counts as finished. The counter wraps to 0.
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) {
    is_last = atomicInc(&job.memory->finished_blocks[frame], gridDim.x - 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  __threadfence();
  for_own_bins(
      [&](int c, int level) { own.counts[c][level] = atomicExch(&all.counts[c][level], 0U); });
  __syncthreads();
  if (threadIdx.x < 3) {
    derive_levels(own, std::int64_t{job.width} * job.height, job.measurement, threadIdx.x,
                  job.memory->levels[frame]);
  }
}

}  // namespace

void launch_measurement(const Frame& in, Measurement measurement, const Launch& launch,
                        MeasurementMemory* memory, const gpu::CudaStream& stream) {
  const Size size = in.format.size;
  const MeasuringJob job{{in.planes[0], in.planes[1], in.planes[2]},
                         launch.in_stride,
                         size.width,
                         size.height,
                         measurement,
                         memory};
  const int blocks = std::min(divide_up(size.height, kRowsPerBlock), kMostMeasuringBlocks);
  measure_frame<<<dim3(blocks, launch.frames), kMeasuringThreads, 0, stream.get()>>>(job);
  gpu::check(cudaGetLastError(), "launching the measurement of frames");
}

}  // namespace reelfeed
