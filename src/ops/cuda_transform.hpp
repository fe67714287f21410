#pragma once
#include <array>
#include <vector>

#include "gpu/memory.hpp"
#include "ops/cuda_statistics.hpp"
#include "ops/launch.hpp"
#include "ops/plan_cache.hpp"

namespace reelfeed {

/// Applies recipes on the GPU. It allocates and plans only for a format or recipe that it has not
/// met lately.
class CudaTransform {
 public:
  explicit CudaTransform(gpu::CudaStream& stream) : stream_(stream) {}

  /// Takes a frame from device memory, or a planar one from the host. The result is in device
  /// memory, complete on return, and valid until the next call.
  Frame apply(const Frame& in, const Recipe& recipe);

  /// Queues the same, into planes of the caller's. A frame on the device must last until
  /// the stream has got there; one from the host is copied at once.
  void queue(const Frame& in, const Recipe& recipe, const Planes& into, const Launch& how = {});

  /// The last result, copied to pinned host memory.
  Frame download();

 private:
  struct PlacedPass {
    Pass pass;
    BoundPass bound{};
    MeasurementMemory* measured = nullptr;
  };

  std::vector<PlacedPass> plan(const Frame& in, const Recipe& recipe);
  Frame launch(const Frame& in, const Recipe& recipe, const Planes* into, const Launch& how);
  Frame upload(const Frame& in);

  gpu::CudaStream& stream_;
  PlanCache<std::vector<PlacedPass>> plans_;
  gpu::PinnedBuffer host_tables_;  ///< Those of all plans, one after another, and their copies.
  gpu::DeviceBuffer tables_;
  std::size_t table_bytes_ = 0;
  gpu::PinnedBuffer arriving_;  ///< Frames from the host, one after another, and their copies.
  gpu::DeviceBuffer input_;
  std::size_t arrived_bytes_ = 0;
  std::array<gpu::DeviceBuffer, 2> results_;  ///< The last pass writes the first.
  FrameFormat result_format_;
  Layout result_layout_;
  gpu::PinnedBuffer staging_;
};

}  // namespace reelfeed
