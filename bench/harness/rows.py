"""The rows of the table, and the frames that each one asks every library for."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .videos import RATE, Video

Request = tuple[Path, Sequence[int]]


@dataclass(frozen=True)
class Row:
    title: str
    video: str
    work: str
    serial: bool = False  # Whether there is one caller, who waits for each request.
    cpu_only: bool = False


ROWS = {
    "clips-small": Row("random clips, H.264 256p", "small", "clips"),
    "clips-hd": Row("random clips, H.264 1080p", "hd", "clips"),
    "order-hd": Row("many videos in order, H.264 1080p", "hd", "order"),
    "order-4k": Row("many videos in order, H.264 4K", "4k", "order"),
    "order-small": Row("many videos in order, H.264 256p", "small", "order"),
    "order-hevc": Row("many videos in order, HEVC 256p", "hevc", "order"),
    "one-video": Row("one video in order, H.264 1080p", "hd", "order", serial=True),
    "spread": Row("32 frames of a long video, H.264 1080p", "long", "spread"),
    "first-frame": Row("open and read the first frame, H.264 1080p", "long", "first", serial=True),
    "by-time": Row("single frames by time, AV1 256p", "av1-long", "time"),
    "jpeg-hd": Row("many videos to JPEG, H.264 1080p", "hd", "jpeg"),
    "jpeg-long": Row("command: 10 minutes to JPEG, H.264 1080p", "long", "command"),
    "jpeg-short": Row("command: 2 seconds to JPEG, H.264 1080p", "short", "command", serial=True),
    "clips-cpu": Row("CPU only: random clips, H.264 256p", "small", "clips", cpu_only=True),
    "order-cpu": Row("CPU only: many videos in order, H.264 1080p", "hd", "order", cpu_only=True),
}


@dataclass(frozen=True)
class Job:
    row: Row
    requests: Sequence[Request]
    size: tuple[int, int]  # The width and height of the results.
    out: Path | None  # The folder for JPEGs, in rows that write them.
    timeout: float
    seconds: float | None = None  # A peer starts no request after this long.

    def calls(self, frames: Sequence[int]) -> Iterator[list[int]]:
        """Far-apart frames need a seek each, so short calls cost a peer nothing."""
        most = 10 if self.row.work != "spread" else 32 if self.seconds is None else 2
        return (list(frames[i : i + most]) for i in range(0, len(frames), most))

    def jpeg(self, file: Path, number: int) -> Path:
        """Named as reelfeed names it."""
        assert self.out
        return self.out / file.stem / f"frame_{number:04}.jpg"


def time_of(frame: int) -> float:
    return (frame + 0.5) / RATE


def make_request(row: Row, video: Video, number: int, dice: random.Random) -> Request:
    copies = 500 if video.size[1] <= 256 else 100
    if row.work == "clips":
        first = dice.randrange(video.frames - 28)
        return video.copy(number % copies), range(first, first + 29, 4)
    if row.work == "spread":
        step = video.frames // 32
        return video.copy(number), range(dice.randrange(step), 32 * step, step)
    if row.work in ("first", "time"):
        return video.file, [dice.randrange(video.frames) if row.work == "time" else 0]
    return video.copy(number if row.work == "jpeg" else number % copies), range(video.frames)


def make_requests(row: Row, video: Video, count: int, seed: int, pieces: bool) -> list[Request]:
    """With `pieces`, a command's video is cut at key frames, for processes to share."""
    if row.work != "command":
        dice = random.Random(seed)
        return [make_request(row, video, number, dice) for number in range(count)]
    whole, length = range(video.frames), 120 if pieces and not row.serial else video.frames
    return [(video.file, whole[first : first + length]) for first in whole[::length]]
