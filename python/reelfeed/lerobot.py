"""Batches of a LeRobot data set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy
import torch

from . import loader
from ._arguments import Path
from ._decode_options import DecodeOptions
from ._lerobot_tables import Tables
from ._peer_video import PeerVideo
from ._sampler import Sampler
from .errors import UsageError

_OPTIONS = {
    *("batch_size", "shuffle", "seed", "shard", "shards", "sharding", "last_batch", "ops", "dtype"),
    *("mean", "std", "prefetch", "memory", "index_cache", *DecodeOptions.__annotations__),
}


class Loader:
    """Yields the batches that a DataLoader makes of a `LeRobotDataset`, without LeRobot.

    Args:
        root: The folder of a data set in LeRobot's format v3.
        episodes: The numbers of the episodes to load; by default all.
        delta_timestamps: For a camera or a column, the seconds from each sample's own time at which
            to take it. A time outside the episode gives its first or last value, and is marked in
            the batch's "NAME_is_pad".
        tolerance_s: How far a frame's timestamp may be from its row's.
        return_uint8: Gives frames as uint8, and not as float32 from 0 to 1.
        options: Those of `reelfeed.Loader` for batches, shards, frames and decoding.
    """

    def __init__(
        self,
        root: Path,
        *,
        episodes: Iterable[int] | None = None,
        delta_timestamps: Mapping[str, Sequence[float]] | None = None,
        tolerance_s: float = 1e-4,
        return_uint8: bool = False,
        **options: Any,
    ) -> None:
        if unknown := options.keys() - _OPTIONS:
            raise TypeError(f"Loader() got an unexpected keyword argument {min(unknown)!r}")
        self._tables = Tables(root, episodes)
        self._steps = {
            name: self._as_steps(name, seconds, tolerance_s)
            for name, seconds in (delta_timestamps or {}).items()
        }
        options.setdefault("dtype", "uint8" if return_uint8 else "float32")
        # With one seed and as many clips, the loaders of all cameras go in the same order.
        self._loaders = {
            camera: self._camera_loader(camera, tolerance=tolerance_s, **options)
            for camera in self._tables.cameras
        }

    def __len__(self) -> int:
        return len(next(iter(self._loaders.values())))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        loops = [iter(each) for each in self._loaders.values()]
        return map(self._as_dict, zip(*loops, strict=True))

    def set_epoch(self, epoch: int) -> None:
        for each in self._loaders.values():
            each.set_epoch(epoch)

    @property
    def sampler(self) -> Sampler:
        """Through it, Lightning tells the epoch in which a run resumes."""
        return Sampler(*self._loaders.values())

    batch_sampler = None
    """Lightning reads it wherever there is a `sampler`."""

    def state_dict(self) -> dict[str, Any]:
        return {camera: each.state_dict() for camera, each in self._loaders.items()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if state.keys() != self._loaders.keys():
            raise UsageError(f"the state is not of the cameras {', '.join(self._loaders)}")
        for camera, each in self._loaders.items():
            each.load_state_dict(state[camera])

    def close(self) -> None:
        for each in self._loaders.values():
            each.close()

    def __enter__(self) -> "Loader":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _as_steps(self, name: str, seconds: Sequence[float], tolerance: float) -> Any:
        tables = self._tables
        if name not in tables.cameras and not isinstance(tables.columns.get(name), numpy.ndarray):
            raise UsageError(f"delta_timestamps: {name!r} is no camera and no column of numbers")
        steps = numpy.array(seconds, "float64") * tables.fps
        if not len(steps) or not (abs(steps - steps.round()) <= tolerance * tables.fps).all():
            raise UsageError(f"delta_timestamps of {name!r} must be multiples of 1/{tables.fps} s")
        return steps.round().astype("int64")

    def _camera_loader(self, camera: str, **options: Any) -> loader.Loader:
        files, places, times = self._tables.videos(camera)
        rows, _ = self._tables.around(numpy.arange(len(times)), self._steps.get(camera, [0]))
        # LeRobot writes BT.601 at any size, and does not tag it.
        options = PeerVideo(files[0], device="cpu").colour_options() | options
        clips = zip(places.tolist(), times[rows].tolist(), strict=True)
        return loader.Loader(files, clips=clips, seek="nearest", layout="TCHW", **options)

    def _as_dict(self, batches: Sequence[loader.Batch]) -> dict[str, Any]:
        tables, rows = self._tables, batches[0].clip_index.numpy()
        result: dict[str, Any] = {}
        chosen = {}
        for name, steps in self._steps.items():
            chosen[name], padding = tables.around(rows, steps)
            result[f"{name}_is_pad"] = torch.from_numpy(padding)
        for name, column in tables.columns.items():
            if isinstance(column, numpy.ndarray):
                result[name] = torch.from_numpy(column[chosen.get(name, rows)])
            else:
                result[name] = column.take(rows).to_pylist()
        for camera, batch in zip(self._loaders, batches, strict=True):
            result[camera] = torch.from_dlpack(batch.frames).squeeze(1)
        result["task"] = [tables.tasks[task] for task in tables.columns["task_index"][rows]]
        return result
