#include "io/name_pattern.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace reelfeed {

std::optional<NamePattern> NamePattern::parse(std::string_view text) {
  NamePattern pattern;
  bool found = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::size_t end = text.find_first_not_of("0123456789", i + 1);
    if (text[i] == '%' && end < text.size() && text[end] == 'd' && end - i <= 3) {
      if (found) return std::nullopt;
      found = true;
      pattern.digits_ = std::max(1, parse_number<int>(text.substr(i + 1, end - i - 1)).value_or(1));
      i = end;
    } else {
      (found ? pattern.suffix_ : pattern.prefix_) += text[i];
      if (text.substr(i, 2) == "%%") ++i;
    }
  }
  return found ? std::optional(pattern) : std::nullopt;
}

std::string NamePattern::name(std::int64_t number) const {
  return fmt::format("{}{:0{}}{}", prefix_, number, digits_, suffix_);
}

std::optional<std::int64_t> NamePattern::number(std::string_view file_name) const {
  const std::size_t fixed = prefix_.size() + suffix_.size();
  if (file_name.size() <= fixed || !file_name.ends_with(suffix_)) return std::nullopt;
  const auto value =
      parse_number<std::int64_t>(file_name.substr(prefix_.size(), file_name.size() - fixed));
  return value && *value >= 0 && name(*value) == file_name ? value : std::nullopt;
}

}  // namespace reelfeed
