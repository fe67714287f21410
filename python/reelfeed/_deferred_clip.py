"""Frames that are chosen first, and decoded once it is known at what size they are needed."""

from dataclasses import dataclass
from typing import Any

import torch

from ._peer_video import PeerVideo


@dataclass(frozen=True)
class Resize:
    height: int
    width: int
    filter: str
    """As `ops` names it."""


@dataclass
class DeferredClip:
    video: PeerVideo
    frames: list[int]

    def placeholder(self, resize: Resize | None = None) -> torch.Tensor:
        """A tensor without data in the shape of `decode(resize)`. Another library's own code can
        run on it, and so show which size it would resize to."""
        size: Any = resize or self.video.metadata
        shape = (len(self.frames), 3, size.height, size.width)
        return torch.empty(shape, dtype=torch.uint8, device="meta")

    def decode(self, resize: Resize | None = None, **options: Any) -> torch.Tensor:
        """The frames as (T, 3, H, W)."""
        if resize:
            options["ops"] = f"resize={resize.width}x{resize.height}:{resize.filter}"
        with self.video.video(layout="TCHW", **options) as video:
            return torch.from_dlpack(video[self.frames])
