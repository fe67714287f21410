#include "input/list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "core/text.hpp"
#include "input/columns.hpp"
#include "input/file_kind.hpp"
#include "input/labels.hpp"
#include "input/manifest_columns.hpp"
#include "input/url_rule.hpp"
#include "io/byte_source.hpp"
#include "io/list_file.hpp"
#include "io/url.hpp"
#include "media/image_file.hpp"
#include "reelfeed/error.hpp"
#include "reelfeed/selection.hpp"

namespace reelfeed {
namespace {

bool is_numeral(const std::string& text) { return parse_number<double>(text).has_value(); }

bool is_media_name(std::string_view text) {
  if (text.find('.') == std::string_view::npos) return false;
  const std::filesystem::path name(text.substr(text.rfind('/') + 1));
  return is_video_name(name) || is_image_name(name) || extension_of(name) == ".tar";
}

/// The separator that stands at `end` of a line, perhaps after spaces.
char separator_at(std::string_view line, std::size_t end) {
  const std::size_t next = line.find_first_not_of(' ', end);
  return next < line.size() && kSeparators.find(line[next]) != line.npos ? line[next] : ' ';
}

/// The fields of a line whose path is known to end at `end`.
TextFields fields_after_path(const std::string& line, std::size_t end) {
  TextFields fields = split_fields("path" + line.substr(end), separator_at(line, end));
  fields[0] = line.substr(0, end);
  return fields;
}

/// Where the quotes end that a line begins with, if it does.
std::optional<std::size_t> end_of_quotes(std::string_view line) {
  if (line[0] != '"' && line[0] != '\'') return std::nullopt;
  for (std::size_t at = 0; (at = line.find(line[0], at + 1)) != line.npos;) {
    if (++at == line.size() || line[at] != line[0]) return at;
  }
  return std::nullopt;
}

/// The fields of a line whose path is known by the numbers that follow it.
TextFields fields_by_numbers(const std::string& line) {
  for (const char separator : kSeparators.substr(0, kSeparators.find(' '))) {
    TextFields fields = split_fields(line, separator);
    if (fields.size() > 1 && is_numeral(fields[1])) return fields;
  }
  TextFields fields = split_fields(line, ' ');
  if (fields.empty()) return fields;
  std::size_t words = std::max<std::size_t>(fields.size(), kRoles) - kRoles + 1;
  while (words < fields.size() && !is_numeral(fields[words])) ++words;
  for (std::size_t i = 1; i < words; ++i) fields[0] += " " + fields[i];
  fields.erase(fields.begin() + 1, fields.begin() + static_cast<std::ptrdiff_t>(words));
  return fields;
}

class ListParser {
 public:
  ListParser(const std::filesystem::path& file, std::string_view text, const ListOptions& options)
      : file_(file), options_(options), lines_(split_lines(text)), rest_(lines_) {}

  List parse() && {
    find_header();
    list_.file = file_;
    list_.has_header = columns_.has_value();
    TextTable& table = list_.table;
    table.names = columns_ ? columns_->names : TextFields{"path", "label", "start", "end"};
    if (columns_) {
      list_.places = columns_->places;
      table.separator = columns_->separator;
      check_utf8(file_, header_ + 1, table.names);
    }
    list_.manifest = ManifestPlaces::of(table.names);
    const bool is_manifest = is_manifest_header(table.names);
    while (!rest_.empty()) {
      // Lists that were concatenated repeat their header.
      if (is_blank_or_comment(rest_) || (columns_ && rest_[0] == lines_[header_])) {
        rest_ = rest_.subspan(1);
        continue;
      }
      const int line = static_cast<int>(lines_.size() - rest_.size() + 1);
      TextFields fields = next_fields();
      if (is_manifest) empty_null_cells(fields);
      if (columns_ && table.rows() == 0) check_columns(fields);
      try {
        check_fields(fields);
      } catch (const Error& error) {
        table.errors[table.rows()] = error.what();
      }
      check_utf8(file_, line, fields, list_.places[kPathColumn]);
      table.add_row(line, fields);
    }
    if (table.rows() == 0) throw InputError(file_, "lists no inputs");
    if (!columns_) explain_first_rows();
    return std::move(list_);
  }

 private:
  [[noreturn]] void refuse(std::size_t index, std::string_view cause) const {
    throw InputError(fmt::format("{}, line {}: {}", file_.string(), index + 1, cause));
  }

