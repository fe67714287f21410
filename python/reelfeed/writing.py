"""Tensors to a video file."""

import importlib
import re
import warnings
from collections.abc import Iterable
from typing import Any

from . import _native
from ._arguments import Layout, Path, exported, flag, local_path
from ._audio_options import audio_options
from .errors import UsageError

_DLPACK_ON_HOST = (1, 3)  # Plain memory, and memory that CUDA has pinned.
_USUAL_AUDIO_RATE = 16000


def write(
    path: Path,
    frames: Any,
    fps: float = 8,
    audio: Any = None,
    *,
    audio_rate: int | None = None,
    layout: Layout = "THWC",
    codec: str | None = None,
    crf: float | None = None,
    preset: str | int | None = None,
    depth: int | None = None,
    gop: int | None = None,
    threads: int | None = None,
    overwrite: bool = False,
) -> None:
    """Encodes frames, with or without sound. The file appears whole or not at all.

    Args:
        path: Ends in .mp4, .mkv, .mov or .webm. Missing folders are made.
        frames: RGB or grey, as uint8 or as floats from 0 to 1. It is a tensor of any framework on
            any device, or an iterable of frames, of tensors of several frames, or of PIL images.
            An iterable is encoded as it comes, so it may be of any length.
        fps: Frames a second.
        audio: Sound that starts with the first frame, as floats from -1 to 1 or as int16. Its
            shape is (samples,), (channels, samples) or (samples, channels).
        audio_rate: Its samples a second; 16000 by default, as `Video.audio` gives it.
        layout: The order of the time, height, width and channel axes. A single frame lacks T.
            It does not apply to PIL images.
        codec: FFmpeg's name of the encoder. By default it is H.264, and VP9 in a .webm file.
        crf: That encoder's constant quality; lower is better, and 0 is lossless.
        preset: That encoder's trade of speed for size.
        depth: The bits of a sample, 8 or 10.
        gop: Puts a key frame at every multiple of this many frames, and nowhere else.
        threads: For the encoder. By default, this rank's share of the cores.
        overwrite: Replaces a file that exists.
    """
    if not _is_array(frames) and (isinstance(frames, str | bytes) or not _can_iterate(frames)):
        raise UsageError(f"frames must be a tensor or an iterable, not {type(frames).__name__}")
    options = {
        "fps": float(fps),
        "layout": layout,
        "codec": codec or "",
        "crf": None if crf is None else float(crf),
        "preset": "" if preset is None else str(preset),
        "depth": depth or 0,
        "gop": gop,
        "threads": threads or 0,
        "overwrite": flag("overwrite", overwrite),
    }
    writer = _native.VideoWriter.open(local_path("the output", path), options)
    try:
        if audio is not None:
            rate, _, _ = audio_options(
                _USUAL_AUDIO_RATE if audio_rate is None else audio_rate, 1, 0
            )
            writer.set_audio(exported(_as_floats(_on_host(audio, "audio"))), rate)
        for chunk in [frames] if _is_array(frames) else frames:
            pixels = _from_pil(chunk, layout) if hasattr(chunk, "getbands") else chunk
            writer.write(exported(_on_host(pixels, "a frame")))
        if audio_rate is None:
            _check_rate(writer.audio_seconds(), writer.video_seconds())
        note = writer.finish()
    finally:
        writer.close()
    if note:
        warnings.warn(note, stacklevel=2)


def _is_array(given: object) -> bool:
    return any(hasattr(given, name) for name in ("__dlpack__", "__array__", "__array_interface__"))


def _can_iterate(given: object) -> bool:
    return isinstance(given, Iterable) or hasattr(given, "__getitem__")


def _from_pil(image: Any, layout: Layout) -> Any:
    """Pillow's conversion to RGB clips samples of more than 8 bits, and does not scale them."""
    if image.mode.startswith("I"):
        raise UsageError(
            f"frames must be uint8, or floats from 0 to 1, but this PIL image has mode {image.mode}"
            "; divide it by its white level, as in numpy.asarray(image)[..., None] / 65535"
        )
    numpy = importlib.import_module("numpy")
    pixels = numpy.atleast_3d(numpy.array(image if image.mode == "F" else image.convert("RGB")))
    return pixels if layout == "THWC" else pixels.transpose(2, 0, 1)


def _on_host(tensor: Any, what: str) -> Any:
    """The framework makes any copy from a device, as it knows which work that has to wait for."""
    if not _is_array(tensor):
        raise UsageError(f"{what} must be a tensor, not {type(tensor).__name__}")
    if hasattr(tensor, "detach"):
        tensor = tensor.detach()
    if hasattr(tensor, "cpu") and hasattr(tensor, "__dlpack__"):
        return tensor.cpu()
    if hasattr(tensor, "__dlpack_device__"):
        if tensor.__dlpack_device__()[0] in _DLPACK_ON_HOST:
            return tensor
        if hasattr(tensor, "get"):  # It is CuPy's.
            return tensor.get()
    return importlib.import_module("numpy").asarray(tensor)


def _as_floats(samples: Any) -> Any:
    return samples / 32768 if re.search(r"\bint16\b", str(samples.dtype)) else samples


def _check_rate(audio_seconds: float, video_seconds: float) -> None:
    """Sound of a higher rate would be played too slowly."""
    if video_seconds > 0 and audio_seconds > 1.3 * video_seconds + 0.1:
        raise UsageError(
            f"at {_USUAL_AUDIO_RATE} samples a second, the audio lasts {audio_seconds:.2f} s and "
            f"the frames {video_seconds:.2f} s; give its audio_rate"
        )
