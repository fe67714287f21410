#pragma once
#include <array>
#include <span>
#include <vector>

#include "gpu/memory.hpp"
#include "ops/launch.hpp"
#include "ops/plan_cache.hpp"

namespace reelfeed {

/// Applies recipes on the GPU, to frames in device memory or to planar ones on the host. It
/// allocates and plans only for a format or recipe that it has not met lately.
class CudaTransform {
 public:
  explicit CudaTransform(gpu::CudaStream& stream) : stream_(stream) {}

  /// The result is in device memory, complete on return, and valid until the next call.
  Frame apply(const Frame& in, const Recipe& recipe);
  /// The same, but the result is in pinned host memory.
  Frame to_host(const Frame& in, const Recipe& recipe);

  /// Writes into planes of the caller's, which are complete after wait(). A frame on the device
  /// must last until the stream has done the work that this call queues, and one on the host only
  /// for the call. The rest of the work is held back, so that a clip's frames share their launches.
  /// `how` is for a frame on the device that needs one pass, of which nothing is held back.
  void queue(const Frame& in, const Recipe& recipe, const Planes& into, const Launch& how = {});
  void wait();
  /// Drops the work that is held back, and waits for the rest.
  void drain() noexcept;

 private:
  struct PlacedPass {
    Pass pass;
    BoundPass bound{};
  };
  using Passes = std::span<const PlacedPass>;

  /// Frames that have the same passes left, and lie at equal distances, as their results will.
  struct FrameGroup {
    bool add(Passes left, const Frame& next, const Planes& next_into);

    Passes passes;
    Frame in;  ///< The first frame.
    Planes into;
    Launch how{};
  };

  Passes passes_for(const Frame& in, const Recipe& recipe);
  std::vector<PlacedPass> plan(const Frame& in, const Recipe& recipe);
  Frame stage(const Frame& in);
  Frame run_first_pass(Passes passes, const Frame& in);
  void hold_back(Passes passes, const Frame& in, const Planes& into);
  void flush();
  Frame launch(Passes passes, Frame frame, const Planes* into, Launch how);
  Frame launch_alone(Passes passes, const Frame& in);
  void grow(gpu::DeviceBuffer& buffer, std::size_t bytes);

  gpu::CudaStream& stream_;
  PlanCache<std::vector<PlacedPass>> plans_;
  gpu::PinnedBuffer host_tables_;  ///< Those of all plans, one after another, and their copies.
  gpu::DeviceBuffer tables_;
  std::size_t table_bytes_ = 0;
  gpu::PinnedBuffer arriving_;  ///< Frames from the host, one after another, and their copies.
  gpu::DeviceBuffer input_;
  std::size_t arrived_bytes_ = 0;
  std::size_t sent_bytes_ = 0;
  gpu::DeviceBuffer begun_;  ///< The results of first passes, one after another.
  std::size_t begun_bytes_ = 0;
  std::vector<FrameGroup> held_;
  gpu::DeviceBuffer measured_;                ///< A MeasurementMemory.
  std::array<gpu::DeviceBuffer, 2> results_;  ///< The last pass writes the first.
  gpu::PinnedBuffer staging_;
};

}  // namespace reelfeed
