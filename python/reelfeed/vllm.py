"""Adds the video decoding backend "reelfeed" to vLLM, which calls `register()` when it starts."""

import importlib
import logging
import sys
from typing import Any

from ._peer_video import PeerVideo
from .errors import InputError

_BACKEND = "reelfeed"
_DECODERS = "vllm.multimodal.video_decoders"


def register() -> None:
    """It is a backend and not a loader, so that each model's loader still chooses the frames."""
    try:
        known = importlib.import_module(_DECODERS)._BACKEND_OPTION_DEFAULTS
    except (ImportError, AttributeError):
        # This runs in any vLLM that is installed beside reelfeed, and must not stop it.
        logging.getLogger(__name__).info("this version of vLLM cannot decode with reelfeed")
        return
    known[_BACKEND] = {"device": "cpu", "hdr": "tonemap"}
    sys.modules[f"{_DECODERS}.{_BACKEND}"] = sys.modules[__name__]


def decode_reelfeed(
    loader: Any, data: bytes, target: Any, sampling: dict[str, Any], **options: Any
) -> tuple[Any, Any, list[int], list[int]]:
    """vLLM finds this by its name. It gives the frames as (T, H, W, 3), the video's metadata, and
    the numbers of the frames that were chosen and of those that were decoded."""
    vllm = importlib.import_module(_DECODERS)
    try:
        opened = PeerVideo(data, **options)
        about = opened.metadata
        vllm.check_frame_pixel_limit(about.width, about.height)
        source = vllm.VideoSourceMetadata(about.frames, about.fps, about.duration)
        source = loader._prepare_source(source)
        chosen = loader.compute_frames_index_to_sample(source=source, target=target, **sampling)
        vllm.charge_sampled_frames(len(chosen), about.width, about.height)
        with opened.video() as video:
            frames = video[chosen]
    except InputError as error:
        raise ValueError(str(error)) from error  # For this, the server blames the request.
    library = importlib.import_module("numpy" if video.device == "cpu" else "torch")
    return library.from_dlpack(frames), source, chosen, list(chosen)
