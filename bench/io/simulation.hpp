#pragma once
#include "bench/results/table.hpp"

namespace reelfeed::bench {

/// Runs the reader's own scheduler and tuner against models of drives, on a virtual clock. The
/// result is always the same, and says nothing of this machine.
Table simulate_io();

}  // namespace reelfeed::bench
