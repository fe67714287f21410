"""A Loader that yields dicts of PyTorch's tensors, for PyTorch's training frameworks."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

from . import _native, loader
from ._batch import Batch
from ._ranks import Shard, shard_of
from ._torch_workers import WorkerLoop, is_worker_state
from ._workers import refuse_unshared_worker
from .errors import UsageError
from .tensor import Tensor

try:
    import torch
    from torch.utils.data import IterableDataset
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("reelfeed.torch needs PyTorch: pip install torch") from error

from ._torch_data_loader import ForSkipping, accelerator_device, adapt_data_loaders_around

__all__ = ["Loader"]


# It is no DataLoader, so Lightning and Accelerate neither rebuild it nor shard it again.
class Loader(loader.Loader, IterableDataset):  # type: ignore[misc]
    """`reelfeed.Loader`, with the same arguments, whose batches are dicts of torch tensors.

    A dict has each field of `reelfeed.Batch` that is not None, and shares the batch's memory. Give
    the loader as it is to a loop, to Lightning or to Accelerate. In a `DataLoader` or a
    `StatefulDataLoader` with `batch_size=None`, the workers take turns at the same batches.
    """

    _warns_with_last_batch = True  # A trainer that counts the batches asks for no more.

    dataset = ForSkipping(lambda self: self)
    batch_size = ForSkipping(lambda self: None)
    drop_last = ForSkipping(lambda self: False)
    prefetch_factor = ForSkipping(lambda self: None)
    collate_fn = ForSkipping(lambda self: lambda batch: batch)
    generator = ForSkipping(lambda self: torch.Generator())  # Leaves the global one as it is.

    @functools.wraps(loader.Loader.__init__)  # type: ignore[misc]
    def __init__(self, *files: Any, **arguments: Any) -> None:
        self._any_device = arguments.get("device", "auto") == "auto"
        self._worker_loop: WorkerLoop | None = None
        self._worker_state: dict[str, Any] | None = None
        super().__init__(*files, **arguments)

    def __len__(self) -> int:
        """The number of batches in a whole epoch, which is the same on every rank."""
        return self._ready().epoch_batches()

    def __iter__(self) -> Iterator[dict[str, Any]]:  # type: ignore[override]
        self._ready()
        if not self._worker:
            return _Dicts(super().__iter__(), accelerator_device())
        state, self._worker_state = self._worker_state, None
        self._worker_loop = WorkerLoop(self, self._worker, state)
        return _Dicts(self._worker_loop, None)

    def state_dict(self) -> dict[str, Any]:
        """The position of the next batch. In a DataLoader's worker, it is that worker's own."""
        self._here()
        if self._worker_loop:
            return self._worker_loop.state()
        return super().state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._here()
        if not is_worker_state(state):
            super().load_state_dict(state)
        elif self._worker:
            self._worker_state = state
        else:
            raise UsageError("this is the state of a DataLoader's worker; give it the DataLoader")

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_worker_loop": None}

    def _make(self) -> _native.Loader:
        # A copy may be another rank's, with another GPU, and a forked worker cannot use any.
        if self._any_device:
            self._arguments = self._arguments | {"device": "cpu" if self._worker else "auto"}
        return super()._make()

    def _shard(self) -> Shard:
        """A DataLoader's workers all have the shard of the process that started them."""
        given = self._arguments
        if given["shards"] is None and not self._worker:
            refuse_unshared_worker()
        return shard_of(given["shard"], given["shards"], self._parent_group)


class _Dicts(Iterator[dict[str, Any]]):
    """One loop over a Loader."""

    def __init__(self, batches: Iterator[Batch], device: Any) -> None:
        self._batches, self._device = batches, device

    def __next__(self) -> dict[str, Any]:
        batch = next(self._batches)
        fields = ((field.name, getattr(batch, field.name)) for field in dataclasses.fields(batch))
        return {
            name: value if name == "meta" else self._convert(value)
            for name, value in fields
            if value is not None
        }

    def _convert(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            tensor = torch.from_dlpack(value)
            if self._device is None:
                return tensor
            return tensor.to(self._device, non_blocking=self._device.type != "cpu")
        if isinstance(value, dict):
            return {name: self._convert(part) for name, part in value.items()}
        return list(map(self._convert, value)) if isinstance(value, list) else value


adapt_data_loaders_around(Loader)
