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
from collections.abc import Iterator, Sequence
from typing import Any

# Of a larger array or container, so many are read, evenly spread.
_MOST_ELEMENTS = 1 << 18
_MOST_ITEMS = 1 << 12
_DEEPEST = 40
_FILLING = frozenset({"append", "appendleft", "extend", "insert", "add", "update", "setdefault"})
_CONSTRUCTORS = ("__init__", "__post_init__")
_LIBRARIES = (sysconfig.get_path("stdlib"), "<frozen")


def version_of(fn: object) -> str:
    usage = _Usage()
    # The code that one pass reaches may name attributes and methods that the pass has left out.
    while True:
        known = len(usage.codes)
        checksum = _Checksum(usage)
        checksum.add(fn, 0)
        if len(usage.codes) == known:
            return f"{checksum.value:08x}"


def _is_installed(file: str | None) -> bool:
    return not file or file.startswith(_LIBRARIES) or f"-packages{os.sep}" in file


def _is_own(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return kind.__module__ == "__main__" or not _is_installed(getattr(module, "__file__", None))


def _with_nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _with_nested(constant)


def _names_of_operand(steps: Sequence[dis.Instruction], place: int) -> Iterator[str]:
    """The names in the value that these steps leave `place` below the top of the stack."""
    for step in reversed(steps):
        if place < 0:
            return
        if place == 0 and isinstance(step.argval, str):
            yield step.argval
        place -= dis.stack_effect(step.opcode, step.arg, jump=False)


class _Usage:
    """The names that the code mentions, and those under which it keeps state."""

    def __init__(self) -> None:
        self.codes: set[types.CodeType] = set()
        self.names = {"__wrapped__", "forward"}
        self.strings: set[str] = set()
        self.assigned: set[str] = set()
        self.filled: set[str] = set()
        self.arrays: dict[int, tuple[object, int]] = {}
        """The checksums of those that have been read, by id."""

    def read(self, outer: types.CodeType) -> None:
        for code in set(_with_nested(outer)) - self.codes:
            self.codes.add(code)
            self.names.update(code.co_names)
            self.strings.update(text for text in code.co_consts if isinstance(text, str))
            if outer.co_name not in _CONSTRUCTORS:
                self._find_state(code)

    def _find_state(self, code: types.CodeType) -> None:
        steps = list(dis.get_instructions(code))
        for i, step in enumerate(steps):
            if step.opname in ("STORE_SUBSCR", "STORE_SLICE"):
                is_augmented = steps[i - 1].opname in ("SWAP", "ROT_THREE")
                place = 1 + (step.opname == "STORE_SLICE") + is_augmented
                self.filled.update(_names_of_operand(steps[:i], place))
            elif step.opname in ("LOAD_METHOD", "LOAD_ATTR") and step.argval in _FILLING:
                self.filled.update(_names_of_operand(steps[:i], 0))
            elif step.opname in ("STORE_GLOBAL", "STORE_ATTR") or (
                step.opname == "STORE_DEREF" and step.argval not in code.co_cellvars
            ):
                self.assigned.add(step.argval)


class _Checksum:
    """Follows the program's own code, and knows that of installed packages by name."""

    def __init__(self, usage: _Usage) -> None:
        self.value = 0
        self._usage = usage
        self._seen: dict[int, object] = {}  # It keeps them alive, so that no id is used again.

    def _note(self, *parts: object) -> None:
        self.value = zlib.crc32(ascii(parts).encode(), self.value)

    def add(self, value: Any, depth: int) -> None:
        if value is None or isinstance(value, int | float | complex | str | bytes | range | slice):
            self._note(value)
        elif isinstance(value, os.PathLike | enum.Enum):
            self._note(str(value))
        elif depth < _DEEPEST and id(value) not in self._seen:
            # Whether equal constants are one object depends on how the code was loaded.
            if not isinstance(value, tuple | frozenset | types.CodeType):
                self._seen[id(value)] = value
            # An object may refuse to be looked into, as a tensor without data does.
            with contextlib.suppress(Exception):
                self._add_parts(value, depth + 1)

    def _add_parts(self, value: Any, depth: int) -> None:
        if isinstance(value, tuple | list):
            self._note(len(value))
            for item in value[:: len(value) // _MOST_ITEMS | 1]:
                self.add(item, depth)
        elif isinstance(value, set | frozenset):
            self._note(sorted(repr(item) for item in value if isinstance(item, int | float | str)))
        elif isinstance(value, dict):
            # Of settings, only those count that the code names. Others, such as "resume", may vary.
            if named := self._usage.strings & value.keys():
                self._add_named({name: value[name] for name in named}, depth)
            else:
                self.add((list(value), list(value.values())), depth)
        elif isinstance(value, types.CodeType):
            self._note(value.co_code, value.co_names)
            self.add(value.co_consts, depth)
        elif isinstance(value, types.FunctionType):
            self._add_function(value, depth)
        elif isinstance(value, types.MethodType):
            self.add((value.__func__, value.__self__), depth)
        elif isinstance(value, functools.partial):
            self.add((value.func, value.args, sorted(value.keywords.items())), depth)
        elif isinstance(value, types.ModuleType):
            if not _is_installed(getattr(value, "__file__", None)):
                self._add_attributes(vars(value), depth)
        elif isinstance(value, type):
            self._add_class(value, _CONSTRUCTORS, depth)
        elif hasattr(type(value), "shape") and hasattr(type(value), "reshape"):
            self._add_array(value)
        else:
            self._add_object(value, depth)

    def _add_named(self, values: dict[str, Any], depth: int) -> None:
        for name in sorted(values.keys() - self._usage.assigned):
            value = values[name]
            is_container = isinstance(value, list | dict | set) or hasattr(type(value), "shape")
            if not (is_container and name in self._usage.filled):
                self.add(value, depth)

    def _add_attributes(self, values: dict[str, Any], depth: int) -> None:
        names = self._usage.names & values.keys()
        self._add_named({name: values[name] for name in names}, depth)

    def _add_function(self, function: types.FunctionType, depth: int) -> None:
        code = function.__code__
        if _is_installed(code.co_filename):
            self._note(function.__qualname__)
            self.add(getattr(function, "__wrapped__", None), depth)
            return
        self._usage.read(code)
        self.add((code, function.__defaults__, function.__kwdefaults__), depth)
        names = {name for part in _with_nested(code) for name in part.co_names}
        variables = {
            name: function.__globals__[name] for name in names & function.__globals__.keys()
        }
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # It has no value yet.
                variables[name] = cell.cell_contents
        # A variable that is true or false is taken for a flag such as `stop` or `verbose`.
        self._add_named({k: v for k, v in variables.items() if type(v) is not bool}, depth)

    def _add_class(self, kind: type, constructors: Sequence[str], depth: int) -> None:
        """With the methods that the code names, and those that Python calls by itself."""
        self._note(kind.__qualname__)
        for base in filter(_is_own, kind.__mro__):
            for name, member in vars(base).items():
                function = getattr(member, "__func__", None) or getattr(member, "fget", member)
                if not isinstance(function, types.FunctionType):
                    self._add_attributes({name: member}, depth)
                elif name in (
                    *constructors,
                    "__call__",
                    "__getitem__",
                    "__enter__",
                    "__exit__",
                ) or (name in self._usage.names and name not in _CONSTRUCTORS):
                    self.add(function, depth)

    def _add_object(self, value: Any, depth: int) -> None:
        kind = type(value)
        self._add_class(kind, (), depth)
        slots = {
            name: getattr(value, name, None)
            for base in filter(_is_own, kind.__mro__)
            for name, member in vars(base).items()
            if isinstance(member, types.MemberDescriptorType)
        }
        self._add_attributes(slots | getattr(value, "__dict__", {}), depth)
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.nn.Module):
            self._note(value.training, value.extra_repr())
            self.add((*value.parameters(False), *value.buffers(False), *value.children()), depth)

    def _add_array(self, array: Any) -> None:
        self._note(tuple(array.shape), str(array.dtype))
        if id(array) not in self._usage.arrays:
            flat = array.reshape(-1)
            flat = flat[:: len(flat) // _MOST_ELEMENTS | 1]
            if hasattr(flat, "detach"):
                flat = flat.detach().cpu().double().numpy()
            content = b"" if flat.dtype.kind == "O" else flat.tobytes()
            self._usage.arrays[id(array)] = array, zlib.crc32(content)
        self._note(self._usage.arrays[id(array)][1])
