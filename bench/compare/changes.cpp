#include "bench/compare/changes.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "bench/results/metrics.hpp"
#include "io/byte_source.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed::bench {
namespace {

struct Timed {
  std::string name;
  double time = 0;
  std::optional<std::pair<double, double>> interval{};
};

struct Results {
  std::string device;
  std::vector<Timed> rows;

  const Timed* find(const std::string& name) const {
    const auto found = std::ranges::find(rows, name, &Timed::name);
    return found == rows.end() ? nullptr : &*found;
  }
};

Results read_results(const std::string& file) {
  std::vector<std::uint8_t> bytes;
  open_source(file)->read_all(bytes);
  try {
    const auto document = nlohmann::json::parse(bytes);
    if (document.at("format") != kResultsFormat || document.at("benchmark") != "kernels") {
      throw InputError(file, "holds no results of bench kernels");
    }
    if (document.at("version") > 1) throw InputError(file, "is from a later release of reelfeed");
    Results results{document.at("conditions").at("device"), {}};
    for (const auto& row : document.at("rows")) {
      Timed timed{row.at("op").is_null() ? "" : row.at("op"),
                  row.at(row.at("gpu_time").is_null() ? "cpu_time" : "gpu_time")};
      for (const char* axis : {"size", "type", "batch", "block"}) {
        const auto& value = row.at(axis);
        if (value.is_null()) continue;
        timed.name += ' ';
        timed.name += value.is_string() ? value.get<std::string>()
                                        : std::to_string(value.get<std::int64_t>());
      }
      if (row.at("low").is_number())
        timed.interval.emplace(row.at("low").get<double>(), row.at("high").get<double>());
      results.rows.push_back(std::move(timed));
    }
    return results;
  } catch (const nlohmann::json::exception& error) {
    throw InputError(file, std::string("holds no results of bench kernels: ") + error.what());
  }
}

std::string verdict_on(const Timed& a, const Timed& b, double threshold) {
  if (!a.interval || !b.interval) return "too few samples";
  if (std::abs(b.time - a.time) <= threshold * a.time) return "same";
  return b.interval->first > a.interval->second   ? "slower"
         : b.interval->second < a.interval->first ? "faster"
                                                  : "same";
}

}  // namespace

Changes compare_results(const std::string& before, const std::string& after, double threshold) {
  const Results a = read_results(before);
  const Results b = read_results(after);
  Changes changes{{"compare",
                   {{"before", before + ", on " + a.device}, {"after", after + ", on " + b.device}},
                   metrics_of("compare"),
                   {}}};
  bool compared = false;
  for (const Timed& old : a.rows) {
    const Timed* now = b.find(old.name);
    const std::string verdict = now ? verdict_on(old, *now, threshold) : "only before";
    changes.table.rows.push_back({old.name, old.time, now ? Cell(now->time) : Cell(),
                                  now && old.time > 0 ? Cell(now->time / old.time - 1) : Cell(),
                                  verdict});
    changes.any_slower |= verdict == "slower";
    compared |= now && old.interval && now->interval;
  }
  for (const Timed& now : b.rows) {
    if (!a.find(now.name))
      changes.table.rows.push_back({now.name, {}, now.time, {}, std::string("only after")});
  }
  if (!compared) throw InputError(after, "has no row with enough samples in common with " + before);
  if (a.device != b.device) changes.table.findings.emplace_back("warning", "the devices differ");
  return changes;
}

}  // namespace reelfeed::bench
