#include "bench/results/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace reelfeed::bench {
namespace {

constexpr std::array kChartColours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000"};
constexpr double kChartTop = 50;

/// Maps the values from 0 to `most` onto the coordinates from `start` to `end`.
struct Axis {
  double start;
  double end;
  double most = 1e-9;

  void include(double value) { most = std::max(most, 1.03 * value); }
  double operator()(double value) const { return start + (end - start) * value / most; }

  /// About five round values.
  std::vector<double> ticks() const {
    const double power = std::pow(10, std::floor(std::log10(most / 5)));
    const double count = most / power;
    const double step = power * (count > 35 ? 10 : count > 14 ? 5 : count > 7 ? 2 : 1);
    std::vector<double> values;
    for (int i = 0; i * step <= most; ++i) values.push_back(i * step);
    return values;
  }
};

std::string svg_text(double x, double y, std::string_view text, std::string_view style = "") {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, style,
                     markup_text(text));
}

std::string svg_line(double x, double y, double to_x, double to_y, const char* colour,
                     int width = 1, std::string_view tooltip = "") {
  return fmt::format(
      "<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"{}\" stroke-width=\"{}\">{}</path>\n", x,
      y, to_x, to_y, colour, width,
      tooltip.empty() ? "" : fmt::format("<title>{}</title>", markup_text(tooltip)));
}

/// The opening tag, the title, and the horizontal axis with its grid.
std::string start_chart(const std::string& title, const Axis& x, double bottom, double height) {
  std::string svg = fmt::format(
      "{} font-size=\"13\" viewBox=\"0 0 1030 {}\">\n"
      "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}",
      kChartStart, height, svg_text(10, 22, title, R"(font-weight="bold")"));
  for (const double tick : x.ticks()) {
    svg += svg_line(x(tick), kChartTop, x(tick), bottom, "#ddd");
    svg += svg_text(x(tick), bottom + 16, fmt::format("{:g}", tick), R"(text-anchor="middle")");
  }
  return svg;
}

}  // namespace

std::string bar_chart(const std::string& title, const std::vector<BarRow>& rows, double reference) {
  constexpr double kRowHeight = 22;
  Axis x{370, 840};
  x.include(reference);
  for (const BarRow& row : rows) {
    for (const Interval& bar : row.bars) x.include(bar.to);
    if (row.error) x.include(row.error->to);
  }
  const double bottom = kChartTop + kRowHeight * static_cast<double>(rows.size());
  std::string svg = start_chart(title, x, bottom, bottom + 30);
  double y = kChartTop + kRowHeight / 2;
  for (const BarRow& row : rows) {
    svg += svg_text(x.start - 8, y + 4, row.label, R"(text-anchor="end")");
    for (const Interval& bar : row.bars) {
      // Bars that touch keep a gap between them, and the shortest stay visible.
      const double end = std::max(x(bar.to) - 0.5, x(bar.from) + 0.5);
      svg +=
          svg_line(x(bar.from), y, end, y, kChartColours[bar.to < reference ? 1 : 0], 16, bar.name);
    }
    if (row.error) svg += svg_line(x(row.error->from), y, x(row.error->to), y, "black", 2);
    svg += svg_text(x.end + 8, y + 4, row.value);
    y += kRowHeight;
  }
  if (reference > 0) svg += svg_line(x(reference), kChartTop, x(reference), bottom, "black");
  return svg + "</svg>\n";
}

std::string line_chart(const std::string& title, const std::vector<Curve>& curves,
                       const std::vector<Interval>& phases) {
  Axis x{60, 980};
  Axis y{400, kChartTop};
  for (const Curve& curve : curves) {
    for (const double value : curve.x) x.include(value);
    for (const double value : curve.y) y.include(value);
  }
  std::string svg = start_chart(title, x, y.start, y.start + 190);
  for (const double tick : y.ticks()) {
    svg += svg_line(x.start, y(tick), x.end, y(tick), "#ddd");
    svg += svg_text(x.start - 6, y(tick) + 4, fmt::format("{:g}", tick), R"(text-anchor="end")");
  }
  for (const Interval& phase : phases) {
    svg += svg_line(x(phase.from), y.start, x(phase.from), y.start - 8, "black");
    svg += svg_text(-y.start - 28, x(phase.from) + 8, phase.name,
                    R"-(font-size="10" text-anchor="end" transform="rotate(-90)")-");
  }
  double legend = x.start;
  for (std::size_t i = 0; i < curves.size(); ++i) {
    const Curve& curve = curves[i];
    const char* colour = kChartColours[i % kChartColours.size()];
    svg += fmt::format(R"(<polyline fill="none" stroke="{}" points=")", colour);
    for (std::size_t j = 0; j < std::min(curve.x.size(), curve.y.size()); ++j)
      svg += fmt::format("{:.1f},{:.1f} ", x(curve.x[j]), y(curve.y[j]));
    svg += "\"/>\n" + svg_text(legend, kChartTop - 8, curve.name, fmt::format("fill='{}'", colour));
    legend += (x.end - x.start) / std::max(6.0, static_cast<double>(curves.size()));
  }
  return svg + "</svg>\n";
}

std::string markup_text(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const int code = static_cast<unsigned char>(c);
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos) {
      result += fmt::format("&#{};", code);
    } else {
      result += code < ' ' ? ' ' : c;  // XML cannot hold control characters.
    }
  }
  return result;
}

}  // namespace reelfeed::bench
