"""A Loader's arguments that choose clips and put them together, and a user's sampling function."""

import numbers
import random
import traceback
from collections.abc import Callable, Iterable
from typing import Any, SupportsIndex, TypeAlias

from ._arguments import choice, time_lookup, values, whole
from .errors import UsageError
from .video import Metadata

SampleFunction: TypeAlias = Callable[[Metadata, random.Random], Iterable[SupportsIndex]]

_SAMPLINGS = ("windows", "random", "uniform", "segments")


def _pair(name: str, given: Any) -> tuple[int, int] | None:
    """Two whole numbers, or None if `given` is not two of anything."""
    items = values(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    return (whole(name, items[0], 31), whole(name, items[1], 31)) if len(items) == 2 else None


def bucket_sizes(given: Any) -> list[tuple[int, int]]:
    sizes = (
        [_pair("a bucket's side", size) for size in given] if isinstance(given, Iterable) else []
    )
    if not sizes or None in sizes:
        raise UsageError(f"buckets must be a list of (width, height), not {given!r}")
    return [size for size in sizes if size]


def _views(given: object) -> tuple[int, int] | None:
    """The clips and the crops, of which random views have 0."""
    if given is None:
        return None
    if isinstance(given, numbers.Integral) and not isinstance(given, bool):
        return whole("views", given, 31), 0
    grid = _pair("views", given)
    if grid is None or min(grid) < 1:
        raise UsageError(f"views must be a number, or (clips, crops) of 1 or more, not {given!r}")
    return grid


def _call(function: SampleFunction, video: dict[str, Any], seed: int) -> list[int] | str:
    """The frames that the function returns, or the cause of its failure."""
    try:
        result = function(Metadata._from_native(video), random.Random(seed))
        frames = values(result) if isinstance(result, Iterable) else None
    except Exception as error:
        steps = traceback.extract_tb(error.__traceback__)
        place = steps[min(1, len(steps) - 1)]  # The line of the user's own function.
        return f"the sampling function raised {error!r} at {place.filename}:{place.lineno}"
    if frames is None:
        return f"the sampling function returned {result!r}, not a list of frame numbers"
    try:
        return [whole("a frame number", frame) for frame in frames]
    except (UsageError, TypeError) as error:
        return f"the sampling function must return whole numbers: {error}"


def sampling_options(given: dict[str, Any]) -> dict[str, Any]:
    sampling = given["sampling"]
    seek, tolerance = time_lookup(given["seek"], given["tolerance"])
    return {
        "sampling": len(_SAMPLINGS)
        if callable(sampling)
        else choice("sampling", sampling, _SAMPLINGS),
        "function": sampling,
        "call_function": _call,
        "max_frames": given["max_frames"] or 0,
        "seek": seek,
        "tolerance": tolerance,
        "views": _views(given["views"]),
        "collate": choice("collate", given["collate"], ("stack", "pad", "list")),
        "buckets": given["buckets"] or [],
    }
