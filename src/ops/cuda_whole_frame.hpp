#pragma once
#include "ops/launch.hpp"

namespace reelfeed {

/// Whether a pass takes whole 8-bit 4:2:0 frames to RGB24 or 4:2:0, by one affine map.
bool suits_whole_frame(const Pass& pass, const Frame& in, const Frame& out);

/// The result does not depend on how the planes are aligned, nor on whether they are NV12.
void launch_whole_frame(const Pass& pass, const Frame& in, const Frame& out, const Launch& launch,
                        const gpu::CudaStream& stream);

}  // namespace reelfeed
