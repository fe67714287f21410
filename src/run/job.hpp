#pragma once
#include "run/dispatcher.hpp"

namespace reelfeed {

/// The part of a run that exists once, however many processes work on it.
class Job {
 public:
  /// Finds the inputs and checks the outputs, without writing. Throws a subclass of Error.
  Job(const Settings& settings, Statistics& statistics, CancelToken& cancel);

  std::span<const Source> sources() const { return sources_; }
  Dispatcher& dispatcher() { return dispatcher_; }

  /// Call when the dispatcher has finished. Tidies up, and writes the report if one is wanted.
  /// Throws InputError if all was skipped.
  RunReport conclude(int ranks);

 private:
  const Settings& settings_;
  Statistics& statistics_;
  std::vector<Source> sources_;
  std::unique_ptr<OutputPlan> output_;
  Dispatcher dispatcher_;
};

/// Throws UsageError for a flag that applies to none of the sources.
void check_flags_against(std::span<const Source> sources, const RunOptions& options);

/// Keeps the output folder and the index cache out of the search for inputs, so that what the job
/// writes does not become the input of its next run.
LeaveOut own_folders(const Settings& settings, Statistics& statistics);

/// Without a placeholder, each source's frames go to a subfolder. This makes those mirror the tree
/// of the inputs.
void mirror_tree(const OutputSpec& output, std::span<Source> sources);

/// How often a run tells its observer how it is going.
inline constexpr std::chrono::milliseconds kObserverInterval{50};

/// Calls the observer. Throws Cancelled if it asks to stop.
void notify(const RunObserver& observer, std::span<const TaskRecord> tasks,
            const Progress& progress);

}  // namespace reelfeed
