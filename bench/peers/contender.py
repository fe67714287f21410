"""What is asked of each library."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .jobs import Job
from .videos import Pixels

Read = Callable[[Sequence[int]], Any]
QUALITY = 90
ON_CPU = "device=cpu"  # A choice that keeps a library off a GPU that it could use.


@dataclass(frozen=True)
class Setting:
    processes: int = 1
    callers: int = 1  # Python threads in each process.
    threads: int = 1  # Of each decoder.
    choice: str = ""  # The library's own.

    def __str__(self) -> str:
        return f"{self.processes}x{self.callers}x{self.threads} {self.choice}".strip()


@dataclass
class Outcome:
    requests: int = 0  # That were begun, from the first on.
    left_out: int = 0  # Frames of the last, for which there was no time.
    frames: int = 0
    numbers: Sequence[int] = ()  # Of the last call, and what it gave.
    pictures: Any = ()


class Contender:
    """One library on one thread. Most need to give only open()."""

    module = ""
    devices: Sequence[str] = ("cpu",)

    def __init__(self, device: str, setting: Setting) -> None:
        self.device, self.setting = self.device_for(device, setting), setting

    @classmethod
    def device_for(cls, device: str, setting: Setting) -> str:
        return "cpu" if setting.choice == ON_CPU or device not in cls.devices else device

    @classmethod
    def settings(cls, job: Job, device: str, cores: int) -> list[Setting]:
        """Those that may be its best."""
        if device == "cpu" or "cuda" not in cls.devices:
            if job.is_serial:
                return [Setting(threads=n) for n in {1, cores, 2 * cores}]
            # One decoder's threads cannot keep many cores busy.
            alone = [Setting(threads=2 * cores)] if cores <= 4 else []
            return [Setting(cores), Setting(cores, threads=2), *alone]
        if job.is_serial:
            on_gpu, on_cpu = [Setting()], [Setting(threads=n, choice=ON_CPU) for n in {1, cores}]
        else:
            on_gpu = [Setting(callers=7), Setting(callers=14), Setting(processes=7)]
            on_cpu = [Setting(cores, choice=ON_CPU)]
        return on_gpu + on_cpu if "cpu" in cls.devices else on_gpu

    @classmethod
    def warm_up(cls, job: Job, callers: int) -> Job:
        """Enough to make the decoders that it keeps."""
        firsts = [(file, range(min(len(frames), 10))) for file, frames in job.requests[:callers]]
        return replace(job, requests=firsts)

    @classmethod
    def refusal(cls, job: Job, codec: str, device: str) -> str | None:
        if job.work == "two-seconds":
            return "not a command"
        return "CUDA only" if device == "cpu" and device not in cls.devices else None

    def open(self, file: Path, job: Job) -> Read:
        """The result takes ascending frame numbers, and gives a sequence of RGB frames."""
        raise NotImplementedError

    def run(self, job: Job) -> Outcome:
        outcome, read, end = Outcome(), None, time.perf_counter() + job.patience
        for file, frames in job.in_time():
            outcome.requests += 1
            # Robot data sets keep their decoders open. In all other work, each file is a new one.
            if read is None or job.work != "robot":
                read = None
                read = self.open(file, job)
            for numbers in job.calls(frames):
                pictures = read(numbers)
                outcome.frames += len(pictures)
                outcome.numbers, outcome.pictures = numbers, pictures
                for number, picture in zip(numbers, pictures, strict=True) if job.out else ():
                    self.save(picture, job.jpeg_folder(file) / f"frame_{number:04}.jpg")
                if time.perf_counter() > end:
                    outcome.left_out = sum(frame > numbers[-1] for frame in frames)
                    break
        return outcome

    def save(self, picture: Any, file: Path) -> None:
        Image.fromarray(self.to_host(picture)).save(file, quality=QUALITY)

    def to_host(self, picture: Any) -> Pixels:
        return np.asarray(picture.cpu() if hasattr(picture, "cpu") else picture)
