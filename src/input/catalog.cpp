#include "input/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iterator>

#include "input/list.hpp"
#include "input/tar_videos.hpp"
#include "io/url.hpp"

namespace reelfeed {

Source Catalog::source(std::int64_t row, std::size_t camera) const {
  const std::size_t place = slot(table_row(row), camera);
  const auto whole = whole_sources_.find(place);
  Source found = whole != whole_sources_.end()
                     ? whole->second
                     : Source{.name = name(row, camera), .extent = plain_extent_};
  if (const Member* member = member_at(place)) found.extent = extent_of(*member);
  found.excerpt = excerpt(row);
  found.class_number = label(row);
  return found;
}

std::string Catalog::name(std::int64_t row, std::size_t camera) const {
  const std::int64_t at = table_row(row);
  if (const auto whole = whole_sources_.find(slot(at, camera));
      whole != whole_sources_.end() && is_url(whole->second.name)) {
    return whole->second.name;
  }
  const std::string_view path = table_->cameras[camera].paths[at];
  if (beside_table_.empty() || !beside_table_[slot(at, camera)]) return std::string(path);
  return std::filesystem::path(part_of(at)->file).parent_path() / path;
}

Excerpt Catalog::excerpt(std::int64_t row) const {
  const std::int64_t at = table_row(row);
  // Only the catalog's own table has columns that end early.
  return {at < std::ssize(table_->starts) ? table_->starts[at] : 0,
          at < std::ssize(table_->ends) ? table_->ends[at] : 0};
}

double Catalog::offset(std::int64_t row, std::size_t camera) const {
  const std::vector<double>& offsets = table_->cameras[camera].offsets;
  return offsets.empty() ? 0 : offsets[table_row(row)];
}

std::string Catalog::row_name(std::int64_t row) const { return name_of_table_row(table_row(row)); }

std::string Catalog::name_of_table_row(std::int64_t in_table) const {
  const Table::Part* part = part_of(in_table);
  if (!part) return has_callers_table_ ? fmt::format("row {}", in_table) : "";
  if (in_table < std::ssize(table_->lines) && table_->lines[in_table] > 0) {
    return fmt::format("{}, line {}", part->file, table_->lines[in_table]);
  }
  return fmt::format("{}, row {}", part->file, in_table - part->first_row);
}

std::vector<SampleRecord> Catalog::records(std::span<const std::int64_t> rows) const {
  std::vector<std::shared_ptr<Fetch>> fetches;
  for (const std::int64_t row : rows) {
    if (row < 0 || row >= this->rows()) throw UsageError(fmt::format("there is no file {}", row));
    fetches.push_back(fetch_sidecars(row));
  }
  std::vector<SampleRecord> all;
  all.reserve(rows.size());
  for (const std::int64_t row : rows) all.push_back({name(row), table_row(row), fields(row)});
  return all;
}

std::vector<Sidecar> Catalog::sidecars_of(const Member& member) const {
  std::vector<Sidecar> sidecars;
  const std::size_t first = &member == members_.data() ? 0 : (&member - 1)->sidecars_end;
  for (std::size_t i = first; i < member.sidecars_end; ++i) {
    const auto& [name_number, start, size] = sidecars_[i];
    sidecars.push_back({sidecar_names_[name_number], start, size});
  }
  return sidecars;
}

std::vector<Field> Catalog::fields(std::int64_t row) const {
  const std::int64_t at = table_row(row);
  std::vector<Field> all;
  if (const Member* member = member_at(slot(at, 0))) {
    all = read_sidecars(name(row), extent_of(*member), sidecars_of(*member));
  }
  const Table::Part* part = part_of(at);
  if (const auto list = part ? lists_.find(part->file) : lists_.end(); list != lists_.end()) {
    const TextTable& cells = list->second->table;
    const auto line = std::ranges::lower_bound(cells.lines, table_->lines[at]);
    std::ranges::move(cells.fields(line - cells.lines.begin()), std::back_inserter(all));
  }
  return all;
}

std::shared_ptr<Fetch> Catalog::fetch_sidecars(std::int64_t row) const {
  const Member* member = member_at(slot(table_row(row), 0));
  if (!member) return nullptr;
  return reelfeed::fetch_sidecars(name(row), extent_of(*member), sidecars_of(*member));
}

const Catalog::Member* Catalog::member_at(std::size_t slot) const {
  const auto found = std::ranges::lower_bound(members_, slot, {}, &Member::slot);
  return found != members_.end() && found->slot == slot ? &*found : nullptr;
}

Extent Catalog::extent_of(const Member& member) const {
  Extent extent = archives_[member.archive];
  extent.offset = member.offset;
  extent.size = member.size;
  return extent;
}

const Table::Part* Catalog::part_of(std::int64_t in_table) const {
  const auto after = std::ranges::upper_bound(table_->parts, in_table, {}, &Table::Part::first_row);
  if (after == table_->parts.begin() || std::prev(after)->file.empty()) return nullptr;
  return &*std::prev(after);
}

}  // namespace reelfeed
