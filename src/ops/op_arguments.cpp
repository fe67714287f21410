#include "ops/op_arguments.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {

OpArguments::OpArguments(Text text, std::string complaint) : complaint_(std::move(complaint)) {
  if (!text) return;
  for (const std::string_view untrimmed : split(*text, ':')) {
    const std::string_view part = trim(untrimmed);
    require(!part.empty());
    (part.front() >= 'a' && part.front() <= 'z' ? named_ : values_).push_back(part);
  }
}

void OpArguments::require(bool condition) const {
  if (!condition) throw UsageError(complaint_);
}

OpArguments::Text OpArguments::next() {
  if (values_.empty()) return std::nullopt;
  const std::string_view value = values_.front();
  values_.erase(values_.begin());
  return value;
}

OpArguments::Text OpArguments::option(std::string_view name) {
  const std::string prefix = std::string(name) + '=';
  const auto found =
      std::ranges::find_if(named_, [&](std::string_view part) { return part.starts_with(prefix); });
  if (found == named_.end()) return std::nullopt;
  const std::string_view value = found->substr(prefix.size());
  named_.erase(found);
  return value;
}

bool OpArguments::flag(std::string_view name) { return std::erase(named_, name) > 0; }

double OpArguments::number(Text text, Interval allowed, std::optional<double> usual) const {
  if (!text && usual) return *usual;
  const double value = parse_number<double>(text.value_or("")).value_or(allowed.least - 1);
  require(value >= allowed.least && value <= allowed.most);
  return value;
}

int OpArguments::whole(Text text, Interval allowed, std::optional<int> usual) const {
  if (!text && usual) return *usual;
  require(parse_number<int>(text.value_or("")).has_value());
  return static_cast<int>(number(text, allowed));
}

Interval OpArguments::range(Text text, Interval allowed, Interval usual) const {
  if (!text) return usual;
  const std::size_t dots = text->find("..");
  const double least = number(text->substr(0, dots), allowed);
  if (dots == std::string_view::npos) return {least, least};
  return {least, number(text->substr(dots + 2), {least, allowed.most})};
}

Interval OpArguments::range_around(Text text, double centre, Interval allowed) const {
  if (!text || text->find("..") != std::string_view::npos) {
    return range(text, allowed, {centre, centre});
  }
  const double distance = number(text, {0, allowed.most - centre});
  return {std::max(centre - distance, allowed.least), centre + distance};
}

Size OpArguments::pair(Text text, char separator, int least) const {
  const auto parts = split(text.value_or(""), separator);
  require(parts.size() == 2);
  const Interval allowed{static_cast<double>(least), kLongestSide};
  return {whole(parts[0], allowed), whole(parts[1], allowed)};
}

std::array<float, 3> OpArguments::colour(Text text) const {
  const auto parts = split(text.value_or("0"), '/');
  require(parts.size() == 1 || parts.size() == 3);
  std::array<float, 3> rgb{};
  for (std::size_t c = 0; c < 3; ++c) {
    rgb[c] = static_cast<float>(number(parts[c % parts.size()], {0, 255}));
  }
  return rgb;
}

}  // namespace reelfeed
