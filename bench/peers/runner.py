"""Times one library on one job, in processes of its own, and checks what it gave."""

import contextlib
import dataclasses
import functools
import importlib.util
import multiprocessing
import os
import shutil
import signal
import sys
import time
from concurrent import futures

import numpy as np
from PIL import Image

from .contender import Contender, Setting
from .jobs import Job
from .videos import Kind, Pixels, thumbnail

Sample = tuple[int, Pixels]
PATIENCE_SECONDS = 300


class Failure(Exception):
    """Its first argument fits a table's cell, and a second may say more."""


@dataclasses.dataclass
class Result:
    """Of one caller."""

    seconds: float
    asked: int  # Frames, in the calls that it made.
    given: int
    samples: list[Sample]


@functools.lru_cache(maxsize=1)
def _contenders(kind: Kind) -> dict[tuple[Setting, int], Contender]:
    """A process serves one library. Its contenders keep their decoders for one kind of video."""
    return {}


def _free_cached_memory() -> None:
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()


def _call(contender: Contender, job: Job) -> Result:
    start = time.perf_counter()
    try:
        outcome = contender.run(job)
    except Exception as error:  # The library's own kind may not survive the way to the parent.
        raise RuntimeError(str(error)) from None
    seconds = time.perf_counter() - start
    job = dataclasses.replace(job, requests=job.requests[: outcome.requests])
    asked = job.frames - outcome.left_out
    if job.out:
        file, numbers = job.requests[-1]
        number = numbers[-7 - outcome.left_out]
        with Image.open(job.jpeg_folder(file) / f"frame_{number:04}.jpg") as image:
            samples = [(number, thumbnail(np.asarray(image)))]
        written = (name for file, _ in job.requests for name in job.jpeg_folder(file).glob("*.jpg"))
        return Result(seconds, asked, sum(1 for _ in written), samples)
    places = {0, len(outcome.numbers) // 2, len(outcome.numbers) - 1}
    pictures = {outcome.numbers[i]: contender.to_host(outcome.pictures[i]) for i in places}
    if any(picture.shape != (*job.shape[::-1], 3) for picture in pictures.values()):
        raise ValueError("its frames have another shape")
    samples = [(number, thumbnail(picture)) for number, picture in pictures.items()]
    return Result(seconds, asked, outcome.frames, samples)


def _work(
    library: type[Contender], device: str, setting: Setting, kind: Kind, job: Job
) -> list[Result]:
    callers, kept = range(min(setting.callers, len(job.requests))), _contenders(kind)
    kept |= {(setting, n): library(device, setting) for n in callers if (setting, n) not in kept}
    contenders = [kept[setting, n] for n in callers]
    shares = [job.share(n, len(callers)) for n in callers]
    if len(callers) <= 1:
        return list(map(_call, contenders, shares))
    with futures.ThreadPoolExecutor(len(callers)) as threads:
        return list(threads.map(_call, contenders, shares))


def _start(module: str) -> int:
    if module:
        importlib.import_module(module)
    return os.getpid()


def is_installed(module: str) -> bool:
    try:
        return not module or importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:
        return False


class Runner:
    """Its processes stay, so that imports and the start of CUDA are not timed."""

    def __init__(self, library: type[Contender], device: str) -> None:
        self.library, self.device = library, device
        self.workers: list[tuple[futures.ProcessPoolExecutor, int]] = []
        self.warm: set[tuple[Kind | None, Setting, bool, bool]] = set()

    def rate(self, kind: Kind, job: Job, setting: Setting) -> float:
        """Frames a second, summed over its callers, so that unequal shares cost it nothing."""
        try:
            parts = min(setting.processes, len(job.requests))
            on_gpu = self.library.device_for(self.device, setting) == "cuda"
            # A GPU's decoders are made for each kind; on the CPU, only late imports need it.
            tools = (kind if on_gpu else None, setting, job.resizes, job.out is not None)
            if self.grow(parts) or tools not in self.warm:
                self.warm.add(tools)
                self.run(kind, self.library.warm_up(job, parts * setting.callers), setting, parts)
            results = self.run(kind, job, setting, parts)
        except (futures.TimeoutError, futures.BrokenExecutor) as error:
            self.close()
            raise Failure(
                "hangs" if isinstance(error, futures.TimeoutError) else "crashes"
            ) from error
        except Exception as error:
            self.close()
            raise Failure("fails", str(error)) from error
        for result in results:
            if result.given != result.asked:
                raise Failure("wrong frames", f"{result.given} frames, not {result.asked}")
            for number, picture in result.samples:
                if not kind.is_frame(number, picture):
                    raise Failure("wrong frames", f"frame {number} is not ffmpeg's")
        return sum(result.given / result.seconds for result in results)

    def grow(self, count: int) -> bool:
        server = multiprocessing.get_context("forkserver")
        pools = [futures.ProcessPoolExecutor(1, server) for _ in range(len(self.workers), count)]
        starts = [pool.submit(_start, self.library.module) for pool in pools]
        self.workers += [(pool, start.result()) for pool, start in zip(pools, starts, strict=True)]
        return bool(pools)

    def run(self, kind: Kind, job: Job, setting: Setting, parts: int) -> list[Result]:
        if job.out:
            shutil.rmtree(job.out, ignore_errors=True)
            for file, _ in job.requests:
                job.jpeg_folder(file).mkdir(parents=True)
        bare = dataclasses.replace(kind)  # Without the thumbnails that it has cached.
        runs = [
            pool.submit(_work, self.library, self.device, setting, bare, job.share(n, parts))
            for n, (pool, _) in enumerate(self.workers[:parts])
        ]
        return [result for run in runs for result in run.result(PATIENCE_SECONDS)]

    def tidy(self) -> None:
        """At 4K, what PyTorch keeps for the streams of all settings would fill the GPU."""
        futures.wait([pool.submit(_free_cached_memory) for pool, _ in self.workers])

    def close(self) -> None:
        children = {child.pid for child in multiprocessing.active_children()}
        for pool, process in self.workers:
            if process in children:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
            pool.shutdown()
        self.workers.clear()
        self.warm.clear()
