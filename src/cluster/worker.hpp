#pragma once
#include "cluster/transport.hpp"
#include "reelfeed/run.hpp"

namespace reelfeed {

/// Works for rank 0 until it says stop. Failures are sent there, not thrown.
void work_for_master(Transport& transport, const RunOptions& options);

}  // namespace reelfeed
