#include "bench/results/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "bench/results/chart.hpp"
#include "io/byte_source.hpp"
#include "io/staged_file.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed::bench {
namespace {

using SavedJson = nlohmann::ordered_json;

double number_in(const SavedJson& row, const char* key, double otherwise = 0) {
  return row.at(key).is_number() ? row.at(key).get<double>() : otherwise;
}

std::string word_in(const SavedJson& row, const char* key) {
  return row.at(key).is_null() ? "" : row.at(key).get<std::string>();
}

std::string plot_kernels(const SavedJson& results) {
  std::vector<BarRow> bars;
  for (const SavedJson& row : results.at("rows")) {
    const double rate = number_in(row, "bandwidth");
    if (rate == 0) continue;
    const double time = number_in(row, "gpu_time", number_in(row, "cpu_time"));
    const auto rate_at = [&](const char* end) {
      return rate * time / std::max(number_in(row, end, time), time / 2);
    };
    const double share = number_in(row, "of_peak");
    bars.push_back(
        {fmt::format("{} {} {}, batch {}, block {}", word_in(row, "op"), word_in(row, "size"),
                     word_in(row, "type"), number_in(row, "batch"), word_in(row, "block")),
         {{0, rate}},
         fmt::format("{:.1f}{}", rate,
                     share > 0 ? fmt::format(", {:.0f}% of peak", 100 * share) : ""),
         Interval{rate_at("high"), rate_at("low")}});
  }
  return bar_chart("GB/s read and written on " + word_in(results.at("conditions"), "device"), bars);
}

std::string plot_io(const SavedJson& results) {
  std::vector<Curve> curves;
  for (const auto& series : results.at("series").items()) {
    curves.push_back({series.key(), series.value().at("seconds").get<std::vector<double>>(),
                      series.value().at("values").get<std::vector<double>>()});
  }
  std::vector<Interval> settings;
  for (const SavedJson& row : results.at("rows")) {
    const double start = number_in(row, "start_seconds");
    if (!settings.empty() && settings.back().from == start) continue;  // It is another drive's.
    const std::string pinned =
        fmt::format("{} x{}, {} of {}K", word_in(row, "backend"), number_in(row, "threads"),
                    number_in(row, "depth"), number_in(row, "request_kib"));
    settings.push_back({start, start,
                        fmt::format("{}: {}", word_in(row, "device"),
                                    word_in(row, "setting") == "tuned" ? "tuned" : pinned)});
  }
  return line_chart("GB/s of each drive, over the seconds of the sweep", curves, settings);
}

std::string plot_harness(const SavedJson& results) {
  std::vector<BarRow> bars;
  for (const SavedJson& row : results.at("rows")) {
    const double ratio = number_in(row, "ratio");
    if (ratio == 0) continue;
    bars.push_back({word_in(row, "title"),
                    {{0, ratio}},
                    fmt::format("{:.2f}× {}", ratio, word_in(row, "peer")),
                    Interval{number_in(row, "low"), number_in(row, "high")}});
  }
  return bar_chart("reelfeed's rate over the fastest peer's", bars, 1);
}

std::string plot_results(const SavedJson& results) {
  const std::string benchmark = word_in(results, "benchmark");
  return benchmark == "kernels"   ? plot_kernels(results)
         : benchmark == "io"      ? plot_io(results)
         : benchmark == "harness" ? plot_harness(results)
                                  : "";
}

}  // namespace

void save_plot(const Table& table, const std::string& file) {
  write_text_file(file, plot_results(SavedJson::parse(table.to_json())));
}

std::string plot_saved_results(const std::string& file) {
  constexpr const char* kNoChart = "holds no results of bench kernels or bench io";
  std::vector<std::uint8_t> bytes;
  open_source(file)->read_all(bytes);
  try {
    if (std::string svg = plot_results(SavedJson::parse(bytes)); !svg.empty()) return svg;
  } catch (const SavedJson::exception& error) {
    throw InputError(file, fmt::format("{}: {}", kNoChart, error.what()));
  }
  throw InputError(file, kNoChart);
}

void check_plot_file(const std::string& file) {
  std::error_code missing;
  if (!std::filesystem::exists(file, missing)) return;
  std::string start(kChartStart.size(), '\0');
  if (std::filesystem::is_regular_file(file, missing))
    std::ifstream(file).read(start.data(), std::ssize(start));
  if (start != kChartStart) throw OutputError(file, "exists already, and is not an earlier plot");
}

}  // namespace reelfeed::bench
