#pragma once
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "bench/results/metrics.hpp"
#include "bench/results/plot.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed::cli {

/// How any benchmark's table is shown.
struct BenchOutput {
  void add_flags(CLI::App& app) {
    app.add_option("--columns", columns, "These keys, in this order; --explain shows the keys")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("LIST");
    app.add_option("--format", format, "table, markdown, csv or json")
        ->check(CLI::IsMember({"table", "markdown", "csv", "json"}).description(""))
        ->type_name("NAME");
    app.add_option("--json", json_file, "Also write the results here")->type_name("FILE");
    app.add_flag("--explain", explain, "Say what each column means");
  }

  CLI::Option* add_plot_flag(CLI::App& app, const char* help) {
    return app.add_option("--plot", plot_file, help)->type_name("FILE.svg");
  }

  /// Throws now what show() would throw after the measurement.
  void check(std::string_view benchmark) const {
    bench::find_columns(bench::metrics_of(benchmark), columns);
    if (!json_file.empty()) bench::check_results_file(json_file);
    if (plot_file.empty()) return;
    bench::check_plot_file(plot_file);
    const auto place = [](const std::string& file) {
      std::error_code unresolved;  // As /dev/stdout is when it is a pipe.
      return std::filesystem::weakly_canonical(std::filesystem::absolute(file), unresolved);
    };
    if (!json_file.empty() && place(json_file) == place(plot_file))
      throw UsageError("--json and --plot name the same file");
  }

  void show(const bench::Table& table) const {
    fmt::print("{}", format == "csv"        ? table.to_csv(columns)
                     : format == "json"     ? table.to_json()
                     : format == "markdown" ? table.to_markdown(columns)
                                            : table.to_text(columns));
    std::FILE* notes = format == "csv" || format == "json" ? stderr : stdout;
    if (format == "csv") {
      for (const auto& [name, finding] : table.findings)
        fmt::print(notes, "{}: {}\n", name, finding);
    }
    if (explain) fmt::print(notes, "\n{}", table.explanation(columns));
    if (!json_file.empty()) table.save(json_file);
    if (!plot_file.empty()) bench::save_plot(table, plot_file);
  }

  std::vector<std::string> columns;
  std::string format = "table";
  std::string json_file;
  std::string plot_file;
  bool explain = false;
};

/// The flags' defaults are the present values of `seconds` and `repeats`.
inline void add_repeat_flags(CLI::App& app, double& seconds, int& repeats) {
  app.add_option("--seconds", seconds, fmt::format("Of each repeat ({:g})", seconds))
      ->check(CLI::Range(0.01, 3600.0).description(""))
      ->type_name("F");
  app.add_option("--repeats", repeats, fmt::format("For each row ({})", repeats))
      ->check(CLI::Range(1, 1000).description(""))
      ->type_name("N");
}

}  // namespace reelfeed::cli
