"""A checksum of what a function computes with, so that `process` resumes only with the same."""

import contextlib
import dis
import enum
import functools
import os
import sys
import sysconfig
import types
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

_MOST_ELEMENTS = 1 << 18  # Of a larger array, so many are read, evenly spread.
_DEEPEST = 40
_FILLING = frozenset({"append", "appendleft", "extend", "insert", "add", "update", "setdefault"})
_LIBRARIES = (sysconfig.get_path("stdlib"), "<frozen")


def version_of(fn: object) -> str:
    checksum = _Checksum()
    checksum.add(fn, _Usage([]), 0)
    return f"{checksum.value:08x}"


def _is_installed(file: str | None) -> bool:
    return not file or file.startswith(_LIBRARIES) or f"-packages{os.sep}" in file


def _is_own(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return kind.__module__ == "__main__" or not _is_installed(getattr(module, "__file__", None))


def _methods(kind: type) -> Iterator[types.FunctionType]:
    for base in filter(_is_own, kind.__mro__):
        for member in vars(base).values():
            function = getattr(member, "__func__", None) or getattr(member, "fget", member)
            if isinstance(function, types.FunctionType):
                yield function


def _with_nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_nested(constant)


class _Usage:
    """The names that some functions mention, and those under which they keep state."""

    def __init__(self, functions: Iterable[types.FunctionType]) -> None:
        self.mentioned: set[str] = set()
        self.assigned: set[str] = set()
        self.filled: set[str] = set()
        for function in functions:
            for code in _with_nested(function.__code__):
                self._read(code, function.__name__ not in ("__init__", "__post_init__"))

    def _read(self, code: types.CodeType, keeps_state: bool) -> None:
        starts = dict(dis.findlinestarts(code))
        lines: dict[int | None, set[str]] = {}
        line: set[str] = set()
        for step in dis.get_instructions(code):
            if step.offset in starts:
                line = lines.setdefault(starts[step.offset], set())
            if step.opname in ("STORE_SUBSCR", "STORE_SLICE"):
                line.add("insert")
            elif isinstance(step.argval, str):
                line.add(step.argval)
                self.mentioned.add(step.argval)
                nonlocal_ = step.opname == "STORE_DEREF" and step.argval not in code.co_cellvars
                if keeps_state and (nonlocal_ or step.opname in ("STORE_GLOBAL", "STORE_ATTR")):
                    self.assigned.add(step.argval)
        if keeps_state:
            self.filled.update(*(names for names in lines.values() if names & _FILLING))


class _Checksum:
    """Follows the program's own code, and knows that of installed packages by name."""

    def __init__(self) -> None:
        self.value = 0
        self._seen: dict[object, object] = {}  # It keeps them alive, so that no id is used again.

    def _note(self, *parts: object) -> None:
        self.value = zlib.crc32(ascii(parts).encode(), self.value)

    def add(self, value: Any, usage: _Usage, depth: int) -> None:
        if value is None or isinstance(value, int | float | complex | str | bytes | range | slice):
            self._note(value)
        elif isinstance(value, os.PathLike | enum.Enum):
            self._note(str(value))
        elif depth < _DEEPEST and self._is_new(value, usage):
            # An object may refuse to be looked into, as a tensor without data does.
            with contextlib.suppress(Exception):
                self._add_parts(value, usage, depth + 1)

    def _is_new(self, value: object, usage: _Usage) -> bool:
        # Whether equal constants are one object depends on how the code was loaded.
        if isinstance(value, tuple | frozenset | types.CodeType):
            return True
        key = (id(value), isinstance(value, types.FunctionType) or frozenset(usage.mentioned))
        is_new = key not in self._seen
        self._seen[key] = value
        return is_new

    def _add_parts(self, value: Any, usage: _Usage, depth: int) -> None:
        if isinstance(value, tuple | list):
            for item in value:
                self.add(item, usage, depth)
        elif isinstance(value, frozenset):
            self._note(sorted(map(repr, value)))
        elif isinstance(value, dict):
            # Of settings, only those count that the code names. Others, such as "resume", may vary.
            if usage.mentioned & value.keys():
                self._add_named(value, usage, depth)
            else:
                self.add(list(value.items()), usage, depth)
        elif isinstance(value, types.CodeType):
            self._note(value.co_code, value.co_names)
            self.add(value.co_consts, usage, depth)
        elif isinstance(value, types.FunctionType):
            self._add_function(value, depth)
        elif isinstance(value, types.MethodType):
            self.add((value.__func__, value.__self__), usage, depth)
        elif isinstance(value, functools.partial):
            self.add((value.func, value.args, sorted(value.keywords.items())), usage, depth)
        elif isinstance(value, types.ModuleType):
            if not _is_installed(getattr(value, "__file__", None)):
                self._add_named(vars(value), usage, depth)
        elif isinstance(value, type):
            self._note(value.__qualname__)
            self.add(list(_methods(value)), usage, depth)
        elif hasattr(type(value), "shape") and hasattr(type(value), "reshape"):
            self._add_array(value)
        else:
            self._add_object(value, usage, depth)

    def _add_named(self, values: dict[str, Any], usage: _Usage, depth: int) -> None:
        for name in sorted((usage.mentioned - usage.assigned) & values.keys()):
            value = values[name]
            is_container = isinstance(value, list | dict) or hasattr(type(value), "shape")
            if not (is_container and name in usage.filled):
                self.add(value, usage, depth)

    def _add_function(self, function: types.FunctionType, depth: int) -> None:
        if _is_installed(function.__code__.co_filename):
            self._note(function.__qualname__)
            self.add(getattr(function, "__wrapped__", None), _Usage([]), depth)
            return
        usage = _Usage([function])
        code = function.__code__
        self.add((code, function.__defaults__, function.__kwdefaults__), usage, depth)
        variables = {k: v for k, v in function.__globals__.items() if k in usage.mentioned}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # It has no value yet.
                variables[name] = cell.cell_contents
        # A variable that is true or false is taken for a flag such as `stop` or `verbose`.
        self._add_named({k: v for k, v in variables.items() if type(v) is not bool}, usage, depth)

    def _add_object(self, value: Any, outer: _Usage, depth: int) -> None:
        kind = type(value)
        usage = _Usage(_methods(kind))
        usage.mentioned |= outer.mentioned | {"__wrapped__"}
        usage.assigned |= outer.assigned
        usage.filled |= outer.filled
        self.add(kind, usage, depth)
        shared = {
            k: v for base in kind.__mro__[::-1] if _is_own(base) for k, v in vars(base).items()
        }
        self._add_named(shared | getattr(value, "__dict__", {}), usage, depth)
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.nn.Module):
            self._note(value.training, value.extra_repr())
            parts = (*value.parameters(False), *value.buffers(False), *value.children())
            self.add(parts, _Usage([]), depth)

    def _add_array(self, array: Any) -> None:
        self._note(tuple(array.shape), str(array.dtype))
        flat = array.reshape(-1)
        flat = flat[:: len(flat) // _MOST_ELEMENTS | 1]
        if hasattr(flat, "detach"):
            flat = flat.detach().cpu().double().numpy()
        if flat.dtype.kind != "O":
            self.value = zlib.crc32(flat.tobytes(), self.value)
