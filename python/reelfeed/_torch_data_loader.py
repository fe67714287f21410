"""Lets trainers treat a DataLoader around a Loader as they treat the Loader itself.

Lightning and Accelerate look only at the DataLoader, and PyTorch does not tell a dataset that it
has one. So DataLoader's `__setattr__` is wrapped, and one that is made around a Loader becomes a
subclass of its own class. No other DataLoader changes.
"""

import functools
import itertools
import json
import math
import sys
from collections.abc import Callable, Iterator
from types import FrameType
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


class ForSkipping:
    """An argument of the DataLoader that Accelerate's `skip_first_batches` makes around a Loader.

    Other callers do not find the attribute, as Lightning would take the Loader for a DataLoader.
    """

    def __init__(self, value: Callable[[Any], Any]) -> None:
        self._value = value

    def __set_name__(self, kind: type, name: str) -> None:
        self._name = name

    def __get__(self, loader: Loader | None, kind: type) -> Any:
        if loader is None:
            return self
        # Before Python 3.12, a comprehension in that function has a frame of its own.
        if not _is_accelerates(sys._getframe(1), "skip_first_batches", "<dictcomp>"):
            raise AttributeError(f"{kind.__name__!r} object has no attribute {self._name!r}")
        return self._value(loader)


def _is_accelerates(frame: FrameType, *functions: str) -> bool:
    module = frame.f_globals.get("__name__")
    return module == "accelerate.data_loader" and frame.f_code.co_name in functions


def _is_torchdata(method: Any) -> bool:
    return bool(getattr(method, "__module__", "").startswith("torchdata."))


@functools.cache
def _adapted(base: type) -> type:
    # An object can change to a subclass only if that has its class as the first base.
    own = {name: value for name, value in vars(_AroundLoader).items() if callable(value)}
    if hasattr(base, "set_epoch"):
        del own["set_epoch"]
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
    _in_loop = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._base,), vars(self)

    def __iter__(self) -> Iterator[Any]:
        """Accelerate's SkipDataLoader drops its first batches unseen, so those are not decoded."""
        frame = sys._getframe(1)
        caller: Any = frame.f_locals["self"] if _is_accelerates(frame, "__iter__") else None
        if type(caller).__name__ != "SkipDataLoader" or self.batch_size is not None:
            return _Loop(self)
        self.dataset._skip_to(caller.skip_batches)
        return itertools.chain(itertools.repeat(None, caller.skip_batches), _Loop(self))

    def set_epoch(self, epoch: int) -> None:
        """Makes the next loop this epoch. Hugging Face's Trainer calls it before each."""
        self.dataset.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The loader's state, after the batches that this has handed on."""
        loader = self.dataset
        if loader._shared.workers_epoch() is None:
            state = loader.state_dict()
        else:
            start, native = loader._place_now(), loader._here()
            native.restore(start.state)
            native.set_epoch(start.epoch)
            native.interleave(loader._handed_on * (self.batch_size or 1), 1)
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
        self._length = 0
        self._device = accelerator_device() if data.num_workers else None

    def __len__(self) -> int:
        return len(self._data)  # type: ignore[arg-type]

    def __next__(self) -> Any:
        data, loader = self._data, self._data.dataset
        if self._batches is None:
            self._batches = iter(()) if loader._takes_empty_loop() else self._start()
            loader._handed_on, data._in_loop = 0, True
        loader._handed_on += 1  # A batch that fails is passed over too.
        try:
            batch = next(self._batches)
        except StopIteration:
            loader._handed_on, data._in_loop = loader._handed_on - 1, False
            loader._warn_of_skipped()
            raise
        if loader._handed_on == self._length:  # A trainer that counts the batches asks for no more.
            loader._warn_of_skipped()
        if self._device is None:
            return batch
        return sys.modules["accelerate.utils"].send_to_device(batch, self._device)

    def _start(self) -> Iterator[Any]:
        data, loader = self._data, self._data.dataset
        self._length = math.ceil(loader._batches_in_loop() / (data.batch_size or 1))
        loader._parent_warns = True  # For the copies that the workers get now.
        try:
            batches: Iterator[Any] = data._base.__iter__(data)
        finally:
            loader._parent_warns = False
        return batches
