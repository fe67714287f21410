"""A Loader's samples as records: which columns say what to load, and each sample's metadata."""

import bisect
import itertools
import numbers
import os
import re
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from . import _native
from ._arguments import Path, paths, values, without_secrets
from ._cells import (
    Convert,
    Template,
    convert_all,
    holds_classes,
    is_missing,
    to_bound,
    to_digits,
    to_label,
    to_number,
    to_seconds,
    to_text,
)
from ._stores import is_url, is_web_url, located, schemes_of
from ._tables import (
    Table,
    field_value,
    in_memory,
    is_table,
    loose_name,
    needs_python,
    read_table,
)
from .errors import InputError, UsageError

Inputs: TypeAlias = Any
"""Names, or a table of any library."""
PathColumns: TypeAlias = Path | Mapping[str, Path] | None

_IMAGE_RATE = 30  # At which a Loader plays a folder of images.
_ROLES = ("path", "label", "start", "end")
_ROWS_AT_ONCE = 1 << 13


class Records:
    """The `files` of a Loader, with its arguments that name columns."""

    def __init__(self, given: dict[str, Any]) -> None:
        self._in_frames = given["list_unit"] == "frames"
        self._skips = given["on_error"] == "skip"
        self._named = {role: given[role] for role in (*_ROLES[1:], "weights")}
        self.weights: list[float] = []
        """Those that were given as numbers, until a table takes them."""
        if given["weights"] is not None and not isinstance(given["weights"], str):
            self.weights, self._named["weights"] = values(given["weights"]), None
            if not self.weights:
                raise UsageError("weights is empty")
        for role, name in self._named.items():
            if not isinstance(name, str) and name is not None and name is not False:
                raise UsageError(f"{role} must be a column's name or False, not {name!r}")
        if given["labels"] is not None and self._named["label"]:
            raise UsageError("give label or labels, not both")
        self._has_labels = given["labels"] is not None
        self._has_classes = given["classes"] is not None
        self._cameras = _templates(given["path"])
        self._in_paths = {
            name.casefold() for path in self._cameras.values() for name, _ in path.fields
        }
        self._offsets = _offsets(given["offsets"], self._cameras)
        self._storage = given["storage"]
        self._url_prefixes = paths(given["url_prefix"])
        if not all(map(is_url, self._url_prefixes)):
            raise UsageError('url_prefix must start with a scheme, as in "s3://bucket/videos/"')
        self.inputs: list[str] = []
        self._tables = self._read(given["files"], given["working_folder"])
        self._ends = list(itertools.accumulate(table.rows for table in self._tables))
        self._native: _native.Table | None = None
        self._were_whole: dict[tuple[Table, str], bool] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_native": None}

    def options(self) -> dict[str, Any]:
        """The library's inputs, table and weights, and the URLs that its rows may name."""
        if self._tables and self._native is None:
            self._native = self._build()
        prefixes = [self._located(prefix) for prefix in self._url_prefixes]
        if self._tables and not self._tables[0].file:
            prefixes += schemes_of(self._storage)
        return {
            "inputs": [self._located(name) for name in self.inputs],
            "table": self._native,
            "weights": [] if self._tables else self.weights,
            "url_prefixes": prefixes,
        }

    def _located(self, name: str) -> str:
        return located(name, self._storage) if name else name

    def meta(self, loader: _native.Loader, files: list[int]) -> list[dict[str, Any]]:
        return [self._meta(*record) for record in _native.sample_records(loader, files)]

    def _meta(self, file: str, row: int, fields: list[tuple[str, str, int]]) -> dict[str, Any]:
        meta = {}
        for name, text, kind in fields:
            try:
                meta[name] = field_value(text, kind)
            except (ValueError, RecursionError) as error:
                message = f"{file}: its .{name} file is not JSON: {error}"
                if not self._skips:
                    raise InputError(message) from None
                warnings.warn(message, RuntimeWarning, stacklevel=1)
                meta[name] = None
        if self._tables:
            part = bisect.bisect_right(self._ends, row)
            meta |= self._tables[part].row(row - self._ends[part] + self._tables[part].rows)
        # Batches get logged, so a video's URL goes by its name, which has no login or query.
        for name, cell in meta.items():
            if isinstance(cell, str) and is_web_url(cell):
                place = cell.strip().partition("?")[0].partition("://")[2].rpartition("@")[2]
                if file.endswith(place) or name.casefold() in self._in_paths:
                    meta[name] = _native.admit_url(cell)
        return meta

    def _read(self, files: Inputs, folder: str) -> list[Table]:
        """The tables, or none if the library is to search `self.inputs`."""
        if table := in_memory(files):
            return [table]
        if not isinstance(files, str | bytes | os.PathLike):
            files = list(files)
            if table := in_memory(files):
                return [table]
            for kind in set(map(type, files)):
                if not issubclass(kind, str | bytes | os.PathLike):
                    raise UsageError(
                        f"files has an item of type {kind.__name__}; give paths, or rows with "
                        "named fields, such as dicts"
                    )
        names = paths(files)
        wanted = [name for path in self._cameras.values() for name, _ in path.fields]
        wanted += [name for name in self._named.values() if name]
        names_columns = bool(wanted) or False in self._named.values()
        if not names_columns and not any(needs_python(name, folder) for name in names):
            self.inputs = names
            return []
        for name in names:
            if not is_table(name):
                raise UsageError(
                    f"{_native.admit_url(name)} is not a table, so it cannot be loaded with one, "
                    "nor with path, label, start, end or a column of weights"
                )
        expanded = (
            f for name in names for f in _native.expand_pattern(self._located(name), folder)
        )
        return [read_table(_native.admit_url(file), wanted, folder) for file in expanded]

    def _build(self) -> _native.Table:
        if self.weights and len(self.weights) != self._ends[-1]:
            raise UsageError(f"there are {len(self.weights)} weights for {self._ends[-1]} rows")
        built = _native.Table()
        for camera in self._cameras or [""]:
            prefix = self._cameras[camera].prefix if self._cameras else ""
            built.add_camera(camera, self._located(prefix) if is_url(prefix) else prefix)
        plans = [self._plan(table) if table.rows else {} for table in self._tables]
        in_use = {role for plan in plans for role in plan}
        for table, plan, end in zip(self._tables, plans, self._ends, strict=True):
            first = end - table.rows
            built.add_part(self._located(table.file), first)
            for start in range(0, table.rows, _ROWS_AT_ONCE):
                columns = self._columns(table, plan, in_use, first, start)
                # The paths of a table's file are relative to that, and so are in its store.
                if self._storage is not None and not table.file:
                    columns["paths"] = [list(map(self._located, each)) for each in columns["paths"]]
                built.extend(columns)
        return built

    def _plan(self, table: Table) -> dict[str, str]:
        """The column of each role that has one in this table."""
        # A time that is part of a file's name says where that file was cut from.
        exact = {"label"} | {"start", "end"} - self._in_paths
        plan = {name.casefold(): name for name in table.names if name.casefold() in exact}
        if not self._cameras:
            plan |= self._find_columns(table)
        plan |= {role: role for role in plan if role in table.names}
        usual = dict(plan)
        named = {role: _column(table, name) for role, name in self._named.items() if name}
        unasked = [role for role in plan if self._named.get(role) is None]
        bounds = (named.get("start"), named.get("end"))
        plan = {role: plan[role] for role in unasked if plan[role] not in bounds} | named
        if not self._cameras:
            self._check_times(table, plan)
        if (
            "label" in plan
            and "label" not in named
            and not self._takes_labels(table, plan["label"])
        ):
            del plan["label"]
        if table.file and {"dropped", "source"} <= set(table.names):  # The manifest of a run.
            plan["dropped"] = "dropped"
        if {"source_start", "stop_frame"} <= set(table.names):  # Or a table that was made of one.
            for name, role in (("class_number", "label"), ("image_rate", "start")):
                if name in table.names and role in plan and plan[role] == usual.get(role):
                    plan[name] = name
        if "class_number" in plan and not self._has_classes:
            _check_class_numbers(table, plan["label"])
        return plan

    def _find_columns(self, table: Table) -> dict[str, str]:
        """By the names that the header of a list may have."""
        places = _native.find_columns(table.names, self._in_frames)
        if places[0] < 0:
            raise _no_column(table, "path", "name the column of files with path=")
        return {role: table.names[at] for role, at in zip(_ROLES, places, strict=True) if at >= 0}

    def _check_times(self, table: Table, plan: dict[str, str]) -> None:
        """Refuses the columns that a list could not have, as their times would be ignored."""
        roles = [role for role in _ROLES if role in plan]
        declined = self._named["start"] is False or self._named["end"] is False
        columns = [plan[role] for role in roles]
        columns += [] if declined else [name for name in table.names if name not in plan.values()]
        # A column that the caller has named is taken whatever unit its name suggests.
        names = [role if self._named.get(role) else plan[role] for role in roles]
        try:
            _native.check_time_columns(
                names + columns[len(roles) :],
                [roles.index(role) if role in roles else -1 for role in _ROLES],
                [_as_number(cell) for (cell,) in table.cells(columns, 0, 1)],
                self._in_frames,
            )
        except UsageError as error:
            raise InputError(
                f"{table.file or 'the table'}: {without_secrets(str(error))}; start= and end= take "
                "a column's name, or False for none"
            ) from None

    def _takes_labels(self, table: Table, name: str) -> bool:
        """Whether a column that only has a usual name gives the labels."""
        if self._has_labels:
            return False
        cells = itertools.chain.from_iterable(_parts(table, name))
        return self._has_classes or holds_classes(cells)

    def _was_whole(self, table: Table, name: str) -> bool:
        """Whether the column has whole numbers that became floats, as pandas makes them where a
        cell is missing."""
        if (table, name) not in self._were_whole:
            gaps, whole = False, True
            for cells in _parts(table, name):
                present = [cell for cell in cells if not is_missing(cell)]
                gaps |= len(present) < len(cells)
                whole &= all(isinstance(cell, float) and cell.is_integer() for cell in present)
            self._were_whole[table, name] = gaps and whole
        return self._were_whole[table, name]

    def _columns(
        self, table: Table, plan: dict[str, str], in_use: set[str], first: int, start: int
    ) -> dict[str, Any]:
        """Some rows of a table that begins at row `first`, as the library takes them."""
        stop = min(start + _ROWS_AT_ONCE, table.rows)
        templates = list(self._cameras.values())
        names = [*plan.values(), *(name for path in templates for name, _ in path.fields)]
        names += [name for name in self._offsets.values() if isinstance(name, str)]
        found = {name: _column(table, name) for name in names}
        cells = dict(zip(found, table.cells(list(found.values()), start, stop), strict=True))
        rows = range(first + start, first + stop)
        errors = {
            row: table.errors[row - first]
            for row in (rows if table.errors else ())
            if row - first in table.errors
        }

        def converted(name: str, convert: Convert, stand_in: Any) -> list[Any]:
            column = cells[name]
            if table.has_decimal_commas and convert not in (to_text, to_label):
                column = [cell.replace(",", ".") for cell in column]
            if convert is to_text and float in map(type, column):
                convert = to_digits if self._was_whole(table, found[name]) else to_text
            try:
                return convert_all(convert, column)
            except ValueError:
                result = []
            for row, cell in zip(rows, column, strict=True):
                try:
                    result.append(convert(cell))
                except ValueError as error:
                    errors.setdefault(row, f"the column '{found[name]}' {error}")
                    result.append(stand_in)
            return result

        def of_role(role: str, convert: Convert, stand_in: Any) -> list[Any]:
            if role in plan:
                return converted(plan[role], convert, stand_in)
            return [stand_in] * len(rows) if role in in_use else []

        def offsets(camera: str) -> list[float]:
            offset = self._offsets.get(camera)
            if isinstance(offset, str):
                return converted(offset, to_seconds, 0.0)
            return [offset] * len(rows) if offset else []

        def class_numbers() -> list[int]:
            """A label that has since been made a number is that number."""
            stated = of_role("class_number", lambda c: -1 if is_missing(c) else to_number(c), -1)
            labels = cells[plan["label"]] if "class_number" in plan else stated
            return [
                int(number) if isinstance(label, str) and 0 <= number < 2**31 else -1
                for number, label in zip(stated, labels, strict=True)
            ]

        def bounds(role: str) -> list[float]:
            times = of_role(role, to_bound, 0.0)
            if "image_rate" not in plan or not times:
                return times
            rates = converted("image_rate", to_bound, 0.0)
            return [
                time * (rate / _IMAGE_RATE or 1) for time, rate in zip(times, rates, strict=True)
            ]

        return {
            "paths": [
                path.fill([converted(name, make, make("0")) for name, make in path.fields])
                for path in templates
            ]
            or [converted(plan["path"], to_text, "")],
            "offsets": [offsets(camera) for camera in self._cameras or [""]],
            "labels": of_role("label", to_label, ""),
            "class_numbers": class_numbers(),
            "starts": bounds("start"),
            "ends": bounds("end"),
            "weights": self.weights[rows.start : rows.stop] or of_role("weights", to_number, 0.0),
            "lines": table.lines(start, stop) if table.file else [],
            "left_out": of_role("dropped", _is_dropped, False),
            "errors": errors,
            "rows": self._ends[-1],
        }


