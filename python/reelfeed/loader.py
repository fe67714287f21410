"""Batches of clips from many videos."""

import functools
import json
import numbers
import operator
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from . import _native
from ._arguments import Channels, Path, choice, device_name, frame_options, paths, shard_of, values
from ._shutdown import open_objects
from .errors import UsageError
from .tensor import Tensor

Clips: TypeAlias = Iterable[tuple[int | Path, Iterable[int] | Iterable[float]]]


@dataclass(frozen=True)
class Batch:
    """B clips of T frames. All but `frames` is on the CPU."""

    frames: Tensor
    """B, and then the layout: (B, T, H, W, 3) by default."""
    labels: Tensor
    """int64, (B,); -1 where there is none."""
    file_index: Tensor
    """int64, (B,): places in `Loader.files`."""
    frame_index: Tensor
    """int64, (B, T)."""
    timestamps: Tensor
    """float64, (B, T): seconds from the video's first frame."""
    clip_index: Tensor
    """int64, (B,): below `Loader.num_clips`; with `clips`, places in that list."""
    replaced: Tensor
    """uint8, (B,): 1 for a clip that stands in for a bad or short one."""
    padding: int
    """How many clips at the end are repeats that only fill the batch."""


@dataclass(frozen=True)
class LoaderStats:
    batches: int
    frames: int
    waiting_seconds: float
    """For batches, after the first."""
    working_seconds: float
    """Between them, in your code."""
    batches_ahead: int
    decoders: dict[str, int]
    """Frames by "nvdec" and "cpu", those of the batches ahead included."""
    notes: list[str]
    """Why the CPU works in place of a GPU."""
    skipped: list[str]
    """One error for each file that had any."""

    @property
    def bottleneck(self) -> Literal["decoding", "model"]:
        """ "decoding" if over a twentieth of the time went to waiting for batches."""
        return "decoding" if 19 * self.waiting_seconds > self.working_seconds else "model"

    def __str__(self) -> str:
        seconds = self.waiting_seconds + self.working_seconds
        verdict = {
            "decoding": "The model waits for decoding",
            "model": "Decoding waits for the model",
        }
        return (
            f"{verdict[self.bottleneck]}: {self.waiting_seconds:.2f} s of {seconds:.2f} s went to "
            f"waiting for {self.batches} batches; {len(self.skipped)} files were skipped"
        )


