"""fsspec and obstore stores, as the library reads them.

A path in a store becomes a URL such as "gs+1://bucket/a.mp4", whose scheme tells the store. The
library's threads call `read`, `names_in` and `identity` with those URLs.
"""

import contextlib
import hashlib
import itertools
import os
import pickle
import re
import sys
import threading
from collections.abc import Iterator
from typing import Any, Protocol

from . import _native
from ._arguments import Path
from .errors import InputError, UsageError

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+-]+)://")
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_PASSING_ERRORS = {"ConnectionError", "TimeoutError", "ClientConnectionError", "ClientPayloadError"}


def is_url(name: str) -> bool:
    return _SCHEME.match(name) is not None


def is_web_url(name: str) -> bool:
    return re.match(r"\s*https?://", name, re.IGNORECASE) is not None


def absolute(folder: str, name: str) -> str:
    return name if is_url(name) else os.path.join(folder, name)


class Store(Protocol):
    """Paths are what follows the scheme."""

    def read(self, path: str, offset: int, size: int) -> tuple[bytes, int, str]:
        """The bytes, and the size and version of the object that they are from."""

    def names_in(self, folder: str, recursive: bool) -> list[str]: ...
    def identity(self, path: str) -> str: ...


def _protocol_of(system: Any) -> str:
    return str(system.protocol if isinstance(system.protocol, str) else system.protocol[0])


def _is_thread_safe(system: Any) -> bool:
    """fsspec promises it only of asynchronous file systems. Those that wrap another, such as
    "dir", are as safe as that one."""
    inner = vars(system).get("fs") or vars(system).get("sync_fs")
    if hasattr(inner, "cat_file"):
        return bool(type(system).async_impl) and _is_thread_safe(inner)
    return system.async_impl or _protocol_of(system) in ("file", "memory", "hf", "hdfs", "webhdfs")


class _Fsspec:
    # What the file systems call the fields of `info` that change with an object, the best first.
    _VERSIONS = (
        *("ETag", "etag", "generation", "blob_id", "sha", "md5", "CRC"),
        *("mtime", "LastModified", "last_modified", "Last-Modified", "updated", "created"),
    )
    # Each of these keeps one file or connection open, which two processes cannot share.
    _WITH_ONE_HANDLE = ("tar", "zip", "libarchive", "ftp", "sftp")

    def __init__(self, system: Any) -> None:
        self._given = self._system = system
        self._process = os.getpid()
        self.protocol = _protocol_of(system)
        self._is_thread_safe = _is_thread_safe(system)
        self._locks: dict[int, threading.Lock] = {}  # By process, as a fork may copy a held one.
        self._web_urls: dict[str, str] = {}  # They may have a query, which no name may show.
        self._last_seen: dict[str, tuple[int, str]] = {}

    def place(self, given: str) -> str:
        if re.match("https?://", given):
            path = _native.admit_url(given).partition("://")[2]
            self._web_urls[path] = given
            self._web_urls[path.partition("/")[0]] = given[: given.index(":")]
            return path
        path = str(self._system._strip_protocol(given))
        path += "/" if given.endswith("/") and not path.endswith("/") else ""
        has_bucket = is_url(given) and path.find("/") > 0
        return path if has_bucket else "./" + path.removeprefix(self._system.root_marker)

    def _own(self, path: str) -> str:
        if scheme := self._web_urls.get(path.partition("/")[0]):
            return self._web_urls.get(path, f"{scheme}://{path}")
        return str(self._system.root_marker) + path[2:] if path.startswith("./") else path

    @contextlib.contextmanager
    def _in_use(self) -> Iterator[Any]:
        """The file system, for one thread at a time unless it is known to serve several."""
        lock = self._locks.setdefault(os.getpid(), threading.Lock())
        with contextlib.nullcontext() if self._is_thread_safe else lock:
            # An asynchronous file system refuses to work in a forked child, which needs a copy.
            needs_copy = self._given.async_impl or self.protocol in self._WITH_ONE_HANDLE
            if self._process != os.getpid() and needs_copy:
                self._system, self._process = pickle.loads(pickle.dumps(self._given)), os.getpid()
            yield self._system

    def _look_up(self, path: str) -> tuple[int, str]:
        with self._in_use() as system:
            system.invalidate_cache(path)
            info = system.info(path)
        if info["type"] == "directory":
            raise InputError("is a folder, where a file is expected")
        if info["size"] is None:
            raise InputError("the store does not tell its size")
        return int(info["size"]), next((str(info[k]) for k in self._VERSIONS if info.get(k)), "")

    def read(self, path: str, offset: int, size: int) -> tuple[bytes, int, str]:
        """fsspec does not tell which version it has read, so that is looked up around the read."""
        path = self._own(path)
        before = self._last_seen.get(path) or self._look_up(path)
        end = min(offset + size, before[0])
        try:
            with self._in_use() as system:
                data = system.cat_file(path, start=offset, end=end) if offset < end else b""
        finally:
            if len(self._last_seen) > 1 << 16:
                self._last_seen.clear()
            after = self._last_seen[path] = self._look_up(path)
        if after != before:
            raise ConnectionError("the object changes while it is read")
        return bytes(data), *after

    def names_in(self, folder: str, recursive: bool) -> list[str]:
        with self._in_use() as system:
            root = system._strip_protocol(self._own(folder)).rstrip("/")
            system.invalidate_cache(root)
            found = system.find(
                root or system.root_marker,
                maxdepth=None if recursive else 1,
                withdirs=not recursive,
                detail=True,
            )
        start = f"{root}/" if root else system.root_marker
        return [
            name[len(start) :].rstrip("/") + ("/" if info["type"] == "directory" else "")
            for name, info in found.items()
            if name.startswith(start) and name != start
        ]

    def identity(self, path: str) -> str:
        return f"{self.protocol} {path}"


