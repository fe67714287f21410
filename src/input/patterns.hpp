// Globs and brace patterns. reelfeed/table.hpp declares expand_pattern(), which applies both.
#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace reelfeed {

inline constexpr std::string_view kPatternMarks = "*?[{";

/// Expands "{a,b}" and "{08..11}" as a shell does. Other braces are text. Throws InputError for
/// more than a million names.
std::vector<std::string> expand_braces(const std::string& text);

}  // namespace reelfeed
