// Starting and ending CUDA takes about half a second, so `--device auto` leaves short jobs to the
// CPU.
#pragma once
#include "engine/settings.hpp"
#include "engine/sources.hpp"

namespace reelfeed {

inline constexpr const char* kShortJob = "the job is too short to repay starting a GPU";

inline constexpr double kGpuStartSeconds = 0.45;

/// An estimate, for a GPU that has been started. Throws UsageError if the settings do not fit.
double seconds_saved_by_gpu(const Settings& settings, std::span<const Source> sources,
                            const Index& first, int cores);

/// Whether it is worth waiting for the first index before a GPU is started. Reads no file.
bool may_be_short(const Settings& settings, std::span<const Source> sources);

/// Whether the CPU would be done before a GPU, if all sources are like the first for their size.
/// A process's jobs add up, so that one which does many short ones takes the GPU in the end.
bool is_short_job(const Settings& settings, std::span<const Source> sources, const Index& first,
                  int cores);

}  // namespace reelfeed
