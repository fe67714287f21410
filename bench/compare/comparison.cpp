#include "bench/compare/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/compare/child_process.hpp"
#include "bench/compare/psnr.hpp"
#include "core/host.hpp"
#include "io/folder.hpp"
#include "io/list_file.hpp"
#include "io/staged_file.hpp"
#include "reelfeed/system.hpp"
#include "run/output_plan.hpp"
#include "run/report_file.hpp"

namespace reelfeed::bench {
namespace {

namespace fs = std::filesystem;
using Outcome = ModeResult::Outcome;

struct Mode {
  const char* name;
  const char* title;
  const char* program;
  bool gpu;
  bool mpi;
};

constexpr std::array<Mode, 4> kModes{{{"serial", "Serial", "exec_serial", false, false},
                                      {"cuda", "CUDA", "exec_cuda_only", true, false},
                                      {"mpi", "MPI", "exec_mpi_only", false, true},
                                      {"mpi_cuda", "MPI + CUDA", "exec_full", true, true}}};

std::vector<fs::path> files_made(const fs::path& folder) {
  std::vector<fs::path> files{folder / "index.html", folder / "table.txt", folder / "hosts.txt"};
  for (const Mode& mode : kModes) {
    for (const char* extension : {".mp4", ".log", ".json"})
      files.push_back(folder / (std::string(mode.name) + extension));
  }
  return files;
}

void prepare_folder(const CompareOptions& options) {
  const Settings checked({.inputs = {options.input}, .output = "a.mp4", .ops = options.ops});
  auto sources = find_sources({options.input});
  if (sources.size() > 1)
    throw UsageError(options.input + " holds several videos; compare takes one");
  std::string hosts;
  if (!options.hostfile.empty()) {
    // mpirun stumbles over a byte order mark and carriage returns.
    hosts = clean_hostfile(options.hostfile, read_list_file(options.hostfile));
    sources.push_back({options.hostfile});
  }
  const auto files = files_made(options.folder);
  refuse_inputs(files, sources);
  for (const fs::path& file : files) {
    if (!FileStamp::of(file).exists()) continue;
    if (!options.overwrite)
      throw OutputError(file, "exists already; use --overwrite to replace it");
    fs::remove(file);
  }
  make_folder(options.folder);
  if (!hosts.empty()) write_text_file(fs::path(options.folder) / "hosts.txt", hosts);
}

bool runs_elsewhere(const Mode& mode, const CompareOptions& options) {
  return mode.mpi && !options.hostfile.empty();
}

/// Why a mode cannot run here.
std::optional<std::string> obstacle(const Mode& mode, const CompareOptions& options,
                                    const SystemInfo& system) {
  const bool elsewhere = runs_elsewhere(mode, options);
  for (const ComponentStatus& part : system.components) {
    const bool needed =
        (part.name == "CUDA" && mode.gpu && !elsewhere) || (part.name == "MPI" && mode.mpi);
    if (needed && !part.found) return part.detail;
  }
  if (mode.mpi && !find_program("mpirun")) return "mpirun is not on the PATH";
  return std::nullopt;
}

/// The words before a mode's program.
std::vector<std::string> launcher_for(const Mode& mode, const CompareOptions& options) {
  if (!mode.mpi) return {};
  std::vector<std::string> words{find_program("mpirun").value()};
  if (options.ranks > 0 || options.hostfile.empty()) {
    const int by_cores = std::min(usable_cores() + 1, mode.gpu ? 8 : INT32_MAX);
    words.insert(words.end(),
                 {"-np", std::to_string(options.ranks > 0 ? options.ranks : by_cores)});
  }
  if (!options.hostfile.empty())
    words.insert(words.end(), {"-hostfile", fs::absolute(options.folder) / "hosts.txt"});
  return words;
}

int run_job(std::vector<std::string> command, const fs::path& log) {
  // The master sleeps, so one rank more than there are cores is right. Containers run as root.
  return run_logged(std::move(command),
                    {"OMPI_MCA_rmaps_base_oversubscribe=1",
                     "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
                     "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"},
                    log);
}

/// Asks the hosts of a hostfile, whose GPUs cannot be seen from here. A master needs none.
bool some_worker_lacks_a_gpu(const Mode& mode, const CompareOptions& options) {
  constexpr int kLacksGpu = 77;  // Launchers pass it on, and do not use it themselves.
  const std::string script = fmt::format(
      R"(if [ "$OMPI_COMM_WORLD_RANK$PMI_RANK" != 0 ] || [ "$OMPI_COMM_WORLD_SIZE$PMI_SIZE" = 1 ]; )"
      R"(then REELFEED_MPI=none "$0" doctor | grep -q '^missing  *CUDA' && exit {}; fi; exit 0)",
      kLacksGpu);
  auto command = launcher_for(mode, options);
  command.insert(command.end(), {"/bin/sh", "-c", script, fs::read_symlink("/proc/self/exe")});
  return run_job(std::move(command), "/dev/null") == kLacksGpu;
}

std::vector<std::string> command_for(const Mode& mode, const CompareOptions& options,
                                     const fs::path& stem) {
  auto command = launcher_for(mode, options);
  command.insert(command.end(), {fs::read_symlink("/proc/self/exe").parent_path() / mode.program,
                                 "-o", stem.string() + ".mp4", "--report", stem.string() + ".json",
                                 "--ops", options.ops, "--overwrite", "--verbose"});
  if (!options.preset.empty()) command.insert(command.end(), {"--preset", options.preset});
  // MPI launchers take a lone "--" or ":" for themselves.
  command.push_back(options.input.starts_with('-') ? "./" + options.input : options.input);
  return command;
}

/// reelfeed's own last word in a log, if it has one.
std::string failure_in(const fs::path& log, int status) {
  std::string reason = fmt::format("exit status {}; see {}", status, log.string());
  if (FileStamp::of(log).size <= 0) return reason;
  for (const ListLine& line : read_list_file(log)) {
    constexpr std::string_view kPrefix = "reelfeed: ";
    if (line.text.starts_with(kPrefix)) reason = line.text.substr(kPrefix.size());
  }
  return reason;
}

void run_mode(const Mode& mode, const CompareOptions& options, ModeResult& result) {
  const fs::path stem = fs::absolute(options.folder) / mode.name;
  const auto start = Clock::now();
  const int status = run_job(command_for(mode, options, stem), stem.string() + ".log");
  result.seconds = seconds_since(start);
  if (status != 0) {
    result.reason = failure_in(stem.string() + ".log", status);
    const bool lacks_gpu =
        mode.gpu && runs_elsewhere(mode, options) && some_worker_lacks_a_gpu(mode, options);
    result.outcome = lacks_gpu ? Outcome::skipped : Outcome::failed;
    return;
  }
  result.report = read_report(stem.string() + ".json");
}

}  // namespace

std::vector<std::vector<std::string>> Comparison::table() const {
  std::vector<std::vector<std::string>> rows{{"mode", "ranks", "threads", "seconds", "frames/s",
                                              "speed-up", "efficiency", "PSNR against serial"}};
  for (const ModeResult& mode : modes) {
    const RunReport& report = mode.report;
    if (mode.outcome != Outcome::done) {
      rows.push_back({mode.title,
                      (mode.outcome == Outcome::skipped ? "skipped: " : "failed: ") + mode.reason});
      continue;
    }
    rows.push_back({mode.title, std::to_string(report.ranks), std::to_string(report.threads),
                    fmt::format("{:.2f}", mode.seconds),
                    fmt::format("{:.1f}", static_cast<double>(report.frames) / mode.seconds),
                    fmt::format("{:.2f}", mode.speed_up),
                    fmt::format("{:.0f}%", 100 * mode.speed_up / report.threads),
                    std::isinf(mode.psnr) ? "identical" : fmt::format("{:.1f} dB", mode.psnr)});
  }
  return rows;
}

std::string Comparison::to_text() const {
  const auto rows = table();
  std::string text;
  for (const auto& row : rows) {
    text += fmt::format("{:<10}", row[0]);
    for (std::size_t i = 1; i < row.size(); ++i)
      text += fmt::format("  {:>{}}", row[i], rows[0][i].size());
    text += '\n';
  }
  return text;
}

Comparison compare_modes(const CompareOptions& options,
                         const std::function<void(const ModeResult&)>& on_start) {
  prepare_folder(options);
  const fs::path folder = options.folder;
  const SystemInfo system = describe_system();
  Comparison comparison{options, {}};
  for (const Mode& mode : kModes) {
    ModeResult& result = comparison.modes.emplace_back(ModeResult{mode.name, mode.title});
    if (const auto reason = obstacle(mode, options, system)) {
      result.outcome = Outcome::skipped;
      result.reason = *reason;
      write_text_file(folder / (result.name + ".log"), "skipped: " + *reason + "\n");
      continue;
    }
    on_start(result);
    run_mode(mode, options, result);
    const ModeResult& serial = comparison.modes.front();
    if (serial.outcome != Outcome::done) throw Error(serial.reason);
    if (result.outcome != Outcome::done) continue;
    result.speed_up = serial.seconds / result.seconds;
    result.psnr = &result == &serial
                      ? INFINITY
                      : video_psnr(folder / "serial.mp4", folder / (result.name + ".mp4"));
  }
  write_text_file(folder / "table.txt", comparison.to_text());
  write_text_file(folder / "index.html", comparison_page(comparison));
  return comparison;
}

}  // namespace reelfeed::bench
