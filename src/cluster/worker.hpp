#pragma once
#include "cluster/transport.hpp"
#include "run/settings.hpp"

namespace reelfeed {

/// Works for rank 0 until it says stop. Failures are sent there, not thrown.
void work_for_master(Transport& transport, const MakeSettings& make_settings);

}  // namespace reelfeed
