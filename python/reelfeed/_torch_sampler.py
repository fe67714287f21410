"""Takes the epoch from a trainer that calls `loader.sampler.set_epoch`."""

from typing import Any

from .loader import Loader

_KEY = "trainer_epochs_ahead"


class EpochCount:
    """Relates a trainer's number for an epoch to the loader's.

    With `max_steps`, Lightning resumes from the end of epoch e with an epoch e + 1 that takes one
    batch or none, and its numbers are one too high from then on. The loader then goes on with its
    own epoch e + 1, so that training sees the batches of an unbroken run.
    """

    def __init__(self) -> None:
        self._ahead = 0
        self._resumed: int | None = None
        """The epoch of the last batch before a loaded state, until the trainer is past the next."""

    def saved(self) -> dict[str, int]:
        return {_KEY: self._ahead} if self._ahead else {}

    def load(self, state: dict[str, Any]) -> None:
        self._ahead = state.get(_KEY, 0)
        self._resumed = state["epoch"] - (_batches_done(state) == 0)

    def set_epoch(self, loader: Loader, number: int) -> None:
        epoch = max(number - self._ahead, 0)
        if self._resumed is not None and epoch >= self._resumed + 2:
            resumed, self._resumed = self._resumed, None
            if epoch == resumed + 2 and loader.epoch == resumed + 1 and _has_just_begun(loader):
                self._ahead += 1
                Loader.load_state_dict(loader, Loader.state_dict(loader))
                return
        loader.set_epoch(epoch)


def _has_just_begun(loader: Loader) -> bool:
    if loader._shared.workers_epoch() is not None:
        return False
    state = Loader.state_dict(loader)
    return bool(state["epoch"] < loader.epoch) or _batches_done(state) < min(2, len(loader))


def _batches_done(state: dict[str, Any]) -> int:
    return sum(part["batches"] for part in state["done"])


class Sampler:
    def __init__(self, loader: Loader, count: EpochCount) -> None:
        self._loader, self._count = loader, count

    def set_epoch(self, epoch: int) -> None:
        self._count.set_epoch(self._loader, epoch)
