#include "bench/compare/changes.hpp"
#include "bench/decode/decode_rate.hpp"
#include "bench/kernels/suite.hpp"
#include "cli/bench_output.hpp"
#include "cli/commands.hpp"
#include "cli/subcommands.hpp"

namespace reelfeed::cli {
namespace {

constexpr int kSomeSlower = 5;

constexpr const char* kBenchFooter = R"(Examples:
  reelfeed bench decode talk.mp4
  reelfeed bench kernels --axis op=resize --explain
  reelfeed bench io videos/ --tuned-only)";

constexpr const char* kDecodeFooter = R"(Examples:
  reelfeed bench decode videos/
  reelfeed bench decode talk.mp4 --sessions 1,2,4 --format markdown)";

constexpr const char* kKernelsFooter = R"(Examples:
  reelfeed bench kernels --list
  reelfeed bench kernels --axis op=resize --axis type=u8,f16 --json new.json
  reelfeed bench kernels --axis op=resize --axis block=32x2,32x4 --columns block,gpu_time)";

constexpr const char* kChangesFooter = R"(Examples:
  reelfeed bench compare old.json new.json --threshold 3

Exit status: 0 none is slower, 5 some are, 1 the files cannot be compared.)";

constexpr const char* kPlotFooter = R"(Examples:
  reelfeed bench plot old.json > old.svg)";

constexpr const char* kMetricsFooter = R"(Examples:
  reelfeed bench metrics > metrics.md)";

/// A subcommand with the flags of BenchOutput, which calls `Arguments::run()`.
template <typename Arguments>
std::pair<CLI::App*, Arguments*> add_benchmark(CLI::App& bench, Command& command, const char* name,
                                               const char* description) {
  const auto given = std::make_shared<Arguments>();
  CLI::App* app = bench.add_subcommand(name, description);
  given->output.add_flags(*app);
  app->callback([given, name, &command] {
    command = [given, name] {
      given->output.check(name);
      return given->run();
    };
  });
  return {app, given.get()};
}

void add_bench_decode(CLI::App& bench, Command& command) {
  struct Arguments {
    int run() const {
      output.show(bench::measure_decode_rate(options));
      return kDone;
    }

    BenchOutput output;
    bench::DecodeRateOptions options;
  };
  const auto [app, given] = add_benchmark<Arguments>(
      bench, command, "decode", "Rate and NVDEC load for a growing number of sessions");
  bench::DecodeRateOptions& options = given->options;
  app->add_option("input", options.inputs, "As for run (a synthetic 1080p H.264 video)")
      ->type_name("INPUT");
  app->add_option("--device", options.device, "auto, cpu, cuda or cuda:N")->type_name("NAME");
  app->add_option("--sessions", options.sessions, "As in 1,2,4,7,14")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1, 256).description(""))
      ->type_name("LIST");
  add_repeat_flags(*app, options.seconds, options.repeats);
  app->footer(kDecodeFooter);
}

void add_bench_kernels(CLI::App& bench, Command& command) {
  struct Arguments {
    int run() const {
      if (list) {
        fmt::print("{}", bench::describe_axes());
        return kDone;
      }
      output.show(
          bench::measure_kernels(device, {percent / 100, rule.seconds, rule.samples}, axes));
      return kDone;
    }

    BenchOutput output;
    std::string device = "auto";
    std::vector<std::string> axes;
    bool list = false;
    bench::StoppingRule rule;
    double percent = 100 * rule.precision;
  };
  const auto [app, given] = add_benchmark<Arguments>(
      bench, command, "kernels", "Time, noise and bandwidth of the pixel kernels");
  app->add_option("--device", given->device, "auto, cpu, cuda or cuda:N")->type_name("NAME");
  app->add_option("--axis", given->axes, "What to sweep; may be repeated")
      ->allow_extra_args(false)
      ->type_name("AXIS=LIST");
  app->add_flag("--list", given->list, "Show the axes and their values");
  app->add_option("--precision", given->percent, "Stop when the median is known this well (0.5)")
      ->type_name("PERCENT");
  app->add_option("--seconds", given->rule.seconds, "Or after this long (1)")->type_name("F");
  app->add_option("--samples", given->rule.samples, "Or after this many (10000)")->type_name("N");
  given->output.add_plot_flag(*app, "Draw the bandwidth of each row");
  app->footer(kKernelsFooter);
}

void add_bench_compare(CLI::App& bench, Command& command) {
  struct Arguments {
    int run() const {
      std::error_code missing;
      for (const std::string& file : {before, after}) {
        if (std::filesystem::equivalent(file, output.json_file, missing))
          throw UsageError(file + ": is both an input and an output");
      }
      const bench::Changes changes = bench::compare_results(before, after, percent / 100);
      output.show(changes.table);
      return changes.any_slower ? kSomeSlower : kDone;
    }

    BenchOutput output;
    std::string before;
    std::string after;
    double percent = 1;
  };
  const auto [app, given] =
      add_benchmark<Arguments>(bench, command, "compare", "Which kernels got faster or slower");
  app->add_option("before", given->before, "From bench kernels --json")
      ->type_name("A.json")
      ->required();
  app->add_option("after", given->after, "Another")->type_name("B.json")->required();
  app->add_option("--threshold", given->percent, "A smaller change counts as none (1)")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("PERCENT");
  app->footer(kChangesFooter);
}

void add_bench_plot(CLI::App& bench, Command& command) {
  const auto file = std::make_shared<std::string>();
  CLI::App* app = bench.add_subcommand("plot", "Print saved results as an SVG chart");
  app->add_option("results", *file, "From --json of bench kernels or bench io")
      ->type_name("FILE.json")
      ->required();
  app->footer(kPlotFooter)->callback([file, &command] {
    command = [file] {
      fmt::print("{}", bench::plot_saved_results(*file));
      return kDone;
    };
  });
}

}  // namespace

void add_bench(CLI::App& app, Command& command) {
  CLI::App& bench = *app.add_subcommand("bench", "Measure this machine")
                         ->footer(kBenchFooter)
                         ->require_subcommand(1);
  add_bench_decode(bench, command);
  add_bench_kernels(bench, command);
  add_bench_io(bench, command);
  add_bench_compare(bench, command);
  add_bench_plot(bench, command);
  bench.add_subcommand("metrics", "Explain every column of every benchmark")
      ->footer(kMetricsFooter)
      ->callback([&command] {
        command = [] {
          fmt::print("{}", bench::metrics_page());
          return kDone;
        };
      });
}

}  // namespace reelfeed::cli
