#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace reelfeed::bench {

/// One column of results. The table, its explanation and the JSON all come from these.
struct Metric {
  const char* key;
  const char* heading;
  const char* unit;  ///< "%" shows a fraction as a percentage.
  int decimals;
  const char* meaning;
};

struct Table {
  std::string benchmark;
  std::vector<std::pair<std::string, std::string>> conditions;
  std::span<const Metric> metrics;
  std::vector<std::vector<std::optional<double>>> rows;

  std::string to_text() const;
  std::string explanation() const;
  /// Writes JSON.
  void save(const std::string& file) const;
};

/// Throws OutputError if the file exists and holds anything but earlier results.
void check_results_file(const std::string& file);

}  // namespace reelfeed::bench
