#pragma once
#include <functional>

#include "curate/curation.hpp"

namespace reelfeed {

/// Does one pass, in this process or on a cluster. The settings are Curation::settings() with the
/// sources added.
using RunPass = std::function<RunReport(CurationPass, const Settings&, const RunObserver&)>;

/// The part of a curation that exists once, however many processes work on it: it finds the inputs,
/// starts each pass, and writes the shards, the manifest, the contact sheet and the report.
RunReport lead_curation(const Curation& curation, const RunPass& run_pass,
                        const RunObserver& observer);

/// Does all of it in this process.
RunReport curate_here(const Curation& curation, const RunObserver& observer);

}  // namespace reelfeed
