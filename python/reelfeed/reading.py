"""Reading bytes from files into host or GPU memory, at the speed of their drives."""

import contextlib
import itertools
import os
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, Literal, SupportsIndex, TypeAlias, overload

from . import _native, _shutdown
from ._arguments import Path, device_of, whole, without_secrets
from ._stores import located
from .errors import Error, UsageError
from .tensor import Tensor

Source: TypeAlias = Path | tuple[Path, int] | tuple[Path, int, int | None]


@dataclass(frozen=True)
class DriveReport:
    """What a Reader has found out about one drive."""

    drive: str
    """Its disks or its server; "memory" for tmpfs and the page cache."""
    backend: str
    note: str
    """Which way the bytes went to the GPU, and why a better one was not used."""
    threads: int
    depth: int
    request_bytes: int
    bytes: int
    direct_bytes: int
    """Of `bytes`, those read past the page cache."""
    bytes_per_second: float
    """While it was busy."""
    latency_seconds: float
    """The median, of a request."""


class Reader:
    """Keeps a queue for each drive. Any number of threads may use it at once.

    What is not given is found for each drive while it is read. `backend` may be "uring", "pread"
    or "cufile". `cache` may be "direct", to read past the page cache, or "keep", to read through
    it. `threads`, `depth` and `request_bytes` hold for each drive.
    """

    def __init__(
        self,
        *,
        backend: Literal["auto", "uring", "pread", "cufile"] = "auto",
        cache: Literal["auto", "direct", "keep"] = "auto",
        threads: int | None = None,
        depth: int | None = None,
        request_bytes: int | None = None,
    ) -> None:
        self._reader: _native.Reader | None = _native.Reader(
            str(backend),
            str(cache),
            whole("threads", threads or 0, 31),
            whole("depth", depth or 0, 31),
            whole("request_bytes", request_bytes or 0),
        )

    @staticmethod
    def shared() -> "Reader":
        """The one that `read`, loaders and videos use. The variable REELFEED_READ sets it."""
        return _shared

    @overload
    def read(  # type: ignore[overload-overlap]
        self, source: Source, *, device: object = "cpu", out: Any = None, storage: object = None
    ) -> Future[Any]: ...
    @overload
    def read(
        self,
        source: Iterable[Source],
        *,
        device: object = "cpu",
        out: Iterable[Any] | None = None,
        storage: object = None,
    ) -> list[Future[Any]]: ...

    def read(
        self, source: Any, *, device: object = "cpu", out: Any = None, storage: object = None
    ) -> Any:
        """Starts to read, and returns a `concurrent.futures.Future`, or a list for several.

        A source is a path, `(path, offset)` or `(path, offset, size)`. Its future gives a `Tensor`
        of bytes on `device`. With `out`, a contiguous array for each source, it fills that from
        its start and gives it instead. Whatever is wrong with one source is raised by that one's
        future, and the others complete. A path may be a URL, or lie in `storage`, which is an
        fsspec file system or an obstore store.
        """
        if _is_one(source):
            one = None if out is None else [out]
            return self.read([source], device=device, out=one, storage=storage)[0]
        if not isinstance(source, Iterable) or not isinstance(out, Iterable | None):
            raise UsageError("expected a path or (path, offset, size), or several with an out each")
        ranges = [_range(each, storage) for each in source]
        outs = None if out is None else list(out)
        if outs is not None and len(outs) != len(ranges):
            raise UsageError(f"out has {len(outs)} arrays, for {len(ranges)} sources")
        return (
            _CompletionThread.get().start(self._reader, ranges, device_of(device), outs)
            if ranges
            else []
        )

    def report(self) -> list[DriveReport]:
        """For each drive and back end that has been used and, from the shared one, each server."""
        return [DriveReport(*fields) for fields in _native.describe_drives(self._reader)]


_shared = Reader.__new__(Reader)
_shared._reader = None
read = _shared.read


