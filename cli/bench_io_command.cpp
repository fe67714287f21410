#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "bench/io/network.hpp"
#include "bench/io/simulation.hpp"
#include "bench/io/sweep.hpp"
#include "cli/bench_output.hpp"
#include "cli/commands.hpp"
#include "cli/subcommands.hpp"

namespace reelfeed::cli {
namespace {

constexpr const char* kIoFooter = R"(Examples:
  reelfeed bench io videos/ --tuned-only
  reelfeed bench io /ssd0/data /ssd1/data --depth 4,16 --size 1M --plot io.svg
  reelfeed bench io --simulate)";

struct BenchIoArguments {
  bench::IoOptions options;
  bool simulate = false;
  BenchOutput output;
};

/// Unlike the other benchmarks, this one refuses to overwrite even an empty file.
void refuse_empty_file(const std::string& file) {
  std::error_code missing;
  if (!file.starts_with("/dev/std") && std::filesystem::file_size(file, missing) == 0)
    throw OutputError(file, "exists already, and holds no benchmark results");
}

int bench_io_command(const BenchIoArguments& given) {
  if (given.options.paths.empty() && !given.simulate) {
    throw UsageError("expected files or folders on the drives to measure, or --simulate");
  }
  const bool network = std::ranges::any_of(given.options.paths, bench::is_network_path);
  if (network && !given.output.plot_file.empty())
    throw UsageError("--plot is for drives, not for URLs");
  given.output.check(given.simulate ? "io-simulated" : network ? "io-network" : "io");
  refuse_empty_file(given.output.json_file);
  const bool watched = isatty(STDERR_FILENO) != 0 && !given.simulate;
  const auto show_progress = [&](std::size_t number, std::size_t count) {
    if (watched) fmt::print(stderr, "\rsetting {} of {}", number, count);
  };
  const bench::Table table = given.simulate ? bench::simulate_io()
                             : network      ? bench::sweep_network(given.options, show_progress)
                                            : bench::sweep_io(given.options, show_progress);
  if (watched) fmt::print(stderr, "\r\033[K");
  given.output.show(table);
  return kDone;
}

}  // namespace

void add_bench_io(CLI::App& bench, Command& command) {
  const auto given = std::make_shared<BenchIoArguments>();
  auto& options = given->options;
  auto* io = bench
                 .add_subcommand(
                     "io", "Bandwidth, latency and CPU cost of reading from drives or a server")
                 ->footer(kIoFooter);
  auto* paths =
      io->add_option("path", options.paths,
                     "Files, folders or URLs to read; an empty folder gets a scratch file")
          ->type_name("PATH");
  auto* tuned = io->add_flag("--tuned-only", options.tuned_only, "Leave out the sweep");
  const auto add_list = [&](const char* flag, auto& values, const char* help) {
    return io->add_option(flag, values, help)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("LIST");
  };
  const auto count = CLI::Range(1, 128).description("");
  add_list("--backend", options.backends, "Of uring, pread and cufile (uring,pread)")
      ->excludes(tuned);
  add_list("--threads", options.threads, "For each drive (1,2 rings; a pool as large as the depth)")
      ->check(count)
      ->excludes(tuned);
  add_list("--depth", options.depths, "Requests in flight (1,4,16,64; for URLs 1,8,32,128)")
      ->check(count)
      ->excludes(tuned);
  add_list("--size", options.sizes, "Of a request (128K,1M,4M; for URLs 128K,1M)")->excludes(tuned);
  add_list("--device", options.devices, "Where to read to (cpu, and cuda if there is a GPU)");
  add_repeat_flags(*io, options.seconds, options.repeats);
  io->add_option("--scratch", options.scratch, "The size of a scratch file (1G)")
      ->type_name("SIZE");
  given->output.add_flags(*io);
  auto* plot = given->output.add_plot_flag(*io, "Draw each drive's bandwidth over time");
  io->add_flag("--simulate", given->simulate, "Run the tuner against modelled drives instead")
      ->excludes(paths, plot);
  io->callback([given, &command] { command = [given] { return bench_io_command(*given); }; });
}

}  // namespace reelfeed::cli
