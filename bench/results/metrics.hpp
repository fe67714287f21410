// Every metric of every benchmark. Tables, --explain, the JSON and docs/metrics.md come from here.
#pragma once
#include "bench/results/table.hpp"

namespace reelfeed::bench {

/// For "kernels", "compare", "decode", "io" or "io-simulated".
std::span<const Metric> metrics_of(std::string_view benchmark);

/// The text of docs/metrics.md.
std::string metrics_page();

}  // namespace reelfeed::bench
