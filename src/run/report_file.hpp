// The file that --report names.
#pragma once
#include <filesystem>
#include <span>

#include "input/sources.hpp"
#include "reelfeed/run.hpp"

namespace reelfeed {

/// Throws InputError.
RunReport read_report(const std::filesystem::path& file);

/// A report may replace an earlier report, but any other file only with --overwrite. Throws
/// UsageError or OutputError.
void check_report_file(const RunOptions& options, std::span<const Source> sources);

}  // namespace reelfeed
