"""Frames and samples with their times on the file's own clock."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from ..errors import UsageError


class _Timed:
    data: torch.Tensor

    def __iter__(self) -> Iterator[Any]:
        return iter(vars(self).values())

    def __repr__(self) -> str:
        times = (f"{name}={value}" for name, value in vars(self).items() if name != "data")
        return f"{type(self).__name__}(data of {tuple(self.data.shape)}, {', '.join(times)})"

    def _require(self, fits: bool, shape: str) -> None:
        if not fits:
            name = type(self).__name__
            raise UsageError(f"the data of {name} must be {shape}, not {tuple(self.data.shape)}")


@dataclass(repr=False)
class Frame(_Timed):
    data: torch.Tensor
    pts_seconds: float
    duration_seconds: float

    def __post_init__(self) -> None:
        self._require(self.data.ndim == 3, "one picture with three axes")
        self.pts_seconds = float(self.pts_seconds)
        self.duration_seconds = float(self.duration_seconds)


@dataclass(repr=False)
class FrameBatch(_Timed):
    data: torch.Tensor
    pts_seconds: torch.Tensor
    duration_seconds: torch.Tensor

    def __post_init__(self) -> None:
        self._require(self.data.ndim >= 3, "pictures with three axes")
        fits = self.data.shape[:-3] == self.pts_seconds.shape == self.duration_seconds.shape
        self._require(fits, "one picture for each of pts_seconds and of duration_seconds")

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, key: Any) -> "FrameBatch":
        return FrameBatch(self.data[key], self.pts_seconds[key], self.duration_seconds[key])

    def __iter__(self) -> Iterator["FrameBatch"]:
        return (self[row] for row in range(len(self)))


@dataclass(repr=False)
class AudioSamples(_Timed):
    data: torch.Tensor
    """float32, (channels, samples)."""
    pts_seconds: float
    duration_seconds: float
    sample_rate: int

    def __post_init__(self) -> None:
        self._require(self.data.ndim == 2, "(channels, samples)")
        self.pts_seconds, self.sample_rate = float(self.pts_seconds), int(self.sample_rate)
