"""Runs a contender in processes of its own, so that a crash or a hang cannot stop the others."""

import importlib
import multiprocessing
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

import numpy as np
from PIL import Image

from .contenders import Contender, Reelfeed, Setting
from .rows import Job, Row
from .videos import Pixels, Video, thumbnail


@dataclass
class Result:
    """What one caller did."""

    seconds: float
    asked: int
    given: int
    thumbnails: dict[int, Pixels]


def call(contender: Contender, job: Job) -> Result:
    start = time.perf_counter()
    outcome = contender.run(job)
    result = Result(time.perf_counter() - start, outcome.asked, outcome.given, {})
    for place in {len(outcome.last_numbers) // 2, len(outcome.last_numbers) - 1}:
        number = outcome.last_numbers[place]
        if job.out:
            with Image.open(job.jpeg(outcome.last_file, number)) as image:
                picture = np.asarray(image)
        else:
            picture = contender.to_host(outcome.last_pictures[place])
        if picture.shape != (*job.size[::-1], 3):
            raise RuntimeError(f"a frame has the shape {picture.shape}")
        result.thumbnails[number] = thumbnail(picture)
    return result


def shares(job: Job, most: int) -> list[Job]:
    parts = min(most, len(job.requests))
    return [replace(job, requests=job.requests[part::parts]) for part in range(parts)]


def serve(pipe: Connection, library: type[Contender], build: Path) -> None:
    """Answers each job with its results, or with the text of an error."""
    sys.path.insert(0, str(build / "python"))
    kept: dict[tuple[Row, Setting], list[Contender]] = {}  # They keep their decoders for a row.
    while True:
        setting, job = pipe.recv()
        try:
            module = importlib.import_module(library.module or "sys")
            if library is Reelfeed and not str(module.__file__).startswith(sys.path[0]):
                raise RuntimeError(f"{build} has no Python package")
            if (key := (job.row, setting)) not in kept:
                kept = {old: each for old, each in kept.items() if old[0] == job.row}
                kept[key] = [library(setting, build) for _ in range(setting.callers)]
                if torch := sys.modules.get("torch"):
                    torch.cuda.empty_cache()
            if len(jobs := shares(job, setting.callers)) == 1:
                pipe.send([call(kept[key][0], job)])
                continue
            with ThreadPoolExecutor(len(jobs)) as threads:
                pipe.send(list(threads.map(call, kept[key], jobs)))
        except Exception as error:
            pipe.send(f"{type(error).__name__}: {error}")


class Workers:
    """The processes stay between runs, so that imports and the start of CUDA are not timed."""

    def __init__(self, library: type[Contender], build: Path) -> None:
        self.library, self.build = library, build
        self.processes: list[tuple[BaseProcess, Connection]] = []

    def rate(self, video: Video, job: Job, setting: Setting) -> float:
        """Frames a second, summed over the callers. Raises an error unless the output is right."""
        if job.out:
            shutil.rmtree(job.out, ignore_errors=True)
            for file, _ in job.requests:
                job.jpeg(file, 0).parent.mkdir(parents=True, exist_ok=True)
        results = self.run(job, setting)
        asked, given = sum(r.asked for r in results), sum(r.given for r in results)
        if job.out:
            given = sum(1 for _ in job.out.glob("*/*.jpg"))
        if given != asked:
            raise RuntimeError(f"it gave {given} frames, not {asked}")
        for result in results:
            for number, small in result.thumbnails.items():
                if not video.is_frame(number, small):
                    raise RuntimeError(f"frame {number} is not ffmpeg's")
        return sum(result.given / result.seconds for result in results)

    def run(self, job: Job, setting: Setting) -> list[Result]:
        jobs, context = shares(job, setting.processes), multiprocessing.get_context("forkserver")
        while len(self.processes) < len(jobs):
            ours, theirs = context.Pipe()
            arguments = (theirs, self.library, self.build)
            process = context.Process(target=serve, args=arguments, daemon=True)
            process.start()
            theirs.close()
            self.processes.append((process, ours))
        pipes, results = [pipe for _, pipe in self.processes[: len(jobs)]], []
        try:
            for pipe, share in zip(pipes, jobs, strict=True):
                pipe.send((setting, share))
            for pipe in pipes:
                # The margin lets a worker end a command that has run out of time.
                if not pipe.poll(job.timeout + 2):
                    raise TimeoutError(f"it gave no answer in {job.timeout:g} s")
                if isinstance(answer := pipe.recv(), str):
                    raise RuntimeError(answer)
                results += answer
        except Exception as error:
            self.close()
            if isinstance(error, EOFError | ConnectionError):
                raise RuntimeError("it crashed") from None
            raise
        return results

    def close(self) -> None:
        for process, _ in self.processes:
            process.kill()
        for process, pipe in self.processes:
            process.join(10)
            pipe.close()
        self.processes.clear()
