"""One interface to the tables that a Loader takes, in memory or in files."""

import abc
import array
import copy
import importlib
import io
import json
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _native
from .errors import InputError, UsageError

TEXT_TABLES = (".csv", ".tsv", ".txt")
OTHER_TABLES = (".json", ".jsonl", ".ndjson", ".parquet")

_TEXT, _INTEGER, _REAL, JSON = range(4)


def field_value(text: str, kind: int) -> Any:
    """The value of one of the library's fields."""
    if kind == _TEXT:
        return text
    if kind == JSON:
        return json.loads(text)
    return (int if kind == _INTEGER else float)(text) if text else None


class Table(abc.ABC):
    file = ""
    """Empty for a table in memory."""
    has_decimal_commas = False
    names: list[str]
    rows: int
    errors: Mapping[int, str] = {}
    """The rows that could not be read, and why."""

    @abc.abstractmethod
    def cells(self, names: Sequence[str], start: int, stop: int) -> list[list[Any]]:
        """Part of each of these columns, as plain values. A missing cell is None, NaN or empty."""

    @abc.abstractmethod
    def row(self, number: int) -> dict[str, Any]:
        """A new dict."""

    def lines(self, start: int, stop: int) -> Iterable[int]:
        """Where the rows are in the file, or 0."""
        return [0] * (stop - start)


class _Rows(Table):
    """Keeps the values of all rows in one list, as a copy of each dict would take far more."""

    def __init__(self, rows: Iterable[Any]) -> None:
        self._values: list[Any] = []
        self._starts = array.array("q")
        self._places: list[dict[Any, int]] = []
        """For each row, where its keys' values lie. Rows with the same keys share one."""
        self.errors = errors = dict[int, str]()
        known: dict[tuple[Any, ...], dict[Any, int]] = {}
        for number, row in enumerate(rows):
            if not isinstance(row, dict | Mapping):
                errors[number], row = _not_a_row(row), {}
            if (keys := tuple(row)) not in known:
                known[keys] = {key: place for place, key in enumerate(keys)}
            self._places.append(known[keys])
            self._starts.append(len(self._values))
            self._values += row.values()
        self.rows = len(self._starts)
        self.names = list({key: 0 for keys in known for key in keys if isinstance(key, str)})

    def cells(self, names: Sequence[str], start: int, stop: int) -> list[list[Any]]:
        rows = list(zip(self._starts[start:stop], self._places[start:stop], strict=True))
        values = self._values
        return [
            [values[first + places[name]] if name in places else None for first, places in rows]
            for name in names
        ]

    def row(self, number: int) -> dict[str, Any]:
        first, places = self._starts[number], self._places[number]
        return {key: _copy(self._values[first + place]) for key, place in places.items()}


def _copy(cell: Any) -> Any:
    """A program may change a batch's metadata in place, which must not reach later epochs."""
    if type(cell) is list:
        return list(map(_copy, cell))
    if type(cell) is dict:
        return {key: _copy(value) for key, value in cell.items()}
    # PyTorch's deepcopy of a row would copy the whole tensor.
    return cell.clone() if hasattr(cell, "clone") else copy.deepcopy(cell)


def _not_a_row(value: object) -> str:
    return f"expected named fields, not a value of type {type(value).__name__}"


class _Columns(Table):
    """Lists, and the arrays of NumPy, PyTorch, pandas and Arrow."""

    def __init__(self, columns: Iterable[tuple[Any, Any]]) -> None:
        self._columns: dict[str, Any] = {}
        self.names = []
        for name, column in columns:
            self.names.append(str(name))
            self._columns.setdefault(str(name), column)
        lengths = {name: len(column) for name, column in self._columns.items()}
        self.rows = max(lengths.values(), default=0)
        if len(set(lengths.values())) > 1:
            raise UsageError(f"the columns of the table differ in length: {lengths}")

    def cells(self, names: Sequence[str], start: int, stop: int) -> list[list[Any]]:
        return [_plain_values(self._columns[name][start:stop]) for name in names]

    def row(self, number: int) -> dict[str, Any]:
        return {name: _plain(column[number]) for name, column in self._columns.items()}


def _plain_values(part: Any) -> list[Any]:
    if hasattr(part, "to_pylist"):
        return list(part.to_pylist())
    if hasattr(part, "isna"):
        return list(part.to_numpy(dtype=object, na_value=None).tolist())
    return list(part.tolist() if hasattr(part, "tolist") else part)


def _plain(value: Any) -> Any:
    """A scalar of an array library as Python's own. Any other cell is copied."""
    if hasattr(value, "as_py"):
        return value.as_py()
    if pandas := sys.modules.get("pandas"):
        value = None if value is pandas.NA else value
    return value.item() if getattr(value, "shape", None) == () else _copy(value)


class _TextFile(Table):
    def __init__(self, file: str, wanted: list[str], folder: str) -> None:
        self._table = _native.TextTable.read(file, wanted, folder)
        self.names, self.rows = self._table.names(), self._table.rows()
        self.file, self.errors = file, self._table.errors
        self.has_decimal_commas = self._table.separator() == ";"

    def cells(self, names: Sequence[str], start: int, stop: int) -> list[list[Any]]:
        return [self._table.cells(self.names.index(name), start, stop) for name in names]

    def row(self, number: int) -> dict[str, Any]:
        return {name: field_value(text, kind) for name, text, kind in self._table.fields(number)}

    def lines(self, start: int, stop: int) -> Iterable[int]:
        return self._table.lines(start, stop)


