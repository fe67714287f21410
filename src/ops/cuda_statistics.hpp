#pragma once
#include "gpu/cuda_stream.hpp"
#include "ops/launch_shape.hpp"
#include "ops/statistics.hpp"

namespace reelfeed {

/// The device memory in which frames are measured. It must start as zeros, and each launch leaves
/// all but `levels` as zeros again.
struct MeasurementMemory {
  static constexpr int kMostFrames = 16;

  // std::array has no device members.
  // NOLINTBEGIN(modernize-avoid-c-arrays)
  Levels levels[kMostFrames];
  Histograms histograms[kMostFrames];
  unsigned finished_blocks[kMostFrames];
  // NOLINTEND(modernize-avoid-c-arrays)
};

/// Queues one kernel that measures frames of 16-bit RGB, of which `in` is the first, and writes
/// `memory->levels`. Nothing comes back to the host.
void launch_measurement(const Frame& in, Measurement measurement, const Launch& launch,
                        MeasurementMemory* memory, const gpu::CudaStream& stream);

}  // namespace reelfeed
