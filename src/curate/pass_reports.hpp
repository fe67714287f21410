#pragma once
#include "reelfeed/report.hpp"

namespace reelfeed {

/// Adds the report of a pass that began `start` seconds into the job. The counts of frames and the
/// device are left to the caller, as only one pass gives them.
void add_pass(RunReport& whole, const RunReport& pass, double start);

}  // namespace reelfeed
