#include "core/arithmetic.hpp"
#include "gpu/check.hpp"
#include "ops/cuda_tiles.hpp"
#include "ops/cuda_whole_frame.hpp"

namespace reelfeed {
namespace {

template <typename Sample>
__global__ void fused_pass(const __grid_constant__ BoundPass pass) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column < pass.columns && row < pass.rows) run_position<Sample>(pass, column, row, blockIdx.z);
}

__global__ void import_pixels(const __grid_constant__ Import job) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x < job.size.width) import_pixel(job, job.sample, x, blockIdx.y);
}

}  // namespace

void check_kernels_run() {
  cudaFuncAttributes attributes{};
  gpu::check(cudaFuncGetAttributes(&attributes, fused_pass<std::uint8_t>),
             "loading kernels, which need a Turing GPU or later");
}

void launch_pass(const Pass& pass, BoundPass bound, const Frame& in, const Frame& out,
                 const Launch& launch, const gpu::CudaStream& stream) {
  if (!launch.general && suits_whole_frame(pass, in, out))
    return launch_whole_frame(pass, in, out, launch, stream);
  bind_frames(bound, pass, in, out);
  bound.in_stride = launch.in_stride;
  bound.out_stride = launch.out_stride;
  if (!launch.general && is_long_separable(pass, in.format) &&
      launch_tiles(pass, bound, launch, stream)) {
    return;
  }
  const dim3 block =
      launch.block.height > 0 ? dim3(launch.block.width, launch.block.height) : dim3(32, 4);
  const dim3 grid(divide_up(bound.columns, block.x), divide_up(bound.rows, block.y), launch.frames);
  const auto kernel = bound.deep_in ? fused_pass<std::uint16_t> : fused_pass<std::uint8_t>;
  kernel<<<grid, block, 0, stream.get()>>>(bound);
  gpu::check(cudaGetLastError(), "launching the fused pass");
}

void launch_import(const Import& job, const gpu::CudaStream& stream) {
  constexpr int kThreads = 128;
  import_pixels<<<dim3(divide_up(job.size.width, kThreads), job.size.height), kThreads, 0,
                  stream.get()>>>(job);
  gpu::check(cudaGetLastError(), "launching the import of frames");
}

}  // namespace reelfeed
