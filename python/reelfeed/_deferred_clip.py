"""Frames that are chosen first, and decoded once it is known at what size they are needed."""

from dataclasses import dataclass
from typing import Any

import torch

from ._arguments import Channels
from ._peer_video import PeerVideo


@dataclass(frozen=True)
class Resize:
    height: int
    width: int
    filter: str
    """As `ops` names it."""


@dataclass(frozen=True)
class Normalisation:
    """As `Video` takes them."""

    mean: Channels
    std: Channels


@dataclass(frozen=True)
class Fused:
    """The steps of another library that reelfeed does as it decodes."""

    resize: Resize | None = None
    normalisation: Normalisation | None = None


_PLAIN = Fused()


@dataclass
class DeferredClip:
    video: PeerVideo
    frames: list[int]

    def placeholder(self, fused: Fused = _PLAIN) -> torch.Tensor:
        """A tensor without data that is like `decode(fused)`. Another library's own code can run
        on it, and so show which size it would resize to."""
        size: Any = fused.resize or self.video.metadata
        shape = (len(self.frames), 3, size.height, size.width)
        dtype = torch.float32 if fused.normalisation else torch.uint8
        return torch.empty(shape, dtype=dtype, device="meta")

    def decode(self, fused: Fused = _PLAIN) -> torch.Tensor:
        """The frames as (T, 3, H, W)."""
        options: dict[str, Any] = {"layout": "TCHW"}
        if resize := fused.resize:
            options["ops"] = f"resize={resize.width}x{resize.height}:{resize.filter}"
            options["swscale"] = False  # It would convert each frame at its full size.
        if fused.normalisation:
            options |= {"dtype": "float32", **vars(fused.normalisation)}
        with self.video.video(**options) as video:
            return torch.from_dlpack(video[self.frames])
