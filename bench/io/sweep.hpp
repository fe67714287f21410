#pragma once
#include <functional>

#include "bench/results/table.hpp"

namespace reelfeed::bench {

/// An empty list stands for the usual values.
struct IoOptions {
  std::vector<std::string> paths;
  std::vector<std::string> backends;
  std::vector<int> threads;
  std::vector<int> depths;
  std::vector<std::string> sizes;
  std::vector<std::string> devices;
  bool tuned_only = false;
  std::string scratch = "1G";
  double seconds = 0.3;  ///< Of each repeat.
  int repeats = 3;
};

/// Reads from all the drives at once with the product's own reader, tuned and then at each setting.
/// `progress` gets the number of the setting that starts, and their count. Throws Error.
Table sweep_io(const IoOptions& options,
               const std::function<void(std::size_t, std::size_t)>& progress);

}  // namespace reelfeed::bench
