"""From the cells of a table to paths, labels and numbers. A bad cell raises ValueError."""

import contextlib
import math
import numbers
import os
import re
import string
from collections.abc import Callable, Sequence
from typing import Any

from . import _native
from .errors import UsageError


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):  # Those two are of pandas.
        return True
    return isinstance(cell, numbers.Real) and math.isnan(cell)


def _shown(cell: Any) -> str:
    text = repr(cell).replace("\n", " ")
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
    if hasattr(cell, "total_seconds") and not is_missing(cell):
        return float(cell.total_seconds())
    if not isinstance(cell, str) or not cell:
        return to_number(cell)
    try:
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
    number = cell.item() if getattr(cell, "shape", None) == () else cell
    if isinstance(number, int) or (isinstance(number, float) and number.is_integer()):
        return str(int(number))
    raise _refuse(cell, "a class; give label=False, and take such targets from batch.meta")


def is_class(cell: Any) -> bool:
    """False for what can only be another kind of target: a list, or a fraction."""
    try:
        return not re.fullmatch(r"-?\d*\.\d*[1-9]\d*|\[.*\]", to_label(cell))
    except ValueError:
        return False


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
        try:
            parts = list(string.Formatter().parse(text))
        except ValueError as error:
            raise UsageError(f"path {text!r}: {error}") from None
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
                raise UsageError(f"path {text!r}: {error}") from None
            self.fields.append((name, convert))
            self._format += f"{{:{spec}}}"

    def fill(self, columns: Sequence[list[Any]]) -> list[str]:
        return columns[0] if self._format == "{:}" else list(map(self._format.format, *columns))


def _converter(spec: str) -> Convert:
    """The cells of a text table are text, and pandas turns whole numbers into floats."""
    if spec.endswith(tuple("dxXobn")) or re.fullmatch(r"0\d+", spec):
        return _to_whole
    return to_number if spec.endswith(tuple("eEfFgG%")) else to_text
