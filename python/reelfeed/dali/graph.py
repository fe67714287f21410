"""The nodes that a pipeline's function passes from operator to operator."""

import numbers
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import UsageError
from ..loader import Batch

Channels = tuple[float, float, float]


@dataclass(eq=False)
class Reader:
    name: str | None
    on_gpu: bool
    seed: int
    arguments: dict[str, Any]
    """For the Loader."""


@dataclass(frozen=True)
class Processing:
    """What the operators have made of a reader's frames so far."""

    dtype: str = "uint8"
    ops: tuple[str, ...] = ()
    layout: str = "FHWC"
    gain: Channels = (1, 1, 1)
    """A sample is `gain` times its level from 0 to 255, plus `offset`."""
    offset: Channels = (0, 0, 0)

    def loader_arguments(self) -> dict[str, Any]:
        arguments = {"ops": ",".join(self.ops), "layout": self.layout.replace("F", "T")}
        if self.dtype == "uint8":
            return arguments
        std = [1 / (255 * gain) for gain in self.gain]
        mean = [-offset * each for offset, each in zip(self.offset, std, strict=True)]
        return {**arguments, "dtype": self.dtype, "mean": mean, "std": std}


class _Node:
    """Refuses DALI's arithmetic, but for what a subclass defines."""

    __array_ufunc__ = None  # An array on the left then leaves the operator to this class.

    def _refuse(self, other: Any, /) -> Any:
        raise UsageError(
            "reelfeed.dali's arithmetic is only that of frames with a number, where it gives "
            "floats: adding, subtracting, and multiplying or dividing by a positive one; "
            "fn.crop_mirror_normalize takes a number for each channel"
        )

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _refuse
    __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __pow__ = __rpow__ = _refuse

    def __neg__(self) -> Any:
        return self._refuse(-1)


@dataclass(eq=False)
class RandomNode(_Node):
    """A number that is drawn for each clip. The operation that takes it does the drawing."""

    kind: str
    values: tuple[float, ...]
    used: bool = False

    def take(self, owner: str, name: str, kind: str) -> tuple[float, ...]:
        if self.kind != kind:
            raise UsageError(f"{owner}: reelfeed takes a random {name} only from fn.random.{kind}")
        if self.used:
            raise UsageError(
                f"{owner}: reelfeed cannot use one random number twice, as {name} does"
            )
        self.used = True
        return self.values


@dataclass(frozen=True)
class DataNode(_Node):
    """One output of a reader."""

    reader: Reader
    output: str
    processing: Processing = field(default_factory=Processing)

    def gpu(self) -> "DataNode":
        if not self.reader.on_gpu:
            raise UsageError('reelfeed.dali cannot move outputs; give the reader device="gpu"')
        return self

    def then(self, *ops: str, **changes: Any) -> "DataNode":
        so_far = self.processing
        return replace(self, processing=replace(so_far, ops=(*so_far.ops, *ops), **changes))

    def __add__(self, number: Any) -> "DataNode":
        return self._scaled(1, self._operand(number))

    def __sub__(self, number: Any) -> "DataNode":
        return self._scaled(1, -self._operand(number))

    def __mul__(self, number: Any) -> "DataNode":
        return self._scaled(self._operand(number), 0)

    def __truediv__(self, number: Any) -> "DataNode":
        divisor = self._operand(number, gives_floats=True)
        return self._scaled(divisor and 1 / divisor, 0)

    __radd__, __rmul__ = __add__, __mul__

    def _operand(self, number: Any, gives_floats: bool = False) -> float:
        """In DALI, bytes and a whole number give whole numbers, unless they are divided."""
        gives_floats |= self.processing.dtype != "uint8" or not isinstance(number, numbers.Integral)
        if not (self.output == "frames" and isinstance(number, numbers.Real) and gives_floats):
            self._refuse(number)
        return float(number)

    def _scaled(self, factor: float, shift: float) -> "DataNode":
        if not factor > 0:
            self._refuse(factor)
        so_far = self.processing
        return self.then(
            dtype="float32" if so_far.dtype == "uint8" else so_far.dtype,
            gain=tuple(gain * factor for gain in so_far.gain),
            offset=tuple(offset * factor + shift for offset in so_far.offset),
        )

    def of(self, batch: Batch) -> Any:
        """The frames as a Tensor, and the rest as NumPy arrays of DALI's shapes and types."""
        if self.output in ("frames", "times"):
            return batch.frames if self.output == "frames" else batch.timestamps.numpy()
        if self.output == "labels":
            return batch.labels.numpy().astype("int32")[:, None]
        return batch.frame_index.numpy().astype("int32")[:, : 1 if self.output == "first" else None]
