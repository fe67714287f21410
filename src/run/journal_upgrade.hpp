// Resuming a job whose journal has version 1. Some defaults were different then.
#pragma once
#include <span>

#include "run/journal.hpp"
#include "run/output_plan.hpp"

namespace reelfeed {

/// Rewrites a history of version 1 to match `job`, if both come from the same command; a folder may
/// now give more sources than it did. Otherwise it leaves the history as it is.
void match_to_job(History& history, const JobIdentity& job, const Settings& settings,
                  std::span<const Source> sources);

/// Whether version 1 is certain to have written the same output for the plan as this release would.
bool is_unchanged_since_version_1(const Settings& settings, const SourcePlan& plan);

}  // namespace reelfeed
