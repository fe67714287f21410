// Makes signatures from decoded frames, with the fused pass of the CPU or the GPU.
#pragma once
#include "device/worker_context.hpp"
#include "scenes/signature.hpp"

namespace reelfeed {

/// The picture is upright and SDR. The user's operations do not apply.
Recipe small_frame_recipe(const Stream& stream);

inline Signature signature_of(WorkerContext& context, const Frame& frame, const Recipe& recipe) {
  return Signature::of(context.to_host(frame, recipe));
}

/// How many frames make a task that hides the cost of starting a decoder.
std::size_t frames_per_scan_task(const Stream& stream);

}  // namespace reelfeed
