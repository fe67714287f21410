"""Turning what callers pass into what the library takes."""

import numbers
import operator
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

from . import _native
from .errors import UsageError

Path: TypeAlias = str | os.PathLike[str]
Channels: TypeAlias = float | Iterable[float] | None
# Text, or torchvision's v2 transforms: one, such as a Compose, or a list.
Operations: TypeAlias = str | Callable[..., Any] | Sequence[Any]
Layout: TypeAlias = Literal["THWC", "TCHW", "CTHW"]
Seek: TypeAlias = Literal["on_screen", "nearest"]


def choice(name: str, given: object, choices: Sequence[str]) -> int:
    if given not in choices:
        raise UsageError(f"{name} {given}: expected one of {', '.join(choices)}")
    return choices.index(given)


def time_lookup(seek: object, tolerance: object) -> tuple[int, float | None]:
    """The library's TimeLookup."""
    if tolerance is not None and not (
        isinstance(tolerance, numbers.Real) and float(tolerance) >= 0
    ):
        raise UsageError(f"tolerance must be 0 seconds or more, not {tolerance!r}")
    kind = choice("seek", seek, ("on_screen", "nearest"))
    return kind, None if tolerance is None else float(tolerance)


def whole(name: str, given: object, bits: int = 63) -> int:
    if not isinstance(given, SupportsIndex) or abs(operator.index(given)) >> bits:
        raise UsageError(f"{name} cannot be {given!r}")
    return operator.index(given)


def flag(name: str, given: object) -> bool:
    """Text from a file of settings is refused, as "no" would be true."""
    if isinstance(given, str | bytes):
        raise UsageError(f"{name} must be True or False, not {given!r}")
    return bool(given)


def memory_bytes(given: object) -> int:
    """0 stands for None."""
    if given is None:
        return 0
    if not isinstance(given, numbers.Integral) or int(given) < 0:
        raise UsageError(f"memory must be a whole number of bytes, not {given!r}")
    if given == 0:
        raise UsageError("memory must be above 0, or None")
    return whole("memory", given)


def without_secrets(text: str) -> str:
    """For a message: the text without what may be the login or the query of a URL."""
    return re.sub(r"""(?<=//)[^/?\s]*@|\?[^\s'"]+""", "", text)


def local_path(name: str, given: Path | None) -> str:
    """Empty for None. A URL is refused, as it would make a folder such as "s3:"."""
    path = os.fsdecode(given or "")
    # pathlib leaves one slash of the two.
    if re.match(r"[A-Za-z][A-Za-z0-9+-]+:/" + "/" * isinstance(given, str), path):
        raise UsageError(
            f"{name} must be a local path, and cannot start with {path.partition('/')[0]}//"
        )
    return path


def paths(given: Path | Iterable[Path]) -> list[str]:
    several = [given] if isinstance(given, str | bytes | os.PathLike) else given
    return [os.fsdecode(path) for path in several]


def shard_bytes(size: object) -> int:
    """0 stands for the default."""
    if size is None:
        return 0
    if not isinstance(size, numbers.Real) or not 1 <= float(size) < 2**63:
        raise UsageError(f"shard_size must be 1 byte or more, as a number, not {size!r}")
    return int(float(size))


def working_folder() -> str:
    """Empty if it has been deleted, which does not matter to absolute paths."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return ""


def values(given: Any) -> list[Any]:
    """The numbers of a sequence, an array or a tensor."""
    if isinstance(given, str):
        raise UsageError(f"expected numbers, not {given!r}")
    return list(given.tolist() if hasattr(given, "tolist") else given)


def channels(given: Channels) -> list[float]:
    if given is None:
        return []
    if isinstance(given, numbers.Real):
        return [float(given)]
    return [float(value) for value in values(given)]


def dtype_of(given: object) -> _native.DType:
    """From a name, or from any framework's own type."""
    name = str(getattr(given, "__name__", given)).rpartition(".")[2]
    name = {"fp16": "float16", "bf16": "bfloat16", "fp32": "float32"}.get(name, name)
    choice("dtype", name, ("uint8", "float16", "bfloat16", "float32"))
    return _native.DType[name]


def device_name(device: int) -> str:
    return "cpu" if device < 0 else f"cuda:{device}"


def device_of(given: object) -> str:
    """From a name, a GPU's number, or any framework's own type."""
    return f"cuda:{given}" if isinstance(given, int) else str(given)


def exported(tensor: Any) -> object:
    """A DLPack capsule or a buffer, which the native module reads."""
    try:
        return tensor.__dlpack__(max_version=(1, 0))
    except TypeError:
        pass
    try:
        return tensor.__dlpack__()
    except BufferError:
        # DLPack before 1.0 cannot mark memory as read-only, so NumPy 1 refuses a broadcast array.
        return memoryview(tensor)
