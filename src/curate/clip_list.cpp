#include "curate/clip_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "input/columns.hpp"
#include "input/list_base.hpp"
#include "input/manifest_columns.hpp"
#include "input/url_rule.hpp"
#include "io/list_file.hpp"
#include "io/remote.hpp"
#include "io/url.hpp"
#include "reelfeed/error.hpp"

namespace reelfeed {
namespace {

using Cells = nlohmann::ordered_json;

Cells value_of(const Field& field) {
  if (field.kind == Field::Kind::integer) {
    if (const auto number = parse_number<std::int64_t>(field.value)) return *number;
  } else if (field.kind == Field::Kind::real) {
    if (const auto number = parse_number<double>(field.value)) return *number;
  } else {
    return field.value;
  }
  return nullptr;
}

/// No option gives the unit, so each bound must say by itself that it is a frame's number.
std::string why_no_frame(const std::string& name, const std::string& value) {
  if (find_columns({name}, false).unit_error.empty())
    return fmt::format("one of start and end is in frames, but '{}' does not say so", name);
  if (value.find(':') != std::string::npos || std::fmod(parse_bound(value), 1) != 0)
    return fmt::format("'{}' in the column '{}' is not a frame's number", value, name);
  return "";
}

/// Without a header, the field after the path is a label, though people also put the start there.
std::string why_header_is_needed(const List& list, std::int64_t i) {
  const std::string label(list.table.cell(i, kLabelColumn));
  const bool may_be_time =
      !label.empty() && label.find_first_not_of("0123456789.,:") == std::string::npos;
  if (!may_be_time || list.table.cell(i, kStartColumn).empty()) return "";
  const bool is_whole_number = std::fmod(parse_number<double>(label).value_or(0.5), 1) == 0;
  if (is_whole_number && !list.table.cell(i, kEndColumn).empty()) return "";
  return fmt::format("'{}' may be a label or the start; add a header such as path,start,end",
                     label);
}

/// A row that was cut off would otherwise run to the video's end, or to a part of its own end.
std::string why_cut_off(const List& list, std::span<const std::string_view> lines, std::int64_t i) {
  if (list.places[kStartColumn] < 0 && list.places[kEndColumn] < 0) return "";
  lines = lines.subspan(list.table.lines[i] - 1);
  const std::size_t count = take_row(lines, list.table.separator).size();
  if (count >= list.table.names.size()) return "";
  return fmt::format(
      "it has only {} of the header's {} fields; write them all, with an end of 0 for the video's "
      "end",
      count, list.table.names.size());
}

/// The parser of lists is a Loader's too, and names an argument that only a Loader has.
std::string without_loader_advice(std::string message) {
  if (const std::size_t at = message.find("rename one, or give path="); at != std::string::npos)
    message.replace(at, std::string::npos,
                    "add one with each video's file name, or rename the one that has it");
  return message;
}

bool is_manifest_row(const Cells& columns) {
  return columns.contains("source") && columns.contains(kDroppedColumn);
}

/// Those of an earlier run, if the row is of its manifest.
void erase_results(Cells& columns) {
  if (!is_manifest_row(columns)) return;
  for (const char* stale : {kDroppedColumn, "output", "key"}) columns.erase(stale);
}

ClipList from_list(const std::string& file, std::string_view text, const ListOptions& options) {
  const List list = List::parse(file, text, options);
  const std::vector<std::string_view> lines = split_lines(text);
  const bool in_frames = options.in_frames;
  const auto [path, label, start, end] = list.places;
  std::vector<std::string> taken;
  for (const int place : {path, start, end}) {
    if (place >= 0) taken.push_back(list.table.names[place]);
  }
  ClipList clips;
  for (std::int64_t i = 0; i < list.table.rows(); ++i) {
    ListRow listed = list.row(i);
    if (listed.dropped) continue;
    ClipList::Row& row = clips.rows.emplace_back(ClipList::Row{std::move(listed)});
    row.in_frames = in_frames;
    if (label >= 0) row.label_column = list.table.names[label];
    if (std::string why =
            list.has_header ? why_cut_off(list, lines, i) : why_header_is_needed(list, i);
        !why.empty())
      row.error = std::move(why);
    for (const int place : {start, end}) {
      if (in_frames && place >= 0 && row.error.empty())
        row.error = why_no_frame(list.table.names[place], std::string(list.table.cell(i, place)));
    }
    for (const Field& field : list.table.fields(i)) {
      if (std::ranges::count(taken, field.name) == 0 && (list.has_header || !field.value.empty()))
        row.columns[field.name] = value_of(field);
    }
    erase_results(row.columns);
  }
  return clips;
}

/// Finds the path, the start and the end among the keys of a JSON object as in a header, and takes
/// them out of the row's columns. Throws UsageError or InputError.
void take_roles(ClipList::Row& row) {
  Columns header;
  TextFields values;
  for (const auto& cell : row.columns.items()) {
    const Cells& value = cell.value();
    header.names.push_back(cell.key());
    values.push_back(value.is_string() ? value.get<std::string>()
                     : value.is_null() ? ""
                                       : value.dump());
  }
  row.in_frames = !find_columns(header.names, false).unit_error.empty();
  const ColumnRoles roles = find_columns(header.names, row.in_frames);
  header.places = {roles.path, roles.label, roles.start, roles.end};
  check_header(header, values, row.in_frames, false);
  const auto take = [&](int place) {
    if (place < 0) return std::string();
    row.columns.erase(header.names[place]);
    return values[place];
  };
  if (roles.label >= 0) row.label_column = header.names[roles.label];
  row.path = take(roles.path);
  if (row.path.empty()) throw UsageError("there is no path");
  row.excerpt = {parse_bound(take(roles.start)), parse_bound(take(roles.end))};
  check_excerpt(row.excerpt);
  for (const int place : {roles.start, roles.end}) {
    if (row.in_frames && place >= 0 && row.error.empty())
      row.error = why_no_frame(header.names[place], values[place]);
  }
}

void add_object(ClipList& clips, int number, Cells object, const char* expected) {
  ClipList::Row row{{number}, std::move(object)};
  const Cells& cells = row.columns;
  try {
    if (!cells.is_object()) throw UsageError(expected);
    // As a Loader does, this leaves out what an earlier run has dropped.
    const Cells dropped = is_manifest_row(cells) ? cells.at(kDroppedColumn) : Cells();
    if (means_dropped(dropped.is_string() ? dropped.get<std::string>() : dropped.dump())) return;
    erase_results(row.columns);
    take_roles(row);
  } catch (const Error& error) {
    row.error = without_loader_advice(error.what());
  }
  clips.rows.push_back(std::move(row));
}

/// The text is one list of objects, or has an object on each line.
ClipList from_json(const std::string& file, std::string_view text) {
  ClipList clips;
  int number = 0;
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first != std::string_view::npos && text[first] == '[') {
    Cells objects = Cells::parse(text, nullptr, false);
    if (!objects.is_array())
      throw InputError(file, "expected one whole JSON list, with null in place of NaN");
    clips.unit = "item";
    for (Cells& object : objects)
      add_object(clips, ++number, std::move(object),
                 "expected an object with the keys path, start and end");
  } else {
    for (const std::string_view line : split_lines(text)) {
      ++number;
      if (trim(line).empty()) continue;
      add_object(clips, number, Cells::parse(line, nullptr, false),
                 "expected one whole JSON object on each line, or one list of them, with null in "
                 "place of NaN");
    }
  }
  if (clips.rows.empty()) throw InputError(file, "lists no inputs");
  return clips;
}

ClipList parse_clip_list(const std::string& file, ListOptions options) {
  const std::string extension = extension_of(file);
  if (is_one_of(extension, " .parquet .arrow .feather .xlsx .xls .ods ")) {
    throw InputError(
        file, fmt::format("a list of clips cannot be a {} file; save the table as .csv or .jsonl",
                          extension));
  }
  const std::string text = read_text_file(file);
  if (is_one_of(extension, " .jsonl .ndjson .json ")) return from_json(file, text);
  try {
    return from_list(file, text, options);
  } catch (const InputError& error) {
    const std::string message = without_loader_advice(error.what());
    if (message != error.what()) throw InputError(message);
    // A header such as "start_frame" is refused for seconds.
    if (!message.ends_with(R"(list_unit="frames" to a Loader)")) throw;
  }
  options.in_frames = true;
  return from_list(file, text, options);
}

}  // namespace

ClipList ClipList::read(const std::string& file, const std::filesystem::path& folder) {
  const WorkingFolder here("");
  // Whoever wrote a remote list must not be able to name other local files.
  const bool confined = is_url(file) && !is_url(folder.native());
  const auto is_there = [&](const std::string& name) {
    if (name.empty()) return false;
    if (is_url(name) || is_url(folder.native())) return here.has(join_name(folder, name));
    return here.has(folder / name) || here.has(name);
  };
  ClipList clips = parse_clip_list(file, {.is_there = is_there});
  const ListBase base(here, folder, {}, true);
  const UrlRule urls(folder, {});
  for (Row& row : clips.rows) {
    try {
      if (!row.error.empty()) continue;
      const std::optional<std::string> url = urls.resolve(row.path);
      const std::filesystem::path name = std::filesystem::path(row.path).lexically_normal();
      if (url || !confined) {
        row.path = url ? admit_url(*url) : base.resolve(row.path);
      } else if (name.is_absolute() || *name.begin() == "..") {
        throw InputError(row.path, "a remote list may name only files in " + folder.string());
      } else {
        row.path = folder / name;
      }
    } catch (const InputError& error) {
      row.error = error.what();
    }
  }
  return clips;
}

}  // namespace reelfeed
