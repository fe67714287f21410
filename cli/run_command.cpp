#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/run_session.hpp"

namespace reelfeed::cli {

int run_command(const RunArguments& arguments, Cluster* cluster) {
  const RunOptions& options = arguments.options;
  if (options.output == "-" && isatty(STDOUT_FILENO) && !cluster) {
    throw UsageError("-o - writes raw pixels; send them to a pipe or a file, not the terminal");
  }
  RunSession session(options, arguments.verbose, cluster);
  const RunObserver observer = session.observer();
  const CurateOptions& curation = arguments.curation;
  std::optional<RunReport> report;
  if (needs_curation(options, curation)) {
    report = cluster ? cluster->curate(options, curation, observer)
                     : curate(options, curation, observer);
  } else {
    report = cluster ? cluster->run(options, observer) : run(options, observer);
  }
  return report ? session.finish(*report) : kDone;
}

}  // namespace reelfeed::cli