class _Obstore:
    _first_process: int | None = None

    def __init__(self, store: Any) -> None:
        self._store = store
        self.protocol = type(store).__name__.lower().removesuffix("store") or "obstore"

    @staticmethod
    def _module() -> Any:
        """A forked child shares obstore's event loop. It would hang, and can crash its parent."""
        _Obstore._first_process = _Obstore._first_process or os.getpid()
        if _Obstore._first_process != os.getpid():
            raise InputError(
                "obstore does not work after a fork; start workers with "
                'multiprocessing_context="spawn", or use an fsspec file system'
            )
        return sys.modules["obstore"]

    def place(self, given: str) -> str:
        if is_url(given):
            name = _native.admit_url(given)
            raise UsageError(f"{name}: with an obstore store, give the path inside the store")
        return "./" + given.lstrip("/")

    def read(self, path: str, offset: int, size: int) -> tuple[bytes, int, str]:
        obstore = self._module()
        try:
            result = obstore.get(self._store, path[2:], options={"range": (offset, offset + size)})
            meta, data = result.meta, bytes(result.bytes())
        except obstore.exceptions.GenericError:
            # A range that starts past the end has no error of its own.
            meta, data = obstore.head(self._store, path[2:]), b""
            if offset < meta["size"]:
                raise
        return data, meta["size"], meta["e_tag"] or str(meta["last_modified"])

    def names_in(self, folder: str, recursive: bool) -> list[str]:
        obstore, prefix = self._module(), folder[2:]
        if recursive:
            names = [meta["path"] for page in obstore.list(self._store, prefix) for meta in page]
        else:
            found = obstore.list_with_delimiter(self._store, prefix)
            names = [meta["path"] for meta in found["objects"]]
            names += [name + "/" for name in found["common_prefixes"]]
        return [name.removeprefix(prefix) for name in names]

    def identity(self, path: str) -> str:
        return f"{hashlib.sha256(repr(self._store).encode()).hexdigest()[:16]} {path}"


