"""One interface to the tables that a Loader takes, in memory or in files."""

import abc
import array
import contextlib
import copy
import glob
import importlib
import io
import itertools
import json
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _native
from ._cells import in_microseconds
from .errors import InputError, UsageError

ARROW_TABLES = (".parquet", ".feather", ".arrow")
_TEXT_TABLES = (".csv", ".tsv", ".txt")
_OTHER_TABLES = (".json", ".jsonl", ".ndjson", *ARROW_TABLES)
_COMPRESSED_TABLES = tuple(
    table + packing
    for table in _TEXT_TABLES + _OTHER_TABLES
    for packing in (".gz", ".bz2", ".xz", ".zst", ".zip")
)
_ENDINGS_FOR_PYTHON = _OTHER_TABLES + _COMPRESSED_TABLES
_MANY_COLUMNS = 100

_TEXT, _INTEGER, _REAL, JSON = range(4)


def field_value(text: str, kind: int) -> Any:
    """The value of one of the library's fields."""
    if kind == _TEXT:
        return text
    if kind == JSON:
        return json.loads(text)
    return (int if kind == _INTEGER else float)(text) if text else None


def loose_name(name: str) -> str:
    """Without case and punctuation."""
    return "".join(filter(str.isalnum, name.casefold()))


class Table(abc.ABC):
    file = ""
    """Empty for a table in memory."""
    is_text = False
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
    return list(in_microseconds(part).tolist() if hasattr(part, "tolist") else part)


def _plain(value: Any) -> Any:
    """A scalar of an array library as Python's own. Any other cell is copied."""
    if hasattr(value, "as_py"):
        return value.as_py()
    if pandas := sys.modules.get("pandas"):
        value = None if value is pandas.NA else value
    return in_microseconds(value).item() if getattr(value, "shape", None) == () else _copy(value)


