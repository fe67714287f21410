"""Measures one row: all libraries on one kind of work and of video."""

import math
import statistics
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from .contender import Setting
from .jobs import Job
from .runner import Failure, Runner, is_installed
from .videos import SIZES, Kind

OURS = "reelfeed"
NOT_RUN = "not run"
BULK = {"sequential", "clips", "spread"}  # A GPU's decode engines bound these, unlike "jpeg".


@dataclass
class Entry:
    setting: str = ""
    rates: list[float] = field(default_factory=list)
    absent: str = ""  # Why there are no rates.
    tried: dict[str, float] = field(default_factory=dict)  # One rate at each setting.

    @property
    def rate(self) -> float:
        return statistics.median(self.rates) if self.rates else 0


@dataclass
class Row:
    work: str
    codec: str
    size: str
    entries: dict[str, Entry] = field(default_factory=dict)
    fastest: str = ""  # Of the peers.
    ratios: list[float] = field(default_factory=list)  # Ours over that, in each round.
    of_best_choice: float | None = None  # Our default over the best choice by hand.

    def finds_far_behind(self, name: str, setting: Setting) -> bool:
        """Under a quarter of the fastest peer, or for a choice of ours, of our default."""
        lead = self.entries.get(OURS if name == OURS else self.fastest, Entry()).rate
        return self.entries.get(name, Entry()).tried.get(str(setting), lead) < lead / 4


@dataclass
class Race:
    runners: dict[str, Runner]
    cores: int
    seconds: float
    repeats: int

    @property
    def callers(self) -> int:
        return self.cores if self.runners[OURS].device == "cpu" else 14

    def run(self, kind: Kind, make_job: Callable[[int, int], Job], earlier: Sequence[Row]) -> Row:
        """`make_job` takes a number of requests and a seed.

        What `earlier` rows found far behind is left out.
        """
        count, our_rate = self.count_for(kind, make_job)

        def job_of(name: str, seed: int) -> Job:
            """A peer's callers all stop by the clock: one that ran out early would overrate it."""
            if name == OURS:
                return make_job(count, seed)
            return make_job(4 * max(count, self.callers), seed).for_a_peer(self.seconds / 3)

        row = Row(job_of(OURS, 0).work, kind.codec, kind.size)
        best: dict[str, Setting] = {OURS: Setting()}
        for name in self.runners:
            row.entries[name], best[name] = self.try_settings(name, kind, job_of(name, 0), earlier)
        manual, best[OURS] = best[OURS], Setting()
        # A peer that is far behind keeps its one figure, which saves most of the time.
        lead = max(entry.rate for name, entry in row.entries.items() if name != OURS)
        least = max(0.7 * lead, our_rate / 3)
        rivals = [n for n, e in row.entries.items() if n != OURS and e.rate > least]
        for name in (OURS, *rivals):
            row.entries[name].rates = []
        by_hand: list[float] = []
        for seed in range(1, self.repeats + 1):
            job = job_of(OURS, seed)
            row.entries[OURS].rates.append(self.runners[OURS].rate(kind, job, Setting()))
            matters = not by_hand or by_hand[0] > 1.05 * row.entries[OURS].rates[0]
            if manual != Setting() and matters:
                by_hand.append(self.runners[OURS].rate(kind, job, manual))
            for name in list(rivals):
                job = job_of(name, seed)
                try:
                    row.entries[name].rates.append(self.runners[name].rate(kind, job, best[name]))
                except Failure as failure:
                    row.entries[name] = self.failed(name, failure)
                    rivals.remove(name)
        for name in rivals:
            self.runners[name].tidy()
        ours = row.entries[OURS]
        if by_hand:
            row.of_best_choice = ours.rate / statistics.median(by_hand)
        if peers := [name for name, entry in row.entries.items() if name != OURS and entry.rates]:
            row.fastest = max(peers, key=lambda name: row.entries[name].rate)
            theirs = row.entries[row.fastest].rates * self.repeats
            row.ratios = [a / b for a, b in zip(ours.rates, theirs, strict=False)]
        return row

    def count_for(self, kind: Kind, make_job: Callable[[int, int], Job]) -> tuple[int, float]:
        """As many requests as take reelfeed `seconds`, and enough to share out; and its rate."""
        ours, sample = self.runners[OURS], make_job(1, 0)
        unit = count = 1 if sample.is_serial or sample.work == "spread" else self.callers
        # Only a run of many decoders has a start and an end at which they are idle.
        seconds = self.seconds / 3 if sample.is_serial else self.seconds
        # A short trial is mostly the cost of starting, and would give too few.
        while True:
            job = make_job(count, 0)
            rate = ours.rate(kind, job, Setting())
            taken = job.frames / rate
            count = unit * math.ceil(count * seconds / taken / unit)
            if taken > seconds / 2 or make_job(count, 0).frames <= job.frames:
                return count, rate

    def try_settings(
        self, name: str, kind: Kind, job: Job, earlier: Sequence[Row]
    ) -> tuple[Entry, Setting]:
        runner, rates, entry = self.runners[name], {}, Entry(absent=NOT_RUN)
        if not is_installed(runner.library.module):
            return Entry(absent="not installed"), Setting()
        if refusal := runner.library.refusal(job, kind.codec, runner.device):
            return Entry(absent=refusal), Setting()
        for setting in self.worth_trying(name, kind, job, earlier):
            try:
                rates[setting] = runner.rate(kind, job, setting)
                runner.tidy()
            except Failure as failure:
                entry = self.failed(f"{name} at {setting}", failure)
                on_one_device = len(runner.library.devices) == 1
                if entry.absent == "hangs" or (entry.absent == "fails" and on_one_device):
                    break
        if not rates:
            return (Entry() if name == OURS else entry), Setting()
        best = max(rates, key=rates.__getitem__)
        tried = {str(setting): rate for setting, rate in rates.items()}
        return Entry(str(best), [rates[best]], tried=tried), best

    def worth_trying(self, name: str, kind: Kind, job: Job, rows: Sequence[Row]) -> list[Setting]:
        """Not those that were far behind in such a row.

        For the CPU, smaller sizes count too, and beside a GPU all other bulk work.
        """
        runner, sizes = self.runners[name], list(SIZES)
        settings = runner.library.settings(job, runner.device, self.cores)
        kept = []
        for setting in settings[1:] if name == OURS else settings:
            on_cpu = runner.library.device_for(runner.device, setting) == "cpu"
            on_cpu |= "cpu" in setting.choice
            smaller = sizes[: sizes.index(kind.size)] if on_cpu else []
            alike = BULK if on_cpu and runner.device == "cuda" and job.work in BULK else {job.work}
            against = [
                row
                for row in rows
                if row.work in alike
                and row.size in (kind.size, *smaller)
                and row.finds_far_behind(name, setting)
            ]
            if any(row.entries[name].setting == str(setting) for row in against):
                return []  # That was its best, and a lesser one must not pass for it.
            if not against:
                kept.append(setting)
        return kept

    @staticmethod
    def failed(who: str, failure: Failure) -> Entry:
        print(f"  {who}:", *(text[-300:].strip() for text in failure.args), file=sys.stderr)
        return Entry(absent=failure.args[0])
