"""Stopping reelfeed at an exact point of a job, so that no test has to race it.

Every file that reelfeed writes gets its name by a rename. `stop_before` and `stop_after` give the
words to put before a command, whose process then stops itself at such a rename, once. It goes on
at SIGCONT. The patterns are matched against the whole path, and `*` matches slashes too.
"""

import os
from pathlib import Path

from support import call, made_once, wait_for

SOURCE = Path(__file__).with_name("stop_at_rename.c")


def _stop_at(pattern, moment):
    build = ("cc", "-shared", "-fPIC", "-pthread", SOURCE, "-o")
    library = made_once("stop_at_rename.so", lambda path: call(*build, path), SOURCE.read_text())
    return (
        "env",
        f"LD_PRELOAD={library}",
        f"STOP_PATTERN={pattern}",
        f"STOP_MOMENT={moment}",
        f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
    )


def stop_before(pattern, nth=1):
    return _stop_at(pattern, 2 * nth - 2)


def stop_after(pattern, nth=1):
    return _stop_at(pattern, 2 * nth - 1)


def wait_until_stopped(pid):
    def stopped():
        state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
        assert state != "Z", "the process ended before it came to its stop"
        return state == "T"

    wait_for(stopped)


def kill_at_its_stop(process):
    wait_until_stopped(process.pid)
    process.kill()
    process.wait()
