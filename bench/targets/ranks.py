"""MPI, against as many independent processes on equal shares."""

import os
import shutil
from pathlib import Path

from measuring import FFMPEG, Bench, Command, compare, output_of, shares, show, whole_seconds


def mpirun(ranks: int, command: Command) -> Command:
    return ("mpirun", "--oversubscribe", "-np", ranks, *command)


def independent(
    bench: Bench, source: Path, frames: int, count: int, *flags: object
) -> list[Command]:
    return [
        bench.reelfeed(
            source, "--frames", f"{first}:{first + length}", *flags, output=f"share{first}"
        )
        for first, length in shares(frames, count)
    ]


def on_cpu(bench: Bench, workers: int, frames: int) -> None:
    source = bench.first_part(frames) if frames else bench.long
    frames = bench.frames_of(source)
    print(f"{frames} frames of long.mp4 to JPEG, {workers} workers of one thread")
    flags = ("--device", "cpu", "--threads", 1)
    check = bench.inverts(source, frames - 17)
    theirs, ours, master = [], [], []
    for _ in range(bench.repeats):
        theirs.append(bench.rate(independent(bench, source, frames, workers, *flags), frames))
        ours.append(
            bench.rate([mpirun(workers + 1, bench.reelfeed(source, *flags))], frames, check)
        )
        master.append(bench.report()["cpu_seconds"] / bench.report()["seconds"])
    compare("independent", theirs, ours)
    show("master, cores", master, 3)


def on_gpu(bench: Bench) -> None:
    """The independent processes get the two sessions each that the ranks get."""
    frames = bench.frames_of(bench.long)
    check = bench.inverts(bench.long, frames - 17)
    full = (bench.programs / "exec_full", *bench.reelfeed(bench.long)[2:])
    processes = independent(bench, bench.long, frames, 8, "--device", "cuda", "--threads", 2)
    theirs, ours, alone = [], [], []
    for _ in range(bench.repeats):
        theirs.append(bench.rate(processes, frames))
        ours.append(bench.rate([mpirun(8, full)], frames, check))
        alone.append(bench.rate([full], frames, check))
    print(f"long.mp4 to JPEG, exec_full with 8 ranks on {bench.report()['device']}")
    compare("8 independent", theirs, ours)
    show("one process, frames/s", alone)


def master_limit(bench: Bench, workers: int) -> None:
    """Each of many one-frame videos is two tasks, and costs the master a folder and three lines of
    journal, so these are its dearest tasks."""
    files = 6000
    folder = bench.workloads / "tiny"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    output_of((*FFMPEG, "-i", bench.long, "-frames:v", 1, "-s", "16x16", folder / "0.mp4"))
    for number in range(1, files):
        os.link(folder / "0.mp4", folder / f"{number}.mp4")
    rates, limits = [], []
    for _ in range(bench.repeats):
        bench.clear()
        whole_seconds(
            [mpirun(workers + 1, bench.reelfeed(folder, "--device", "cpu", "--threads", 1))]
        )
        report = bench.report()
        if report["frames"] != files:
            raise RuntimeError("frames are missing")
        rates.append(2 * files / report["seconds"])
        limits.append(2 * files / report["cpu_seconds"])
    print(f"the master with {workers} workers and empty tasks")
    show("tasks/s", rates)
    show("tasks for each second of its CPU time", limits)
