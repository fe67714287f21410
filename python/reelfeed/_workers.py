"""Keeps the copies of a Loader in a DataLoader's workers in step with the original."""

import contextlib
import fcntl
import importlib
import itertools
import json
import os
import sys
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from . import _native
from .errors import UsageError

_LOOPS_KEPT = 16
_LOADERS_PER_FILE = 32


class Place(NamedTuple):
    """A Loader's position."""

    state: str
    epoch: int
    begun: bool = False
    """Whether a loop has taken batches of this epoch, so that the next loop is the next epoch."""


def worker_info() -> Any:
    """PyTorch's description of this process, if it is a DataLoader's worker."""
    data = sys.modules.get("torch.utils.data")
    return data.get_worker_info() if data and hasattr(data, "get_worker_info") else None


def is_spawning() -> bool:
    """Whether what is being pickled goes to a child that multiprocessing is starting."""
    context = sys.modules.get("multiprocessing.context")
    return bool(context and context.get_spawning_popen())


def refuse_unshared_worker() -> None:
    """A Loader that a worker made cannot know whether the others have the same files. Nor can a
    spawned worker see the process group of a rank that multiprocessing started."""
    info = worker_info()
    if not info or not isinstance(info.dataset, sys.modules["torch.utils.data"].IterableDataset):
        return
    if info.num_workers > 1 or _parent().name != "MainProcess":
        raise UsageError(
            "a Loader made inside a DataLoader's worker would give every worker the same clips; "
            "make it before the workers start, or give shard and shards (0 and 1 for all of them)"
        )


def _parent() -> Any:
    return importlib.import_module("multiprocessing").parent_process()


class _MemoryFile:
    """A JSON object and a log, in memory that is shared with child processes.

    Several Loaders use one, so that each needs no descriptor of its own. Their number is limited
    because every access reads the whole object.
    """

    _newest: "weakref.ref[_MemoryFile] | None" = None

    def __init__(self, file: Any = None, log: Any = None) -> None:
        self._file, self._log = self._own(file), self._own(log)
        self._maker = os.getpid()
        self._users = itertools.count()
        self._thread_locks: dict[int, threading.RLock] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        reduction = importlib.import_module("multiprocessing.reduction")
        return _MemoryFile, (reduction.DupFd(self._file), reduction.DupFd(self._log))

    @classmethod
    def share(cls) -> tuple["_MemoryFile", int]:
        """A file that this process made, and a number that no other user of it has."""
        file = cls._newest() if cls._newest else None
        if file and file._maker == os.getpid() and (user := next(file._users)) < _LOADERS_PER_FILE:
            return file, user
        file = cls()
        user = next(file._users)
        cls._newest = weakref.ref(file)
        return file, user

    @contextlib.contextmanager
    def locked(self) -> Iterator[dict[str, Any]]:
        # lockf does not keep threads apart. A thread lock that was inherited may be held forever.
        with self._thread_locks.setdefault(os.getpid(), threading.RLock()):
            fcntl.lockf(self._file, fcntl.LOCK_EX)
            try:
                yield json.loads(os.pread(self._file, self._size(), 0) or "{}")
            finally:
                fcntl.lockf(self._file, fcntl.LOCK_UN)

    def write(self, content: dict[str, Any]) -> None:
        """Call it only within locked()."""
        os.pwrite(self._file, json.dumps(content).encode().ljust(self._size()), 0)

    def append_to_log(self, entries: list[Any]) -> None:
        """Call it only within locked()."""
        lines = "".join(json.dumps(entry) + "\n" for entry in entries)
        os.pwrite(self._log, lines.encode(), os.fstat(self._log).st_size)

    def read_log(self, start: int) -> tuple[list[Any], int]:
        """The entries from this byte on, and their end. Call it only within locked()."""
        end = os.fstat(self._log).st_size
        return list(map(json.loads, os.pread(self._log, end - start, start).splitlines())), end

    def _own(self, inherited: Any) -> int:
        descriptor: int = inherited.detach() if inherited else _native.memory_file()
        weakref.finalize(self, os.close, descriptor).atexit = False
        return descriptor

    def _size(self) -> int:
        return os.fstat(self._file).st_size


