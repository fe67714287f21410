// Chooses the chart for each kind of results.
#pragma once
#include "bench/results/table.hpp"

namespace reelfeed::bench {

/// Writes the chart of `bench kernels` or `bench io`.
void save_plot(const Table& table, const std::string& file);

/// The chart for a JSON file of those, or of bench/harness. Throws InputError.
std::string plot_saved_results(const std::string& file);

/// Throws OutputError if the file exists and is not an earlier plot.
void check_plot_file(const std::string& file);

}  // namespace reelfeed::bench
