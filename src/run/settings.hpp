#pragma once
#include <filesystem>

#include "core/span.hpp"
#include "ops/op.hpp"
#include "reelfeed/run.hpp"
#include "run/output_spec.hpp"
#include "runtime/decode_options.hpp"

namespace reelfeed {

/// Frames a second of image inputs, without `--rate`.
inline constexpr double kUsualImageRate = 30;

class FrameFunction;

/// RunOptions, checked and parsed.
struct Settings : DecodeOptions {
  /// Throws UsageError. Touches no file but to see whether the output is a folder.
  explicit Settings(RunOptions given);

  /// Whether the frames' times bear on the output.
  bool uses_times() const;

  RunOptions options;
  OutputSpec output;
  std::filesystem::path report;  ///< Where to write it, or empty.
  std::vector<Op> ops;
  Ratio image_rate;
  int quality = 90;                   ///< For JPEG output.
  std::string encoder;                ///< For video output.
  FrameFunction* function = nullptr;  ///< The caller's own operation, if any.
  std::string function_name;
  int shard = 0;  ///< Of the inputs, every `shards`-th from this one on is done.
  int shards = 1;
};

}  // namespace reelfeed
