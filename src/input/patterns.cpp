#include "input/patterns.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <system_error>
#include <utility>

#include "core/text.hpp"
#include "input/working_folder.hpp"
#include "io/byte_source.hpp"
#include "io/folder.hpp"
#include "io/url.hpp"
#include "reelfeed/error.hpp"
#include "reelfeed/table.hpp"

namespace reelfeed {
namespace {

constexpr std::size_t kMostNames = 1'000'000;

void check_name_count(std::size_t count, const std::string& pattern) {
  if (count > kMostNames) throw InputError(pattern, "stands for more than a million names");
}

/// What the text between two braces stands for, or nothing if it is neither a list nor a range.
std::vector<std::string> brace_choices(std::string_view inside, const std::string& pattern) {
  if (const auto parts = split(inside, ','); parts.size() > 1) return {parts.begin(), parts.end()};
  const std::size_t dots = inside.find("..");
  if (dots == std::string_view::npos) return {};
  const std::string_view from = inside.substr(0, dots);
  const std::string_view to = inside.substr(dots + 2);
  const auto first = parse_number<std::uint32_t>(from);
  const auto last = parse_number<std::uint32_t>(to);
  if (!first || !last) return {};
  const std::int64_t distance = std::int64_t{*last} - *first;
  check_name_count(std::abs(distance) + 1, pattern);
  const auto is_padded = [](std::string_view end) { return end.size() > 1 && end[0] == '0'; };
  const std::size_t width = is_padded(from) || is_padded(to) ? std::max(from.size(), to.size()) : 1;
  std::vector<std::string> numbers;
  for (std::int64_t i = 0; i <= std::abs(distance); ++i) {
    numbers.push_back(fmt::format("{:0{}}", *first + (distance < 0 ? -i : i), width));
  }
  return numbers;
}

class GlobWalk {
 public:
  explicit GlobWalk(const WorkingFolder& here) : here_(here) {}

  std::vector<std::string> match(const std::string& pattern) && {
    std::vector<std::string_view> parts = split(pattern, '/');
    const auto both_any = [](auto a, auto b) { return a == "**" && b == "**"; };
    parts.erase(std::unique(parts.begin(), parts.end(), both_any), parts.end());
    if (parts.back() == "**") parts.emplace_back("*");
    // A folder stands for all that it holds, which "**" would then give a second time.
    takes_folders_ = std::ranges::count(parts, "**") == 0 || parts.back().empty();
    walk("", parts);
    std::ranges::sort(found_, natural_less);
    found_.erase(std::unique(found_.begin(), found_.end()), found_.end());
    return std::move(found_);
  }

 private:
  /// `folder` is empty or ends with a slash.
  void walk(const std::string& folder, std::span<const std::string_view> parts) {
    using Type = std::filesystem::file_type;
    const std::string part(parts[0]);
    std::error_code error;
    if (part.find_first_of("*?[") == std::string::npos) {
      if (parts.size() > 1) return walk(folder + part + "/", parts.subspan(1));
      if (exists(here_.locate(folder + part), error)) found_.push_back(folder + part);
      return;
    }
    if (part == "**") walk(folder, parts.subspan(1));
    const std::vector<FolderEntry> entries = list_entries(here_.locate(folder + "."), error);
    if (error && error != std::errc::no_such_file_or_directory &&
        error != std::errc::not_a_directory) {
      throw InputError(folder, error.message());
    }
    for (const auto& [name, listed_type] : entries) {
      if (name == "__MACOSX" || fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) != 0) continue;
      const std::string path = folder + name;
      const bool is_folder = listed_type == Type::unknown
                                 ? is_directory(symlink_status(here_.locate(path), error))
                                 : listed_type == Type::directory;
      if (part == "**") {
        if (is_folder) walk(path + "/", parts);
      } else if (parts.size() == 1) {
        if (takes_folders_ || !is_folder) found_.push_back(path);
      } else if (listed_type != Type::regular) {
        walk(path + "/", parts.subspan(1));
      }
    }
  }

  const WorkingFolder& here_;
  bool takes_folders_ = true;
  std::vector<std::string> found_;
};

}  // namespace

std::vector<std::string> expand_braces(const std::string& text) {
  if (text.size() > PATH_MAX) return {text};
  std::vector<std::string> names{""};
  std::size_t done = 0;
  for (std::size_t close = 0; (close = text.find('}', close)) != std::string::npos; ++close) {
    const std::size_t open = text.rfind('{', close);
    if (open == std::string::npos || open < done) continue;
    const auto choices =
        brace_choices(std::string_view(text).substr(open + 1, close - open - 1), text);
    if (choices.empty()) continue;
    check_name_count(names.size() * choices.size(), text);
    const std::string between = text.substr(done, open - done);
    for (const std::string& start : std::exchange(names, {})) {
      for (const std::string& choice : choices) names.push_back((start + between).append(choice));
    }
    done = close + 1;
  }
  for (std::string& name : names) name += text.substr(done);
  return names;
}

std::vector<std::string> expand_pattern(const std::string& input,
                                        const std::string& working_folder) {
  if (input.find_first_of(kPatternMarks) == std::string::npos) return {input};
  if (is_url(input)) {
    std::vector<std::string> names = expand_braces(input);
    const bool is_key =
        !split_url(input).is_http() && (names.size() > 1 || input.find('*') != std::string::npos);
    if (is_key && current_version(input).size >= 0) return {input};
    if (is_key && input.find('*') != std::string::npos) {
      throw InputError(input, "a URL takes no '*'; give its prefix, or a range such as {000..099}");
    }
    return names;
  }
  if (input.find("://") != std::string::npos) return expand_braces(input);
  const WorkingFolder here(working_folder);
  const auto is_there = [&](const std::string& name) {
    return here.has(name) || (name.starts_with('@') && here.has(name.substr(1)));
  };
  if (is_there(input)) return {input};
  std::vector<std::string> names;
  for (const std::string& name : expand_braces(input)) {
    if (name.find_first_of("*?[") == std::string::npos || is_there(name)) {
      names.push_back(name);
      continue;
    }
    const std::vector<std::string> matches = GlobWalk(here).match(name);
    names.insert(names.end(), matches.begin(), matches.end());
    // Titles often hold brackets and question marks, so this is a file that is missing.
    if (matches.empty() && name.find('*') == std::string::npos) names.push_back(name);
  }
  if (names.empty()) throw InputError(input, "no file matches this pattern");
  return names;
}

}  // namespace reelfeed
