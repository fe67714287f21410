"""A DataLoader's worker takes every n-th batch of its rank, so the workers change no batch."""

from collections.abc import Iterator
from typing import Any

from ._batch import Batch
from ._workers import Place, Worker
from .errors import UsageError
from .loader import Loader

_FORMAT = "reelfeed-worker-state"
_VERSION = 1


def is_worker_state(state: dict[str, Any]) -> bool:
    return isinstance(state, dict) and state.get("format") == _FORMAT


class WorkerLoop(Iterator[Batch]):
    """One worker's part of one loop.

    It learns where the loop starts at once, as a StatefulDataLoader saves a worker's state before
    its first batch.
    """

    def __init__(self, owner: Loader, worker: Worker, saved: dict[str, Any] | None) -> None:
        self._owner, self._worker = owner, worker
        self._layout = [owner._shard()[1], worker.count, owner._arguments["batch_size"]]
        self._taken, self._ended = 0, False
        own = Place(owner._place.state, owner._place.epoch + owner._place.begun)
        if saved:
            self._check(saved)
            own, self._taken = Place(saved["start"], saved["epoch"]), saved["taken"]
            worker.keep_place()
        self._start = worker.join_loop(own)
        owner._place = self._start._replace(begun=True)
        self._native = owner._here()
        self._native.restore(self._start.state)
        self._native.set_epoch(self._start.epoch)
        self._native.interleave(worker.number + self._taken * worker.count, worker.count)

    def _check(self, saved: dict[str, Any]) -> None:
        if saved["version"] > _VERSION:
            raise UsageError("this state is from a later release of reelfeed")
        if saved["layout"] != self._layout:
            raise UsageError(
                "a DataLoader with workers resumes only with the same numbers of ranks and workers "
                f"and the same batch size: they were {saved['layout']} and are now {self._layout}"
            )

    def state(self) -> dict[str, Any]:
        return {
            "format": _FORMAT,
            "version": _VERSION,
            "start": self._start.state,
            "epoch": self._start.epoch,
            "layout": self._layout,
            "taken": self._taken,
        }

    def __next__(self) -> Batch:
        if self._ended:
            raise StopIteration
        self._worker.refuse_if_overtaken(self._start.epoch)
        self._taken += 1  # A batch that fails is passed over too.
        batch = self._native.next()
        if batch is None:
            self._ended = True
            self._native.stop()
            self._owner._warn_of_skipped()
            raise StopIteration
        return self._owner._to_batch(batch)
