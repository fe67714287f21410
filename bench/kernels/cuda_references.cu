#include "bench/kernels/cuda_references.hpp"
#include "core/arithmetic.hpp"
#include "gpu/check.hpp"

namespace reelfeed::bench {
namespace {

__device__ unsigned long long nanoseconds() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void spin(unsigned long long length) {
  for (const auto start = nanoseconds(); nanoseconds() - start < length;) {
  }
}

/// Two channels at a time, each in 16 bits.
__device__ unsigned average(unsigned a, unsigned b, unsigned c, unsigned d) {
  constexpr unsigned kLow = 0x00FF00FF;
  const auto half = [&](int shift) {
    return ((a >> shift & kLow) + (b >> shift & kLow) + (c >> shift & kLow) + (d >> shift & kLow) +
            0x00020002) >>
               2 &
           kLow;
  };
  return half(0) | half(8) << 8;
}

/// One pixel a thread keeps too few bytes in flight to pass half the bandwidth. This reads 16.
__global__ void halve(const uint4* __restrict__ in, uint4* __restrict__ out, int columns,
                      int rows) {
  const int x = blockIdx.y * blockDim.x + threadIdx.x;
  const std::ptrdiff_t y = blockIdx.x * blockDim.y + threadIdx.y;
  if (x >= columns || y >= rows) return;
  const uint4* upper = in + 4 * y * columns + 2 * x;
  const uint4 a = upper[0], b = upper[1], c = upper[2 * columns], d = upper[2 * columns + 1];
  out[y * columns + x] = {average(a.x, a.y, c.x, c.y), average(a.z, a.w, c.z, c.w),
                          average(b.x, b.y, d.x, d.y), average(b.z, b.w, d.z, d.w)};
}

}  // namespace

void launch_spin(double seconds, const gpu::CudaStream& stream) {
  spin<<<1, 1, 0, stream.get()>>>(static_cast<unsigned long long>(seconds * 1e9));
  gpu::check(cudaGetLastError(), "launching a kernel");
}

void launch_halve_rgba(const std::uint8_t* in, std::uint8_t* out, Size size, Size block,
                       const gpu::CudaStream& stream) {
  if (block.area() == 0) block = {256, 1};
  const int columns = size.width / 8;
  const int rows = size.height / 2;
  const dim3 grid(divide_up(rows, block.height), divide_up(columns, block.width));
  halve<<<grid, dim3(block.width, block.height), 0, stream.get()>>>(
      reinterpret_cast<const uint4*>(in), reinterpret_cast<uint4*>(out), columns, rows);
  gpu::check(cudaGetLastError(), "launching a kernel");
}

}  // namespace reelfeed::bench
