#pragma once
#include "bench/results/table.hpp"

namespace reelfeed::bench {

struct Changes {
  Table table;
  bool any_slower = false;
};

/// Compares two files of `bench kernels --json`. A row has changed if its intervals do not overlap
/// and its medians differ by more than the share `threshold`. Throws InputError, also if the files
/// have no row that can be compared.
Changes compare_results(const std::string& before, const std::string& after, double threshold);

}  // namespace reelfeed::bench
