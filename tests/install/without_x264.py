"""without_x264.py EXTRA tries a wheel that is installed alone, and then installs the wheel EXTRA.

scripts/test-install runs it outside the checkout. The system's ffmpeg judges what is written.
"""

import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import reelfeed
from stopping import kill_at_its_stop, stop_before
from support import (
    call,
    colour_error,
    complaint,
    ffmpeg,
    ffmpeg_rgb,
    ffprobe,
    long,
    numbers,
    plain,
    psnr,
)

COMMAND = Path(sys.prefix) / "bin/reelfeed"
REMEDY = "pip install 'reelfeed[x264]'"
source = ffmpeg_rgb(plain())


def run(*arguments, **options):
    return call(COMMAND, "run", "--device", "cpu", *arguments, **options)


def key_frames(file):
    frames = ffprobe(file, "frame=key_frame", "-select_streams", "v")["frames"]
    return [number for number, frame in enumerate(frames) if frame["key_frame"]]


def by_x264(file):
    return b"x264 - core" in Path(file).read_bytes()


def warnings_of(function, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        function(*arguments, **options)
    return " ".join(str(warning.message) for warning in caught)


def interrupt(output):
    """Leaves a job with a finished segment."""
    command = [COMMAND, "run", long(), "-o", output, "--device", "cpu", "--threads", "1"]
    kill_at_its_stop(subprocess.Popen([*stop_before("*.segment", 2), *command]))


doctor = call(COMMAND, "doctor").stdout.decode()
assert "LGPL" in doctor
assert REMEDY in doctor

# OpenH264 stands in for x264, and says so unless it was asked for.
assert REMEDY in run(plain(), "-o", "default.mp4").stderr.decode()
assert REMEDY not in run(plain(), "-o", "named.mp4", "--codec", "libopenh264").stderr.decode()
assert REMEDY in warnings_of(reelfeed.write, "written.mp4", source, fps=30)
assert REMEDY in warnings_of(reelfeed.process, plain(), "processed.mp4", device="cpu")
for file in ("default.mp4", "named.mp4", "written.mp4", "processed.mp4"):
    frames = ffmpeg_rgb(file)
    assert numbers(frames) == list(range(48))
    assert colour_error(frames) < 8

qualities = []
for crf in (12, 15, 23, 35, 51):
    run(plain(), "-o", f"{crf}.mkv", "--crf", crf)
    qualities.append(psnr(ffmpeg_rgb(f"{crf}.mkv"), source))
assert np.all(np.diff(qualities) < -1), qualities

# A scene cut adds no key frame to those of --gop.
cut = "testsrc2=s=256x160:d=1[a];mandelbrot=s=256x160,trim=duration=2[b];[a][b]concat"
ffmpeg("-filter_complex", cut, "-pix_fmt", "yuv420p", "cut.mp4")
run("cut.mp4", "-o", "gop.mp4", "--gop", 35)
assert key_frames("gop.mp4") == [0, 35, 70]

run(long(), "-o", "joined.mp4", "--gop", 100)
assert key_frames("joined.mp4") == list(range(0, 1200, 100))
assert numbers(ffmpeg_rgb("joined.mp4")) == list(range(1200))

run(long(), "-o", "whole.mp4", "--threads", 1)
interrupt("resumed/a.mp4")
run(long(), "-o", "resumed/a.mp4", "--resume")
assert np.array_equal(ffmpeg_rgb("resumed/a.mp4"), ffmpeg_rgb("whole.mp4"))

NEEDS_X264 = [
    ("run", plain(), "-o", "hevc.mp4", "--codec", "hevc"),
    ("run", plain(), "-o", "x264.mp4", "--codec", "libx264"),
    ("run", plain(), "-o", "lossless.mp4", "--crf", 0),
    ("run", plain(), "-o", "fine.mp4", "--crf", 11),
    ("run", plain(), "-o", "deep.mp4", "--depth", 10),
    ("run", plain(), "-o", "fast.mp4", "--preset", "fast"),
    ("run", plain(), "-o", "odd.mp4", "--ops", "resize=255x159"),
    ("run", plain(), "-o", "tiny.mp4", "--ops", "resize=8x8"),
    ("run", plain(), "-o", "huge.mp4", "--ops", "resize=4096x2320", "--count", 1),
    ("pack", plain(), "-o", "packed"),
]
for arguments in NEEDS_X264:
    assert REMEDY in complaint(call(COMMAND, *arguments, status=2)), arguments
    assert not Path(arguments[3]).exists()
interrupt("mixed/a.mp4")

call(sys.executable, "-m", "pip", "install", "--no-index", sys.argv[1])

assert REMEDY not in call(COMMAND, "doctor").stdout.decode()
for arguments in NEEDS_X264:
    call(COMMAND, *arguments)
assert REMEDY not in run(plain(), "-o", "better.mp4").stderr.decode()
assert by_x264("better.mp4")
WRITE = "import reelfeed as r; r.write('better-written.mp4', r.Video('better.mp4')[:], fps=30)"
call(sys.executable, "-W", "error", "-c", WRITE)
assert by_x264("better-written.mp4")

# The segments of two encoders do not mix.
refused = run(long(), "-o", "mixed/a.mp4", "--resume", status=1)
assert "--codec was 'libopenh264' and is now 'libx264'" in complaint(refused)
run(long(), "-o", "mixed/a.mp4", "--resume", "--codec", "libopenh264")
assert np.array_equal(ffmpeg_rgb("mixed/a.mp4"), ffmpeg_rgb("whole.mp4"))
