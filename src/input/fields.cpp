#include "input/fields.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include "core/text.hpp"
#include "input/file_kind.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

class RowParser {
 public:
  RowParser(char separator, char quote, unsigned char options) : separator_(separator) {
    csv_init(&parser_, options);
    csv_set_delim(&parser_, separator);
    csv_set_quote(&parser_, quote);
    csv_set_term_func(&parser_, [](unsigned char c) -> int { return c == '\n'; });
  }
  RowParser(const RowParser&) = delete;
  RowParser& operator=(const RowParser&) = delete;
  ~RowParser() { csv_free(&parser_); }

  /// Returns whether the row ends with this line.
  bool feed(std::string_view line) {
    std::string text(line);
    if (separator_ == ' ') std::ranges::replace(text, '\t', ' ');
    text += '\n';
    csv_parse(
        &parser_, text.data(), text.size(),
        [](void* field, std::size_t size, void* self) {
          static_cast<RowParser*>(self)->fields_.emplace_back(static_cast<char*>(field), size);
        },
        [](int /*last*/, void* self) { static_cast<RowParser*>(self)->ended_ = true; }, this);
    return ended_;
  }

  bool failed() { return csv_error(&parser_) != CSV_SUCCESS; }

  TextFields take() {
    if (separator_ == ' ') std::erase(fields_, "");
    return std::move(fields_);
  }

 private:
  csv_parser parser_{};
  char separator_;
  TextFields fields_;
  bool ended_ = false;
};

/// Single quotes do not enclose a text that has others between them, as in 'Stop' means 'stop'.
void restore_apostrophes(TextFields& fields, std::string_view line) {
  for (std::string& field : fields) {
    if (field.find('\'') == std::string::npos || is_video_name(field)) continue;
    if (std::string whole = "'" + field + "'"; line.find(whole) != std::string_view::npos)
      field = std::move(whole);
  }
}

}  // namespace

bool is_empty_row(std::string_view line) {
  line = trim(line);
  return line.find_first_not_of("\t;,| \"") == std::string_view::npos ||
         (line.starts_with("sep=") && line.size() <= 5);
}

TextFields take_row(std::span<const std::string_view>& lines, char separator, Quotes quotes) {
  const std::span<const std::string_view> all = std::exchange(lines, lines.subspan(1));
  const char quote =
      quotes == Quotes::either && all[0].find('"') == std::string_view::npos ? '\'' : '"';
  if (RowParser row(separator, quote, 0); row.feed(all[0])) {
    TextFields fields = row.take();
    if (quote == '\'') restore_apostrophes(fields, all[0]);
    return fields;
  }

  RowParser strict(separator, quote, CSV_STRICT);
  for (std::size_t i = 0; quote == '"' && i < all.size() && !strict.failed(); ++i) {
    if (!strict.feed(all[i])) continue;
    lines = all.subspan(i + 1);
    return strict.take();
  }
  // A quote that is never closed is part of the text, as in '90s.mp4.
  RowParser plain(separator, '\0', 0);
  plain.feed(all[0]);
  return plain.take();
}

void check_utf8(const std::filesystem::path& file, std::size_t line, const TextFields& row,
                int path_column) {
  for (int i = 0; i < std::ssize(row); ++i) {
    if (i == path_column || is_utf8(row[i]) || is_video_name(row[i])) continue;
    throw InputError(fmt::format("{}, line {}: its text is not UTF-8; save the file as CSV UTF-8",
                                 file.string(), line));
  }
}

TextFields split_fields(std::string_view line, char separator) {
  std::span<const std::string_view> lines(&line, 1);
  return take_row(lines, separator);
}

}  // namespace reelfeed