  /// A '#' also begins hashtags, the names of downloaded files, and the heading of row numbers.
  bool is_blank_or_comment(std::span<const std::string_view> lines) const {
    if (is_empty_row(lines[0])) return true;
    const std::string_view line = trim(lines[0]);
    if (line[0] != '#') return false;
    if (line.size() == 1) return true;
    if (columns_ && columns_->separator != ' ' && is_caption_column(columns_->names[0])) {
      const TextFields fields = take_row(lines, columns_->separator);
      return fields.size() != columns_->names.size() || line[1] == ' ';
    }
    if (line[1] == ',' || line[1] == ';') return !parse_header(line, options_.in_frames);
    const std::string path = first_field(line);
    if (!is_video_name(path)) return true;
    if (!is_url(file_.native())) return !options_.is_there(path);
    // On a server, is_there() goes by the form of a name alone.
    if (line[1] == ' ' || path.find("..") != std::string::npos) return true;
    const auto url = UrlRule(file_.parent_path(), {}).resolve(path);
    return !url || current_version(*url).size <= 0;
  }

  /// The header is the last line that looks like one before the first that names a file. The lines
  /// above it are titles.
  void find_header() {
    constexpr int kMostTitles = 20;
    std::optional<std::size_t> missing_video;
    for (std::size_t i = 0, tried = 0; i < lines_.size() && tried <= kMostTitles; ++i) {
      if (is_blank_or_comment(std::span(lines_).subspan(i))) continue;
      ++tried;
      const std::string path = first_field(lines_[i]);
      if (options_.is_there(path)) break;
      if (auto columns = parse_header(lines_[i], options_.in_frames)) {
        if (missing_video) {
          refuse(*missing_video, "it names a video above the header; start a title with '#'");
        }
        columns_ = std::move(columns);
        header_ = i;
        rest_ = std::span(lines_).subspan(i + 1);
      } else if (columns_ && std::ranges::count(columns_->places, -1) < kRoles - 1) {
        break;
      } else if (is_media_name(path) && !missing_video) {
        if (columns_) break;
        missing_video = i;
      }
    }
  }

  void check_columns(const TextFields& first_row) const {
    try {
      check_header(*columns_, first_row, options_.in_frames,
                   options_.needs_labels && !is_manifest_header(columns_->names));
    } catch (const UsageError& error) {
      refuse(header_, error.what());
    }
  }

  std::string first_field(std::string_view line) const {
    const TextFields fields = guess_fields(std::string(trim(line)));
    return fields.empty() ? "" : fields[0];
  }

  /// Single quotes are part of a caption such as 'Jaws', unless the row needs them as quotes.
  Quotes quotes_of_next_row() const {
    if (rest_[0].find('\'') == std::string_view::npos) return Quotes::either;
    std::span<const std::string_view> line = rest_.first(1);
    const TextFields fields = take_row(line, columns_->separator, Quotes::double_only);
    const auto is_quoted = [&](int place) {
      return place >= 0 && place < std::ssize(fields) && fields[place].starts_with('\'');
    };
    const bool needs_them = fields.size() != split_fields(rest_[0], columns_->separator).size() ||
                            std::ranges::any_of(columns_->places, is_quoted);
    return needs_them ? Quotes::either : Quotes::double_only;
  }

  TextFields next_fields() {
    if (columns_ && (columns_->separator != ' ' || columns_->places[kPathColumn] != 0)) {
      return take_row(rest_, columns_->separator, quotes_of_next_row());
    }
    return guess_fields(std::string(trim(std::exchange(rest_, rest_.subspan(1))[0])));
  }

  /// A path may contain spaces and separators, so its end is found by its extension, by the numbers
  /// that follow it, or by whether the file exists.
  TextFields guess_fields(const std::string& line) const {
    if (const auto end = end_of_quotes(line)) return split_fields(line, separator_at(line, *end));
    std::vector<std::size_t> ends;
    for (std::size_t end = 0; (end = line.find_first_of(kSeparators, end + 1)) < PATH_MAX;) {
      if (!is_media_name(line.substr(0, end))) {
        ends.push_back(end);
        continue;
      }
      const bool may_be_one_name = is_media_name(line.substr(end)) || line.ends_with('/');
      if (may_be_one_name && (!is_video_name(line.substr(0, end)) || options_.is_there(line))) {
        return {line};
      }
      return fields_after_path(line, end);
    }
    if (ends.empty() || is_media_name(line) || options_.is_there(line)) return {line};
    TextFields fields = fields_by_numbers(line);
    if (!fields.empty() && options_.is_there(fields[0])) return fields;
    for (; !ends.empty() && line.find('/', ends.back()) == line.npos; ends.pop_back()) {
      if (options_.is_there(line.substr(0, ends.back())))
        return fields_after_path(line, ends.back());
    }
    return fields;
  }

  /// R and others write a word for the nulls in a manifest's own columns.
  void empty_null_cells(TextFields& fields) const {
    const TextFields& names = list_.table.names;
    for (std::size_t i = 0; i < std::min(fields.size(), names.size()); ++i) {
      const bool may_be_null = is_one_of(names[i], " start end image_rate ");
      if (may_be_null && is_missing_label(fields[i], {})) fields[i].clear();
    }
  }

