"""Runs each row in a process of its own, so that a crash or a hang loses no other row."""

import contextlib
import multiprocessing
import os
import signal
import sys
import time
from multiprocessing.connection import Connection
from typing import Any

from . import loading, preparing
from .setting import Setting

ROWS = loading.ROWS | preparing.ROWS


def measure(name: str, setting: Setting, repeats: int, pipe: Connection) -> None:
    """Sends the round, the contender and its rate or error, as each comes, and at last None."""
    os.setpgid(0, 0)
    sys.path.insert(0, str(setting.build / "python"))
    contenders = {}
    try:
        contenders = ROWS[name].contenders(setting)
    except Exception as error:
        pipe.send((0, "the row", repr(error)))
    for repeat in range(repeats):
        for contender in list(contenders)[:: -1 if repeat % 2 else 1]:
            try:
                pipe.send((repeat, contender, contenders[contender]()))
            except Exception as error:
                pipe.send((repeat, contender, repr(error)))
                del contenders[contender]
    pipe.send(None)


def run(name: str, setting: Setting, repeats: int, timeout: float) -> dict[str, Any]:
    rounds: list[dict[str, float]] = [{} for _ in range(repeats)]
    errors: dict[str, str] = {}
    began = time.monotonic()
    ours, theirs = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("spawn").Process(
        target=measure, args=(name, setting, repeats, theirs)
    )
    process.start()
    theirs.close()
    try:
        while ours.poll(max(began + timeout - time.monotonic(), 0)):
            if not (message := ours.recv()):
                break
            repeat, contender, result = message
            print(f"{name}, {contender}: {result}", file=sys.stderr, flush=True)
            (errors if isinstance(result, str) else rounds[repeat])[contender] = result
        else:
            errors["the row"] = f"it was ended after {timeout:g} s"
    except EOFError:
        errors["the row"] = "it crashed"
    finally:
        assert process.pid
        process.kill()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # The processes that it has started.
        process.join(10)
    return {"row": name, "rounds": rounds, "errors": errors, "seconds": time.monotonic() - began}
