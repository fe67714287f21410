#pragma once
#include "cli/progress_bar.hpp"
#include "reelfeed/cluster.hpp"

namespace reelfeed::cli {

/// What the commands that start a run share: Ctrl-C, the progress bar, the log and the summary.
class RunSession {
 public:
  /// Throws UsageError for a flag that needs a cluster, if there is none.
  RunSession(const RunOptions& options, bool verbose, const Cluster* cluster);

  /// The session must outlive it.
  RunObserver observer();
  /// Prints what was skipped, the notes and the summary. Returns the exit status.
  int finish(const RunReport& report);

 private:
  bool verbose_;
  ProgressBar bar_;
};

}  // namespace reelfeed::cli
