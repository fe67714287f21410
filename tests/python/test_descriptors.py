"""Loaders need few file descriptors, and a child process does not keep a job's lock."""

import sys

from clips import short
from support import call


def test_more_loaders_than_descriptors():
    code = """
import resource, sys, reelfeed
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
loaders = [reelfeed.Loader(sys.argv[1], device="cpu") for _ in range(200)]
assert len(list(loaders[-1])) == 5
"""
    call(sys.executable, "-c", code, short())


def test_a_job_can_be_repeated_while_a_child_that_it_forked_lives():
    code = """
import multiprocessing, sys, time, reelfeed
child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(60,), daemon=True)
def fn(frames):
    if child.pid is None:
        child.start()
    return frames
for output in ("out/", "out/", "out/frame_%04d.jpg"):
    reelfeed.process(sys.argv[1], output, fn=fn, overwrite=True, device="cpu")
assert child.is_alive()
child.kill()
"""
    call(sys.executable, "-c", code, short())
