#pragma once
#include <array>

#include "reelfeed/frame_options.hpp"
#include "reelfeed/run.hpp"

namespace reelfeed {

/// Some consecutive wanted frames of one input.
struct FrameBatch {
  Tensor frames;
  std::string input;
  std::vector<std::int64_t> numbers;
};

/// What a function returns: as many frames as it was given, in the same layout, of any size.
struct FunctionResult {
  /// On the device of the frames. Floats are from 0 to 1. Work that writes it may still be queued,
  /// on any stream. It is copied before the next call, which may use the same memory.
  Tensor frames;
  std::optional<std::array<std::int64_t, 4>> strides{};  ///< In elements, unless it is dense.
};

struct ProcessOptions {
  RunOptions run{};  ///< Its operations come before the function.
  /// Called on the thread that called process(), for batches in no particular order. What it
  /// throws ends the run, and is thrown on.
  std::function<FunctionResult(const FrameBatch&)> function{};
  std::string function_name{};  ///< A run is resumed only with the same one.
  int batch_size = 16;

  DType dtype = DType::uint8;  ///< These four are as in FrameOptions.
  std::string layout = "THWC";
  std::vector<float> mean{};
  std::vector<float> std{};

  /// This process does inputs `shard`, `shard + shards`, ...
  int shard = 0;
  int shards = 1;

  /// Stands for the function's code and weights. A run is resumed only with the same one.
  std::string function_version{};
};

/// run(), with a function of the caller's as the last operation, and for one shard of the inputs.
RunReport process(const ProcessOptions& options, const RunObserver& observer = {});

}  // namespace reelfeed
