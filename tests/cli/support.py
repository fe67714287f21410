"""Running reelfeed and ffmpeg, and test videos whose frames show their own number."""

import atexit
import contextlib
import functools
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("REELFEED_BIN", ROOT / "build/bin")).resolve()
REELFEED = BIN / "reelfeed"
FAKE_CUDA = BIN.parent / "lib/fake_cuda"
TIMEOUT = 300
WIDTH, HEIGHT = 256, 160
COLOURS = np.array([(200, 40, 60), (50, 190, 70), (40, 70, 210), (210, 200, 50)])
DIGITS = 16
X264 = ("-c:v", "libx264", "-preset", "veryfast", "-crf", "18", "-sc_threshold", "0")
# Makes enough work of plain() that `--device auto` looks for a GPU.
LONG_JOB = ("--ops", "resize=1800x1800", "--threads", 1)


def call(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, timeout=TIMEOUT, **options)
    assert done.returncode == status, f"{done.stderr.decode(errors='replace')}{done.stdout[-800:]}"
    return done


def reelfeed(*arguments, **options):
    return call(REELFEED, *arguments, **options)


def run(*arguments, device="cpu", **options):
    return reelfeed("run", "--device", device, *arguments, **options)


def complaint(done):
    """The one line that a failed command printed."""
    (line,) = done.stderr.decode().splitlines()
    assert line.startswith("reelfeed: ")
    return line


def rgb(video, *arguments, size=(WIDTH, HEIGHT), **options):
    raw = run(video, "-o", "-", *arguments, **options).stdout
    return np.frombuffer(raw, np.uint8).reshape(-1, size[1], size[0], 3)


def ffmpeg(*arguments, **options):
    return call("ffmpeg", "-nostdin", "-v", "error", "-y", *arguments, **options)


def ffprobe(video, entries, *arguments):
    command = ("ffprobe", "-v", "error", "-of", "json", "-show_entries", entries)
    return json.loads(call(*command, *arguments, video).stdout)


def ffmpeg_rgb(video, size=(WIDTH, HEIGHT)):
    """A full sequential decode, which must meet no error."""
    scale = "setpts=N/TB,scale=flags=accurate_rnd+full_chroma_int"
    done = ffmpeg(
        "-i",
        video,
        "-fps_mode",
        "passthrough",
        "-vf",
        scale,
        "-pix_fmt",
        "rgb24",
        "-f",
        "rawvideo",
        "-",
    )
    assert done.stderr == b""
    return np.frombuffer(done.stdout, np.uint8).reshape(-1, size[1], size[0], 3)


def picture(number, size=(WIDTH, HEIGHT)):
    """Four colours above, moving rings in the middle, and the number in binary below."""
    y, x = np.mgrid[: size[1], : size[0]]
    rings = 128 + 70 * np.cos(np.hypot(x - number % size[0], y - size[1] / 2) / 4)
    digits = 20 + 215 * (number >> (x * DIGITS // size[0]) & 1)
    third = (y * 3 // size[1])[..., None]
    grey = np.where(third == 1, rings[..., None], digits[..., None])
    return np.where(third == 0, COLOURS[x * len(COLOURS) // size[0]], grey).astype(np.uint8)


def _centres(frame, y, count):
    height, width, _ = frame.shape
    return frame[int(y * height), ((np.arange(count) + 0.5) * width / count).astype(int)]


def numbers(frames, inverted=False):
    bits = [(_centres(frame, 5 / 6, DIGITS)[:, 1] > 127) ^ inverted for frame in frames]
    return [int(row @ (1 << np.arange(DIGITS))) for row in bits]


def colour_error(frames):
    """Coding loses up to 7 levels. A wrong matrix or range is off by 12 or more."""
    return max(abs(_centres(frame, 1 / 6, len(COLOURS)) - COLOURS).max() for frame in frames)


@functools.cache
def media_folder():
    """REELFEED_TEST_MEDIA keeps the files, for a machine whose FFmpeg lacks an encoder."""
    if kept := os.environ.get("REELFEED_TEST_MEDIA"):
        return Path(kept).resolve()
    folder = tempfile.mkdtemp(prefix="reelfeed-media-")
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


def made_once(name, make):
    """The file that `make(path)` writes. Another test process never sees a part of it."""
    path = media_folder() / name
    if not path.exists():
        unfinished = path.with_name(f"{os.getpid()}-{name}")
        make(unfinished)
        with contextlib.suppress(FileExistsError):  # Another test process was quicker.
            os.link(unfinished, path)
        unfinished.unlink()
    return path


def made(name, *arguments):
    """By ffmpeg."""
    return made_once(name, lambda path: ffmpeg(*arguments, path))


def video(name, *arguments, frames=48, size=(WIDTH, HEIGHT), filters="null", inputs=()):
    """A numbered video with a key frame every 12, made once for each name."""

    def make(path):
        pixels = b"".join(picture(n, size).tobytes() for n in range(frames))
        source = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*size), "-r", 30)
        usual = ("-vf", filters, "-pix_fmt", "yuv420p", "-g", 12, "-fps_mode", "passthrough")
        ffmpeg(*source, "-i", "-", *inputs, *usual, *(arguments or X264), path, input=pixels)

    return made_once(name, make)


def plain():
    return video("plain.mp4")


def long():
    """Five segments of video output, with sound."""
    return video(
        "long.mp4", *X264, "-g", 30, frames=1200, inputs=("-f", "lavfi", "-i", "sine=d=40")
    )


def images(folder, pattern="*.jpg"):
    return [load(file) for file in sorted(Path(folder).glob(pattern))]


def load(file):
    with Image.open(file) as image:
        return np.asarray(image.convert("RGB"))


def contents(folder):
    """Every file that is not hidden, with its bytes."""
    files = (f for f in Path(folder).rglob("*") if f.is_file())
    named = {f.relative_to(folder).as_posix(): f for f in files}
    return {name: f.read_bytes() for name, f in named.items() if "/." not in "/" + name}


def psnr(a, b):
    return 10 * np.log10(255**2 / max(np.mean((np.float32(a) - np.float32(b)) ** 2), 1e-10))


def read_report(file):
    return json.loads(Path(file).read_text())


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def tasks_in_journal(folder):
    return sum(file.read_text().count('"done"') for file in Path(folder).glob(".*.journal"))


@functools.cache
def doctor():
    return reelfeed("doctor").stdout.decode()


def has_gpu():
    return "\ncuda:0" in doctor()


def on_small_disk(folder, size, script):
    """Runs a shell script with a disk of this size at `folder`. None if that is not allowed."""
    folder.mkdir(exist_ok=True)
    mount = f"mount -t tmpfs -o size={size} tmpfs {folder}"
    if subprocess.run(["unshare", "-rm", "sh", "-c", mount], capture_output=True).returncode:
        return None
    return call("unshare", "-rm", "sh", "-c", f"{mount} && {{ {script}; }}")