class SharedEpochs:
    """What a Loader shares with its copies in child processes.

    It has a record for each process that may start workers, by process ID:

    - `place`: where that process last put the loader, and `serial`, which counts those changes;
    - `epoch`: the latest epoch that workers have begun since, if any;
    - `loops`: for each of the workers' recent loops, where it starts and who has joined it.

    The errors that workers have skipped may be many, so they are in the log and are read only once.
    """

    def __init__(self, inherited: tuple[_MemoryFile, int] | None = None) -> None:
        self._file, self._user = inherited or _MemoryFile.share()
        self._skipped: dict[int, set[str]] = {}
        self._log_end = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedEpochs, ((self._file, self._user) if is_spawning() else None,)

    def announce(self, place: Place) -> None:
        """Makes the workers' next loop start from `place`."""
        if "torch.utils.data" in sys.modules:
            with self.record(os.getpid(), place) as record:
                record.update(place=place, serial=record["serial"] + 1, epoch=None)

    def workers_epoch(self) -> int | None:
        """The latest epoch that this process's workers have begun since the last announce()."""
        epoch: int | None = self.peek(os.getpid()).get("epoch")
        return epoch

    def skipped(self, process: int, found: Iterable[str] = ()) -> set[str]:
        """The errors that a process's workers have skipped, after `found` has been added."""
        with self._file.locked():
            entries, self._log_end = self._file.read_log(self._log_end)
            for user, parent, error in entries:
                if user == self._user:
                    self._skipped.setdefault(parent, set()).add(error)
            known = self._skipped.get(process, set())
            new = set(found) - known
            self._file.append_to_log([(self._user, process, error) for error in new])
            return known | new

    def peek(self, process: int) -> dict[str, Any]:
        with self._file.locked() as records:
            return dict(records.get(f"{self._user} {process}", {}))

    @contextlib.contextmanager
    def record(self, process: int, place: Place) -> Iterator[dict[str, Any]]:
        """Locks a process's record for a change. A new record starts from `place`."""
        with self._file.locked() as records:
            first = {"place": place, "serial": 0, "epoch": None, "loops": {}}
            yield records.setdefault(f"{self._user} {process}", first)
            self._file.write(records)


class Worker:
    """One DataLoader worker's use of the SharedEpochs of its Loader."""

    def __init__(self, info: Any, shared: SharedEpochs) -> None:
        self.number: int = info.id
        self.count: int = info.num_workers
        self._base_seed: int = info.seed - info.id  # The same for workers started together.
        self._shared = shared
        self._parent: int = _parent().pid
        self._loops = 0
        self._serial: int | None = None
        self._placed_here = False

    def keep_place(self) -> None:
        """The worker's own code has chosen where its next loop starts."""
        self._placed_here = True

    def share_skipped(self, errors: list[str]) -> set[str]:
        """Tells the original of these errors, and returns those of all its workers."""
        return self._shared.skipped(self._parent, errors)

    def join_loop(self, own: Place) -> Place:
        """Where the loop that begins now starts. The first worker to ask decides it for all."""
        self._loops += 1
        key = f"{self._base_seed} {self._loops}"
        with self._shared.record(self._parent, own) as record:
            loop = record["loops"].pop(key, None)
            if loop is None or self.number in loop["workers"]:
                state, epoch, begun = record["place"]
                epoch = epoch + begun if record["epoch"] is None else record["epoch"] + 1
                loop = {"place": (state, epoch), "serial": record["serial"], "workers": []}
            loop["workers"].append(self.number)
            record["loops"] = dict([*record["loops"].items(), (key, loop)][-_LOOPS_KEPT:])
            goes_on = self._placed_here or loop["serial"] == self._serial
            place = own if goes_on else Place(*loop["place"])
            if loop["serial"] == record["serial"]:
                # A state that was loaded may lead back to an earlier epoch.
                latest = 0 if self._placed_here else record["epoch"] or 0
                record["epoch"] = max(place.epoch, latest)
        self._serial, self._placed_here = loop["serial"], False
        return place

    def refuse_if_overtaken(self, epoch: int) -> None:
        """Raises if the original has been given another epoch since this loop began."""
        if self._serial is None:
            return
        record = self._shared.peek(self._parent)
        if record["serial"] != self._serial and Place(*record["place"]).epoch != epoch:
            raise UsageError(
                "the loader was given another epoch after its DataLoader's workers had begun this "
                "loop; call set_epoch and load_state_dict before iter() of the DataLoader"
            )
