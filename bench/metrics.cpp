#include "bench/metrics.hpp"

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "io/folder.hpp"
#include "io/staged_file.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed::bench {
namespace {

constexpr const char* kFormat = "reelfeed-bench";

std::string cell(const Metric& metric, std::optional<double> value) {
  if (!value) return "-";
  const bool share = std::string_view(metric.unit) == "%";
  return fmt::format("{:.{}f}{}", share ? 100 * *value : *value, metric.decimals, share ? "%" : "");
}

}  // namespace

std::string Table::to_text() const {
  std::string text;
  for (const auto& [name, value] : conditions) text += fmt::format("{}: {}\n", name, value);
  text += '\n';
  const auto add_line = [&](auto text_of) {
    for (std::size_t i = 0; i < metrics.size(); ++i) {
      text += fmt::format("{:>{}}", text_of(i),
                          std::string_view(metrics[i].heading).size() + (i > 0 ? 3 : 0));
    }
    text += '\n';
  };
  add_line([&](std::size_t i) { return metrics[i].heading; });
  for (const auto& row : rows) add_line([&](std::size_t i) { return cell(metrics[i], row[i]); });
  return text;
}

void Table::save(const std::string& file) const {
  using Json = nlohmann::ordered_json;
  Json document{{"format", kFormat}, {"version", 1}, {"benchmark", benchmark}};
  for (const auto& [name, value] : conditions) document["conditions"][name] = value;
  for (const Metric& metric : metrics) {
    const bool share = std::string_view(metric.unit) == "%";
    document["metrics"][metric.key] = {{"unit", share ? "fraction" : metric.unit},
                                       {"meaning", metric.meaning}};
  }
  for (const auto& row : rows) {
    Json& entry = document["rows"].emplace_back();
    for (std::size_t i = 0; i < metrics.size(); ++i)
      entry[metrics[i].key] = row[i] ? Json(*row[i]) : Json();
  }
  write_text_file(file, document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

void check_results_file(const std::string& file) {
  if (FileStamp::of(file).size <= 0) return;
  const auto document = nlohmann::json::parse(std::ifstream(file), nullptr, false);
  if (!document.contains("format") || document["format"] != kFormat) {
    throw OutputError(file, "exists already, and holds no benchmark results");
  }
}

std::string Table::explanation() const {
  std::string text;
  for (const Metric& metric : metrics)
    text += fmt::format("{:<12}{}\n", metric.heading, metric.meaning);
  return text;
}

}  // namespace reelfeed::bench
