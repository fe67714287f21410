#include "reelfeed/table.hpp"

#include "binding.hpp"
#include "reelfeed/column_check.hpp"
#include "reelfeed/loader.hpp"

namespace reelfeed::python {
namespace {

/// A Loader shares the table, and may drop it without the GIL.
struct SharedTable {
  std::shared_ptr<Table> table = std::make_shared<Table>();
};

/// Unlike a file's name, a cell is UTF-8 in any locale, and may hold any character.
nb::str from_cell(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

void append_cells(TextColumn& column, nb::handle texts) {
  for (const nb::handle text : texts) {
    const auto bytes =
        nb::steal<nb::bytes>(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape"));
    if (!bytes.is_valid()) throw nb::python_error();
    column.push_back({bytes.c_str(), bytes.size()});
  }
}

template <typename T>
void append_values(std::vector<T>& column, nb::handle values, std::size_t rows) {
  if (nb::len(values) > 0) column.reserve(rows);
  for (const nb::handle value : values) column.push_back(nb::cast<T>(value));
}

nb::list from_fields(const std::vector<Field>& fields) {
  nb::list list;
  for (const auto& [name, value, kind] : fields) {
    list.append(nb::make_tuple(from_cell(name), from_cell(value), static_cast<int>(kind)));
  }
  return list;
}

/// `columns` has a list for each of Table's columns that is in use, and for each camera's. Its
/// `rows` is the number that the table will have in the end.
void extend_table(SharedTable& shared, const nb::dict& columns) {
  Table& table = *shared.table;
  const auto rows = nb::cast<std::size_t>(columns["rows"]);
  for (std::size_t i = 0; i < table.cameras.size(); ++i) {
    append_cells(table.cameras[i].paths, columns["paths"][i]);
    append_values(table.cameras[i].offsets, columns["offsets"][i], rows);
  }
  append_cells(table.labels, columns["labels"]);
  append_values(table.starts, columns["starts"], rows);
  append_values(table.ends, columns["ends"], rows);
  append_values(table.weights, columns["weights"], rows);
  append_values(table.lines, columns["lines"], rows);
  append_values(table.class_numbers, columns["class_numbers"], rows);
  append_values(table.left_out, columns["left_out"], rows);
  for (const auto [row, cause] : nb::cast<nb::dict>(columns["errors"])) {
    table.errors[nb::cast<std::int64_t>(row)] = to_file_text(cause);
  }
}

/// The cells go into a pickle, as the file may be gone or changed when a copy is made. Each ends
/// with a null character, which a text file cannot hold.
nb::tuple pickle_text_table(const TextTable& table) {
  std::string cells;
  for (std::size_t i = 0; i < table.cells.size(); ++i) cells.append(table.cells[i]).push_back('\0');
  return nb::make_tuple(from_file_texts(table.names), std::string(1, table.separator), table.lines,
                        table.errors, nb::bytes(cells.data(), cells.size()));
}

void unpickle_text_table(TextTable& place, const nb::tuple& state) {
  TextTable table{.names = to_file_texts(state[0]),
                  .errors = nb::cast<decltype(TextTable::errors)>(state[3]),
                  .separator = nb::cast<std::string>(state[1]).at(0)};
  const auto bytes = nb::cast<nb::bytes>(state[4]);
  std::string_view rest(bytes.c_str(), bytes.size());
  std::vector<std::string> row(table.names.size());
  for (const nb::handle line : state[2]) {
    for (std::string& cell : row) {
      cell = rest.substr(0, rest.find('\0'));
      rest = rest.substr(cell.size() + 1);
    }
    table.add_row(nb::cast<int>(line), row);
  }
  new (&place) TextTable(std::move(table));
}

void bind_text_table(nb::module_& module) {
  nb::class_<TextTable>(module, "TextTable")
      .def_static("read",
                  [](nb::handle file, nb::handle wanted, nb::handle folder) {
                    const std::string name = to_file_text(file);
                    const std::vector<std::string> columns = to_file_texts(wanted);
                    const std::string base = to_file_text(folder);
                    const Unlocked unlocked;
                    return TextTable::read(name, columns, base);
                  })
      .def("names", [](const TextTable& table) { return from_file_texts(table.names); })
      .def("__getstate__", pickle_text_table)
      .def("__setstate__", unpickle_text_table)
      .def("rows", &TextTable::rows)
      .def("separator", [](const TextTable& table) { return std::string(1, table.separator); })
      .def_ro("errors", &TextTable::errors)
      .def("lines",
           [](const TextTable& table, std::size_t start, std::size_t stop) {
             std::vector<int> lines;
             for (std::size_t row = start; row < stop; ++row) lines.push_back(table.lines.at(row));
             return lines;
           })
      .def("cells",
           [](const TextTable& table, std::size_t column, std::int64_t start, std::int64_t stop) {
             nb::list cells;
             for (std::int64_t row = start; row < std::min(stop, table.rows()); ++row) {
               cells.append(from_cell(table.cell(row, column)));
             }
             return cells;
           })
      .def("fields",
           [](const TextTable& table, std::int64_t row) { return from_fields(table.fields(row)); });
}

}  // namespace

void bind_table(nb::module_& module) {
  bind_text_table(module);
  nb::class_<SharedTable>(module, "Table")
      .def(nb::init<>())
      .def("add_camera",
           [](SharedTable& shared, std::string name, nb::handle prefix) {
             shared.table->cameras.push_back(
                 {.name = std::move(name), .prefix = to_file_text(prefix)});
           })
      .def("add_part",
           [](SharedTable& shared, nb::handle file, std::int64_t first_row) {
             shared.table->parts.push_back({to_file_text(file), first_row});
           })
      .def("extend", extend_table);
  module.def("find_columns", [](nb::handle names, bool in_frames) {
    const ColumnRoles roles = find_columns(to_file_texts(names), in_frames);
    return std::array{roles.path, roles.label, roles.start, roles.end};
  });
  module.def("check_time_columns",
             [](nb::handle names, std::array<int, 4> places, nb::handle first_row, bool in_frames) {
               const auto [path, label, start, end] = places;
               check_time_columns(to_file_texts(names), {path, label, start, end},
                                  to_file_texts(first_row), in_frames);
             });
  module.def("read_table_file", [](nb::handle file, bool text, nb::handle folder) {
    const std::string name = to_file_text(file);
    const std::string base = to_file_text(folder);
    const std::string content = [&] {
      const Unlocked unlocked;
      return read_table_file(name, text, base);
    }();
    return nb::bytes(content.data(), content.size());
  });
  module.def("means_dropped", [](nb::handle cell) { return means_dropped(to_file_text(cell)); });
  module.attr("NUMBERED_LABELS") = kNumberedLabels;
  module.def("parse_bound", [](nb::handle text) { return parse_bound(to_file_text(text)); });
  module.def("expand_pattern", [](nb::handle input, nb::handle folder) {
    return from_file_texts(expand_pattern(to_file_text(input), to_file_text(folder)));
  });
  module.def("sample_records", [](const Loader& loader, const std::vector<std::int64_t>& files) {
    const std::vector<SampleRecord> records = [&] {
      const Unlocked unlocked;
      return loader.records(files, check_signals);
    }();
    nb::list list;
    for (const auto& [file, row, fields] : records) {
      list.append(nb::make_tuple(from_file_text(file), row, from_fields(fields)));
    }
    return list;
  });
}

std::shared_ptr<const Table> to_table(nb::handle table) {
  return table.is_none() ? nullptr : nb::cast<SharedTable&>(table).table;
}

}  // namespace reelfeed::python
