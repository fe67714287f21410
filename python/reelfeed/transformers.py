"""Makes the video processors of transformers read videos with reelfeed: call `enable()` once."""

import copy
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import torch
from transformers import video_utils
from transformers.video_processing_utils import BaseVideoProcessor

from ._decode_options import DecodeOptions
from ._deferred_clip import DeferredClip, Resize
from ._peer_video import PeerVideo

if TYPE_CHECKING:
    from typing_extensions import Unpack

_BACKEND = "reelfeed"


def enable(**options: "Unpack[DecodeOptions]") -> None:
    """From now on, video processors decode with reelfeed, which also does their resize where that
    gives the same result, and `load_video` takes `backend="reelfeed"`.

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


class _Call:
    """One call of a processor on videos that are given by name."""

    def __init__(self, preprocess: Any, processor: Any, names: list[str]) -> None:
        self._preprocess, self._processor, self._names = preprocess, processor, names
        self._opened: dict[int, tuple[DeferredClip, Any]] = {}

    def run(self, named: dict[str, Any]) -> Any:
        return self._run(self._fusable_resizes(named), DeferredClip.decode, named)

    def _run(self, resizes: dict[int, Resize | None], get: Any, named: dict[str, Any]) -> Any:
        """Runs the processor on the videos at the places that are the keys of `resizes`."""

        def fetch_videos(_: object, sample_indices_fn: Any = None) -> tuple[Any, Any]:
            for place in sorted(resizes.keys() - self._opened.keys()):
                self._opened[place] = video_utils.load_video(
                    self._names[place],
                    backend=_BACKEND,
                    sample_indices_fn=sample_indices_fn,
                    deferred=True,
                )
            frames = [get(self._opened[place][0], resize) for place, resize in resizes.items()]
            return tuple(frames), tuple(copy.copy(self._opened[place][1]) for place in resizes)

        processor = copy.copy(self._processor)
        processor.fetch_videos = fetch_videos
        return self._preprocess(processor, [self._names[place] for place in resizes], **named)

    def _trace(self, resizes: dict[int, Resize | None], named: dict[str, Any]) -> tuple[Any, Any]:
        """The processor's resizes and the outline of its result, from a run without pixels."""
        with _ResizeLog() as log:
            plain = named | {"device": None, "video_metadata": None, "return_metadata": False}
            result = self._run(resizes, DeferredClip.placeholder, plain)
        return log.resizes, _outline(result)

    def _fusable_resizes(self, named: dict[str, Any]) -> dict[int, Resize | None]:
        """Each processor has its own rule for sizes, so it is asked by running it. Its first resize
        of a video is fused only if frames of that size then make it do all else as before."""
        none: dict[int, Resize | None] = dict.fromkeys(range(len(self._names)))
        fused = dict(none)
        try:
            for place in none:
                resizes, outline = self._trace({place: None}, named)
                if not resizes:
                    continue
                before, first, antialiased = resizes[0]
                about = self._opened[place][0].video.metadata
                whole = before == (about.height, about.width)
                fits = whole and antialiased and first.filter in ("bilinear", "bicubic")
                if fits and self._trace({place: first}, named) == (resizes[1:], outline):
                    fused[place] = first
            if len(none) == 1 or self._trace(fused, named)[1] == self._trace(none, named)[1]:
                return fused
        except (NotImplementedError, RuntimeError, TypeError):
            pass  # It needs the pixels' values. Any other error comes again in the real run.
        return none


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
