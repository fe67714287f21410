"""Frames of videos as a Ray Dataset."""

import bisect
import functools
import inspect
import itertools
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy
import ray.data
from ray.data.block import BlockAccessor, BlockMetadata

from ._arguments import Path
from ._arguments import paths as path_list
from ._compatibility import refuse_others
from ._decode_options import DecodeOptions
from ._peer_video import PeerVideo
from .errors import UsageError
from .loader import Loader
from .video import Video

_BLOCK_BYTES = 64 << 20
# With this many files for each task, whole files balance the load, and none is opened to plan.
_FILES_PER_TASK = 4
# This is about a second of decoding on one core. Ray takes as long to schedule several tasks.
_LEAST_PIXELS_PER_TASK = 500_000_000


def read_videos(
    paths: Path | Iterable[Path],
    *,
    include_paths: bool = False,
    include_timestamps: bool = False,
    fps: float | None = None,
    resize: tuple[int, int] | None = None,
    ops: Any = "",
    **options: Any,
) -> Any:
    """Like `ray.data.read_videos`: a row for each frame, with the columns "frame" (H, W, 3) and
    "frame_index". Long videos are divided among the tasks at key frames.

    Args:
        paths: Videos, folders, tar files or lists, which every node can read under these names.
        include_paths: Adds the column "path".
        include_timestamps: Adds "frame_timestamp": when the frame appears and when it ends.
        fps: Takes every n-th frame, for the whole number n that comes nearest to this rate.
        resize: The frames' (height, width).
        ops: Operations on each frame, in place of `resize`.
        options: The decode options of `reelfeed.Video`, and arguments of
            `ray.data.read_datasource` such as `num_cpus`, `num_gpus` and `override_num_blocks`. A
            task decodes with its own CPUs, and on its GPU if it has one.
    """
    if fps is not None and not fps > 0:
        raise UsageError("fps must be above 0, or None")
    if resize is not None:
        if ops or len(resize) != 2:
            raise UsageError("resize is (height, width), and cannot be given with ops")
        ops = f"resize={resize[1]}x{resize[0]}"
    decoding = {
        "device": "cuda" if options.get("num_gpus") else "cpu",
        "threads": max(int(options.get("num_cpus") or 1), 1),
        "ops": ops,
    }
    decoding |= {
        name: options.pop(name) for name in DecodeOptions.__annotations__ if name in options
    }
    # Ray would pass over an argument that it does not know.
    refuse_others("read_videos", options, inspect.signature(ray.data.read_datasource).parameters)
    reader = _Reader(decoding, fps, include_paths, include_timestamps)
    files = _find_videos(paths)
    if blocks := options.pop("override_num_blocks", None):
        tasks = _divide(files, blocks, least_pixels=0)
    else:
        if not ray.is_initialized():
            ray.init()
        # Left to itself, Ray would cut the result of a few tasks into 200 blocks, however small.
        least = 2 * int(ray.cluster_resources().get("CPU", 1))
        most = max(ray.data.DataContext.get_current().read_op_min_num_blocks, least)
        tasks = _divide(files, most, _LEAST_PIXELS_PER_TASK)
        blocks = max(len(tasks), least)
    source = VideosDatasource(tasks, reader)
    return ray.data.read_datasource(source, override_num_blocks=blocks, **options)


def _find_videos(paths: Path | Iterable[Path]) -> list[str]:
    """Their names hold in any working folder."""
    names = [name if "://" in name else os.path.abspath(name) for name in path_list(paths)]
    with Loader(names, sampling="uniform", device="cpu", shard=0, shards=1) as loader:
        return loader.files


@dataclass(frozen=True)
class _Part:
    """The frames of a video from a key frame on."""

    path: str
    start: int = 0
    stop: int | None = None


@dataclass(frozen=True)
class _Reader:
    decoding: dict[str, Any]
    fps: float | None
    include_paths: bool
    include_timestamps: bool

    def __call__(self, parts: Sequence[_Part]) -> Iterator[Any]:
        for part in parts:
            # Ray's own reader has TorchCodec's stream and colour matrix.
            with PeerVideo(part.path, **self.decoding).video(swscale=False) as video:
                yield from map(BlockAccessor.batch_to_block, self._batches(video, part))

    def _batches(self, video: Video, part: _Part) -> Iterator[dict[str, Any]]:
        about = video.metadata
        stride = max(round(about.fps / self.fps), 1) if self.fps else 1
        wanted = range(-(-part.start // stride) * stride, part.stop or len(video), stride)
        count = max(_BLOCK_BYTES // math.prod(video[[]].shape[1:]), 1)
        for first in range(0, len(wanted), count):
            frames = numpy.array(wanted[first : first + count])
            batch = {"frame": video[frames].numpy(), "frame_index": frames}
            if self.include_timestamps:
                times = numpy.array([*video.timestamps, about.duration], "float32")
                batch["frame_timestamp"] = times[frames[:, None] + [0, 1]]
            if self.include_paths:
                batch["path"] = [part.path] * len(frames)
            yield batch


class VideosDatasource(ray.data.Datasource):  # type: ignore[misc]
    """Ray shows the name of this class in a data set's plan."""

    def __init__(self, tasks: list[list[_Part]], reader: _Reader) -> None:
        super().__init__()
        self._tasks, self._reader = tasks, reader

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, **_: object
    ) -> list[Any]:
        return [
            ray.data.ReadTask(
                functools.partial(self._reader, parts),
                BlockMetadata(None, None, None, input_files=[part.path for part in parts]),
                per_task_row_limit=per_task_row_limit,
            )
            for parts in self._tasks
        ]


def _divide(files: list[str], tasks: int, least_pixels: int) -> list[list[_Part]]:
    if len(files) >= _FILES_PER_TASK * tasks:
        ends = [len(files) * task // tasks for task in range(tasks + 1)]
        return [list(map(_Part, files[a:b])) for a, b in itertools.pairwise(ends)]
    with ThreadPoolExecutor() as pool:
        layouts = list(pool.map(_layout, files))
    share = max(sum(pixels for _, _, pixels in layouts) / tasks, least_pixels)
    return [
        [_Part(file, start, stop)]
        for file, (keys, frames, pixels) in zip(files, layouts, strict=True)
        for start, stop in _spans(keys, frames, max(round(pixels / share), 1))
    ]


def _layout(file: str) -> tuple[Sequence[int], int, int]:
    """The key frames of a file, its number of frames, and the pixels of them all."""
    with Video(file, device="cpu", stream="best") as video:
        about = video.metadata
        return video.key_frames, about.frames, about.frames * about.width * about.height


def _spans(key_frames: Sequence[int], frames: int, count: int) -> Iterator[tuple[int, int]]:
    """At most `count` ranges of about equal length, each from a key frame on."""
    targets = (frames * part // count for part in range(count))
    starts = {key_frames[bisect.bisect_right(key_frames, target) - 1] for target in targets}
    return itertools.pairwise([*sorted(starts), frames])
