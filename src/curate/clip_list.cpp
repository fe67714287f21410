#include "curate/clip_list.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "input/list_base.hpp"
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

ClipList from_list(const List& list, bool in_frames) {
  const auto [path, label, start, end] = list.places;
  std::vector<std::string> taken;
  for (const int place : {path, start, end}) {
    if (place >= 0) taken.push_back(list.table.names[place]);
  }
  ClipList clips{{}, in_frames};
  for (std::int64_t i = 0; i < list.table.rows(); ++i) {
    ClipList::Row& row = clips.rows.emplace_back(ClipList::Row{list.row(i)});
    for (const Field& field : list.table.fields(i)) {
      if (std::ranges::count(taken, field.name) == 0 && (list.has_header || !field.value.empty()))
        row.columns[field.name] = value_of(field);
    }
  }
  return clips;
}

/// Takes a start or an end out of a row.
double take_bound(Cells& cells, const char* name) {
  const Cells bound = cells.value(name, Cells());
  cells.erase(name);
  if (bound.is_number()) return bound.get<double>();
  return bound.is_null() ? 0
                         : parse_bound(bound.is_string() ? bound.get<std::string>() : bound.dump());
}

ClipList from_json_lines(const std::string& file, std::string_view text) {
  ClipList clips;
  int line = 0;
  for (const std::string_view object : split_lines(text)) {
    ++line;
    if (trim(object).empty()) continue;
    ClipList::Row row{{line}, Cells::parse(object, nullptr, false)};
    Cells& cells = row.columns;
    try {
      if (!cells.is_object() || !cells.value("path", Cells()).is_string())
        throw UsageError("expected a JSON object with a \"path\"");
      // As a Loader does, this leaves out what an earlier run has dropped.
      if (cells.contains("source") && cells.value("dropped", Cells()).is_string()) continue;
      row.path = cells["path"];
      cells.erase("path");
      row.excerpt = {take_bound(cells, "start"), take_bound(cells, "end")};
      check_excerpt(row.excerpt);
    } catch (const Error& error) {
      row.error = error.what();
    }
    clips.rows.push_back(std::move(row));
  }
  if (clips.rows.empty()) throw InputError(file, "lists no inputs");
  return clips;
}

ClipList parse_clip_list(const std::string& file, ListOptions options) {
  const std::string text = read_text_file(file);
  if (is_one_of(extension_of(file), " .jsonl .ndjson ")) return from_json_lines(file, text);
  try {
    return from_list(List::parse(file, text, options), false);
  } catch (const InputError& in_seconds) {
    // A header such as "start_frame" is refused for seconds.
    options.in_frames = true;
    try {
      return from_list(List::parse(file, text, options), true);
    } catch (const InputError&) {
      throw in_seconds;
    }
  }
}

}  // namespace

ClipList ClipList::read(const std::string& file, const std::filesystem::path& folder) {
  const WorkingFolder here("");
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
      row.path = url ? admit_url(*url) : base.resolve(row.path);
    } catch (const InputError& error) {
      row.error = error.what();
    }
  }
  return clips;
}

}  // namespace reelfeed
