#pragma once
#include "ops/launch.hpp"

namespace reelfeed {

/// Launches a pass to RGB whose filters are long enough to gain from being applied one after the
/// other. Returns false, and does nothing, for any other. Which it is, and the result, do not
/// depend on whether the planes are NV12.
bool launch_tiles(const Pass& pass, const BoundPass& bound, const Launch& launch,
                  const gpu::CudaStream& stream);

}  // namespace reelfeed