def _parts(table: Table, name: str) -> Iterator[list[Any]]:
    """A column's cells, some rows at a time."""
    for start in range(0, table.rows, _ROWS_AT_ONCE):
        yield from table.cells([name], start, min(start + _ROWS_AT_ONCE, table.rows))


def _check_class_numbers(table: Table, label: str) -> None:
    """A text table does not tell the label 7 from a class that is called "7"."""
    if not table.is_text or not isinstance(table.row(0)[label], int):
        return
    for cells, stated in zip(_parts(table, label), _parts(table, "class_number"), strict=True):
        if cells != stated:
            raise InputError(f"{table.file}: {_native.NUMBERED_LABELS}")


def _is_dropped(cell: Any) -> bool:
    return not is_missing(cell) and _native.means_dropped(str(cell))


def _as_number(cell: Any) -> str:
    """The cell's text if it may be a number or a clock time, and otherwise nothing."""
    text = str(cell).strip() if isinstance(cell, str | numbers.Real) else ""
    return text if re.fullmatch(r"[-+0-9.,:eE]+", text) else ""


def _templates(path: PathColumns) -> dict[str, Template]:
    """By camera. Without cameras, the one template has an empty name."""
    if path is None:
        return {}
    if isinstance(path, Mapping) and not (path and all(n and isinstance(n, str) for n in path)):
        raise UsageError("path needs at least one camera, and a name for each")
    by_camera = path if isinstance(path, Mapping) else {"": path}
    if not all(isinstance(text, str | os.PathLike) for text in by_camera.values()):
        shown = without_secrets(repr(path))
        raise UsageError(f"path must be a column, a template or a dict of those, not {shown}")
    return {camera: Template(os.fspath(text)) for camera, text in by_camera.items()}


