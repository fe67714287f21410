"""Turning a Loader's arguments into the library's options."""

import functools
import numbers
import operator
import os
from collections.abc import Iterable, Mapping, Set
from typing import Any

from ._arguments import Path, channels, choice, dtype_of, memory_bytes
from ._audio_options import loader_audio_options
from ._decode_options import frame_options
from ._sampling import sampling_options
from ._stores import located
from ._torchvision import translated
from .errors import UsageError


def with_camera_ops(given: dict[str, Any], ops: object) -> dict[str, Any]:
    """The arguments with `ops` as text or, if it is a dict, with the text of each camera."""
    if not isinstance(ops, Mapping):
        return translated(given | {"ops": ops, "camera_ops": {}})
    each = {camera: translated(given | {"ops": own}) for camera, own in ops.items()}
    samples = [{name: own[name] for name in ("dtype", "mean", "std")} for own in each.values()]
    if not samples:
        raise UsageError("ops is a dict without cameras")
    kinds = [(dtype_of(s["dtype"]), channels(s["mean"]), channels(s["std"])) for s in samples]
    if any(kind != kinds[0] for kind in kinds):
        raise UsageError("the transforms of all cameras must give the same dtype, mean and std")
    return given | samples[0] | {"camera_ops": {camera: own["ops"] for camera, own in each.items()}}


def class_names(given: Iterable[str]) -> list[str]:
    if isinstance(given, Mapping):  # Each name's number, which a JSON file may have as text.
        by_number = {str(number): name for name, number in given.items()}
        if by_number.keys() == set(map(str, range(len(given)))):
            given = [by_number[str(number)] for number in range(len(given))]
    names = [] if isinstance(given, str | Mapping | Set) else list(given)
    if not names or not all(isinstance(name, str) for name in names):
        raise UsageError("classes must be a list of names, in the order of their numbers")
    return names


@functools.cache
def _is_whole(kind: type) -> bool:
    return issubclass(kind, numbers.Integral)


def _requests(
    clips: list[tuple[Any, list[Any]]], storage: object
) -> list[tuple[int, list[int], list[float], Path]]:
    """Whole numbers are frames, and others are seconds."""
    requests: list[tuple[int, list[int], list[float], Path]] = []
    last: Any = object()
    for file, chosen in clips:
        if file is not last:  # Clips of one file are usually adjacent.
            last, named = file, isinstance(file, str | os.PathLike)
            place, path = (0, located(file, storage)) if named else (operator.index(file), "")
        whole = all(map(_is_whole, map(type, chosen)))
        requests.append((place, chosen, [], path) if whole else (place, [], chosen, path))
    if not requests:
        raise UsageError("clips is empty")
    return requests


def native_options(given: dict[str, Any]) -> dict[str, Any]:
    for name in ("sequence_length", "max_frames", "step", "fps"):
        if given[name] == 0:
            raise UsageError(f"{name} must be above 0, or None")
    if given["stream"] == "best":
        raise UsageError("a Loader takes the number of a stream")

    def number(name: str, *choices: str) -> int:
        return choice(name, given[name], choices)

    return given | {
        "labels": given["labels"] or [],
        "classes": given["classes"] or [],
        "list_in_frames": number("list_unit", "seconds", "frames") == 1,
        "index_cache": given["index_cache"] or "",
        "frames": frame_options(given),
        **sampling_options(given),
        **loader_audio_options(given),
        "sequence_length": given["sequence_length"] or 0,
        "step": given["step"] or 0,
        "fps": given["fps"] or 0,
        "short_video": number("short_video", "repeat", "loop", "skip", "error"),
        "clips": [] if given["clips"] is None else _requests(given["clips"], given["storage"]),
        "shuffle": given["shuffle"],
        "sharding": number("sharding", "mixed", "fixed", "rotating"),
        "last_batch": number("last_batch", "partial", "drop", "fill", "repeat"),
        "skip_errors": number("on_error", "raise", "skip") == 1,
        "memory_bytes": memory_bytes(given["memory"]),
    }