  void check_fields(TextFields& fields) const {
    while (!fields.empty() && fields.back().empty()) fields.pop_back();
    if (fields.size() > list_.table.names.size()) {
      throw InputError(std::string(
          columns_ ? kTooManyFields : "expected 'path label [start [end]]', but there is more"));
    }
    const auto field = [&](Role role) {
      const int place = list_.places[role];
      return place >= 0 && place < std::ssize(fields) ? fields[place] : "";
    };
    if (field(kPathColumn).empty()) throw InputError("there is no path");
    if (!columns_ && is_media_name(field(kLabelColumn))) {
      throw InputError(fmt::format("'{}' follows {}; a list has one name on each line",
                                   field(kLabelColumn), field(kPathColumn)));
    }
    check_excerpt({parse_bound(field(kStartColumn)), parse_bound(field(kEndColumn))});
  }

  /// Without a header, a title or a row number would be taken for the name of a missing file.
  void explain_first_rows() {
    TextTable& table = list_.table;
    std::int64_t video = 0;
    while (video < table.rows() && !is_media_name(table.cell(video, kPathColumn))) ++video;
    if (video == table.rows()) return;
    const std::string path(table.cell(video, kPathColumn));
    const std::size_t digits = path.find_first_not_of("0123456789");
    if (digits > 0 && kSeparators.find(path[digits]) != std::string_view::npos &&
        !options_.is_there(path) && options_.is_there(unquote(trim(path.substr(digits + 1))))) {
      refuse(table.lines[video] - 1,
             "a number stands before the path; add a header that names the columns");
    }
    const std::string first(table.cell(0, kPathColumn));
    if (video > 0 && first.find('/') == std::string::npos && !options_.is_there(first)) {
      table.errors[0] = fmt::format(
          "{}: No such file or directory; start a title with '#', and call a header's column of "
          "files 'path'",
          trim(lines_[table.lines[0] - 1]));
    }
  }

  const std::filesystem::path& file_;
  const ListOptions& options_;
  std::vector<std::string_view> lines_;
  std::span<const std::string_view> rest_;
  std::optional<Columns> columns_;
  std::size_t header_ = 0;  ///< Its index in `lines_`.
  List list_;
};

}  // namespace

bool means_dropped(const std::string& cell) {
  return !is_missing_label(cell, {}) && lower_case(cell) != "false" &&
         parse_number<double>(cell) != 0;
}

double parse_bound(std::string text) {
  std::ranges::replace(text, ',', '.');
  if (text.empty()) return 0;
  return text[0] == '-' ? -parse_time(text.substr(1)) : parse_time(text);
}

void check_excerpt(const Excerpt& excerpt) {
  const auto [start, end] = excerpt;
  if (!std::isfinite(start) || !std::isfinite(end)) {
    throw InputError(fmt::format("{} is not a time", std::isfinite(start) ? end : start));
  }
  if (end != 0 && (start < 0) == (end < 0) && end <= start) {
    throw InputError("the end does not come after the start");
  }
}

List List::parse(const std::filesystem::path& file, std::string_view text,
                 const ListOptions& options) {
  return ListParser(file, text, options).parse();
}

ListRow List::row(std::int64_t number) const {
  const auto field = [&](Role role) {
    return places[role] < 0 ? std::string() : std::string(table.cell(number, places[role]));
  };
  ListRow found{table.lines[number], field(kPathColumn), field(kLabelColumn)};
  if (const auto error = table.errors.find(number); error != table.errors.end()) {
    found.error = error->second;
  } else {
    found.excerpt = {parse_bound(field(kStartColumn)), parse_bound(field(kEndColumn))};
  }
  const auto with_point = [&](int place) {
    std::string text(place < 0 ? "" : table.cell(number, place));
    std::ranges::replace(text, ',', '.');
    return text;
  };
  found.dropped = means_dropped(with_point(manifest.dropped));
  const double stated = parse_number<double>(with_point(manifest.class_number)).value_or(-1);
  if (stated >= 0 && stated <= INT32_MAX && found.label != "-1")
    found.class_number = static_cast<std::int64_t>(stated);
  const double rate = parse_number<double>(with_point(manifest.image_rate)).value_or(0);
  if (rate > 0 && std::isfinite(rate)) found.image_rate = rate;
  return found;
}

std::vector<ListRow> parse_rows(const std::filesystem::path& file, std::string_view text,
                                const ListOptions& options) {
  const List list = List::parse(file, text, options);
  std::vector<ListRow> rows;
  for (std::int64_t i = 0; i < list.table.rows(); ++i) rows.push_back(list.row(i));
  return rows;
}

}  // namespace reelfeed