def _offsets(given: Any, cameras: Mapping[str, Template]) -> dict[str, str | float]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise UsageError("offsets must be a dict of cameras, with seconds or a column for each")
    for camera, offset in given.items():
        if not camera or camera not in cameras:
            raise UsageError(f"offsets has the camera {camera!r}, which path does not have")
        if not isinstance(offset, str | numbers.Real):
            raise UsageError(f"the offset of {camera!r} must be seconds or a column's name")
    return {name: at if isinstance(at, str) else float(at) for name, at in given.items()}


def _column(table: Table, name: str) -> str:
    """The column of that name, or else the one that differs only in case and punctuation."""
    matches = [other for other in table.names if other == name]
    matches = matches or [other for other in table.names if loose_name(other) == loose_name(name)]
    if len(matches) > 1:
        raise InputError(f"{table.file or 'the table'}: {len(matches)} columns are called '{name}'")
    if not matches:
        raise _no_column(table, name)
    return matches[0]


def _no_column(table: Table, name: str, remedy: str = "") -> InputError:
    if table.errors and not table.names:
        row, cause = next(iter(table.errors.items()))
        (line,) = table.lines(row, row + 1)
        where = f"line {line}" if line else f"row {row}"
        return InputError(f"{table.file or 'the table'}, {where}: {cause}")
    name = without_secrets(name)
    if not remedy and name.endswith("/"):
        remedy = f'for files in that folder, write "{name}{{COLUMN}}"'
    names = ", ".join(repr(without_secrets(other)[:40]) for other in table.names[:30])
    return InputError(
        f"{table.file or 'the table'}: no column is called '{name}'; it has {names or 'none'}"
        + (f"; {remedy}" if remedy else "")
    )
