"""`custom_frame_mappings`: the frames of a stream, in the JSON of `ffprobe -show_frames`."""

import json
from collections.abc import Sequence
from typing import Any

from ..errors import UsageError


def mapped_frames(mappings: Any, ticks: Sequence[int]) -> tuple[list[int], int]:
    """The numbers of the listed frames among those that appear at `ticks`, in the order of time,
    and the tick at which the last one ends."""
    try:
        listing = json.load(mappings) if hasattr(mappings, "read") else json.loads(mappings)
        spans = sorted((_field(f, "pts"), _field(f, "duration")) for f in listing["frames"])
        end = sum(spans[-1])
    except (ValueError, LookupError, TypeError) as error:
        raise UsageError(
            'custom_frame_mappings must be JSON with a list of "frames", each with its "pts" and '
            f'"duration" ({type(error).__name__}: {error})'
        ) from None
    numbers = {tick: number for number, tick in enumerate(ticks)}
    if missing := [tick for tick, _ in spans if tick not in numbers]:
        raise UsageError(f"custom_frame_mappings: the stream has no frame with pts {missing[0]}")
    return [numbers[tick] for tick, _ in spans], end


def _field(frame: dict[str, Any], name: str) -> int:
    """Older versions of ffprobe put "pkt_" before the names."""
    return int(frame[name] if name in frame else frame[f"pkt_{name}"])
