"""Pipelines of one video reader."""

import functools
import inspect
import secrets
from collections.abc import Callable, Iterator
from typing import Any

from .._compatibility import refuse_others
from ..errors import UsageError
from ..loader import Batch, Loader
from ..tensor import Tensor
from .graph import DataNode, Processing

# They tune DALI's executor.
_HARMLESS = (
    "bytes_per_sample",
    "default_cuda_stream_priority",
    "enable_conditionals",
    "enable_memory_stats",
    "exec_async",
    "exec_dynamic",
    "exec_pipelined",
    "max_streams",
    "py_num_workers",
    "py_start_method",
    "set_affinity",
)


class _ShuffledLoader(Loader):
    """As in DALI, all ranks share out one shuffled list of the clips, whatever their seeds. A
    rank's seed then orders its shard in each epoch."""

    _mix_once = True


class TensorList:
    """One output of `Pipeline.run`."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def as_tensor(self) -> Any:
        return self._data

    def as_cpu(self) -> "TensorList":
        return TensorList(self._data.cpu()) if isinstance(self._data, Tensor) else self

    def as_array(self) -> Any:
        return self._data.numpy() if isinstance(self._data, Tensor) else self._data

    def at(self, sample: int) -> Any:
        return TensorList(self[sample]).as_array()

    def shape(self) -> list[tuple[int, ...]]:
        return [tuple(self._data.shape[1:])] * len(self)

    def __getitem__(self, sample: int) -> Any:
        return self._data[sample]

    def __len__(self) -> int:
        return len(self._data)


class Pipeline:
    """`num_threads` is not needed: all pipelines share the same decoders."""

    def __init__(
        self,
        batch_size: int = -1,
        num_threads: int = -1,
        device_id: int | None = -1,
        seed: int = -1,
        *,
        prefetch_queue_depth: int | dict[str, int] = 2,
        **others: object,
    ) -> None:
        refuse_others("Pipeline", others, _HARMLESS, {"enable_checkpointing": (False,)})
        self.batch_size = self.max_batch_size = batch_size
        self.num_threads, self.device_id, self.seed = num_threads, device_id, seed
        depth = prefetch_queue_depth
        self.prefetch_queue_depth = max(depth.values()) if isinstance(depth, dict) else depth
        self.outputs: tuple[DataNode, ...] = ()
        self._batches: Iterator[Batch] | None = None

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, *failure: object) -> None:
        pass

    def set_outputs(self, *outputs: DataNode) -> None:
        readers = {node.reader if isinstance(node, DataNode) else None for node in outputs}
        if len(readers) != 1 or None in readers:
            raise UsageError("a reelfeed.dali pipeline returns the outputs of one video reader")
        if len({node.processing for node in outputs if node.output == "frames"}) > 1:
            raise UsageError("a reelfeed.dali pipeline returns its frames in one form only")
        self.outputs = outputs

    @functools.cached_property
    def loader(self) -> Loader:
        if not self.outputs:
            raise UsageError("the pipeline has no outputs")
        reader = self.outputs[0].reader
        gpu = "cuda" if self.device_id is None or self.device_id < 0 else f"cuda:{self.device_id}"
        seeds = (reader.seed, self.seed, secrets.randbits(63))
        frames = (node.processing for node in self.outputs if node.output == "frames")
        return (_ShuffledLoader if reader.arguments["shuffle"] else Loader)(
            **reader.arguments,
            **next(frames, Processing()).loader_arguments(),
            batch_size=self.batch_size,
            prefetch=self.prefetch_queue_depth,
            seed=next(seed for seed in seeds if seed is not None and seed >= 0),
            device=gpu if reader.on_gpu else "cpu",
        )

    def build(self) -> None:
        """Indexes the files. Decoding starts when the first batch is asked for."""
        self.epoch_size()

    def epoch_size(self, name: str | None = None) -> int | dict[str, int]:
        clips, own = self.loader.num_clips, self.outputs[0].reader.name
        if name not in (None, own):
            raise UsageError(f"the pipeline has no reader named {name}")
        return clips if name else {own or "": clips}

    def start(self) -> Iterator[Batch]:
        if self._batches is None:
            self._batches = iter(self.loader)
        return self._batches

    def next_batch(self) -> Batch:
        """Goes on through the epochs."""
        while (batch := next(self.start(), None)) is None:
            self._batches = None
        return batch

    def run(self) -> tuple[TensorList, ...]:
        batch = self.next_batch()
        return tuple(TensorList(node.of(batch)) for node in self.outputs)


def pipeline_def(graph: Callable[..., Any] | None = None, /, **defaults: Any) -> Any:
    """Turns a function that returns a reader's outputs into one that returns a Pipeline."""
    if graph is None:
        return functools.partial(pipeline_def, **defaults)
    settings = {*inspect.signature(Pipeline).parameters, *_HARMLESS, "enable_checkpointing"}
    own = inspect.signature(graph).parameters

    @functools.wraps(graph)
    def make(*arguments: Any, **named: Any) -> Pipeline:
        pipeline = Pipeline(**defaults | {n: v for n, v in named.items() if n in settings})
        passed = {n: v for n, v in named.items() if n in own or n not in settings}
        outputs = graph(*arguments, **passed)
        pipeline.set_outputs(*(outputs if isinstance(outputs, tuple | list) else (outputs,)))
        return pipeline

    return make
