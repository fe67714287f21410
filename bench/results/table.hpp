#pragma once
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace reelfeed::bench {

inline constexpr const char* kResultsFormat = "reelfeed-bench";

/// One column of results; metrics.hpp has them all.
struct Metric {
  const char* key;
  const char* heading;
  const char* unit;  ///< "%" shows a fraction as a percentage.
  int decimals;
  const char* meaning;
  const char* formula = "";
};

/// A number, a word, or nothing.
struct Cell {
  Cell() = default;
  Cell(std::optional<double> value) : number(value) {}
  Cell(std::nullopt_t /*nothing*/) {}
  template <typename T>
  requires std::is_arithmetic_v<T> Cell(T value) : number(static_cast<double>(value)) {}
  Cell(std::string value) : word(std::move(value)) {}

  std::optional<double> number;
  std::string word;
};

/// One metric over time.
struct Series {
  std::string name;
  std::string metric;  ///< Its key.
  std::vector<double> seconds{};
  std::vector<double> values{};
};

struct Table {
  std::string benchmark;
  std::vector<std::pair<std::string, std::string>> conditions;
  std::span<const Metric> metrics;
  std::vector<std::vector<Cell>> rows;
  std::vector<std::pair<std::string, std::string>> findings{};  ///< Shown below the rows.
  std::vector<Series> series{};                                 ///< Only in the JSON.

  /// From a cell for each metric, by its key.
  void add_row(const std::map<std::string_view, Cell>& cells);
  const Cell& cell(std::size_t row, std::string_view key) const;

  // These show the metrics with these keys, in this order, or all that any row has.
  std::string to_text(std::span<const std::string> keys = {}) const;
  std::string to_markdown(std::span<const std::string> keys = {}) const;
  /// With keys as headings, shares as fractions, and every digit.
  std::string to_csv(std::span<const std::string> keys = {}) const;
  std::string explanation(std::span<const std::string> keys = {}) const;

  /// Always with all metrics.
  std::string to_json() const;
  /// Writes JSON.
  void save(const std::string& file) const;
};

/// The places of the metrics with these keys. Throws a UsageError that lists the valid ones.
std::vector<std::size_t> find_columns(std::span<const Metric> metrics,
                                      std::span<const std::string> keys);

/// Throws OutputError if the file exists and holds anything but earlier results.
void check_results_file(const std::string& file);

}  // namespace reelfeed::bench
