#include "curate/row_classes.hpp"

#include <cmath>

#include "reelfeed/error.hpp"

namespace reelfeed {

RowClasses::RowClasses(std::span<const InputRow> rows, std::span<const std::string> class_folders)
    : rows_(rows) {
  LabelSet labels;
  for (const InputRow& row : rows) {
    const auto cell = row.columns.find(row.label_column);
    Label label{"", Label::From::list};
    if (cell != row.columns.end() && !cell->is_null()) {
      // Lists and fractions are targets, but no classes.
      if (cell->is_structured() || (cell->is_number() && std::fmod(cell->get<double>(), 1) != 0))
        return;
      label.text = cell->is_string() ? cell->get<std::string>() : cell->dump();
      if (cell->is_string() && row.found_label.text == label.text)
        label.number = row.found_label.number;
      if (label.number >= 0 || (cell->is_string() && row.origin.empty())) {
        const bool is_folder = label.number < 0 && row.found_label.is_folder();
        label.from = is_folder ? Label::From::folder : Label::From::numbered_name;
      }
    }
    if (label.from == Label::From::list && is_missing_label(label.text, {})) label.text.clear();
    places_.push_back(labels.add(label, std::ssize(places_)));
  }
  try {
    numbers_ = labels.number({}, class_folders, [&](std::int64_t i, Label::From /*from*/) {
      return rows[i].origin.empty() ? rows[i].source.name : rows[i].origin;
    });
  } catch (const InputError& error) {
    problem_ = error.what();
  }
}

std::int64_t RowClasses::number_of(const InputRow& row) const {
  return numbers_.any ? numbers_.of_place[places_[&row - rows_.data()]] : -1;
}

std::vector<std::pair<std::string, std::string>> RowClasses::files_of(const InputRow& row) const {
  if (!numbers_.any) return {};
  const std::int64_t number = number_of(row);
  if (names().empty() || number < 0) return {{".cls", std::to_string(number)}};
  return {{".cls", std::to_string(number)}, {".classname", names()[number]}};
}

}  // namespace reelfeed