class _TextFile(Table):
    is_text = True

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
    """None unless `given` is a dict of columns, a list of rows, or a library's table."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(given, pandas.DataFrame):
        index = given.index
        named = [name for name in index.names if name is not None and name not in given.columns]
        columns = [(name, index.get_level_values(name).array) for name in named]
        return _Columns([*columns, *((name, _snapshot(cells)) for name, cells in given.items())])
    if hasattr(given, "__arrow_c_stream__") and hasattr(given, "schema"):
        return _from_arrow(_needed("pyarrow", "an Arrow table").table(given))
    if fields := getattr(getattr(given, "dtype", None), "names", None):  # NumPy's records.
        return _Columns((name, _snapshot(given[name])) for name in fields)
    if isinstance(given, Mapping) and any(map(_is_column, given.values())):
        for name, column in given.items():
            if not _is_column(column):
                raise UsageError(f"the column {name!r} needs a value for each row")
        return _Columns((name, _snapshot(column)) for name, column in given.items())
    if isinstance(given, list) and given and isinstance(given[0], Mapping):
        return _Rows(given)
    if isinstance(given, list) and given and hasattr(given[0], "_asdict"):
        return _Rows(row._asdict() if hasattr(row, "_asdict") else row for row in given)
    return None


def _from_arrow(table: Any) -> Table:
    return _Columns(zip(table.column_names, table.columns, strict=True))


def _needed(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        raise UsageError(f"{purpose} needs {package}: pip install {package}") from error


def _bare(file: str) -> str:
    """The name in lower case, without a URL's query or a folder's last slash."""
    return (re.sub(r"^(\w+://[^?]*)\?.*", r"\1", file) if "?" in file else file).rstrip("/").lower()


def extension_of(file: str) -> str:
    return os.path.splitext(_bare(file))[1]


def is_table(name: str) -> bool:
    return _bare(name).endswith(_TEXT_TABLES + _ENDINGS_FOR_PYTHON)


def needs_python(name: str, folder: str) -> bool:
    """Whether it is a table that the library cannot read as a list."""
    if not _bare(name).endswith(_ENDINGS_FOR_PYTHON):
        return False
    place = os.path.join(folder, name)
    if os.path.isdir(place):
        parts = glob.iglob("**/*.parquet", root_dir=place, recursive=True)
        return extension_of(name) == ".parquet" and any(parts)
    return not name.endswith("/")


def read_table(file: str, wanted: list[str], folder: str) -> Table:
    """`wanted` has the columns by which a text table's header, or a JSON file's table, is known."""
    if _bare(file).endswith(_COMPRESSED_TABLES):
        raise InputError(
            f"{file}: a compressed table cannot be read; unpack it, or give a DataFrame of it"
        )
    extension = extension_of(file)
    if extension in _TEXT_TABLES:
        return _TextFile(file, wanted, folder)
    if extension in ARROW_TABLES:
        table = _from_arrow_file(file, folder)
    else:
        content = _native.read_table_file(file, True, folder)
        is_one_value = extension == ".json" or re.match(rb"\s*\[", content)
        table = _from_json(file, content, wanted) if is_one_value else _JsonLines(content)
    table.file = file.rstrip("/")
    return table


def _from_arrow_file(file: str, folder: str) -> Table:
    kind = f"a {extension_of(file)} file"
    arrow, parquet = (_needed(name, kind) for name in ("pyarrow", "pyarrow.parquet"))
    try:
        if os.path.isdir(place := os.path.join(folder, file)):  # Spark writes a folder of parts.
            return _from_arrow(parquet.read_table(place, use_threads=False))
        content = _native.read_table_file(file, False, folder)
        if extension_of(file) == ".parquet":
            parts = parquet.ParquetFile(arrow.BufferReader(content))
            return _from_arrow(parts.read(use_threads=False))
        # Hugging Face's datasets writes Arrow's stream format under this name.
        opener = arrow.ipc.open_file if content.startswith(b"ARROW1") else arrow.ipc.open_stream
        return _from_arrow(opener(content).read_all())
    except InputError:
        raise
    except (arrow.ArrowException, OSError) as error:
        raise InputError(f"{file}: {str(error).splitlines()[0]}") from None


def _from_json(file: str, content: bytes, wanted: list[str]) -> Table:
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
    parts = whole if isinstance(whole, dict) else {}
    if _holds_objects(parts) and not (len(parts) == 1 and _holds_objects(*parts.values())):
        return _from_objects(parts, wanted)
    if {"columns", "data"} <= parts.keys() <= {"columns", "index", "data"}:  # pandas' "split".
        with contextlib.suppress(TypeError, ValueError):
            return _Rows(dict(zip(parts["columns"], row, strict=True)) for row in parts["data"])
    lists = [value for value in parts.values() if isinstance(value, list)]
    tables = {key: rows for key, rows in parts.items() if _holds_objects(rows)}
    if len(parts) == len(lists) > len(tables) and len(set(map(len, lists))) == 1:
        return _Columns(parts.items())
    found = {
        key: _Rows(rows) if isinstance(rows, list) else _from_objects(rows, wanted)
        for key, rows in tables.items()
    }
    fitting = [table for table in found.values() if _has_columns(table.names, wanted)]
    if len(candidates := fitting or list(found.values())) == 1:
        return candidates[0]
    cause = "expected a list of objects, or an object of columns or of rows"
    if found:
        cause = f"it has several tables: {', '.join(map(repr, itertools.islice(found, 10)))}"
    raise InputError(
        f"{file}: {cause}; load the file with the json module, and give the part that is the table"
    )


def _holds_objects(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], dict)
    return bool(value) and isinstance(value, dict) and all(type(v) is dict for v in value.values())


def _has_columns(names: list[str], wanted: list[str]) -> bool:
    if wanted:
        return set(map(loose_name, wanted)) <= set(map(loose_name, names))
    return _native.find_columns(names, False)[0] >= 0


def _from_objects(objects: dict[str, dict[str, Any]], wanted: list[str]) -> Table:
    """An object of rows, or of columns as pandas writes them. The rows' keys become "id"."""
    first = next(iter(objects.values()))
    if all(each.keys() == first.keys() for each in objects.values()):
        numbered = all(key.isdigit() for key in first)
        if numbered or _as_columns(objects, wanted) > _as_columns(first, wanted):
            has_id = not numbered or "id" in wanted
            return _Rows(
                ({"id": key} if has_id else {}) | {name: objects[name][key] for name in objects}
                for key in first
            )
    return _Rows({"id": key} | row for key, row in objects.items())


def _as_columns(keys: dict[str, Any], wanted: list[str]) -> tuple[int, bool]:
    """How likely the keys are to name columns: by how many are known, and then by being few."""
    names = list(itertools.islice(keys, _MANY_COLUMNS))
    known = {*map(loose_name, wanted), "caption", "text", "split", "duration"}
    usual = sum(place >= 0 for place in _native.find_columns(names, False))
    return usual + len(known.intersection(map(loose_name, names))), len(keys) < _MANY_COLUMNS
