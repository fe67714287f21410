"""Makes the video processors of transformers read videos with reelfeed: call `enable()` once."""

import copy
import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy
import torch
from transformers import video_utils
from transformers.video_processing_utils import BaseVideoProcessor

from ._decode_options import DecodeOptions
from ._deferred_clip import DeferredClip, Fused, Normalisation, Resize
from ._peer_video import PeerVideo

if TYPE_CHECKING:
    from typing_extensions import Unpack

_BACKEND = "reelfeed"
# A processor that overrides one of these methods normalises by itself.
_LEVELS = ("rescale_and_normalize", "rescale", "normalize")


def enable(**options: "Unpack[DecodeOptions]") -> None:
    """From now on, video processors decode with reelfeed, which also resizes and normalises where
    that gives the same result, and `load_video` takes `backend="reelfeed"`.

    The frame numbers, sizes and metadata stay the processor's own. The options are those of
    `reelfeed.Video`, except that `device` is "cpu" by default.
    """
    given: dict[str, Any] = {"device": "cpu", **options}
    video_utils.VIDEO_DECODERS[_BACKEND] = functools.partial(_read, given)
    BaseVideoProcessor.fetch_videos = _fetch_videos
    BaseVideoProcessor.preprocess = _with_reelfeed(inspect.unwrap(BaseVideoProcessor.preprocess))


def _read(
    options: dict[str, Any],
    source: Any,
    sample_indices_fn: Callable[..., Any],
    deferred: bool = False,
    **named: Any,
) -> tuple[Any, Any]:
    """Gives (T, 3, H, W), as the backend "torchcodec" does."""
    video = PeerVideo(source, **options | {"device": named.get("device") or options["device"]})
    about = video.metadata
    metadata = video_utils.VideoMetadata(
        about.frames, about.fps, about.width, about.height, about.duration, _BACKEND
    )
    metadata.frames_indices = sample_indices_fn(metadata=metadata, **named)
    clip = DeferredClip(video, [int(frame) for frame in metadata.frames_indices])
    return clip if deferred else clip.decode(), metadata


def _fetch_videos(processor: Any, names: Any, sample_indices_fn: Any = None) -> Any:
    """For the few processors that have a `preprocess` of their own, which then also resizes."""
    if not isinstance(names, list):
        return video_utils.load_video(names, backend=_BACKEND, sample_indices_fn=sample_indices_fn)
    return list(
        zip(*(_fetch_videos(processor, name, sample_indices_fn) for name in names), strict=True)
    )


