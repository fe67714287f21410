#pragma once
#include "reelfeed/process.hpp"
#include "run/frame_sink.hpp"
#include "runtime/device_choice.hpp"

namespace reelfeed {

/// The caller's own operation, applied after those of the settings. Any thread may call it.
class FrameFunction {
 public:
  FrameFunction() = default;
  FrameFunction(const FrameFunction&) = delete;
  FrameFunction& operator=(const FrameFunction&) = delete;
  virtual ~FrameFunction() = default;

  /// Called before any of the others.
  virtual void start(Device& device) = 0;
  virtual Size size_after(Size size) = 0;
  /// About how much memory the tensors of one task take at a time.
  virtual std::size_t tensor_bytes(const Task& task) = 0;
  /// Applies the operations and the function to a task's frames, and passes them to `next`.
  virtual std::unique_ptr<FrameSink> before(std::unique_ptr<FrameSink> next, const Task& task) = 0;
};

/// process(), for settings that stand in for those of `options.run`.
RunReport process(const ProcessOptions& options, Settings settings, const RunObserver& observer);

/// What the journal knows of a function. It is empty if there is none.
std::string describe_function(const ProcessOptions& options);

/// run(), for settings that may have a function and a shard.
RunReport run(const Settings& settings, const RunObserver& observer, const HostShare& share);

}  // namespace reelfeed
