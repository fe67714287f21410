#include "cli/run_session.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

#include "cli/commands.hpp"

namespace reelfeed::cli {
namespace {

std::atomic<int> caught_signal{0};

/// The first signal asks the run to stop; a second ends the process at once.
void catch_signals() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

void log_task(const TaskRecord& task) {
  fmt::print(stderr, "rank {} on {}, {}: {} frames from {} of {} in {:.3f} s\n", task.rank,
             task.host, task.device, task.frames, task.first_frame, task.input, task.seconds);
}

void print_summary(const RunReport& report) {
  double total = 0;
  double slowest = 0;
  for (const StageTime& stage : report.stages) {
    total += stage.seconds;
    slowest = std::max(slowest, stage.seconds);
  }
  if (report.frames == 0)
    return fmt::print(stderr, "no frames to do; {} were done before\n", report.resumed_frames);
  fmt::print(
      stderr,
      "{} frame{} in {:.2f} s, {:.0f} frames/s on {}{}; slowest stage: {} ({:.0f}% of the work)\n",
      report.frames, report.frames == 1 ? "" : "s", report.seconds, report.rate(), report.device,
      report.resumed_frames > 0 ? fmt::format(", after {} done before", report.resumed_frames) : "",
      report.slowest_stage, 100 * slowest / total);
}

}  // namespace

int interrupting_signal() { return caught_signal; }

RunSession::RunSession(const RunOptions& options, bool verbose, const Cluster* cluster)
    : verbose_(verbose || cluster) {
  // A launcher that starts one rank gives no cluster, and its command line must still work.
  constexpr std::array kLauncherVariables{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                          "SLURM_STEP_NUM_TASKS"};
  if (options.lease_seconds != RunOptions().lease_seconds && !cluster &&
      std::ranges::none_of(kLauncherVariables,
                           [](const char* name) { return std::getenv(name); })) {
    throw UsageError("--lease is for a job under mpirun");
  }
  if (!cluster || cluster->is_master()) catch_signals();
}

RunObserver RunSession::observer() {
  RunObserver observer;
  observer.on_progress = [this](const Progress& progress) {
    bar_.show(progress);
    return caught_signal == 0;
  };
  if (verbose_) {
    observer.on_task = [this](const TaskRecord& task) {
      bar_.clear();
      log_task(task);
    };
  }
  return observer;
}

int RunSession::finish(const RunReport& report) {
  bar_.clear();
  for (const std::string& why : report.skipped) complain("skipped " + why);
  const bool talks = verbose_ || isatty(STDERR_FILENO);
  for (const std::string& note : talks ? report.notes : report.warnings) complain("note: " + note);
  if (talks) print_summary(report);
  return report.skipped.empty() ? kDone : kSkippedSome;
}

}  // namespace reelfeed::cli
