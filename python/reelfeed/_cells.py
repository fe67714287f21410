"""From the cells of a table to paths, labels and numbers. A bad cell raises ValueError."""

import collections
import contextlib
import datetime
import math
import numbers
import os
import re
import string
import urllib.parse
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from . import _native
from ._arguments import without_secrets
from ._stores import is_web_url
from .errors import UsageError


def in_microseconds(value: Any) -> Any:
    """NumPy's times in the unit that becomes a timedelta or a datetime, where finer ones become
    bare integers. Any other value stays as it is."""
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    return value.astype(f"{kind}8[us]") if kind in ("m", "M") else value


def _scalar(cell: Any) -> Any:
    return in_microseconds(cell).item() if getattr(cell, "shape", None) == () else cell


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):  # Those two are of pandas.
        return True
    return isinstance(cell, numbers.Real) and bool(cell != cell)


def _shown(cell: Any) -> str:
    text = without_secrets(repr(cell)).replace("\n", " ")
    return text if len(text) <= 60 else text[:57] + "..."


def _refuse(cell: Any, expected: str) -> ValueError:
    return ValueError("is empty" if is_missing(cell) else f"has {_shown(cell)}, not {expected}")


def to_text(cell: Any) -> str:
    """A path, or a part of one."""
    if isinstance(cell, str) and cell:
        return cell
    if isinstance(cell, os.PathLike | bytes):
        return os.fsdecode(cell)
    if is_missing(cell) or isinstance(cell, list | tuple | dict):
        raise _refuse(cell, "a name")
    return str(cell)


def to_number(cell: Any) -> float:
    try:
        if not is_missing(cell):
            return float(cell)
    except (TypeError, ValueError, OverflowError):
        pass
    raise _refuse(cell, "a number")


def _to_whole(cell: Any) -> int:
    if isinstance(cell, int) or (isinstance(cell, str) and cell.isdecimal()):
        return int(cell)
    if not (number := to_number(cell)).is_integer():
        raise _refuse(cell, "a whole number")
    return int(number)


def to_digits(cell: Any) -> str:
    return str(_to_whole(cell))


def to_seconds(cell: Any) -> float:
    if isinstance(cell, float | int) and not is_missing(cell):
        return to_number(cell)
    if not isinstance(cell, str):
        cell = _scalar(cell)
        if isinstance(cell, datetime.time):
            return cell.hour * 3600 + cell.minute * 60 + cell.second + cell.microsecond / 1e6
        if hasattr(cell, "total_seconds") and not is_missing(cell):
            return float(cell.total_seconds())
    if not isinstance(cell, str) or not cell:
        return to_number(cell)
    try:
        # pandas writes a timedelta as "0 days 00:00:01.500000", or "-1 days +23:59:59".
        if timedelta := re.fullmatch(r"(-?\d+) days ?\+?(.*)", cell.strip()):
            return int(timedelta[1]) * 86400 + _native.parse_bound(timedelta[2])
        return _native.parse_bound(cell.strip())
    except ValueError:
        raise _refuse(cell, "seconds or [H:]M:S") from None


def to_bound(cell: Any) -> float:
    return 0.0 if is_missing(cell) else to_seconds(cell)