class Loader:
    """Iterates over an epoch of batches, made ahead by all of a device's decoders.

    Each loop over it is the next epoch. The arguments and the epoch fix the clips, their order and
    their random operations, on any device. docs/loading.md describes the arguments.
    """

    def __init__(
        self,
        files: Path | Iterable[Path] = (),
        *,
        labels: Iterable[int] | None = None,
        list_unit: Literal["seconds", "frames"] = "seconds",
        index_cache: Path | None = None,
        sampling: Literal["windows", "random", "uniform"] = "windows",
        sequence_length: int | None = 1,
        stride: int = 1,
        step: int | None = None,
        fps: float | None = None,
        clips_per_video: int = 1,
        short_video: Literal["repeat", "loop", "skip", "error"] = "repeat",
        clips: Clips | None = None,
        batch_size: int = 1,
        shuffle: bool = False,
        seed: int = 0,
        shard: int | None = None,
        shards: int | None = None,
        sharding: Literal["mixed", "fixed", "rotating"] = "mixed",
        last_batch: Literal["partial", "drop", "fill", "repeat"] = "partial",
        on_error: Literal["raise", "skip"] = "raise",
        ops: str = "",
        dtype: object = "uint8",
        layout: str = "THWC",
        mean: Channels = None,
        std: Channels = None,
        input_colorspace: str | None = None,
        device: object = "auto",
        decoder: str = "auto",
        threads: int | None = None,
        stream: int = 0,
        strict: bool = False,
        prefetch: int = 2,
        memory: int | None = None,
    ) -> None:
        given = {name: value for name, value in locals().items() if name != "self"}
        given["files"] = paths(files)
        given["labels"] = None if labels is None else values(labels)
        given["clips"] = None if clips is None else [(file, values(at)) for file, at in clips]
        self._arguments = given
        self._loader: _native.Loader | None = _native.Loader.make(_native_options(given))
        self._owner: _Owner | None = _Owner.current()
        self._state = self._loader.state()
        given["device"] = self.device
        self._loop = 0
        self._in_epoch = False
        self._warned = 0
        open_objects.add(self)

    @functools.cached_property
    def files(self) -> list[str]:
        """The videos that the inputs came to."""
        return self._here().files()

    @property
    def classes(self) -> list[str]:
        """The names of the labels, where they came from folders or were words in a list."""
        return self._here().classes()

    @property
    def device(self) -> str:
        return device_name(self._here().device())

    @property
    def num_clips(self) -> int:
        """In an epoch, over all shards."""
        return self._here().clips()

    @property
    def epoch(self) -> int:
        return self._here().epoch()

    def __len__(self) -> int:
        """The batches of an epoch, which are as many on every shard."""
        return self._here().batches()

    def __iter__(self) -> Iterator[Batch]:
        loader = self._here()
        if self._in_epoch:
            loader.set_epoch(loader.epoch() + 1)
        self._start_anew()
        loader.start()
        return _Epoch(self)

    def set_epoch(self, epoch: int) -> None:
        """Makes the next loop this epoch. If `load_state_dict` went into it, that place stays."""
        self._here().set_epoch(epoch)
        self._start_anew()

    def state_dict(self) -> dict[str, Any]:
        """The place of the next batch, in plain values. It is the same on every shard."""
        return dict(json.loads(self._here().state()))

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Makes the next loop go on from there, on any number of shards and any batch size."""
        self._here().restore(json.dumps(state))
        self._start_anew()

    def stats(self) -> LoaderStats:
        return LoaderStats(**self._here().stats())

    def close(self) -> None:
        """Gives up the batches made ahead, and their memory. Loading may go on."""
        if self._loader is not None:
            self._loader.stop()

    def __enter__(self) -> "Loader":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_loader": None, "_owner": None, "_state": self._here().state()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        open_objects.add(self)

    def _start_anew(self) -> None:
        self._in_epoch = False
        self._loop += 1
        self._state = self._here().state()

    def _here(self) -> _native.Loader:
        """A copy in another process starts from the last place that was set or reached."""
        owner = _Owner.current()
        if self._loader is None or owner != self._owner:
            options = _native_options(self._arguments)
            self._loader = _native.Loader.make(options | owner.share_of(options))
            self._loader.restore(self._state)
            self._owner = owner
        return self._loader

    def _warn_of_skipped(self) -> None:
        if self._arguments["on_error"] == "skip":
            skipped = self.stats().skipped
            if len(skipped) > self._warned:
                message = f"{len(skipped)} files were skipped; see stats(). One is {skipped[0]}"
                warnings.warn(message, RuntimeWarning, stacklevel=3)
            self._warned = len(skipped)


class _Epoch(Iterator[Batch]):
    """Unlike a generator, it can go on after a batch that failed."""

    def __init__(self, loader: Loader) -> None:
        self._owner: Loader | None = loader
        self._loop = loader._loop

    def __next__(self) -> Batch:
        owner = self._owner
        if owner is None:
            raise StopIteration
        if owner._loop != self._loop:
            raise UsageError("this loop's loader has since been given another loop, epoch or state")
        owner._in_epoch = True
        batch = owner._here().next()
        if batch is None:
            self._owner, owner._in_epoch, owner._state = None, False, owner._here().state()
            owner._warn_of_skipped()
            raise StopIteration
        frames, labels, files, places, times, clips, replaced = map(Tensor, batch.tensors())
        return Batch(frames, labels, files, places, times, clips, replaced, batch.padding)


@dataclass(frozen=True)
class _Owner:
    """A process, and which of a DataLoader's workers it is."""

    process: int
    worker: int = 0
    workers: int = 1

    @staticmethod
    def current() -> "_Owner":
        data = sys.modules.get("torch.utils.data")
        worker = data.get_worker_info() if hasattr(data, "get_worker_info") and data else None
        return _Owner(os.getpid(), *((worker.id, worker.num_workers) if worker else ()))

    def share_of(self, options: dict[str, Any]) -> dict[str, int]:
        shard, shards = shard_of(options["shard"], options["shards"])
        return {"shard": shard * self.workers + self.worker, "shards": shards * self.workers}


@functools.cache
def _is_whole(kind: type) -> bool:
    return issubclass(kind, numbers.Integral)


def _requests(clips: list[tuple[Any, list[Any]]]) -> list[tuple[int, list[int], list[float], Path]]:
    """Whole numbers are frames, and others are seconds."""
    requests: list[tuple[int, list[int], list[float], Path]] = []
    last: Any = object()
    for file, chosen in clips:
        if file is not last:  # Clips of one file tend to stand together.
            last, named = file, isinstance(file, str | os.PathLike)
            place, path = (0, os.fspath(file)) if named else (operator.index(file), "")
        whole = all(map(_is_whole, map(type, chosen)))
        requests.append((place, chosen, [], path) if whole else (place, [], chosen, path))
    if not requests:
        raise UsageError("clips is empty")
    return requests


def _native_options(given: dict[str, Any]) -> dict[str, Any]:
    for name in ("sequence_length", "step", "fps", "memory"):
        if given[name] == 0:
            raise UsageError(f"{name} must be above 0, or None")
    if not isinstance(given["memory"], numbers.Integral | None) or (given["memory"] or 0) < 0:
        raise UsageError(f"memory must be a whole number of bytes, not {given['memory']!r}")

    def number(name: str, *choices: str) -> int:
        return choice(name, given[name], choices)

    return given | {
        "inputs": given["files"],
        "labels": given["labels"] or [],
        "list_in_frames": number("list_unit", "seconds", "frames") == 1,
        "index_cache": given["index_cache"] or "",
        "frames": frame_options(given),
        "sampling": number("sampling", "windows", "random", "uniform"),
        "sequence_length": given["sequence_length"] or 0,
        "step": given["step"] or 0,
        "fps": given["fps"] or 0,
        "short_video": number("short_video", "repeat", "loop", "skip", "error"),
        "clips": [] if given["clips"] is None else _requests(given["clips"]),
        "shuffle": bool(given["shuffle"]),
        "sharding": number("sharding", "mixed", "fixed", "rotating"),
        "last_batch": number("last_batch", "partial", "drop", "fill", "repeat"),
        "skip_errors": number("on_error", "raise", "skip") == 1,
        "memory_bytes": given["memory"] or 0,
    }
