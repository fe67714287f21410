#pragma once
#include "gpu/cuda_stream.hpp"
#include "ops/import.hpp"
#include "ops/launch_shape.hpp"
#include "ops/pass_kernel.hpp"

namespace reelfeed {

/// Throws DeviceError if the kernels were not built for the current GPU.
void check_kernels_run();

/// Queues a pass whose tables and frames are in device memory, on the quickest kernel for it.
void launch_pass(const Pass& pass, BoundPass bound, const Frame& in, const Frame& out,
                 const Launch& launch, const gpu::CudaStream& stream);

void launch_import(const Import& job, const gpu::CudaStream& stream);

}  // namespace reelfeed
