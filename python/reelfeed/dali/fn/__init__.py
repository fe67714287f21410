"""Of DALI's operators, the video readers and those that usually follow them."""

from . import random, readers
from .operators import crop, crop_mirror_normalize, flip, random_resized_crop, resize, transpose

__all__ = [
    "crop",
    "crop_mirror_normalize",
    "flip",
    "random",
    "random_resized_crop",
    "readers",
    "resize",
    "transpose",
]


def __getattr__(name: str) -> object:
    raise AttributeError(f"reelfeed.dali has no fn.{name}; it has {', '.join(__all__)}")
