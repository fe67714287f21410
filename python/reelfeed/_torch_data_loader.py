"""Lets trainers treat a DataLoader around a Loader as they treat the Loader itself.

Lightning and Accelerate look only at the DataLoader, and PyTorch does not tell a dataset that it
has one. So DataLoader's `__setattr__` is wrapped, and one that is made around a Loader becomes a
subclass of its own class. No other DataLoader changes.
"""

import functools
import json
import sys
from collections.abc import Iterator
from typing import Any

from torch.utils.data import DataLoader

from .loader import Loader

_IN_LOOP = "in_loop"


def adapt_data_loaders_around(kind: type[Loader]) -> None:
    plain = DataLoader.__setattr__

    @functools.wraps(plain)
    def set_attribute(data: Any, name: str, value: Any) -> None:
        plain(data, name, value)
        if name == "sampler" and isinstance(loader := vars(data).get("dataset"), kind):
            value.set_epoch = loader.sampler.set_epoch
            if not hasattr(data, "state_dict") or _is_torchdata(data.state_dict):
                object.__setattr__(data, "__class__", _adapted(data.__class__))

    DataLoader.__setattr__ = set_attribute


def accelerator_device() -> Any:
    """Where a DataLoader that Accelerate prepared would put its tensors, if it is in use."""
    state = sys.modules.get("accelerate.state")
    return state.PartialState().device if state and state.is_initialized() else None


def _is_torchdata(method: Any) -> bool:
    return bool(getattr(method, "__module__", "").startswith("torchdata."))


@functools.cache
def _adapted(base: type) -> type:
    # An object can change to a subclass only if that has its class as the first base.
    own = {name: value for name, value in vars(_AroundLoader).items() if callable(value)}
    own |= {"_base": base, "_is_stateful": hasattr(base, "state_dict")}
    return type(base.__name__, (base, _AroundLoader), own)


def _unpickled(base: type) -> Any:
    return object.__new__(_adapted(base))


class _AroundLoader:
    dataset: Loader
    batch_size: int | None
    num_workers: int
    _base: Any
    _is_stateful: bool
    _is_accelerate_prepared = True  # Accelerate would otherwise shard the shards.
    _taken = 0
    _in_loop = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._base,), vars(self)

    def __iter__(self) -> Iterator[Any]:
        return _Loop(self)

    def state_dict(self) -> dict[str, Any]:
        """The loader's state, after the batches that this has handed on."""
        loader = self.dataset
        if loader._shared.workers_epoch() is None:
            state = loader.state_dict()
        else:
            start, native = loader._place_now(), loader._here()
            native.restore(start.state)
            native.set_epoch(start.epoch)
            native.interleave(self._taken * (self.batch_size or 1), 1)
            state = json.loads(native.state())
        return state | {_IN_LOOP: True} if self._is_stateful and self._in_loop else state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """As for any dataset, a StatefulDataLoader first ends the loop that it was saved in."""
        loader = self.dataset
        loader.load_state_dict(state)
        self._in_loop = state.get(_IN_LOOP, False)
        loader._next_loop_is_empty = self._in_loop and loader.epoch > state["epoch"]


class _Loop(Iterator[Any]):
    """It starts the workers only for its first batch, as Lightning sets the epoch after iter()."""

    def __init__(self, data: _AroundLoader) -> None:
        self._data = data
        self._batches: Iterator[Any] | None = None
        self._device = accelerator_device() if data.num_workers else None

    def __len__(self) -> int:
        return len(self._data)  # type: ignore[arg-type]

    def __next__(self) -> Any:
        data = self._data
        if self._batches is None:
            is_empty = data.dataset._takes_empty_loop()
            self._batches = iter(()) if is_empty else data._base.__iter__(data)
            data._taken, data._in_loop = 0, True
        data._taken += 1  # A batch that fails is passed over too.
        try:
            batch = next(self._batches)
        except StopIteration:
            data._taken, data._in_loop = data._taken - 1, False
            raise
        if self._device is None:
            return batch
        return sys.modules["accelerate.utils"].send_to_device(batch, self._device)
