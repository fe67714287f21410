"""`reelfeed pack` from Python."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import _native
from ._arguments import Path, local_path, memory_bytes, paths, shard_bytes
from ._decode_options import (
    DecodeOptions,
    all_arguments,
    native_decode_options,
    takes_decode_options,
)
from .errors import UsageError

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes_decode_options
def pack(
    inputs: Path | Iterable[Path],
    output: Path,
    *,
    size: int = 256,
    fps: float | None = None,
    crf: float | None = None,
    fast_decode: bool = False,
    shard_size: int | None = None,
    preset: str | None = None,
    gop: int | None = None,
    audio: bool = True,
    resume: bool = False,
    overwrite: bool = False,
    keep_going: bool = False,
    stream: int = 0,
    rate: float | None = None,
    memory: int | None = None,
    **options: "Unpack[DecodeOptions]",
) -> dict[str, Any]:
    """Writes a copy of a data set that is cheap to sample, and returns the run's report.

    The report has the set's sizes and quality under "pack". Call it from one process only.

    Args:
        inputs: Folders, tar files, lists or videos.
        output: The folder for the packed copy, or WebDataset shards such as "shards/%05d.tar".
        size: The shorter side of each video, unless it is shorter already; 0 keeps the size.
        fps: A steady frame rate, in place of the source's frames.
        crf: The quality, from 1 to 51; lower is better, and the default is 22.
        fast_decode: Gives larger files that are cheaper still to sample.
        shard_size: The most bytes of such a shard; 1 GiB by default.
        preset: The speed of x264; "medium" by default.
        gop: Puts a key frame every this many frames, and at scene cuts; 33 by default.
        audio: Whether the sound is kept.
        resume: Does only the videos that are new, changed or unfinished.
        overwrite: Replaces outputs that exist.
        keep_going: Goes on after a bad input, and lists it in the report.
        stream: Which of each file's video streams, from 0.
        rate: The frames a second of folders of images; 30 by default.
        memory: A limit on the frames in flight, in bytes.
    """
    given = all_arguments("pack", locals())
    if resume and overwrite:
        raise UsageError("give only one of resume and overwrite")
    report = _native.pack(
        given
        | {
            "inputs": paths(inputs),
            "output": local_path("the output", output),
            "existing": 2 if resume else 1 if overwrite else 0,
            "decoding": native_decode_options(given),
            "memory_bytes": memory_bytes(memory),
            "shard_bytes": shard_bytes(shard_size),
            "preset": preset or "",
        }
    )
    return dict(json.loads(report))
