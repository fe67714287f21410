#pragma once
#include <charconv>
#include <cmath>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace reelfeed {

/// The parts between separators, empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);

std::string_view trim(std::string_view text);

/// With the letters of ASCII in lower case.
std::string lower_case(std::string_view text);

bool is_utf8(std::string_view text);

/// Folds UTF-8 text, so that names which differ only in case or Unicode form become equal. In text
/// that is not UTF-8, only ASCII letters change.
std::string fold(std::string_view text);

/// Whether `word` is one of `words`, each of which has a space on both sides.
bool is_one_of(std::string_view word, std::string_view words);

/// The extension in lower case, with its dot.
std::string extension_of(const std::filesystem::path& file);

/// Orders runs of digits by value, so that "frame9" comes before "frame10".
bool natural_less(std::string_view a, std::string_view b);

/// The finite number that the whole of `text` spells, if it does.
template <typename T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace reelfeed
