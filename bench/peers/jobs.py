"""The kinds of work, as lists of frames that every library is asked for."""

import dataclasses
import math
import random
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .videos import LONG_FRAMES, RATE, Kind

Request = tuple[Path, Sequence[int]]
WORKS = {
    "jpeg": "to JPEG",
    "two-seconds": "2 s to JPEG, launch to exit",
    "sequential": "in order",
    "one-video": "one video in order",
    "clips": "clips at 224x224",
    "spread": "32 of a long video",
    "robot": "by time",
    "first": "first frame",
}


@dataclass(frozen=True)
class Job:
    work: str
    requests: Sequence[Request]
    shape: tuple[int, int]  # The width and height of the results.
    resizes: bool = False
    per_call: int = 32  # The most frames that are asked for at once.
    out: Path | None = None  # Where JPEGs go.
    seconds: float = math.inf  # After so long, a caller need not start another request,
    patience: float = math.inf  # and after so long, it need not finish one.

    @property
    def frames(self) -> int:
        return sum(len(frames) for _, frames in self.requests)

    @property
    def is_serial(self) -> bool:
        """Whether there is one caller, who waits for each request."""
        return self.work in ("two-seconds", "one-video", "first")

    def in_time(self) -> Iterator[Request]:
        """The requests, until `seconds` have passed."""
        end = time.perf_counter() + self.seconds
        for request in self.requests:
            yield request
            if time.perf_counter() > end:
                return

    def for_a_peer(self, seconds: float) -> "Job":
        """Stopped by the clock. Far-apart frames need a seek each, so short calls cost no more."""
        per_call = 2 if self.work == "spread" else self.per_call
        return dataclasses.replace(self, per_call=per_call, seconds=seconds, patience=4 * seconds)

    def calls(self, frames: Sequence[int]) -> Iterator[Sequence[int]]:
        return (frames[i : i + self.per_call] for i in range(0, len(frames), self.per_call))

    def share(self, part: int, parts: int) -> "Job":
        return dataclasses.replace(self, requests=self.requests[part::parts])

    def jpeg_folder(self, file: Path) -> Path:
        assert self.out
        return self.out / file.stem


def seconds_of(frame: int) -> float:
    return (frame + 0.5) / RATE


def make_job(work: str, kind: Kind, count: int, seed: int, out: Path) -> Job:
    """`count` requests."""
    dice, numbers = random.Random(seed), range(count)
    if work in ("jpeg", "sequential", "one-video"):
        whole = [(kind.copy(n), range(kind.frames)) for n in numbers]
        return Job(work, whole, kind.shape, per_call=10, out=out if work == "jpeg" else None)
    if work == "two-seconds":
        return Job(work, [(kind.two_seconds, range(2 * RATE))], kind.shape, out=out)
    if work == "clips":
        starts = [dice.randrange(kind.frames - 28) for _ in numbers]
        clips = [(kind.copy(n), range(first, first + 29, 4)) for n, first in enumerate(starts)]
        return Job(work, clips, (224, 224), resizes=True)
    if work == "spread":
        # In one video, a Loader would let neighbouring requests share their passes.
        step = LONG_FRAMES // 32
        spread = [
            (kind.copy(n, True), range(dice.randrange(step), 32 * step, step)) for n in numbers
        ]
        return Job(work, spread, kind.shape)
    frames = [dice.randrange(LONG_FRAMES) if work == "robot" else 0 for _ in numbers]
    return Job(work, [(kind.long, [frame]) for frame in frames], kind.shape)
