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
  const std::optional<RunReport> report =
      cluster ? cluster->run(options, session.observer()) : run(options, session.observer());
  return report ? session.finish(*report) : kDone;
}

}  // namespace reelfeed::cli
