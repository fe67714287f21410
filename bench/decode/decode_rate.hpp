#pragma once
#include "bench/results/table.hpp"

namespace reelfeed::bench {

struct DecodeRateOptions {
  std::vector<std::string> inputs;  ///< If empty, a synthetic video is made.
  std::string device = "auto";
  std::vector<int> sessions;  ///< If empty, 1, 2, 4, and one and two for each engine.
  double seconds = 1;         ///< Of each repeat.
  int repeats = 3;
};

/// Measures the product's own readers and decoders, with nothing done to the frames.
/// Throws Error, also if the pixels of a sample differ from libavcodec's.
Table measure_decode_rate(const DecodeRateOptions& options);

}  // namespace reelfeed::bench
