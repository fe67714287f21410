"""`video` and `video_resize`."""

import os
from collections.abc import Iterable
from typing import Any

from ..._arguments import Path, paths
from ..._compatibility import refuse_others
from ...errors import UsageError
from .. import types
from ..graph import DataNode, Processing, Reader
from .operators import DTYPES, resize

# They tune DALI's own reader, or turn off a check that reelfeed has no need of.
_HARMLESS = (
    "additional_decode_surfaces",
    "bytes_per_sample_hint",
    "dont_use_mmap",
    "initial_fill",
    "lazy_init",
    "num_decoders",
    "prefetch_queue_depth",
    "preserve",
    "read_ahead",
    "skip_cached_images",
    "skip_vfr_check",
    "tensor_init_bytes",
)
_ONLY = {
    "channels": (3,),
    "image_type": (types.RGB,),
    "pad_sequences": (False,),
    "file_list_include_preceding_frame": (False,),
}
_RESIZE_ARGUMENTS = (
    *("resize_x", "resize_y", "resize_shorter", "resize_longer", "size", "mode", "antialias"),
    *("interp_type", "min_filter", "mag_filter", "minibatch_size", "temp_buffer_hint"),
)
_FRAME_NUMBERS = {False: None, "none": None, True: "first", "scalar": "first", "sequence": "all"}


def video(
    *,
    sequence_length: int,
    device: str | None = None,
    name: str | None = None,
    filenames: Path | Iterable[Path] = (),
    labels: Iterable[int] | None = None,
    file_root: Path = "",
    file_list: Path = "",
    file_list_frame_num: bool = False,
    stride: int = 1,
    step: int = -1,
    shard_id: int = 0,
    num_shards: int = 1,
    stick_to_shard: bool = False,
    pad_last_batch: bool = False,
    random_shuffle: bool = False,
    seed: int = -1,
    dtype: types.DALIDataType = types.UINT8,
    normalized: bool = False,
    enable_frame_num: bool | str = False,
    enable_timestamps: bool = False,
    **others: object,
) -> DataNode | tuple[DataNode, ...]:
    """Gives the frames; then the labels, frame numbers and times, where there are any."""
    checked = {"device": device, "dtype": dtype, "enable_frame_num": enable_frame_num}
    known = {"device": (None, "gpu", "cpu"), "dtype": DTYPES, "enable_frame_num": _FRAME_NUMBERS}
    only: dict[str, Any] = {**_ONLY, **known}
    refuse_others("fn.readers.video", others | checked, _HARMLESS, only)
    files = paths(filenames)
    if [bool(files), bool(file_root), bool(file_list)].count(True) != 1:
        raise UsageError("fn.readers.video takes one of filenames, file_root and file_list")
    if labels is not None and not files:
        raise UsageError("fn.readers.video: labels go with filenames")
    if normalized and dtype == types.UINT8:
        raise UsageError("fn.readers.video: normalized=True needs dtype=types.FLOAT")
    reader = Reader(
        name,
        on_gpu=device != "cpu",
        seed=seed,
        arguments={
            "files": files or file_root or "@" + os.fspath(file_list),
            "labels": None if labels is None else list(labels) or range(len(files)),
            "list_unit": "frames" if file_list_frame_num else "seconds",
            "sequence_length": sequence_length,
            "stride": stride,
            "step": None if step < 0 else step,
            "short_video": "skip",
            "shard": shard_id,
            "shards": num_shards,
            "sharding": "fixed" if stick_to_shard else "rotating",
            "last_batch": "repeat" if pad_last_batch else "fill",
            "shuffle": random_shuffle,
        },
    )
    outputs = (
        "frames",
        "labels" if labels is not None or not files else None,
        _FRAME_NUMBERS[enable_frame_num],
        "times" if enable_timestamps else None,
    )
    gain = 1 / 255 if normalized else 1
    processing = Processing(DTYPES[dtype], gain=(gain, gain, gain))
    nodes = tuple(DataNode(reader, output, processing) for output in outputs if output)
    return nodes if len(nodes) > 1 else nodes[0]


def video_resize(**arguments: Any) -> DataNode | tuple[DataNode, ...]:
    """`video`, and `fn.resize` of its frames."""
    resizing = {name: arguments.pop(name) for name in _RESIZE_ARGUMENTS if name in arguments}
    nodes = video(**arguments)
    if isinstance(nodes, tuple):
        return resize(nodes[0], **resizing), *nodes[1:]
    return resize(nodes, **resizing)
