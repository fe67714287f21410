"""reelfeed, with its default settings or with a choice of device or decoder."""

from pathlib import Path
from typing import Any

from .contender import ON_CPU, QUALITY, Contender, Outcome, Read, Setting
from .jobs import Job, seconds_of
from .videos import Pixels, output_of


class Reelfeed(Contender):
    module = "reelfeed"
    devices = ("cpu", "cuda")

    @classmethod
    def settings(cls, job: Job, device: str, cores: int) -> list[Setting]:
        """The default first, and then what a user could choose instead."""
        manual = ["decoder=nvdec", "decoder=hybrid", ON_CPU if job.out else "decoder=cpu"]
        return [Setting()] + [Setting(choice=choice) for choice in manual if device == "cuda"]

    @classmethod
    def refusal(cls, job: Job, codec: str, device: str) -> str | None:
        return None

    @classmethod
    def warm_up(cls, job: Job, callers: int) -> Job:
        """Its one caller uses many decoders."""
        return super().warm_up(job, 14)

    @property
    def how(self) -> dict[str, Any]:
        name, _, value = self.setting.choice.partition("=")
        return {"device": "cpu" if self.device == "cpu" else "auto"} | (
            {name: value} if name else {}
        )

    def run(self, job: Job) -> Outcome:
        if job.out:
            self.extract(job, job.out)
            return Outcome(len(job.requests))
        return super().run(job) if job.is_serial else self.load(job)

    def extract(self, job: Job, out: Path) -> None:
        import reelfeed

        files = [file for file, _ in job.requests]
        out = out if len(files) > 1 else job.jpeg_folder(files[0])
        if job.work == "two-seconds":
            flags = (f"--{name}={value}" for name, value in self.how.items())
            output_of("reelfeed", "run", *files, "-o", out, "--quality", QUALITY, *flags)
        else:
            reelfeed.process(files, out, quality=QUALITY, **self.how)

    def load(self, job: Job) -> Outcome:
        import reelfeed

        clips = [(file, call) for file, frames in job.requests for call in job.calls(frames)]
        timed = ((file, [seconds_of(frame) for frame in call]) for file, call in clips)
        outcome = Outcome(len(job.requests), numbers=clips[-1][1])
        with reelfeed.Loader(
            clips=list(timed) if job.work == "robot" else clips,
            batch_size=max(32 // len(clips[0][1]), 1),
            ops="resize={}x{}".format(*job.shape) if job.resizes else "",
            **self.how,
        ) as loader:
            for batch in loader:
                outcome.frames += batch.frames.shape[0] * batch.frames.shape[1]
        outcome.pictures = batch.frames[-1]
        return outcome

    def open(self, file: Path, job: Job) -> Read:
        import reelfeed

        return reelfeed.Video(file, **self.how).__getitem__

    def to_host(self, picture: Any) -> Pixels:
        pixels: Pixels = picture.numpy()
        return pixels
