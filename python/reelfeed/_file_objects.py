"""Seekable file objects, which the library reads by ranges as if they were in a store."""

import contextlib
import io
import itertools
import os
import re
import resource
import stat
import threading
import weakref
from typing import Any

from . import _stores
from .errors import InputError

_SCHEME = "file+object"
_numbers = itertools.count(1)
_by_number: "weakref.WeakValueDictionary[str, RangedFile]" = weakref.WeakValueDictionary()


class RangedFile:
    """What a file object has from its present position on. `url` names that while this lives."""

    def __init__(self, file: Any, descriptor: int | None) -> None:
        self._file, self._descriptor = file, descriptor
        self._start = file.tell()
        file.seek(0, os.SEEK_END)
        self._size = max(file.tell() - self._start, 0)
        self._lock, self._process = threading.Lock(), os.getpid()
        if descriptor is not None:
            self._file = None
            weakref.finalize(self, os.close, descriptor)
        name = getattr(file, "name", None)
        name = re.sub(r"[^\w .-]", "_", os.path.basename(name)) if isinstance(name, str) else ""
        number = str(next(_numbers))
        _by_number[number] = self
        self.url = f"{_SCHEME}://{number}/{name or 'video'}"

    def read(self, offset: int, size: int) -> tuple[bytes, int, str]:
        size = max(min(size, self._size - offset), 0)
        if self._descriptor is not None:
            data = os.pread(self._descriptor, size, self._start + offset)
            return data, self._size, str(os.fstat(self._descriptor).st_mtime_ns)
        # The parent may move a position that the two processes share.
        if self._process != os.getpid():
            raise InputError("a file object cannot be read across a fork; pass its read() instead")
        if getattr(self._file, "closed", False):
            raise InputError("the file object was closed; keep it open, or pass its read() instead")
        with self._lock:
            self._file.seek(self._start + offset)
            return bytes(self._file.read(size)), self._size, ""

    def content(self) -> bytes:
        parts: list[bytes] = []
        done = 0
        while done < self._size and (part := self.read(done, 1 << 30)[0]):
            parts.append(part)
            done += len(part)
        return b"".join(parts)


class _Files:
    def read(self, path: str, offset: int, size: int) -> tuple[bytes, int, str]:
        return _by_number[path.partition("/")[0]].read(offset, size)

    def names_in(self, folder: str, recursive: bool) -> list[str]:
        raise InputError("the file object cannot be read")

    def identity(self, path: str) -> str:
        return ""


_stores.by_scheme[_SCHEME] = _Files()


def by_ranges(file: Any) -> RangedFile | None:
    """None if it is best read whole: it cannot seek, holds text, or is in memory anyway."""
    seekable = getattr(file, "seekable", lambda: hasattr(file, "seek") and hasattr(file, "tell"))
    if type(file) is io.BytesIO or not hasattr(file, "read") or not seekable():
        return None
    if not isinstance(file.read(0), bytes):
        return None
    inner = getattr(file, "file", file)  # As in tempfile's wrapper.
    raw = inner.raw if type(inner) in (io.BufferedReader, io.BufferedRandom) else inner
    if type(raw) is not io.FileIO or not stat.S_ISREG(os.fstat(raw.fileno()).st_mode):
        return RangedFile(file, None)
    # With a descriptor of its own, it outlasts the caller's `with` block, and works after a fork.
    inner.flush()
    with contextlib.suppress(OSError):
        descriptor = os.dup(raw.fileno())
        # A program may have thousands of Videos, and they must not use up its descriptors.
        if descriptor < resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4:
            return RangedFile(file, descriptor)
        os.close(descriptor)
    return None
