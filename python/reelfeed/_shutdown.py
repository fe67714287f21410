"""Stops decoding before the interpreter, and then CUDA, shut down under it."""

import atexit
import threading
import weakref
from typing import Protocol

from . import _native


class Closable(Protocol):
    def close(self) -> None: ...


open_objects: weakref.WeakSet[Closable] = weakref.WeakSet()
_exiting = threading.Event()


def end_thread_at_exit() -> None:
    """Ends a daemon thread silently if the exit has closed what it was waiting for."""
    if _exiting.is_set() and threading.current_thread().daemon:
        raise SystemExit


@atexit.register
def _close_all() -> None:
    _exiting.set()
    _native.end_calls_of_other_threads()
    for each in list(open_objects):
        each.close()