by_scheme: dict[str, Store] = {}
_adapters: dict[object, tuple[int, _Fsspec | _Obstore]] = {}
_numbers = itertools.count(1)


def _adapter_of(storage: Any) -> tuple[int, _Fsspec | _Obstore]:
    """Equal stores, such as those of unpickled Videos, share a number, and so a queue."""
    is_fsspec = hasattr(storage, "cat_file") and hasattr(storage, "_strip_protocol")
    if not is_fsspec and not any(t.__module__.startswith("obstore") for t in type(storage).mro()):
        raise UsageError(
            f"storage must be an fsspec file system or an obstore store, not {type(storage)}"
        )
    key: object = id(storage)  # The adapter keeps the store alive.
    if not is_fsspec or storage.async_impl:
        with contextlib.suppress(Exception):
            key = pickle.dumps(storage)
    if key not in _adapters:
        adapter = _Fsspec(storage) if is_fsspec else _Obstore(storage)
        _adapters.setdefault(key, (next(_numbers), adapter))
    return _adapters[key]


def located(path: Path | bytes, storage: object) -> str:
    """The name that the library takes for a path in `storage`, which may be None."""
    name = os.fsdecode(path)
    if storage is None:
        return name.strip() if is_web_url(name) else name
    number, adapter = _adapter_of(storage)
    given = _SCHEME.match(name)
    protocol, was_located, _ = (given[1] if given else adapter.protocol).lower().partition("+")
    scheme = f"{re.sub('[^a-z0-9]', '', protocol)}+{number}"
    by_scheme[scheme] = adapter
    # A name that another process has made may have another number.
    return f"{scheme}://{name.partition('://')[2] if was_located else adapter.place(name)}"


def schemes_of(storage: object) -> list[str]:
    """The prefixes of all names that `located` has given for it."""
    adapter = None if storage is None else _adapter_of(storage)[1]
    return [f"{scheme}://" for scheme, each in list(by_scheme.items()) if each is adapter]


@contextlib.contextmanager
def _store_of(url: str) -> Iterator[tuple[Store, str]]:
    """Turns a store's exception into one that tells the cause, and whether to try again."""
    scheme, _, path = url.partition("://")
    if scheme not in by_scheme:
        raise InputError("is in a store that this process was not given; pass it as storage=")
    try:
        yield by_scheme[scheme], path
    except InputError:
        raise
    except Exception as error:
        raise _failure(error) from None


def _failure(error: BaseException) -> Exception:
    """A ConnectionError makes the library try again. aiohttp's errors are known by their names."""
    # fsspec's HTTP file system calls any failure a missing file, whose cause is the real one.
    if isinstance(error, FileNotFoundError) and (real := error.__cause__):
        from_http = type(real).__module__.startswith(("aiohttp", "asyncio"))
        error = real if from_http or isinstance(real, TimeoutError) else error
    kinds = {kind.__name__ for kind in type(error).__mro__}
    status = getattr(error, "status", 0) if "ClientResponseError" in kinds else 0
    if isinstance(error, FileNotFoundError) or status == 404:
        return InputError("there is no such object")
    if status:
        cause, passes = f"the server answers HTTP {status}", status in _PASSING_STATUSES
    else:
        cause = " ".join(f"{type(error).__name__}: {error}".partition("\n\n")[0].split())
        passes = bool(kinds & _PASSING_ERRORS) and "ClientSSLError" not in kinds
    return (ConnectionError if passes else InputError)(cause)


def read(url: str, offset: int, size: int) -> tuple[bytes, int, str]:
    with _store_of(url) as (store, path):
        return store.read(path, offset, size)


def names_in(url: str, recursive: bool) -> list[str]:
    with _store_of(url) as (store, path):
        return store.names_in(path, recursive)


def identity(url: str) -> str:
    with _store_of(url) as (store, path):
        return store.identity(path)
