#pragma once
#include "run/frame_sink.hpp"
#include "run/output_plan.hpp"

namespace reelfeed {

/// An output that a client of the run defines, for OutputFormat::custom. Like a video, it is one
/// file for each source, which is joined from a part for each task and can skip no frame.
class CustomOutput {
 public:
  CustomOutput() = default;
  CustomOutput(const CustomOutput&) = delete;
  CustomOutput& operator=(const CustomOutput&) = delete;
  virtual ~CustomOutput() = default;

  /// As plan_output().
  virtual std::unique_ptr<OutputPlan> plan(const Settings& settings,
                                           std::span<const Source> sources) const = 0;
  /// Returns null if it has done the task from the packets, so that nothing is to be decoded.
  virtual std::unique_ptr<FrameSink> open(const Task& task, CancelToken& cancel) const = 0;
};

}  // namespace reelfeed
