// Splits the lines of a table into fields, with libcsv.
#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reelfeed {

using TextFields = std::vector<std::string>;

/// The characters that may separate fields, the likeliest first.
inline constexpr std::string_view kSeparators = "\t;,| ";

/// The trimmed fields of the row that begins with `lines[0]`, which are taken off `lines`. A row is
/// one line, unless a field in double quotes holds line breaks. Where the separator is a space, any
/// run of spaces and tabs separates.
TextFields take_row(std::span<const std::string_view>& lines, char separator);

/// The same for one line.
TextFields split_fields(std::string_view line, char separator);

}  // namespace reelfeed
