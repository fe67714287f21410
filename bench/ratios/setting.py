"""What a row is, and the inputs that rows share. Inputs are kept in the work folder."""

import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ..harness.videos import FFMPEG, Video, open_video, output_of

Rate = Callable[[], float]
"""Does one round of a contender's work, checks the output, and returns frames a second."""


@dataclass(frozen=True)
class Setting:
    work: Path
    clips: Path
    footage: Path | None
    build: Path
    device: str
    seconds: float
    copies: int
    batch_size: int
    cores: int = len(os.sched_getaffinity(0))

    def reelfeed(self, *arguments: object) -> bytes:
        return output_of(self.build / "bin/reelfeed", *arguments, "--device", self.device)

    def video(self, name: str) -> Video:
        return open_video(self.work, name, self.footage)

    def encode(self, name: str, *flags: object) -> Path:
        """Makes a file with ffmpeg, unless it is there."""
        if not (file := self.work / name).exists():
            file.parent.mkdir(exist_ok=True)
            output_of(*FFMPEG, *flags, "-f", "mp4", partial := file.with_suffix(".partial"))
            partial.rename(file)
        return file

    def originals(self) -> list[Path]:
        if not (files := sorted(self.clips.glob("*.mp4"))):
            raise RuntimeError(f"{self.clips} has no MP4 files")
        return files

    def ordinary(self) -> list[Path]:
        """The clips at 256p, as x264's defaults encode them."""
        flags = "-vf scale=-2:256,setsar=1 -fps_mode passthrough -pix_fmt yuv420p -c:v libx264"
        with ThreadPoolExecutor(self.cores) as pool:
            return list(
                pool.map(
                    lambda file: self.encode(f"ordinary/{file.name}", "-i", file, *flags.split()),
                    self.originals(),
                )
            )

    def packed(self, name: str, sources: list[Path], *flags: str) -> list[Path]:
        self.reelfeed("pack", *sources, "-o", self.work / name, "--resume", *flags)
        return [self.work / name / source.name for source in sources]

    def links(self, files: Iterable[Path], copies: int | None = None) -> list[Path]:
        """Many names for each file, so that no two clips share a pass over a GOP."""
        found = []
        for file in files:
            folder = self.work / "links" / f"{file.parent.name}-{file.stem}"
            folder.mkdir(parents=True, exist_ok=True)
            for number in range(copies or self.copies):
                found.append(link := folder / f"{number}.mp4")
                if not (link.exists() and link.samefile(file)):
                    link.unlink(missing_ok=True)
                    os.link(file, link)
        return found


@dataclass(frozen=True)
class Figure:
    title: str
    of_round: Callable[[Mapping[str, float]], float]  # From the rates of the contenders.
    least: float | None = None
    most: float | None = None


def ratio(title: str, ours: str, *others: str, least: float | None = None) -> Figure:
    """Our rate over the best of those others that ran."""
    return Figure(
        title, lambda rates: rates[ours] / max(rates[o] for o in others if o in rates), least
    )


@dataclass(frozen=True)
class Row:
    contenders: Callable[[Setting], dict[str, Rate]]
    figures: list[Figure]
