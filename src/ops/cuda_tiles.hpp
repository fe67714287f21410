#pragma once
#include "ops/launch.hpp"

namespace reelfeed {

/// Launches a pass for which is_long_separable() holds. Returns false, and does nothing, if its
/// planes or tables do not suit the kernel. Whether they do, and the result, do not depend on
/// whether the planes are NV12.
bool launch_tiles(const Pass& pass, const BoundPass& bound, const Launch& launch,
                  const gpu::CudaStream& stream);

}  // namespace reelfeed
