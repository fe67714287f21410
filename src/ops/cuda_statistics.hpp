#pragma once
#include "gpu/cuda_stream.hpp"
#include "ops/statistics.hpp"

namespace reelfeed {

/// The device memory of one Measurement. It must start as zeros, and each launch leaves all but
/// `levels` as zeros again.
struct MeasurementMemory {
  Histograms histograms;
  unsigned finished_blocks;
  Levels levels;
};

/// Queues one kernel that measures a frame of 16-bit RGB and writes `memory->levels`. Nothing comes
/// back to the host.
void launch_measurement(const Frame& in, Measurement measurement, MeasurementMemory* memory,
                        const gpu::CudaStream& stream);

}  // namespace reelfeed
