"""Stops decoding before the interpreter, and then CUDA, shut down under it."""

import atexit
import weakref
from typing import Protocol

from . import _native


class Closable(Protocol):
    def close(self) -> None: ...


open_objects: weakref.WeakSet[Closable] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    _native.end_calls_of_other_threads()
    for each in list(open_objects):
        each.close()
