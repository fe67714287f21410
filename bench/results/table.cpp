#include "bench/results/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "io/folder.hpp"
#include "io/staged_file.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed::bench {
namespace {

std::string cell_text(const Metric& metric, const Cell& cell) {
  const auto& [value, word] = cell;
  if (!value) return word.empty() ? "-" : word;
  const bool share = std::string_view(metric.unit) == "%";
  return fmt::format("{:.{}f}{}", share ? 100 * *value : *value, metric.decimals, share ? "%" : "");
}

std::vector<std::size_t> shown_columns(const Table& table, std::span<const std::string> keys) {
  std::vector<std::size_t> columns = find_columns(table.metrics, keys);
  for (std::size_t i = 0; keys.empty() && i < table.metrics.size(); ++i) {
    // Scripts read the columns of `bench decode` by their place.
    const auto is_filled = [&](const auto& row) { return row[i].number || !row[i].word.empty(); };
    if (table.benchmark == "decode" || std::ranges::any_of(table.rows, is_filled))
      columns.push_back(i);
  }
  return columns;
}

/// The headings and then each row, in columns of one width.
std::vector<std::vector<std::string>> aligned_lines(const Table& table,
                                                    std::span<const std::string> keys) {
  std::vector<std::vector<std::string>> lines(table.rows.size() + 1);
  for (const std::size_t i : shown_columns(table, keys)) {
    std::vector<std::string> column{table.metrics[i].heading};
    for (const auto& row : table.rows) column.push_back(cell_text(table.metrics[i], row[i]));
    const std::size_t width = std::ranges::max(column, {}, &std::string::size).size();
    for (std::size_t j = 0; j < lines.size(); ++j)
      lines[j].push_back(fmt::format("{:>{}}", column[j], width));
  }
  return lines;
}

std::string named_lines(const std::vector<std::pair<std::string, std::string>>& pairs,
                        const char* bullet) {
  std::string text;
  for (const auto& [name, value] : pairs) text += fmt::format("{}{}: {}\n", bullet, name, value);
  return text;
}

std::string escaped(std::string text, char special, char escape) {
  for (std::size_t at = text.find(special); at != std::string::npos;
       at = text.find(special, at + 2))
    text.insert(at, 1, escape);
  return text;
}

}  // namespace

std::vector<std::size_t> find_columns(std::span<const Metric> metrics,
                                      std::span<const std::string> keys) {
  std::vector<std::size_t> columns;
  for (const std::string& key : keys) {
    columns.push_back(std::ranges::find(metrics, key, &Metric::key) - metrics.begin());
    if (columns.back() < metrics.size()) continue;
    std::vector<std::string_view> valid(metrics.size());
    std::ranges::transform(metrics, valid.begin(), &Metric::key);
    throw UsageError(fmt::format("--columns {}: the columns are {}", key, fmt::join(valid, ", ")));
  }
  return columns;
}

void Table::add_row(const std::map<std::string_view, Cell>& cells) {
  std::vector<Cell>& row = rows.emplace_back();
  for (const Metric& metric : metrics) row.push_back(cells.at(metric.key));
}

const Cell& Table::cell(std::size_t row, std::string_view key) const {
  return rows[row].at(std::ranges::find(metrics, key, &Metric::key) - metrics.begin());
}

std::string Table::to_text(std::span<const std::string> keys) const {
  std::string text = named_lines(conditions, "") + '\n';
  for (const auto& line : aligned_lines(*this, keys))
    text += fmt::format("{}\n", fmt::join(line, "   "));
  return findings.empty() ? text : text + '\n' + named_lines(findings, "");
}

std::string Table::to_markdown(std::span<const std::string> keys) const {
  auto lines = aligned_lines(*this, keys);
  lines.insert(lines.begin() + 1, std::vector<std::string>(lines[0].size(), "--:"));
  std::string text = named_lines(conditions, "- ") + '\n';
  for (auto& line : lines) {
    for (std::string& entry : line) entry = escaped(entry, '|', '\\');
    text += fmt::format("| {} |\n", fmt::join(line, " | "));
  }
  return findings.empty() ? text : text + '\n' + named_lines(findings, "- ");
}

std::string Table::to_csv(std::span<const std::string> keys) const {
  std::vector<std::vector<std::string>> lines(rows.size() + 1);
  for (const std::size_t i : shown_columns(*this, keys)) {
    lines[0].emplace_back(metrics[i].key);
    for (std::size_t j = 0; j < rows.size(); ++j) {
      const auto& [number, word] = rows[j][i];
      const bool plain = word.find_first_of(",\"\r\n") == std::string::npos;
      lines[j + 1].push_back(number  ? fmt::format("{}", *number)
                             : plain ? word
                                     : '"' + escaped(word, '"', '"') + '"');
    }
  }
  std::string text;
  for (const auto& line : lines) text += fmt::format("{}\n", fmt::join(line, ","));
  return text;
}

std::string Table::to_json() const {
  using Json = nlohmann::ordered_json;
  Json document{{"format", kResultsFormat}, {"version", 1}, {"benchmark", benchmark}};
  for (const auto& [name, value] : conditions) document["conditions"][name] = value;
  for (const Metric& metric : metrics) {
    const bool share = std::string_view(metric.unit) == "%";
    document["metrics"][metric.key] = {{"unit", share ? "fraction" : metric.unit},
                                       {"meaning", metric.meaning},
                                       {"formula", metric.formula}};
  }
  for (const auto& row : rows) {
    Json& entry = document["rows"].emplace_back();
    for (std::size_t i = 0; i < metrics.size(); ++i) {
      const auto& [number, word] = row[i];
      entry[metrics[i].key] = number ? Json(*number) : word.empty() ? Json() : Json(word);
    }
  }
  for (const auto& [name, finding] : findings) document["findings"][name] = finding;
  for (const auto& [name, metric, seconds, values] : series) {
    document["series"][name] = {{"metric", metric}, {"seconds", seconds}, {"values", values}};
  }
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

void Table::save(const std::string& file) const { write_text_file(file, to_json()); }

void check_results_file(const std::string& file) {
  std::error_code missing;
  if (std::filesystem::is_block_file(file, missing)) throw OutputError(file, "is a drive");
  if (FileStamp::of(file).size <= 0) return;
  const auto document = nlohmann::json::parse(std::ifstream(file), nullptr, false);
  if (!document.contains("format") || document["format"] != kResultsFormat) {
    throw OutputError(file, "exists already, and holds no benchmark results");
  }
}

std::string Table::explanation(std::span<const std::string> keys) const {
  std::string text;
  for (const std::size_t i : shown_columns(*this, keys)) {
    const Metric& metric = metrics[i];
    text += fmt::format("{:<12}{} [{}]\n", std::string(metric.heading) + " ", metric.meaning,
                        metric.key);
    if (*metric.formula != '\0') text += fmt::format("{:<12}= {}\n", "", metric.formula);
  }
  return text;
}

}  // namespace reelfeed::bench
