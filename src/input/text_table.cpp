// Tables of text, and the CSV files whose columns the caller names.
#include <algorithm>
#include <cctype>
#include <cstdint>
#include <optional>
#include <span>
#include <tuple>

#include "core/text.hpp"
#include "input/columns.hpp"
#include "input/fields.hpp"
#include "input/working_folder.hpp"
#include "io/byte_source.hpp"
#include "io/list_file.hpp"
#include "reelfeed/error.hpp"
#include "reelfeed/table.hpp"

namespace reelfeed {
namespace {

/// Only a file with semicolons has decimal commas; elsewhere "1,2" is likelier to be a list.
std::string with_decimal_point(std::string_view cell, char separator) {
  std::string text(cell);
  if (separator == ';') std::ranges::replace(text, ',', '.');
  return text;
}

/// Among numbers, R's "NA" is an empty cell.
bool is_no_number(std::string_view cell) { return cell.empty() || cell == "NA"; }

/// "007" and a number too long for 64 bits are identifiers, which would not survive as numbers.
Field::Kind kind_of_cell(std::string_view cell, char separator) {
  if (is_one_of(cell, " nan NaN inf -inf Inf -Inf ")) return Field::Kind::real;
  const std::string_view digits = cell.substr(cell.starts_with('-') ? 1 : 0);
  const std::size_t whole = std::min(digits.find_first_not_of("0123456789"), digits.size());
  if (whole > 1 && digits[0] == '0') return Field::Kind::text;
  if (whole == digits.size())
    return parse_number<std::int64_t>(cell) ? Field::Kind::integer : Field::Kind::text;
  // Programs write a point or a sign with an exponent, so "12e4" is a hexadecimal identifier.
  const std::string text = with_decimal_point(digits, separator);
  return text.find_first_of(".+-") != std::string::npos && parse_number<double>(text) &&
                 text[0] != '-'
             ? Field::Kind::real
             : Field::Kind::text;
}

/// "Time Start" is the column time_start.
std::string loose_name(const std::string& name) {
  std::string folded = fold(name);
  std::erase_if(folded, [](unsigned char c) { return c < 128 && std::isalnum(c) == 0; });
  return folded;
}

struct TableHeader {
  std::size_t line = 0;
  char separator = ',';
  TextFields names{};
};

std::optional<TableHeader> find_table_header(std::span<const std::string_view> lines,
                                             const std::vector<std::string>& wanted) {
  constexpr int kMostTitles = 20;
  std::optional<TableHeader> best;
  std::tuple<std::ptrdiff_t, bool, std::ptrdiff_t> best_rank;
  for (std::size_t i = 0, tried = 0; i < lines.size() && tried <= kMostTitles; ++i) {
    if (is_empty_row(lines[i])) continue;
    std::string_view line = lines[i];
    const bool comment = line.starts_with('#');
    if (!comment) ++tried;
    if (line.starts_with("# ")) line.remove_prefix(2);  // As NumPy writes a header.
    for (const char separator : kSeparators) {
      std::span<const std::string_view> one(&line, 1);
      TextFields names = take_row(one, separator, Quotes::double_only);
      auto matches = std::ranges::count_if(wanted, [&](const std::string& name) {
        return std::ranges::count(names, loose_name(name), loose_name) > 0;
      });
      if (separator != ' ' && has_path_column(names) && wanted.empty()) ++matches;
      // A title may hold a column's name among its words, and a caption has many words.
      const std::ptrdiff_t cells =
          separator == ' ' ? 0 : std::ssize(names) - std::ranges::count(names, "");
      // If no line has a wanted column, the first of several cells is the one to show in the error.
      const std::tuple rank(matches, !comment,
                            matches > 0 ? cells : std::min<std::ptrdiff_t>(cells, 2));
      if (best && rank <= best_rank) continue;
      best = {i, separator, std::move(names)};
      best_rank = rank;
    }
  }
  return best;
}

}  // namespace

std::string read_table_file(const std::string& file, bool text, const std::string& working_folder) {
  const WorkingFolder here(working_folder);
  if (text) return read_text_file(file, here.extent());
  const auto source = open_source(file, here.extent());
  std::string bytes(source->size(), '\0');
  source->read(0, {reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()});
  return bytes;
}

void TextColumn::push_back(std::string_view text) {
  if (size_ % kBlockRows == 0) {
    if (size_ > 0) blocks_.back().text.shrink_to_fit();
    blocks_.emplace_back();
  }
  Block& block = blocks_.back();
  if (block.text.size() + text.size() > UINT32_MAX)
    throw InputError("a table's cells are too long");
  block.text += text;
  block.ends.push_back(static_cast<std::uint32_t>(block.text.size()));
  ++size_;
}

void TextTable::add_row(int line, const std::vector<std::string>& row) {
  kinds.resize(names.size(), Field::Kind::integer);
  lines.push_back(line);
  for (std::size_t column = 0; column < names.size(); ++column) {
    const std::string_view text = column < row.size() ? row[column] : std::string_view();
    cells.push_back(text);
    if (is_no_number(text) || kinds[column] == Field::Kind::text || errors.contains(rows() - 1))
      continue;
    if (const Field::Kind kind = kind_of_cell(text, separator); kind != Field::Kind::integer) {
      kinds[column] = kind;
    }
  }
}

std::vector<Field> TextTable::fields(std::int64_t row) const {
  std::vector<Field> all;
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (names[column].empty()) continue;
    std::string_view text = cell(row, column);
    if (kinds[column] != Field::Kind::text && is_no_number(text)) text = {};
    all.push_back({names[column],
                   kinds[column] == Field::Kind::real ? with_decimal_point(text, separator)
                                                      : std::string(text),
                   kinds[column]});
  }
  return all;
}

TextTable TextTable::read(const std::string& file, const std::vector<std::string>& wanted,
                          const std::string& working_folder) {
  const std::string text = read_table_file(file, true, working_folder);
  const std::vector<std::string_view> all = split_lines(text);
  const std::optional<TableHeader> header = find_table_header(all, wanted);
  if (!header) throw InputError(file, "has no rows");
  check_utf8(file, header->line + 1, header->names);
  TextTable table{.names = header->names, .separator = header->separator};
  for (auto rest = std::span(all).subspan(header->line + 1); !rest.empty();) {
    const int line = static_cast<int>(all.size() - rest.size() + 1);
    // Tables that were concatenated repeat their header.
    if (is_empty_row(rest[0]) || rest[0] == all[header->line]) {
      rest = rest.subspan(1);
      continue;
    }
    const bool may_be_comment = rest[0].starts_with('#');
    TextFields row = take_row(rest, table.separator, Quotes::double_only);
    // A caption in the first column may begin with a hashtag.
    if (may_be_comment && (row.size() != table.names.size() || row.size() == 1 ||
                           row[0].starts_with("# ") || row[0] == "#")) {
      continue;
    }
    while (!row.empty() && row.back().empty()) row.pop_back();
    if (row.size() > table.names.size()) table.errors[table.rows()] = kTooManyFields;
    check_utf8(file, line, row);
    table.add_row(line, row);
  }
  return table;
}

}  // namespace reelfeed
