"""Batches as PyTorch tensors."""

from collections.abc import Sequence
from typing import Any

import torch

from ..._compatibility import refuse_others
from ...errors import UsageError
from ...tensor import Tensor
from ..pipeline import Pipeline
from .base_iterator import LastBatchPolicy

__all__ = ["DALIClassificationIterator", "DALIGenericIterator", "LastBatchPolicy"]


class DALIGenericIterator:
    """Yields a list with one dict for each pipeline. Its frames are not copied."""

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        *,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        **others: object,
    ) -> None:
        only: dict[str, Any] = {"fill_last_batch": (None,), "last_batch_padded": (False,)}
        only["auto_reset"] = (False, None, "no", True, "yes")
        only["last_batch_policy"] = (
            tuple(LastBatchPolicy) if reader_name else (LastBatchPolicy.FILL,)
        )
        checked = {"auto_reset": auto_reset, "last_batch_policy": last_batch_policy}
        harmless = ("dynamic_shape", "prepare_first_batch")
        refuse_others("DALIGenericIterator", others | checked, harmless, only)
        if reader_name and size != -1:
            raise UsageError("DALIGenericIterator takes a reader_name or a size, not both")
        self._pipelines = [pipelines] if isinstance(pipelines, Pipeline) else list(pipelines)
        if not self._pipelines:
            raise UsageError("DALIGenericIterator needs a pipeline")
        for pipeline in self._pipelines:
            pipeline.epoch_size(reader_name)
            if len(set(output_map)) != len(pipeline.outputs):
                raise UsageError(f"output_map needs {len(pipeline.outputs)} different names")
        self.output_map = list(output_map)
        first = self._pipelines[0]
        self.batch_size = first.batch_size
        self._policy = last_batch_policy
        self._auto_reset = auto_reset in (True, "yes")
        self._step = 0
        self._dropped = 0
        self._steps: int | None = None
        self.size = size
        if reader_name:
            if len({len(pipeline.loader) for pipeline in self._pipelines}) > 1:
                raise UsageError("the pipelines' shards must have as many batches")
            reader, clips = first.outputs[0].reader.arguments, first.loader.num_clips
            self._steps = len(first.loader)
            padded = reader["last_batch"] == "repeat"
            self.size = -(-clips // reader["shards"]) if padded else self._steps * self.batch_size
            if last_batch_policy == LastBatchPolicy.DROP:
                self.size = clips // reader["shards"]
                self._dropped = self._steps - self.size // self.batch_size
                self._steps -= self._dropped
        elif size >= 0:
            self._steps = -(-size // (self.batch_size * len(self._pipelines)))

    def __len__(self) -> int:
        if self._steps is None:
            raise TypeError("without a reader_name or a size, the iterator never ends")
        return self._steps

    def __iter__(self) -> "DALIGenericIterator":
        self.reset()
        return self

    def __next__(self) -> list[dict[str, torch.Tensor]]:
        if self._step == self._steps:
            if self._auto_reset:
                self.reset()
            raise StopIteration
        for pipeline in self._pipelines:
            pipeline.start()
        self._step += 1
        return [self._take(pipeline) for pipeline in self._pipelines]

    next = __next__

    def reset(self) -> None:
        """Goes on to the next epoch. Inside one, it does nothing."""
        if self._step == self._steps:
            self._step = 0
            for pipeline in self._pipelines * self._dropped:
                pipeline.next_batch()

    def _take(self, pipeline: Pipeline) -> dict[str, torch.Tensor]:
        batch = pipeline.next_batch()
        count = (
            len(batch.labels) - batch.padding if self._policy == LastBatchPolicy.PARTIAL else None
        )
        outputs = {}
        for name, node in zip(self.output_map, pipeline.outputs, strict=True):
            data = node.of(batch)
            tensor = torch.from_dlpack(data) if isinstance(data, Tensor) else torch.tensor(data)
            if node.reader.on_gpu and not tensor.is_cuda:
                tensor = tensor.pin_memory().to(batch.frames.device, non_blocking=True)
            outputs[name] = tensor[:count]
        return outputs


class DALIClassificationIterator(DALIGenericIterator):
    def __init__(self, pipelines: Pipeline | Sequence[Pipeline], *more: Any, **named: Any) -> None:
        super().__init__(pipelines, ("data", "label"), *more, **named)
