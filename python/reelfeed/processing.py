"""`reelfeed run` from Python, with a function as the last operation."""

import importlib
import inspect
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._arguments import (
    Channels,
    Operations,
    Path,
    channels,
    dtype_of,
    exported,
    local_path,
    memory_bytes,
    paths,
    shard_bytes,
)
from ._decode_options import (
    DecodeOptions,
    all_arguments,
    native_decode_options,
    takes_decode_options,
)
from ._function_version import version_of
from ._ranks import shard_of
from ._stores import located
from ._tables import ARROW_TABLES, extension_of
from .errors import UsageError
from .tensor import Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes_decode_options
def process(
    inputs: Path | Iterable[Path] = (),
    output: Path | None = None,
    *,
    fn: Callable[..., Any] | None = None,
    fn_version: str | None = None,
    batch_size: int = 16,
    dtype: object = "uint8",
    layout: Literal["THWC", "TCHW"] = "THWC",
    mean: Channels = None,
    std: Channels = None,
    shard: int | None = None,
    shards: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    keep_going: bool = False,
    ops: Operations = "",
    frames: slice | None = None,
    fps: float | None = None,
    count: int | None = None,
    start: float | None = None,
    end: float | None = None,
    keyframes: bool = False,
    clips: Path | None = None,
    split: Literal["scenes"] | None = None,
    min_length: float = 0,
    max_length: float | None = None,
    drop: str | Iterable[str] | Mapping[str, float] = "",
    copy: bool = False,
    manifest: Path | None = None,
    contact_sheet: Path | None = None,
    shard_size: int | None = None,
    shard_format: str | None = None,
    stream: int = 0,
    rate: float | None = None,
    quality: int | None = None,
    depth: int | None = None,
    codec: str | None = None,
    crf: float | None = None,
    preset: str | None = None,
    gop: int | None = None,
    audio: bool = True,
    memory: int | None = None,
    index_cache: Path | None = None,
    storage: object = None,
    **options: "Unpack[DecodeOptions]",
) -> dict[str, Any]:
    """Writes the inputs' frames, after `ops` and then `fn`, and returns the run's report.

    `fn` gets up to `batch_size` consecutive frames as a Tensor, on the calling thread, and returns
    as many in the same layout: any DLPack tensor of uint8, or of floats from 0 to 1, in any size.
    If it has parameters named `input` or `frame_index`, it is told which frames they are.
    For an output such as "out/{path}.npy", it returns an array or a number for each frame instead.

    Args:
        inputs: Videos, images, folders or lists, as for `reelfeed run`.
        output: A folder, a video, or a pattern such as "out/{path}.mp4" or "out/%04d.png". Shards
            are "out/%05d.tar". With a manifest or a contact sheet, it may be left out.
        fn: The function, or a PyTorch module, which is given PyTorch's own tensors.
        fn_version: A run is resumed only with the same one. By default it is a checksum of the
            code of `fn`, and of the values and weights that it uses.
        batch_size: The most frames that `fn` gets at once.
        dtype: What `fn` gets: "uint8", "float16", "bfloat16", "float32", or a framework's own type.
        layout: The order of the time, height, width and channel axes, for `fn`.
        mean: Is subtracted from the floats that `fn` gets: one number, or one each for R, G and B.
        std: Divides them after that.
        shard: This process takes every `shards`-th input from this one on. By default it is the
            rank in torch.distributed's group, or else the variable RANK.
        shards: How many processes share the inputs; by default the group's size, or WORLD_SIZE.
        resume: Does only what an earlier call with the same arguments left undone.
        overwrite: Replaces outputs that exist.
        keep_going: Goes on after a bad input, and lists it in the report.
        ops: Operations on each frame, such as "resize=256,crop=224x224", or torchvision's v2
            transforms.
        frames: Which frames to take, by number.
        fps: Takes this many frames a second.
        count: Takes this many frames, evenly spread.
        start: The second from which frames are taken.
        end: The second before which they are.
        keyframes: Takes the key frames, and decodes nothing else.
        clips: A .csv or .jsonl file with a path, a start and an end for each clip, in place of
            `inputs`.
        split: "scenes" cuts the videos at their hard cuts and fades.
        min_length: Clips that last fewer seconds are dropped.
        max_length: Clips that last more seconds are divided.
        drop: Which of "black", "static" and "blurry" clips to drop, or a threshold for each.
        copy: Cuts at key frames, and does not encode.
        manifest: A .jsonl file that gets a row for each clip, with its scores.
        contact_sheet: An .html file that gets thumbnails of each clip.
        shard_size: The most bytes of a tar file; 1 GiB by default.
        shard_format: Of the samples in tar files: "mp4" by default, or "jpg" or "png" for frames.
        stream: Which of each file's video streams, from 0.
        rate: The frames a second of inputs that are images; 30 by default.
        quality: Of JPEG output, from 1 to 100; 90 by default.
        depth: The bits of a sample: 8 or 16 for PNG, and 8 or 10 for a video.
        codec: FFmpeg's name of the encoder, for a video.
        crf: That encoder's constant quality; lower is better.
        preset: That encoder's trade of speed for size.
        gop: Puts a key frame at every multiple of this many frames of a video, and no other.
        audio: Whether a video gets the source's sound.
        memory: A limit on the frames in flight, in bytes, the tensors for `fn` included.
        index_cache: A folder that keeps the videos' indexes for later runs.
        storage: An fsspec file system or an obstore store that the inputs are in.
    """
    given = all_arguments("process", locals())
    dtype, mean, std = given["dtype"], given["mean"], given["std"]  # Transforms may set them.
    if resume and overwrite:
        raise UsageError("give only one of resume and overwrite")
    for_function = {
        "batch_size": batch_size != 16,
        "dtype": dtype_of(dtype) != _native.DType.uint8,
        "layout": layout != "THWC",
        "mean": mean is not None,
        "std": std is not None,
    }
    if fn_version is not None and (fn is None or not isinstance(fn_version, str)):
        raise UsageError("fn_version must be a string, and needs an fn")
    for name, is_given in for_function.items():
        if is_given and fn is None:
            raise UsageError(f"{name} says what fn gets, but there is no fn")
    if not isinstance(frames, slice | range | None):
        raise UsageError(f"frames must be a slice, not {frames!r}")
    _refuse_other_tables(inputs, clips)
    if isinstance(drop, Mapping):
        drop = [f"{name}={threshold}" for name, threshold in drop.items()]
    arrays = os.fsdecode(output or "").lower().endswith(".npy")
    shard, shards = shard_of(shard, shards)
    bounds = (frames.start, frames.stop, frames.step) if frames is not None else ()
    report = _native.process(
        given
        | {
            "inputs": [located(path, storage) for path in paths(inputs)],
            "output": local_path("the output", output),
            "arrays": arrays,
            "clips": located(clips, storage) if clips else "",
            "drop": drop if isinstance(drop, str) else ",".join(drop),
            "shard_bytes": shard_bytes(shard_size),
            "existing": 2 if resume else 1 if overwrite else 0,
            "frames": ":".join("" if n is None else str(n) for n in bounds) or None,
            "function": None if fn is None else _adapted(fn, arrays),
            "function_name": "" if fn is None else getattr(fn, "__name__", type(fn).__name__),
            "function_version": "" if fn is None else fn_version or version_of(fn),
            "dtype": dtype_of(dtype),
            "mean": channels(mean),
            "std": channels(std),
            "shard": shard,
            "shards": shards,
            "decoding": native_decode_options(given),
            "memory_bytes": memory_bytes(memory),
            "depth": depth or 0,
        }
        | {name: given[name] or "" for name in ("codec", "preset", "split", "shard_format")}
        | {
            name: local_path(name, given[name])
            for name in ("index_cache", "manifest", "contact_sheet")
        }
    )
    result = dict(json.loads(report))
    # This note is about the installation, so it must reach those who do not read the report.
    for note in result["notes"]:
        if note.startswith("H.264 is written by OpenH264"):
            warnings.warn(note, stacklevel=2)
    return result


