"""Makes the videos, and checks pictures against ffmpeg's decode of them."""

import functools
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import numpy.typing as npt
from PIL import Image

Pixels = npt.NDArray[np.uint8]
FFMPEG = ("ffmpeg", "-nostdin", "-v", "error", "-y")
RATE = 30
THUMBNAIL = 112
X265 = "libx265 -preset superfast -x265-params log-level=none:scenecut=0:open-gop=0"
# The size, the number of frames, and the encoder with its options.
ENCODED = {
    "hd": ("1920x1080", 300, "libx264 -b:v 5M -g 60 -sc_threshold 0"),
    "short": ("1920x1080", 60, "libx264 -b:v 5M -g 60 -sc_threshold 0"),
    "small": ("456x256", 300, "libx264 -b:v 500k -g 250"),
    "4k": ("3840x2160", 60, "libx264 -b:v 20M -g 30 -sc_threshold 0"),
    "hevc": ("456x256", 300, f"{X265} -b:v 250k -g 250"),
    "hevc-camera": ("1600x900", 150, f"{X265} -b:v 4M -g 30"),
    "hevc-camera-no-b": ("1600x900", 150, f"{X265}:bframes=0 -b:v 4M -g 30"),
    "av1": ("456x256", 60, "libsvtav1 -preset 10 -crf 30 -g 2"),
}
# The video that is repeated, and how many times.
LOOPED = {"long": ("hd", 60), "av1-long": ("av1", 150)}


def output_of(*command: object, timeout: float | None = None) -> bytes:
    done = subprocess.run(list(map(str, command)), capture_output=True, timeout=timeout)
    if done.returncode != 0:
        raise RuntimeError(done.stderr.decode(errors="replace").strip() or f"{command[0]} failed")
    return done.stdout


def thumbnail(picture: Pixels) -> Pixels:
    image = Image.fromarray(picture).resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BILINEAR)
    return np.asarray(image)


class Video:
    """FOLDER/NAME.mp4, which is made if it is missing."""

    def __init__(self, folder: Path, name: str, footage: Path | None) -> None:
        self.name, self.file = name, folder / f"{name}.mp4"
        self.original = open_video(folder, LOOPED[name][0], footage) if name in LOOPED else self
        if not self.file.exists():
            partial = folder / f"partial-{name}.mp4"
            output_of(*FFMPEG, *self.recipe(footage), partial)
            partial.rename(self.file)
        entries = ("-select_streams", "v", "-show_entries", "stream=width,height,nb_frames")
        probed = json.loads(output_of("ffprobe", "-v", "error", *entries, "-of", "json", self.file))
        stream = probed["streams"][0]
        self.size, self.frames = (stream["width"], stream["height"]), int(stream["nb_frames"])

    def recipe(self, footage: Path | None) -> list[object]:
        if self.name in LOOPED:
            loops = LOOPED[self.name][1] - 1
            return ["-stream_loop", loops, "-i", self.original.file, "-c", "copy"]
        size, frames, encoder = ENCODED[self.name]
        source = ["-i", footage] if footage else ["-f", "lavfi", "-i", f"testsrc2=s={size}"]
        # The footage plays forward and back, so that the video has no cut in it.
        bounce = f"split[a][b];[b]reverse[r];[a][r]concat,loop=-1:80,setpts=N/{RATE}/TB"
        filters = f"trim=end_frame=41,scale=s={size}:out_color_matrix=bt709,format=yuv420p,{bounce}"
        flags = f"-an -r {RATE} -frames:v {frames} -colorspace bt709 -c:v {encoder}"
        return [*source, "-vf", filters, *flags.split()]

    def copy(self, number: int) -> Path:
        """The same video in another file, so that no library can share work between requests."""
        file = self.file.with_suffix("") / f"{number}.mp4"
        if not file.exists():
            file.parent.mkdir(exist_ok=True)
            if self.name in LOOPED:  # It is too large to copy.
                file.symlink_to(f"../{self.file.name}")
            else:
                Path(shutil.copy(self.file, file.with_suffix(".partial"))).rename(file)
        return file

    @functools.cached_property
    def thumbnails(self) -> Pixels:
        scale = f"scale={THUMBNAIL}:{THUMBNAIL}:flags=bilinear+accurate_rnd+full_chroma_int"
        raw = ("-fps_mode", "passthrough", "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
        pixels = output_of(*FFMPEG, "-i", self.file, "-vf", scale, *raw)
        return np.frombuffer(pixels, np.uint8).reshape(self.frames, THUMBNAIL, THUMBNAIL, 3)

    def is_frame(self, number: int, small: Pixels) -> bool:
        """Whether a thumbnail has that frame's colours, and is nearer to it than to its neighbours.

        Libraries differ in scaler and colour matrix, which moves them away from all frames alike.
        """
        nearby = (number + np.arange(-4, 5)) % self.original.frames
        errors = self.original.thumbnails[nearby] - small.astype(float)
        distances = errors.mean(axis=3).var(axis=(1, 2))
        # Where the footage turns round, two frames differ only by the noise of their encoding.
        return bool(np.abs(errors[4]).mean() < 10 and distances[4] <= distances.min() + 0.1)


open_video = functools.cache(Video)
