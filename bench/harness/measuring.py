"""Measures one row: finds the fastest peer and its best setting, then runs it in turn with us."""

import math
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .contenders import Contender, Setting
from .rows import ROWS, Job, make_requests
from .videos import Video
from .workers import Workers

SESSIONS = 7  # As many decoders as an H100 has decode engines.
PEER_REPEATS = 3


@dataclass
class Measurement:
    name: str
    video: Video
    builds: dict[str, Workers]  # "reelfeed", and perhaps "baseline".
    peers: dict[str, Workers]
    device: str
    cores: int
    seconds: float
    scratch: Path
    errors: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.row = ROWS[self.name]
        self.builds = dict(self.builds)  # A build that fails is left out of this row only.
        self.device = "cpu" if self.row.cpu_only else self.device
        self.least_requests = max(self.cores // 2, 1) if self.device == "cpu" else 2 * SESSIONS

    def job(self, count: int, seed: int, seconds: float | None = None) -> Job:
        """With `seconds`, it is a peer's job: the clock stops it before it runs out of requests."""
        count = count if seconds is None else 2 * max(count, self.least_requests, self.cores)
        requests = make_requests(self.row, self.video, count, seed, pieces=seconds is not None)
        size = (224, 224) if self.row.work == "clips" else self.video.size
        out = self.scratch if self.row.work in ("jpeg", "command") else None
        timeout = 10 * self.seconds + (30 if self.device == "cuda" else 600)
        return Job(self.row, requests, size, out, timeout, seconds)

    def rate(self, name: str, job: Job, setting: Setting) -> float | None:
        """None if the contender fails, or has been left out for an earlier failure."""
        try:
            workers = (self.builds | self.peers).get(name)
            return workers.rate(self.video, job, setting) if workers else None
        except (RuntimeError, OSError) as error:
            self.errors[f"{name}, {setting}"] = str(error)[-500:]
            print(f"  {name}, {setting}: {str(error)[-500:]}", file=sys.stderr, flush=True)
            self.builds.pop(name, None)
            if isinstance(error, TimeoutError):  # The run has no time for a peer to hang twice.
                self.peers.pop(name, None)
            return None

    def run_builds(self, job: Job, reverse: bool = False) -> dict[str, float]:
        names = sorted(self.builds, reverse=reverse)
        rates = {name: self.rate(name, job, Setting(self.device)) for name in names}
        return {name: rate for name, rate in rates.items() if rate}

    def calibrate(self) -> int:
        """Warms the builds up, and returns as many requests as take them about `seconds`."""
        count = 1 if self.row.serial or self.row.work == "spread" else self.least_requests
        if self.row.work == "command":
            return count
        self.run_builds(self.job(count, 0))
        while rates := self.run_builds(job := self.job(count, 0)):
            taken = sum(len(frames) for _, frames in job.requests) / max(rates.values())
            count = max(count, math.ceil(count * self.seconds / taken))
            if taken > self.seconds / 2:  # A shorter trial is mostly the cost of starting.
                break
        return count

    def settings(self, library: type[Contender]) -> list[Setting]:
        """Those that may be a peer's best."""
        if not library.takes(self.row):
            return []
        on_gpu = [Setting("cuda", callers=2 * SESSIONS), Setting("cuda", processes=SESSIONS)]
        on_cpu = [Setting("cpu", self.cores)]
        if self.row.serial:
            on_gpu, on_cpu = [Setting("cuda")], [Setting("cpu", threads=n) for n in {1, self.cores}]
        elif self.device == "cuda" and self.video.size[1] > 256 and self.row.work != "command":
            on_cpu = []  # At these sizes, a CPU is far behind the decode engines.
        elif self.device == "cpu" and self.row.work != "command":
            on_cpu.append(Setting("cpu", self.cores, threads=2))
        settings = on_cpu + (on_gpu if self.device == "cuda" else [])
        return [each for each in settings if each.device in library.devices]

    def try_peers(self, count: int) -> dict[tuple[str, Setting], float]:
        """One short run of each peer at each setting, after a warm-up of one call."""
        trials = {}
        for name, workers in list(self.peers.items()):
            for setting in self.settings(workers.library):
                if self.row.work != "command" and not self.rate(name, self.job(1, 0, 0), setting):
                    continue
                if rate := self.rate(name, self.job(count, 0, self.seconds / 4), setting):
                    trials[name, setting] = rate
        return trials

    def run(self, repeats: int) -> dict[str, Any]:
        count = self.calibrate()
        trials = self.try_peers(count)
        alive = [trial for trial in trials if trial[0] in self.peers]
        best = max(alive, key=trials.__getitem__, default=None)
        rates: dict[str, list[float]] = defaultdict(list)
        for seed in range(1, repeats + 1):
            for name, rate in self.run_builds(self.job(count, seed), seed % 2 == 0).items():
                rates[name].append(rate)
            if best and seed <= PEER_REPEATS:
                if found := self.rate(best[0], self.job(count, seed, self.seconds / 2), best[1]):
                    rates["peer"].append(found)
                else:
                    best = None
        rates = {name: rates[name] for name in [*self.builds, *(["peer"] if best else [])]}
        ratio, low, high = ratios(rates, "peer")
        return {
            "row": self.name,
            "title": self.row.title,
            "peer": best and best[0],
            "peer_setting": best and str(best[1]),
            "ratio": ratio,
            "low": low,
            "high": high,
            "frames_per_second": rates,
            "requests": count,
            "trials": {f"{name}, {setting}": rate for (name, setting), rate in trials.items()},
            "errors": self.errors,
        }


def ratios(rates: dict[str, list[float]], other: str) -> tuple[float | None, ...]:
    """The median, least and greatest of each round's ratio of our rate to the other's."""
    each = [a / b for a, b in zip(rates.get("reelfeed", ()), rates.get(other, ()), strict=False)]
    return (statistics.median(each), min(each), max(each)) if each else (None, None, None)
