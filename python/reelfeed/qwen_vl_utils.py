"""Makes qwen-vl-utils read videos with reelfeed: call `enable()` once."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import qwen_vl_utils
import torch
from qwen_vl_utils import vision_process

from ._decode_options import DecodeOptions
from ._deferred_clip import DeferredClip, Fused, Resize
from ._peer_video import PeerVideo

if TYPE_CHECKING:
    from typing_extensions import Unpack

_BACKEND = "reelfeed"
# Carries a reader's result through fetch_video(), in the dict that describes the video.
_PREPARED = "reelfeed_prepared"


def enable(**options: "Unpack[DecodeOptions]") -> None:
    """From now on, `process_vision_info` and `fetch_video` decode and resize with reelfeed.

    The frame numbers, sizes and metadata stay those of qwen-vl-utils. The options are those of
    `reelfeed.Video`, except that `device` is "cpu" by default.
    """
    given: dict[str, Any] = {"device": "cpu", **options}
    vision_process.VIDEO_READER_BACKENDS[_BACKEND] = functools.partial(_read, given)
    vision_process.FORCE_QWENVL_VIDEO_READER = _BACKEND
    vision_process.get_video_reader_backend.cache_clear()
    fused = _with_fused_resize(inspect.unwrap(vision_process.fetch_video), given)
    vision_process.fetch_video = qwen_vl_utils.fetch_video = fused


def _choose(
    options: dict[str, Any], element: dict[str, Any]
) -> tuple[DeferredClip, dict[str, Any], float]:
    """The clip, its metadata and the rate at which it was sampled."""
    video = PeerVideo(element["video"].removeprefix("file://"), **options)
    fps = video.metadata.fps
    first, last, among = vision_process.calculate_video_frame_range(
        element, video.metadata.frames, fps
    )
    count = vision_process.smart_nframes(element, total_frames=among, video_fps=fps)
    frames = torch.linspace(first, last, count).round().long().tolist()
    metadata = {"fps": fps, "frames_indices": frames, "total_num_frames": among}
    return DeferredClip(video, frames), metadata | {"video_backend": _BACKEND}, count / among * fps


def _read(options: dict[str, Any], element: dict[str, Any]) -> Any:
    if _PREPARED in element:
        return element[_PREPARED]
    # The program imported fetch_video before enable(), so that resizes the frames itself.
    clip, metadata, rate = _choose(options, element)
    return clip.decode(), metadata, rate


def _with_fused_resize(fetch_video: Callable[..., Any], options: dict[str, Any]) -> Any:
    @functools.wraps(fetch_video)
    def fetch(ele: dict[str, Any], *more: Any, **named: Any) -> Any:
        if not isinstance(ele["video"], str):
            return fetch_video(ele, *more, **named)
        # Outside of fetch_video(), which would hide an error and try torchvision.
        clip, metadata, rate = _choose(options, ele)
        prepared = {_PREPARED: (clip.placeholder(), metadata, rate)}
        return _filled(fetch_video(ele | prepared, *more, **named), clip)

    return fetch


def _filled(result: Any, clip: DeferredClip) -> Any:
    """`result` with frames in the place of its tensor, which is it or leads its nested tuples."""
    if isinstance(result, tuple):
        return (_filled(result[0], clip), *result[1:])
    height, width = result.shape[-2:]
    return clip.decode(Fused(Resize(height, width, "bicubic"))).to(result.dtype)
