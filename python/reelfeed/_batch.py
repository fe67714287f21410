"""What a Loader yields."""

from dataclasses import dataclass, field
from typing import Any

from . import _native
from .tensor import Tensor


# Not frozen, as Lightning sets the fields of a copy when it moves a batch.
@dataclass
class Batch:
    """B samples, each a clip of T frames. All but `frames` is on the CPU.

    With `views`, an axis V follows B in `frames`, `frame_index`, `timestamps`, `transform`,
    `lengths` and `sizes`. With cameras, each of those but `lengths` is a dict by camera. With
    `collate="list"`, the first three are lists that have a tensor for each sample.
    """

    frames: Tensor | Any
    """B, and then the layout: (B, T, H, W, 3) by default."""
    labels: Tensor
    """int64, (B,); -1 where there is none."""
    file_index: Tensor
    """int64, (B,): places in `Loader.files`."""
    frame_index: Tensor | Any
    """int64, (B, T); -1 for padding."""
    timestamps: Tensor | Any
    """float64, (B, T): seconds from the video's first frame; -1 for padding."""
    clip_index: Tensor
    """int64, (B,): below `Loader.num_clips`; with `clips`, places in that list."""
    replaced: Tensor
    """uint8, (B,): 1 for a clip that stands in for a bad or short one."""
    padding: int
    """How many clips at the end are repeats that only fill the batch."""
    transform: Tensor | Any = None
    """float32, (B, 3, 3): takes (x, y, 1) from the upright video's pixels to the clip's."""
    lengths: Tensor | Any = None
    """int64, (B,): the frames of each clip without its padding. None with `collate="stack"`."""
    sizes: Tensor | Any = None
    """int64, (B, 2): its height and width without the padding. None with `collate="stack"`."""
    meta: list[dict[str, Any]] = field(default_factory=list)
    """For each sample, its row of the table or list, and its .json and .txt files in a tar file."""
    audio: Tensor | Any = None
    """float32, (B, samples) or (B, channels, samples), with V after B: the sound from the clip's
    first frame on, padded with zeros. A list with `collate="list"`, and None without `audio`."""
    audio_lengths: Tensor | Any = None
    """int64, (B,) or (B, V): the samples of each clip without that padding."""
    has_audio: Tensor | Any = None
    """uint8, (B,): 0 for a video without sound, whose samples are zeros."""


def _audio_fields(batch: _native.Batch, as_lists: bool) -> dict[str, Any]:
    if not (tensors := batch.audio()):
        return {}
    *audio, lengths, present = map(Tensor, tensors)
    return {
        "audio": audio if as_lists else audio[0],
        "audio_lengths": lengths,
        "has_audio": present,
    }


def to_batch(batch: _native.Batch, as_lists: bool) -> Batch:
    cameras: dict[str, list[Any]] = {}
    for name, *groups, transform, sizes in batch.cameras():
        clips = [list(map(Tensor, group)) if as_lists else Tensor(group[0]) for group in groups]
        cameras[name] = [*clips, Tensor(transform), sizes and Tensor(sizes)]
    fields = cameras.get("") or [
        None if values[0] is None else dict(zip(cameras, values, strict=True))
        for values in zip(*cameras.values(), strict=True)
    ]
    labels, files, numbers, replaced = map(Tensor, batch.tensors())
    lengths = batch.lengths()
    return Batch(
        frames=fields[0],
        labels=labels,
        file_index=files,
        frame_index=fields[1],
        timestamps=fields[2],
        clip_index=numbers,
        replaced=replaced,
        padding=batch.padding,
        transform=fields[3],
        lengths=lengths and Tensor(lengths),
        sizes=fields[4],
        **_audio_fields(batch, as_lists),
    )
