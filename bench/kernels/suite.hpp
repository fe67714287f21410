#pragma once
#include "bench/results/table.hpp"
#include "reelfeed/bench.hpp"

namespace reelfeed::bench {

/// Measures reelfeed's kernels on frames of noise, over the axes that "AXIS=VALUE,VALUE" choices
/// give. Throws Error, also if a kernel's last frame is not that of the CPU's code.
Table measure_kernels(const std::string& device, const StoppingRule& rule,
                      std::span<const std::string> choices);

/// The axes and their values.
std::string describe_axes();

}  // namespace reelfeed::bench
