#include "curate/drop_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

struct DropRule {
  std::string_view name;
  std::optional<double> DropRules::*threshold;
  double usual;
};

constexpr std::array<DropRule, 3> kDropRules{{{"black", &DropRules::brightness, 8},
                                              {"static", &DropRules::motion, 0.3},
                                              {"blurry", &DropRules::sharpness, 20}}};

}  // namespace

DropRules DropRules::parse(std::string_view list) {
  DropRules rules;
  if (list.empty()) return rules;
  for (const std::string_view item : split(list, ',')) {
    const std::size_t equals = item.find('=');
    const auto* rule = std::ranges::find(kDropRules, trim(item.substr(0, equals)), &DropRule::name);
    if (rule == kDropRules.end()) {
      throw UsageError(fmt::format("--drop takes black, static and blurry, but not '{}'", item));
    }
    const std::optional<double> threshold =
        equals == item.npos ? rule->usual : parse_number<double>(trim(item.substr(equals + 1)));
    if (!threshold || *threshold < 0) {
      throw UsageError(fmt::format("--drop {}: expected a threshold of 0 or more, as in {}={}",
                                   item, rule->name, rule->usual));
    }
    rules.*rule->threshold = threshold;
  }
  return rules;
}

std::string DropRules::verdict(const ClipScores& scores) const {
  if (brightness && scores.brightness < *brightness) return "black";
  if (motion && scores.motion && *scores.motion < *motion) return "static";
  if (sharpness && scores.sharpness < *sharpness) return "blurry";
  return "";
}

std::string DropRules::text() const {
  std::string list;
  for (const DropRule& rule : kDropRules) {
    if (const auto& threshold = this->*rule.threshold)
      list += fmt::format("{}{}={}", list.empty() ? "" : ",", rule.name, *threshold);
  }
  return list;
}

}  // namespace reelfeed
