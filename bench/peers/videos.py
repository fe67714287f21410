"""The files that are read, and what their frames look like."""

import functools
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt
from PIL import Image

Pixels = npt.NDArray[np.uint8]
FFMPEG = ("ffmpeg", "-nostdin", "-v", "error", "-y")
RATE = 30
THUMBNAIL = 112
# Width, height, frames, key frame interval, bit rate of H.264 in kb/s.
SIZES = {
    "256p": (456, 256, 300, 250, 500),
    "1080p": (1920, 1080, 300, 60, 5000),
    "4K": (3840, 2160, 60, 30, 20000),
}
ENCODERS = {
    "h264": "libx264 -preset medium -sc_threshold 0 -b:v {h264}k -g {interval}",
    "hevc": "libx265 -preset superfast -b:v {half}k -g {interval} "
    "-x265-params log-level=none:scenecut=0:open-gop=0",
    "vp9": "libvpx-vp9 -deadline realtime -cpu-used 8 -b:v {half}k -g {interval}",
    "av1": "libsvtav1 -preset 10 -crf 30 -g 2",
}
STANDARD = {("h264", "256p"): "small.mp4", ("h264", "1080p"): "hd.mp4"}
LONG_FRAMES = 9000


def output_of(*command: object) -> bytes:
    done = subprocess.run(list(map(str, command)), capture_output=True)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.decode(errors="replace").strip() or f"{command[0]} failed")
    return done.stdout


def make(file: Path, *arguments: object) -> Path:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_name("partial.mp4")
        output_of(*FFMPEG, *arguments, partial)
        partial.rename(file)
    return file


def thumbnail(frame: Pixels) -> Pixels:
    image = Image.fromarray(frame).resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BILINEAR)
    return np.asarray(image)


@dataclass(frozen=True)
class Kind:
    """A codec and a size. Its files are made when they are first asked for."""

    workloads: Path
    codec: str
    size: str

    @property
    def shape(self) -> tuple[int, int]:
        return SIZES[self.size][:2]

    @property
    def frames(self) -> int:
        return min(SIZES[self.size][2], 60) if self.codec == "av1" else SIZES[self.size][2]

    @property
    def folder(self) -> Path:
        return self.workloads / "peers" / f"{self.codec}-{self.size}"

    @functools.cached_property
    def short(self) -> Path:
        standard = self.workloads / STANDARD.get((self.codec, self.size), "none")
        if standard.exists():
            return standard
        return self.encode("short.mp4", self.frames)

    def encode(self, name: str, frames: int) -> Path:
        width, height, _, interval, rate = SIZES[self.size]
        footage = self.workloads / "hd.mp4"
        pattern = ("-f", "lavfi", "-i", f"testsrc2=s={width}x{height}:r={RATE}")
        encoder = ENCODERS[self.codec].format(h264=rate, half=rate // 2, interval=interval)
        return make(
            self.folder / name,
            *(("-i", footage) if footage.exists() else pattern),
            *("-vf", f"scale={width}:{height}", "-frames:v", frames, "-pix_fmt", "yuv420p"),
            *("-colorspace", "bt709", "-c:v", *encoder.split()),
        )

    @property
    def long(self) -> Path:
        loops = ("-stream_loop", LONG_FRAMES // self.frames - 1)
        return make(self.folder / "long.mp4", *loops, "-i", self.short, "-c", "copy")

    @property
    def two_seconds(self) -> Path:
        return self.short if self.frames == 2 * RATE else self.encode("two-seconds.mp4", 2 * RATE)

    def copy(self, number: int, long: bool = False) -> Path:
        """A video by another name, so that no library knows it already."""
        link = self.folder / f"{'long-' * long}{number}.mp4"
        if not link.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            link.symlink_to((self.long if long else self.short).resolve())
        return link

    @functools.cached_property
    def thumbnails(self) -> Pixels:
        """Of all frames of the short video, from one sequential decode by ffmpeg."""
        flags = "bilinear+accurate_rnd+full_chroma_int"
        scale = ("-vf", f"scale={THUMBNAIL}:{THUMBNAIL}:flags={flags}", "-fps_mode", "passthrough")
        raw = output_of(
            *FFMPEG, "-i", self.short, *scale, "-pix_fmt", "rgb24", "-f", "rawvideo", "-"
        )
        return np.frombuffer(raw, np.uint8).reshape(self.frames, THUMBNAIL, THUMBNAIL, 3)

    def is_frame(self, number: int, picture: Pixels) -> bool:
        """Whether a thumbnail has about that frame's colours, and is nearer to it than to others.

        Libraries differ in scaler and colour matrix, which moves them from all frames alike.
        """
        errors = self.thumbnails[(number + np.arange(-4, 5)) % self.frames] - picture.astype(float)
        distances = errors.mean(axis=3).var(axis=(1, 2))
        # Where footage turns round, two frames differ only by the noise of their encoding.
        return bool(np.abs(errors[4]).mean() < 10 and distances[4] <= distances.min() + 0.1)
