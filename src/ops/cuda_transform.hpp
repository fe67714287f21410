#pragma once
#include <array>

#include "gpu/memory.hpp"
#include "ops/launch.hpp"

namespace reelfeed {

/// Applies recipes on the GPU. It allocates and plans only when the format or recipe changes.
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
  void plan(const Frame& in, const Recipe& recipe);
  Frame launch(const Frame& in, const Recipe& recipe, const Planes* into, const Launch& how);
  Frame upload(const Frame& in);

  gpu::CudaStream& stream_;
  FrameFormat format_;
  Ratio pixel_aspect_;
  Recipe recipe_;
  std::vector<Pass> passes_;
  std::vector<BoundPass> bound_;
  gpu::DeviceBuffer tables_;
  gpu::PinnedBuffer arriving_;  ///< Frames from the host, one after another, and their copies.
  gpu::DeviceBuffer input_;
  std::size_t arrived_bytes_ = 0;
  std::array<gpu::DeviceBuffer, 2> results_;  ///< The last pass writes the first.
  gpu::PinnedBuffer staging_;
};

}  // namespace reelfeed
