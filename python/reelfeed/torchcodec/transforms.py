"""The transforms that run in the fused pass. Sizes are (height, width)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .._compatibility import refuse_others
from ..errors import UsageError

# Parameters of torchvision's transforms.
_ONLY: dict[str, tuple[Any, ...]] = {
    "interpolation": ("bilinear",),
    "antialias": (True,),
    "padding": (None,),
    "pad_if_needed": (False,),
    "padding_mode": ("constant",),
    "fill": (0,),
}


@dataclass
class DecoderTransform:
    size: Sequence[int]

    def __post_init__(self) -> None:
        _size_of(self)


class Resize(DecoderTransform):
    pass


class CenterCrop(DecoderTransform):
    pass


class RandomCrop(DecoderTransform):
    """Its place is drawn once, when the decoder is made, from PyTorch's random numbers."""


def as_ops(transforms: Sequence[Any], width: int, height: int) -> str:
    """Takes these, and torchvision's of the same names, for frames of this size."""
    ops = []
    for transform in transforms:
        name = type(transform).__name__
        if name not in ("Resize", "CenterCrop", "RandomCrop"):
            raise UsageError(f"VideoDecoder: reelfeed does not support the transform {name}")
        rows, columns = _size_of(transform)
        given = {key: getattr(transform, key, only[0]) for key, only in _ONLY.items()}
        given["interpolation"] = getattr(given["interpolation"], "value", given["interpolation"])
        refuse_others(name, given, only=_ONLY)
        if name == "Resize":
            ops.append(f"resize={columns}x{rows}")
        elif rows > height or columns > width:
            raise UsageError(f"{name}: {columns}x{rows} does not fit into {width}x{height}")
        else:
            top, left = (
                round(room / 2) if name == "CenterCrop" else int(torch.randint(room + 1, ()))
                for room in (height - rows, width - columns)
            )
            ops.append(f"crop={columns}x{rows}+{left}+{top}")
        height, width = rows, columns
    return ",".join(ops)


def _size_of(transform: Any) -> Sequence[int]:
    if not isinstance(transform.size, Sequence) or len(transform.size) != 2:
        raise UsageError(f"{type(transform).__name__} needs a size of (height, width)")
    return transform.size