def _refuse_other_tables(inputs: object, clips: Path | None) -> None:
    """The library reads the list itself, so it takes fewer kinds of table than a Loader."""
    if hasattr(inputs, "columns"):
        found = f"a {type(inputs).__name__} as inputs"
    elif not isinstance(clips, str | bytes | os.PathLike | None):
        found = f"a {type(clips).__name__}"
    elif (extension := extension_of(os.fsdecode(clips or ""))) in ARROW_TABLES:
        found = f"a {extension} file"
    else:
        return
    raise UsageError(
        f"process takes a table as the path of a .csv or .jsonl file in clips, not {found}; "
        'pandas writes one with to_csv("clips.csv", index=False)'
    )


def _adapted(
    fn: Callable[..., Any], arrays: bool
) -> Callable[[_native.Tensor, str, list[int]], object]:
    try:
        parameters = list(inspect.signature(fn).parameters)[1:]
    except ValueError:
        parameters = []
    # A PyTorch module is given PyTorch's own tensor.
    torch = sys.modules.get("torch")

    def call(frames: _native.Tensor, name: str, numbers: list[int]) -> object:
        known = {"input": name, "frame_index": numbers}
        extras = {key: value for key, value in known.items() if key in parameters}
        if torch and isinstance(fn, torch.nn.Module):
            with torch.no_grad():
                result = fn(torch.from_dlpack(Tensor(frames)), **extras)
        else:
            result = fn(Tensor(frames), **extras)
        if hasattr(result, "detach"):
            result = result.detach()
        if arrays:
            return _rows(result)
        if not hasattr(result, "__dlpack__"):
            raise UsageError(f"fn must return a tensor, not {type(result).__name__}")
        return exported(result)

    return call


def _rows(result: Any) -> _native.Tensor:
    """A dense copy on the host, in the nearest type that both NumPy and a Tensor have."""
    try:
        numpy = importlib.import_module("numpy")
    except ImportError:
        raise UsageError("a .npy output needs NumPy; run: pip install numpy") from None
    if str(getattr(result, "dtype", "")) == "torch.bfloat16":
        result = result.float()
    for to_host in ("cpu", "get"):  # PyTorch's and CuPy's.
        if hasattr(result, "shape") and hasattr(result, to_host):
            result = getattr(result, to_host)()
    rows = numpy.asarray(result)
    if rows.dtype.kind not in "biuf":
        raise UsageError(f"fn must return an array of numbers, not {type(result).__name__}")
    name = rows.dtype.name
    if name == "uint64":
        rows = rows.astype("int64")
        if (rows < 0).any():
            raise UsageError("fn returned a number that int64 cannot hold; view it as int64")
    if name not in ("uint8", "float16", "float32", "float64"):
        name = "int64"
    content = rows.astype(name, casting="safe", copy=False).tobytes()
    return _native.Tensor.from_bytes(content, list(rows.shape), _native.DType[name])