class _ResizeLog(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Records each resize on this thread: the size before it, and what it does."""

    def __init__(self) -> None:
        super().__init__()
        self.resizes: list[tuple[tuple[int, ...], Resize, bool]] = []

    def __torch_function__(self, function: Any, _: Any, args: Any = (), named: Any = None) -> Any:
        result = function(*args, **named or {})
        if function is torch.nn.functional.interpolate:
            resize = Resize(result.shape[-2], result.shape[-1], named["mode"])
            self.resizes.append((tuple(args[0].shape[-2:]), resize, named["antialias"]))
        return result


class _NoLoneJoin(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """A processor ends by joining its videos, which for one video only copies all its floats."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), named: Any = None) -> Any:
        if function is torch.cat and args and len(args[0]) == 1 and "out" not in (named or {}):
            return args[0][0].contiguous()
        return function(*args, **named or {})


@dataclass
class _Trace:
    """What a processor did in a run without pixels."""

    resizes: list[tuple[tuple[int, ...], Resize, bool]] = field(default_factory=list)
    normalisations: list[Normalisation | None] = field(default_factory=list, compare=False)
    """None stands for one that could not be done before the processor gets the frames."""
    outline: Any = None


class _Call:
    """One call of a processor on videos that are given by name."""

    def __init__(self, preprocess: Any, processor: Any, names: list[str]) -> None:
        self._preprocess, self._processor, self._names = preprocess, processor, names
        self._opened: dict[int, tuple[DeferredClip, Any]] = {}

    def run(self, named: dict[str, Any]) -> Any:
        fused = self._fusable(named)
        with _NoLoneJoin():
            return self._run(fused, DeferredClip.decode, named, _Trace())

    def _run(self, fused: dict[int, Fused], get: Any, named: dict[str, Any], trace: _Trace) -> Any:
        """Runs the processor on the videos at the places that are the keys of `fused`."""
        clips: list[torch.Tensor] = []

        def fetch_videos(_: object, sample_indices_fn: Any = None) -> tuple[Any, Any]:
            for place in sorted(fused.keys() - self._opened.keys()):
                self._opened[place] = video_utils.load_video(
                    self._names[place],
                    backend=_BACKEND,
                    sample_indices_fn=sample_indices_fn,
                    deferred=True,
                )
            frames = [get(self._opened[place][0], steps) for place, steps in fused.items()]
            clips.extend(clip for clip in frames if clip.is_meta)
            return tuple(frames), tuple(copy.copy(self._opened[place][1]) for place in fused)

        def rescale_and_normalize(images: torch.Tensor, *how: Any, **more: Any) -> Any:
            if any(steps.normalisation for steps in fused.values()):
                return images
            untouched = len(clips) == 1 and _is_part_of(images, clips[0])
            trace.normalisations.append(_normalisation(*how, **more) if untouched else None)
            return self._processor.rescale_and_normalize(images, *how, **more)

        processor = copy.copy(self._processor)
        processor.fetch_videos = fetch_videos
        if all(getattr(type(processor), n) is getattr(BaseVideoProcessor, n) for n in _LEVELS):
            processor.rescale_and_normalize = rescale_and_normalize
        return self._preprocess(processor, [self._names[place] for place in fused], **named)

    def _trace(self, fused: dict[int, Fused], named: dict[str, Any]) -> _Trace:
        plain = named | {"device": None, "video_metadata": None, "return_metadata": False}
        with _ResizeLog() as log:
            trace = _Trace(log.resizes)
            result = self._run(fused, DeferredClip.placeholder, plain, trace)
        trace.outline = _outline(result)
        return trace

    def _fusable(self, named: dict[str, Any]) -> dict[int, Fused]:
        """Each processor has its own rules, so it is asked by running it. A step is fused only if
        frames that have been through it then make the processor do all else as before."""
        none = dict.fromkeys(range(len(self._names)), Fused())
        try:
            fused = {place: self._fusable_for(place, named) for place in none}
            # Frames that must still go to a GPU are better sent as bytes.
            moves = named.get("device") or getattr(self._processor, "device", None)
            if moves or not all(steps.normalisation for steps in fused.values()):
                fused = {place: Fused(steps.resize) for place, steps in fused.items()}
            if len(none) == 1:
                return fused
            if self._trace(fused, named).outline == self._trace(none, named).outline:
                return fused
        except (NotImplementedError, RuntimeError, TypeError):
            pass  # It needs the pixels' values. Any other error comes again in the real run.
        return none

    def _fusable_for(self, place: int, named: dict[str, Any]) -> Fused:
        fused = Fused()
        trace = self._trace({place: fused}, named)
        if trace.resizes:
            before, first, antialiased = trace.resizes[0]
            about = self._opened[place][0].video.metadata
            whole = before == (about.height, about.width)
            if not (whole and antialiased and first.filter in ("bilinear", "bicubic")):
                return fused
            resized = self._trace({place: Fused(first)}, named)
            if resized != _Trace(trace.resizes[1:], outline=trace.outline):
                return fused
            fused, trace = Fused(first), resized
        if trace.resizes or len(trace.normalisations) != 1 or not trace.normalisations[0]:
            return fused
        normalised = Fused(fused.resize, trace.normalisations[0])
        return normalised if self._trace({place: normalised}, named) == trace else fused


def _is_part_of(frames: torch.Tensor, clip: torch.Tensor) -> bool:
    """Whether `frames` is a view of `clip` with the same three channels."""
    channels = frames.shape[-3:-2] == (3,) and frames.stride(-3) == clip.stride(-3)
    return channels and (frames is clip or frames._base is clip)


def _normalisation(
    do_rescale: bool, rescale_factor: float, do_normalize: bool, image_mean: Any, image_std: Any
) -> Normalisation | None:
    """From the arguments of a processor's `rescale_and_normalize`."""
    if not do_rescale and not do_normalize:
        return None
    white = 255 * (rescale_factor if do_rescale else 1)
    mean, std = (image_mean, image_std) if do_normalize else (0, 1)
    return Normalisation(*(numpy.divide(given, white).tolist() for given in (mean, std)))


def _outline(result: Any) -> Any:
    """What can be compared of a result that has no pixels: shapes, and all else by value."""
    if isinstance(result, Mapping):
        return {name: _outline(value) for name, value in result.items()}
    if isinstance(result, list | tuple):
        return [_outline(value) for value in result]
    if getattr(result, "is_meta", False):
        return result.shape, result.dtype
    return result.tolist() if hasattr(result, "tolist") else result


def _with_reelfeed(preprocess: Any) -> Any:
    @functools.wraps(preprocess)
    def with_reelfeed(self: Any, videos: Any, **named: Any) -> Any:
        names = video_utils.make_batched_videos(videos)
        if not all(isinstance(name, str) for name in names):
            return preprocess(self, videos, **named)
        return _Call(preprocess, self, names).run(named)

    return with_reelfeed
