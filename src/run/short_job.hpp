// Starting and ending CUDA takes about half a second, so `--device auto` leaves short jobs to the
// CPU. The choice depends on the job and the number of cores alone, never on earlier jobs.
#pragma once
#include "input/sources.hpp"
#include "run/settings.hpp"

namespace reelfeed {

inline constexpr const char* kShortJob = "the job is too short to repay starting a GPU";

/// Whether it is worth waiting for the first index before a GPU is started. Reads no file.
bool may_be_short(const Settings& settings, std::span<const Source> sources);

/// Whether the job has few pixels for each core, assuming that all sources have as many pixels for
/// each byte as the first.
bool is_short_job(const Settings& settings, std::span<const Source> sources, const Index& first,
                  int cores);

}  // namespace reelfeed
