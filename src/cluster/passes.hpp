// A curation on a cluster. Each of its passes is a run, which the master announces.
#pragma once
#include "cluster/transport.hpp"
#include "curate/curation.hpp"

namespace reelfeed {

/// For rank 0. However it ends, `stalled` tells whether a rank has failed to stop.
RunReport lead_passes(Transport& transport, const MakeCuration& make_curation,
                      const RunObserver& observer, bool& stalled);

/// For the other ranks. It returns when the master says that there are no more passes.
void follow_passes(Transport& transport, const MakeCuration& make_curation);

}  // namespace reelfeed
