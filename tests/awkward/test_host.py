"""The library shares its process: FFmpeg's log is the program's, and the program may fork."""

import os
import sys

import pytest
from kinds import B_FRAMES, part
from support import call, ffprobe, video

pytest.importorskip("reelfeed", reason="this build has no Python package")

OWNS_THE_LOG = """
import ctypes, sys, reelfeed
avutil = ctypes.CDLL(next(w for w in open("/proc/self/maps").read().split() if "libavutil" in w))
heard = []
kinds = (ctypes.c_void_p, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)
callback = ctypes.CFUNCTYPE(None, *kinds)(lambda _, level, text, __: heard.append((level, text)))
avutil.av_log_set_level(24)
for _ in range(2):  # The second time, a library that took the callback once has lost it.
    avutil.av_log_set_callback(callback)
    for threads in (1, 8):
        try:
            reelfeed.Video(sys.argv[1], device="cpu", threads=threads)[12:24]
        except reelfeed.InputError as error:
            print(error)
    avutil.av_log(None, 16, b"the host speaks")
assert avutil.av_log_get_level() == 24
assert [text for level, text in heard if level <= 24] == [b"the host speaks"] * 2, heard
avutil.av_log_set_callback(avutil.av_log_default_callback)
"""


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.flv"])
def test_damage_is_found_while_the_program_owns_the_log(name, tmp_path):
    source = part(f"host-{name}", *B_FRAMES)
    packets = ffprobe(source, "packet=pos,size")["packets"]
    first, size = int(packets[13]["pos"]), int(packets[13]["size"])
    # In the MP4, the decoder meets the damage. In the others, the demuxer steps over it.
    first, end = (first + size // 3, first + size) if name == "a.mp4" else (first - 4, first + 12)
    data = bytearray(source.read_bytes())
    data[first:end] = b"\xff" * (end - first)
    (tmp_path / name).write_bytes(data)
    errors = call(sys.executable, "-c", OWNS_THE_LOG, name).stdout.decode().splitlines()
    assert len(errors) == 4
    assert all("damaged" in error for error in errors)


FORKS = """
import os, signal, sys, threading, reelfeed
path, done = sys.argv[1], threading.Event()
def load():
    loader = reelfeed.Loader([path] * 2000, batch_size=256, threads=4, device="cpu")
    while not done.is_set():
        for _ in loader:
            pass
thread = threading.Thread(target=load)
thread.start()
failed = 0
for _ in range(int(sys.argv[2])):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(reelfeed.Video(path, device="cpu", threads=1)[0].shape != (32, 32, 3))
    failed += os.waitpid(child, 0)[1] != 0
done.set()
thread.join()
print(failed)
"""


def test_children_forked_beside_a_loader_never_hang(start, tmp_path):
    """A lock that a fork catches shows about once in 1000, so try REELFEED_TEST_FORKS=20000."""
    forks = int(os.environ.get("REELFEED_TEST_FORKS", "100"))
    with (tmp_path / "failed").open("w") as out:
        path = video("tiny-host.mp4", frames=4, size=(32, 32))
        assert start(sys.executable, "-c", FORKS, path, forks, stdout=out).wait(300 + forks) == 0
    assert (tmp_path / "failed").read_text() == "0\n"
