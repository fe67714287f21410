// Splits the lines of a table into fields, with libcsv.
#pragma once
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace reelfeed {

using TextFields = std::vector<std::string>;

/// The characters that may separate fields, the likeliest first.
inline constexpr std::string_view kSeparators = "\t;,| ";

inline constexpr std::string_view kTooManyFields =
    "there are more fields than the header has; quote one that holds a separator";

/// Lists take single quotes too. In a table of captions they are text.
enum class Quotes : bool { either, double_only };

/// Blank lines, a spreadsheet's empty rows, and Excel's line that names the separator.
bool is_empty_row(std::string_view line);

/// The trimmed fields of the row that begins with `lines[0]`, which are taken off `lines`. A row is
/// one line, unless a field in double quotes holds line breaks. Where the separator is a space, any
/// run of spaces and tabs separates.
TextFields take_row(std::span<const std::string_view>& lines, char separator,
                    Quotes quotes = Quotes::either);

/// The same for one line.
TextFields split_fields(std::string_view line, char separator);

/// Throws InputError if a field is not UTF-8, unless it is a file's name, which may have any bytes.
void check_utf8(const std::filesystem::path& file, std::size_t line, const TextFields& row,
                int path_column = -1);

}  // namespace reelfeed
