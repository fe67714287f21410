"""A small file cannot ask for much memory or time, or make reelfeed open anything else."""

import os
import resource
import socket
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import fields
import numpy as np
import pytest
from PIL import Image
from support import (
    BIN,
    LONG_JOB,
    complaint,
    ffmpeg,
    has_gpu,
    long,
    numbers,
    picture,
    plain,
    run,
)


def cap():
    # The sanitizers reserve terabytes.
    if "san" not in BIN.parent.name:
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 29, 1 << 29))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def huge_h264(path):
    ordinary = fields.parameter_sets()[0]
    path.write_bytes(fields.raw_stream(1).replace(ordinary, fields.parameter_sets(16000, 16000)[0]))


def huge_png(path):
    Image.new("RGB", (8, 8)).save(path)
    data = bytearray(path.read_bytes())
    struct.pack_into(">II", data, 16, 60000, 60000)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    path.write_bytes(data)


def huge_jpeg(path):
    Image.new("RGB", (8, 8)).save(path)
    data = bytearray(path.read_bytes())
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, 60000, 60000)
    path.write_bytes(data)


def huge_in_container(path):
    data = bytearray(plain().read_bytes())
    struct.pack_into(">HH", data, data.index(b"avc1", data.rindex(b"stsd")) + 28, 16000, 16000)
    path.write_bytes(data)


def endless(path):
    data = bytearray(plain().read_bytes())
    struct.pack_into(">II", data, data.rindex(b"stsz") + 8, 1, 100_000_000)
    path.write_bytes(data)


def long_file(path):
    path.touch()
    os.truncate(path, 1 << 31)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.h264", huge_h264, "16000x16000 is over the limit of 134217728 pixels"),
        ("a.mp4", huge_in_container, "16000x16000 is over the limit"),
        ("a.png", huge_png, "60000x60000 is over the limit of 268435456 pixels"),
        ("a.jpg", huge_jpeg, "60000x60000 is over the limit"),
        ("b.mp4", endless, "over the limit of 10000000 frames"),
        ("b.jpg", long_file, "over the limit of 1 GiB"),
        ("@a.txt", long_file, "over the limit of 1 GiB"),
    ],
)
def test_past_a_limit(name, make, cause):
    make(Path(name.lstrip("@")))
    line = complaint(run(name, "-o", "out", "--threads", 1, preexec_fn=cap, status=1))
    assert name.lstrip("@") + ": " in line
    assert cause in line


def test_a_result_past_the_limit():
    flags = ("--ops", "resize=30000", "--threads", 1)
    assert "over the limit" in complaint(
        run(plain(), "-o", "out", *flags, preexec_fn=cap, status=2)
    )


def test_no_protocol_of_ffmpeg_and_no_playlist_opens_anything_else():
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = "http://{}:{}/a.ts".format(*server.getsockname())
        ffmpeg("-i", plain(), "-c", "copy", "a.ts")
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n"
        Path("far.m3u8").write_text(playlist.format(url))
        Path("near.m3u8").write_text(playlist.format("a.ts"))
        Path("joined.mp4").write_text("ffconcat version 1.0\nfile a.ts\n")
        for name in (
            url.replace("http", "tcp"),
            "concat:a.ts|a.ts",
            "file:a.ts",
            "far.m3u8",
            "near.m3u8",
            "joined.mp4",
        ):
            assert name in complaint(run(name, "-o", "-", status=1))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("name", ["cam1:12:30.mp4", "100%_%03d.mp4", "vidéo 動画.MP4", "-a.mp4"])
def test_a_name_is_only_a_name(name):
    Path(name).symlink_to(plain())
    assert len(run("-o", "-", "--count", 1, "--", name).stdout) == picture(0).size


HOG = """
import ctypes, sys
cuda, context, free, block = ctypes.CDLL("libcuda.so.1"), *(ctypes.c_size_t() for _ in range(3))
assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
cuda.cuCtxSetCurrent(context)
for line in sys.stdin:
    cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(block))
    cuda.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(max(free.value - (int(line) << 20), 0)))
    print(flush=True)
"""


@pytest.mark.alone
def test_another_process_holds_the_gpu_memory(start):
    if not has_gpu():
        pytest.skip("no GPU")
    hog = start(sys.executable, "-c", HOG, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    statuses = []
    for megabytes_left in (1500, 800, 600, 100):
        os.write(hog.stdin.fileno(), b"%d\n" % megabytes_left)
        assert hog.stdout.readline()
        command = (BIN / "reelfeed", "run", long(), "-o", "-", "--device", "cuda")
        done = subprocess.run(command, capture_output=True, timeout=120)
        statuses.append(done.returncode)
        if done.returncode == 0:
            frames = np.frombuffer(done.stdout, np.uint8).reshape(-1, *picture(0).shape)
            assert numbers(frames) == list(range(1200))
        else:
            assert "out of memory" in complaint(done)
    assert (statuses[0], statuses[-1]) == (0, 1)
    run(plain(), "-o", "out", *LONG_JOB, device="auto")
    assert len(list(Path("out").glob("*.jpg"))) == 48
