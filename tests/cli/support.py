"""Running reelfeed and ffmpeg, and test videos whose frames show their own number."""

import atexit
import contextlib
import fcntl
import functools
import hashlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import zlib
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
PQ = "setparams=colorspace=bt2020nc:color_primaries=bt2020:color_trc=smpte2084"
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


_probed = {}


def ffprobe(video, entries, *arguments):
    """It takes a tenth of a second to start, so its answers are kept for each content."""
    command = ("ffprobe", "-v", "error", "-of", "json", "-show_entries", entries, *arguments, video)
    key = (*map(str, command), hashlib.sha1(Path(video).read_bytes()).digest())
    if key not in _probed:
        _probed[key] = call(*command).stdout
    return json.loads(_probed[key])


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
    width, height = size
    top, bottom = -(-height // 3), -(-2 * height // 3)
    x, y = np.arange(width), np.arange(top, bottom)[:, None]
    frame = np.empty((height, width, 3), np.uint8)
    frame[:top] = np.uint8(COLOURS[x * len(COLOURS) // width])
    rings = 128 + 70 * np.cos(np.hypot(x - number % width, y - height / 2) / 4)
    frame[top:bottom] = np.uint8(rings).repeat(3, 1).reshape(-1, width, 3)
    frame[bottom:] = np.uint8(20 + 215 * (number >> (x * DIGITS // width) & 1))[:, None].repeat(
        3, 1
    )
    return frame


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


def made_once(name, make, recipe=None):
    """The file that `make(path)` writes. All test processes share it, so none may change it.

    If another test has used the name for a different `recipe`, the file goes into a subfolder.
    """
    text = str(recipe).replace(str(media_folder()), "")
    digest = f"{zlib.crc32(text.encode()):08x}"
    with (media_folder() / f".{name}.recipe").open("a+") as first:
        fcntl.flock(first, fcntl.LOCK_EX)
        first.seek(0)
        if not (known := first.read()):
            first.write(known := digest)
        path = media_folder() / ("" if known == digest else digest) / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            unfinished = path.with_name(f"{os.getpid()}-{name}")
            make(unfinished)
            unfinished.rename(path)
    return path


def made(name, *arguments):
    """By ffmpeg."""
    return made_once(name, lambda path: ffmpeg(*arguments, path), list(map(str, arguments)))


def video(name, *arguments, frames=48, size=(WIDTH, HEIGHT), filters="null", inputs=()):
    """A numbered video with a key frame every 12."""
    arguments = list(map(str, arguments or X264))

    def make(path):
        pixels = b"".join(picture(n, size).tobytes() for n in range(frames))
        source = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*size), "-r", 30)
        usual = ("-vf", filters, "-pix_fmt", "yuv420p", "-g", 12, "-fps_mode", "passthrough")
        ffmpeg(*source, "-i", "-", *inputs, *usual, *arguments, path, input=pixels)

    return made_once(name, make, (arguments, frames, size, filters, list(map(str, inputs))))


def copy_turned(source, path, *arguments):
    """A copy that players turn by 90 degrees. FFmpeg 6 has changed the flag for that."""
    if b"display_rotation" in call("ffmpeg", "-h", "long").stdout:
        ffmpeg("-display_rotation", 90, "-i", source, "-c", "copy", *arguments, path)
    else:
        ffmpeg("-i", source, "-c", "copy", *arguments, "-metadata:s:v", "rotate=90", path)
    return path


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


def wait_for_a_later_file_time():
    """A file that is written after this has a later time than all that were written before."""
    with tempfile.TemporaryFile(dir=".") as probe:

        def now():
            os.utime(probe.fileno())
            return os.stat(probe.fileno()).st_mtime_ns

        first = now()
        wait_for(lambda: now() > first)


@contextlib.contextmanager
def reserved_port():
    """A port on loopback that the kernel gives to nobody else, though a server may listen on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def as_version_1(folder, *sources):
    """Restates the one journal as version 1 had it."""
    (journal,) = Path(folder).glob(".*.journal")
    records = [json.loads(line) for line in journal.read_text().splitlines()]
    job = records[0]["job"]
    job["inputs"] = [
        [os.path.abspath(source), known["stamps"]]
        for source, known in zip(sources, job["inputs"], strict=True)
    ]
    records[0]["version"] = 1
    for record in records:
        for key in ("classic", "files", "file"):
            record.pop(key, None)
    journal.write_text("".join(json.dumps(record) + "\n" for record in records))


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