class _JsonLines(Table):
    """Keeps the text, which takes a fraction of the memory of the rows' dicts."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._starts, self._lines = array.array("q"), array.array("i")
        self.errors = errors = dict[int, str]()
        names: dict[str, Any] = {}
        start = 0
        for number, line in enumerate(io.BytesIO(content), 1):
            if not line.isspace():
                try:
                    if not isinstance(row := json.loads(line.decode()), dict):
                        raise ValueError(_not_a_row(row))
                    names.update(row)
                except json.JSONDecodeError as error:
                    errors[len(self._starts)] = f"is not JSON: {error.msg} at column {error.colno}"
                except (ValueError, RecursionError) as error:
                    errors[len(self._starts)] = str(error)
                self._starts.append(start)
                self._lines.append(number)
            start += len(line)
        self.names, self.rows = list(names), len(self._starts)
        self._starts.append(start)

    def _text(self, number: int) -> bytes:
        start, stop = self._starts[number : number + 2]
        return b"{}" if number in self.errors else self._content[start:stop].strip()

    def cells(self, names: Sequence[str], start: int, stop: int) -> list[list[Any]]:
        rows = json.loads(b"[%b]" % b",".join(map(self._text, range(start, stop))))
        return [[row.get(name) for row in rows] for name in names]

    def row(self, number: int) -> dict[str, Any]:
        return dict(json.loads(self._text(number)))

    def lines(self, start: int, stop: int) -> Iterable[int]:
        return self._lines[start:stop]


def _is_column(value: Any) -> bool:
    if isinstance(value, str | bytes | Mapping):
        return False
    return hasattr(value, "__len__") and getattr(value, "shape", None) != ()


def _snapshot(column: Any) -> Any:
    """The caller may go on to sort or shuffle its table, which must not change our rows."""
    if hasattr(column, "iloc"):
        return column.array.copy()
    if hasattr(column, "to_pylist"):
        return column
    if hasattr(column, "clone"):
        return column.clone()
    return column.copy() if hasattr(column, "shape") else list(column)


def in_memory(given: Any) -> Table | None:
    """None unless `given` is a dict of columns, a list of dicts, or a library's table."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(given, pandas.DataFrame):
        index = given.index
        named = [name for name in index.names if name is not None and name not in given.columns]
        columns = [(name, index.get_level_values(name).array) for name in named]
        return _Columns([*columns, *((name, _snapshot(cells)) for name, cells in given.items())])
    if hasattr(given, "__arrow_c_stream__") and hasattr(given, "schema"):
        return _from_arrow(_needed("pyarrow", "an Arrow table").table(given))
    if isinstance(given, Mapping) and any(map(_is_column, given.values())):
        for name, column in given.items():
            if not _is_column(column):
                raise UsageError(f"the column {name!r} needs a value for each row")
        return _Columns((name, _snapshot(column)) for name, column in given.items())
    if isinstance(given, list) and given and isinstance(given[0], Mapping):
        return _Rows(given)
    return None


def _from_arrow(table: Any) -> Table:
    return _Columns(zip(table.column_names, table.columns, strict=True))


def _needed(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        raise UsageError(f"{purpose} needs {package}: pip install {package}") from error


def extension_of(file: str) -> str:
    return os.path.splitext(re.sub(r"^(\w+://[^?]*)\?.*", r"\1", file))[1].lower()


def read_table(file: str, wanted: list[str], folder: str) -> Table:
    """`wanted` has the columns by which the header of a text table is known."""
    extension = extension_of(file)
    if extension in TEXT_TABLES:
        return _TextFile(file, wanted, folder)
    if extension == ".parquet":
        table = _from_parquet(file, folder)
    else:
        content = _native.read_table_file(file, True, folder)
        is_one_value = extension == ".json" or re.match(rb"\s*\[", content)
        table = _from_json(file, content) if is_one_value else _JsonLines(content)
    table.file = file
    return table


def _from_parquet(file: str, folder: str) -> Table:
    arrow, parquet = (_needed(name, "Parquet") for name in ("pyarrow", "pyarrow.parquet"))
    content = arrow.BufferReader(_native.read_table_file(file, False, folder))
    try:
        return _from_arrow(parquet.ParquetFile(content).read(use_threads=False))
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"{file}: {str(error).splitlines()[0]}") from None


def _from_json(file: str, content: bytes) -> Table:
    try:
        whole = json.loads(content)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":  # Hugging Face's datasets writes lines under this name.
            return _JsonLines(content)
        raise InputError(f"{file}, line {error.lineno}: is not JSON: {error.msg}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: is not JSON: {error}") from None
    if isinstance(whole, list):
        return _Rows([{"path": row} if isinstance(row, str) else row for row in whole])
    values = list(whole.values()) if isinstance(whole, dict) else []
    if values and all(isinstance(value, dict) for value in values):
        # pandas writes each column as an object whose keys are the rows' numbers.
        if all(key.isdigit() for key in values[0]) and all(
            value.keys() == values[0].keys() for value in values
        ):
            return _Rows([{name: whole[name][key] for name in whole} for key in values[0]])
        return _Rows([{"id": key} | row for key, row in whole.items()])
    lists = [value for value in values if isinstance(value, list)]
    tables = [rows for rows in lists if rows and isinstance(rows[0], dict)]
    if lists and lists == values != tables and len(set(map(len, lists))) == 1:
        return _Columns(whole.items())
    if len(tables) == 1:
        return _Rows(tables[0])
    raise InputError(
        f"{file}: expected a list of objects, or an object of columns or of rows; load the file "
        "with the json module, and give the part that is the table"
    )