def _is_one(source: object) -> bool:
    if isinstance(source, tuple):
        return len(source) > 1 and isinstance(source[1], SupportsIndex | float)
    return isinstance(source, str | bytes | os.PathLike)


def _range(source: Any, storage: object) -> tuple[Path, int, int | None]:
    parts = tuple(source) if isinstance(source, tuple | list) else (source, 0)
    if len(parts) not in (2, 3) or not isinstance(parts[0], str | bytes | os.PathLike):
        raise UsageError(
            without_secrets(f"expected a path or (path, offset, size), not {source!r}")
        )
    size = parts[2] if len(parts) == 3 else None
    path = located(parts[0], storage)
    return path, whole("offset", parts[1]), None if size is None else whole("size", size)


class _ReadFuture(Future[Any]):
    """In a forked child it raises, where it would otherwise wait for ever."""

    def __init__(self) -> None:
        super().__init__()
        self.set_running_or_notify_cancel()
        self._process = os.getpid()

    def _check(self) -> None:
        if self._process != os.getpid() and not self.done():
            raise Error("this read was started before a fork, and belongs to the parent process")

    def result(self, timeout: float | None = None) -> Any:
        self._check()
        try:
            return super().result(timeout)
        finally:
            _shutdown.end_thread_at_exit()

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self._check()
        return super().exception(timeout)


@dataclass
class _Call:
    reads: _native.PendingReads
    futures: dict[int, Future[Any]]
    outs: list[Any] | None
    reader: _native.Reader | None  # Kept alive, as destroying it would wait for the reads.


class _CompletionThread:
    """The thread that hands results to futures. Each process has its own."""

    _of_process: "dict[int, _CompletionThread]" = {}  # noqa: RUF012

    @classmethod
    def get(cls) -> "_CompletionThread":
        if (process := os.getpid()) not in cls._of_process:
            thread = cls()
            if cls._of_process.setdefault(process, thread) is thread:
                threading.Thread(target=thread._run, name="reelfeed-futures", daemon=True).start()
                _shutdown.open_objects.add(thread)
        return cls._of_process[process]

    def __init__(self) -> None:
        self._mailbox = _native.Mailbox()
        self._numbers = itertools.count()
        self._calls: dict[int, _Call] = {}

    def start(
        self,
        reader: _native.Reader | None,
        ranges: Sequence[tuple[Path, int, int | None]],
        device: str,
        outs: list[Any] | None,
    ) -> list[Future[Any]]:
        number = next(self._numbers)
        reads = _native.PendingReads(self._mailbox, number)
        for each in ranges:
            reads.add(*each)
        for out in outs or ():
            reads.add_out(out)
        futures: list[Future[Any]] = [_ReadFuture() for _ in ranges]
        self._calls[number] = _Call(reads, dict(enumerate(futures)), outs, reader)
        try:
            reads.start(reader, device)
        except (Error, SystemExit):
            del self._calls[number]
            raise
        return futures

    def close(self) -> None:
        """Drops what has not started, and waits for the requests in flight."""
        if self._of_process.get(os.getpid()) is not self:
            return
        calls = list(self._calls.values())
        for call in calls:
            call.reads.stop()
        wait([future for call in calls for future in list(call.futures.values())], timeout=10)

    def _run(self) -> None:
        while os.read(self._mailbox.bell(), 8):
            for number, index in self._mailbox.take():
                # At exit, a future's callback that calls reelfeed raises SystemExit.
                with contextlib.suppress(SystemExit):
                    self._settle(number, index)

    def _settle(self, number: int, index: int) -> None:
        call = self._calls[number]
        future = call.futures.pop(index)
        if not call.futures:
            del self._calls[number]
        try:
            tensor = call.reads.take(index)
        except Exception as error:
            future.set_exception(error.with_traceback(None))
        else:
            future.set_result(Tensor(tensor) if call.outs is None else call.outs[index])
