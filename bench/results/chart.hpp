// Every plot that reelfeed draws is one of these SVG charts.
#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace reelfeed::bench {

/// Every chart starts with this, which tells it from a file of someone else's.
inline constexpr std::string_view kChartStart =
    R"(<svg xmlns="http://www.w3.org/2000/svg" class="reelfeed-bench" font-family="sans-serif")";

struct Interval {
  double from = 0;
  double to = 0;
  std::string name{};
};

struct BarRow {
  std::string label;
  std::vector<Interval> bars;  ///< A bar's name is its tooltip.
  std::string value{};         ///< Written to the right of the bars.
  std::optional<Interval> error{};
};

struct Curve {
  std::string name;
  std::vector<double> x;
  std::vector<double> y;
};

/// Horizontal bars. `reference` is marked by a vertical line.
std::string bar_chart(const std::string& title, const std::vector<BarRow>& rows,
                      double reference = 0);

/// Curves over time. The start of each phase is marked and named under the axis.
std::string line_chart(const std::string& title, const std::vector<Curve>& curves,
                       const std::vector<Interval>& phases);

/// Escapes text for SVG and HTML.
std::string markup_text(std::string_view text);

}  // namespace reelfeed::bench
