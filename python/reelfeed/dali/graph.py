"""The nodes that a pipeline's function passes from operator to operator."""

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


@dataclass(eq=False)
class RandomNode:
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
class DataNode:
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

    def of(self, batch: Batch) -> Any:
        """The frames as a Tensor, and the rest as NumPy arrays of DALI's shapes and types."""
        if self.output in ("frames", "times"):
            return batch.frames if self.output == "frames" else batch.timestamps.numpy()
        if self.output == "labels":
            return batch.labels.numpy().astype("int32")[:, None]
        return batch.frame_index.numpy().astype("int32")[:, : 1 if self.output == "first" else None]