def to_label(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if is_missing(cell):
        return ""
    number = _scalar(cell)
    if isinstance(number, int) or (isinstance(number, float) and number.is_integer()):
        return str(int(number))
    raise _refuse(cell, "a class; give label=False, and take such targets from batch.meta")


# The text of a fraction, or of a list: one that has numbers, quotes or commas, unlike "[music]".
_OTHER_TARGET = re.compile(
    r"-?\d*[.,]\d*[1-9]\d*|-?[\d.]+e-\d+|\[\s*([-\d.\s][-+\d.e\s]*|['\"\[{].*|[^][]*,[^][]*)?\]",
    re.DOTALL,
)


def holds_classes(cells: Iterable[Any]) -> bool:
    """False if most of the distinct values are another kind of target: lists, or fractions."""
    scalars = (cell if isinstance(cell, str | int | float) else _scalar(cell) for cell in cells)
    # All lists and arrays count as one value.
    distinct = {
        cell if isinstance(cell, str | int | float) else ()
        for cell in scalars
        if not is_missing(cell)
    }
    counts = collections.Counter(map(_is_class, distinct))
    return counts[True] >= counts[False]


def _is_class(value: object) -> bool:
    if isinstance(value, str):
        return not _OTHER_TARGET.fullmatch(value.strip())
    return isinstance(value, int) or (isinstance(value, float) and value.is_integer())


Convert = Callable[[Any], Any]


# For cells of one type, a built-in function gives the same much sooner, or raises ValueError.
_SHORTCUTS: dict[tuple[Convert, type], Convert] = {
    (to_text, int): str,
    (to_label, int): str,
    (to_label, str): str.strip,
    (_to_whole, int): int,
    (_to_whole, str): int,
    (to_bound, int): float,
    (to_bound, str): _native.parse_bound,
}


def convert_all(convert: Convert, cells: list[Any]) -> list[Any]:
    kinds = set(map(type, cells))
    if convert is to_text and kinds == {str} and all(cells):
        return cells
    if convert in (to_number, to_seconds, to_bound) and kinds == {float}:
        if not any(map(math.isnan, cells)):
            return cells
    elif len(kinds) == 1 and (shortcut := _SHORTCUTS.get((convert, kinds.pop()))):
        with contextlib.suppress(ValueError, OverflowError):
            return list(map(shortcut, cells))
    return list(map(convert, cells))


class Template:
    """A column's name, or a format string whose fields are columns."""

    def __init__(self, text: str) -> None:
        self.fields: list[tuple[str, Convert]] = []
        """Each field's column, and what makes its cells fit its format spec."""
        self._escapes: list[Callable[[str], str]] = []
        """What makes each field's text stand for itself in an HTTP URL."""
        try:
            parts = list(string.Formatter().parse(text))
        except ValueError as error:
            raise _bad_template(text, error) from None
        if all(name is None for _, name, _, _ in parts):
            parts = [("", text, "", None)]
        self.prefix = parts[0][0]
        self._format = ""
        for literal, name, spec, conversion in parts:
            self._format += literal.replace("{", "{{").replace("}", "}}")
            if name is None:
                continue
            convert = _converter(spec or "")
            try:
                if not name or conversion not in (None, "s"):
                    raise ValueError("each field is a column's name, as in {id} or {id:06d}")
                format(convert("1"), spec or "")
            except ValueError as error:
                raise _bad_template(text, error) from None
            self._escapes.append(_escape_after(self._format))
            self.fields.append((name, convert))
            self._format += f"{{:{spec}}}"

    def fill(self, columns: Sequence[list[Any]]) -> list[str]:
        if self._format == "{:}":
            return columns[0]
        paths = list(map(self._format.format, *columns))
        for row, path in enumerate(paths):
            if "://" in path and is_web_url(path):
                cells = zip(self._escapes, (column[row] for column in columns), strict=True)
                paths[row] = self._format.format(
                    *(escape(cell) if isinstance(cell, str) else cell for escape, cell in cells)
                )
        return paths


def _bad_template(text: str, error: ValueError) -> UsageError:
    return UsageError(without_secrets(f"path {text!r}: {error}"))


def _escape_after(start: str) -> Callable[[str], str]:
    """For the field that follows this start of a URL. One that holds the server, or a whole query,
    is part of a URL already."""
    if "?" in start:
        return _in_query if "=" in re.split("[?&]", start)[-1] else str
    return _in_path if "/" in start.replace("://", "", 1) else str


def _in_query(text: str) -> str:
    return urllib.parse.quote(text, safe="", errors="surrogateescape")


def _in_path(text: str) -> str:
    return text.replace("%", "%25").replace("?", "%3F").replace("#", "%23")


def _converter(spec: str) -> Convert:
    """The cells of a text table are text, and pandas turns whole numbers into floats."""
    if spec.endswith(tuple("dxXobn")) or re.fullmatch(r"0\d+", spec):
        return _to_whole
    return to_number if spec.endswith(tuple("eEfFgG%")) else to_text
