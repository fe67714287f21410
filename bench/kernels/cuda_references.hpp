// Kernels that only the benchmark has.
#pragma once
#include "core/frame.hpp"
#include "gpu/cuda_stream.hpp"

namespace reelfeed::bench {

/// Runs for this long by the GPU's own clock.
void launch_spin(double seconds, const gpu::CudaStream& stream);

/// `size` is the input's, whose width is a multiple of 8.
void launch_halve_rgba(const std::uint8_t* in, std::uint8_t* out, Size size, Size block,
                       const gpu::CudaStream& stream);

}  // namespace reelfeed::bench
