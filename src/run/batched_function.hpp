#pragma once
#include <map>

#include "batch/tensor_format.hpp"
#include "reelfeed/process.hpp"
#include "run/call_queue.hpp"
#include "run/frame_function.hpp"

namespace reelfeed {

/// Gathers frames into tensors for the function of ProcessOptions, which the call queue calls.
class BatchedFunction final : public FrameFunction {
 public:
  /// All must outlive it. With a custom output, the function returns an array for each frame.
  /// Throws UsageError.
  BatchedFunction(const ProcessOptions& options, const Settings& settings, CallQueue& calls);

  void start(Device& device) override { device_ = &device; }
  /// Tries the function on one grey frame of each size.
  Size size_after(Size size) override;
  std::size_t tensor_bytes(const Task& task) override;
  std::unique_ptr<FrameSink> before(std::unique_ptr<FrameSink> next, const Task& task) override;

 private:
  class Batching;

  struct Returned {
    Tensor frames;
    std::array<std::int64_t, 4> strides{};
  };

  /// Returns a checked and complete copy of the result, since the function may reuse its memory.
  Returned call(const FrameBatch& batch);
  /// Runs on the caller's thread, the only one that may wait for the GPU and free the result.
  Returned checked_copy(const FrameBatch& batch, const FunctionResult& result) const;
  /// Looks at three rows of the first frame, which costs little on a GPU too.
  bool has_other_scale(const Returned& result) const;
  /// The same for a function that returns arrays. The result is in host memory.
  Tensor call_for_rows(const FrameBatch& batch);
  Tensor allocate_frames(std::int64_t count, Size size) const;
  Size size_of_frames(const Tensor& frames) const;

  const ProcessOptions& options_;
  CallQueue& calls_;
  const Settings& settings_;
  TensorFormat format_;
  Device* device_ = nullptr;
  std::mutex mutex_;
  std::map<std::pair<int, int>, Size> sizes_;
};

}  // namespace reelfeed
