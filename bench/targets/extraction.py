"""Video and images to JPEG, against NVDEC's ceiling, ffmpeg and the stb loop."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
from measuring import FFMPEG, Bench, Command, compare, output_of, pixels, psnr, shares, show

CORES = len(os.sched_getaffinity(0))


def nvdec_ceiling(program: Path, video: Path) -> float:
    """The best whole-file rate. The program goes on to clips, which are not needed."""
    with subprocess.Popen([program, video], stdout=subprocess.PIPE, text=True) as process:
        rates = []
        for line in process.stdout or ():
            if match := re.match(r"whole +sessions= ?(\d+) .*delivered= *(\d+)", line):
                rates.append(float(match[2]))
                if match[1] == "14":
                    process.terminate()
        return max(rates)


def gpu(bench: Bench, ceiling_program: Path) -> None:
    frames = bench.frames_of(bench.long)
    check = bench.inverts(bench.long, frames - 17)
    rows = []
    for _ in range(bench.repeats):
        ceiling = nvdec_ceiling(ceiling_program, bench.workloads / "hd.mp4")
        whole = bench.rate([bench.reelfeed(bench.long, "--device", "cuda")], frames, check)
        rows.append((ceiling, bench.report()["steady_rate"], whole))
    print(f"long.mp4 to JPEG on {bench.report()['device']}")
    for name, values in zip(("ceiling", "steady", "whole"), zip(*rows, strict=True), strict=True):
        show(f"{name}, frames/s", values)
    show("steady / ceiling", [steady / ceiling for ceiling, steady, _ in rows], 3)
    show("whole / ceiling", [whole / ceiling for ceiling, _, whole in rows], 3)
    memory(bench, "cuda")


def memory(bench: Bench, device: str) -> None:
    """Sets the last report, which is of long.mp4, against a run on a tenth of it."""
    long = bench.report()
    frames = long["frames"] // 10
    bench.rate([bench.reelfeed(bench.first_part(frames), "--device", device)], frames)
    for key in ("peak_host_bytes", "peak_device_bytes"):
        if tenth := bench.report()[key]:
            print(f"  {key}: {long[key] >> 20} MiB, {long[key] / tenth:.3f} of that on a tenth")


def equal_quality(bench: Bench) -> int:
    """ffmpeg's -q:v whose luma PSNR is nearest to ours, each against its own lossless frame."""
    bench.clear()
    for name in ("ours.jpg", "ours.png"):
        output_of(bench.reelfeed(bench.long, "--frames", 0, "--device", "cpu", output=name))
    ours = psnr(pixels(bench.out / "ours.jpg", "L"), pixels(bench.out / "ours.png", "L"))
    first = (*FFMPEG, "-i", bench.long, "-vf", "negate", "-frames:v", 1)
    planes = np.frombuffer(
        output_of((*first, "-pix_fmt", "yuvj420p", "-f", "rawvideo", "-")), np.uint8
    )
    theirs = {}
    for q in range(1, 6):
        output_of((*first, "-qmin", 1, "-q:v", q, bench.out / "theirs.jpg"))
        luma = pixels(bench.out / "theirs.jpg", "L")
        theirs[q] = psnr(luma, planes[: luma.size].reshape(luma.shape))
    best = min(theirs, key=lambda q: abs(theirs[q] - ours))
    print(f"  luma PSNR: ours {ours:.2f} dB, ffmpeg -q:v {best} {theirs[best]:.2f} dB")
    return best


def cpu(bench: Bench) -> None:
    print(f"long.mp4 to JPEG on {CORES} cores")
    quality = equal_quality(bench)

    def ffmpegs(frames: int, processes: int, huffman: str) -> list[Command]:
        threads = ("-threads", 1, "-filter_threads", 1) if processes == CORES else ()
        return [
            (
                *FFMPEG,
                *threads,
                "-ss",
                first / 30,
                "-i",
                bench.long,
                "-frames:v",
                count,
                "-vf",
                "negate",
                *threads[:2],
                "-qmin",
                1,
                "-q:v",
                quality,
                "-huffman",
                huffman,
                "-start_number",
                first,
                bench.out / "%d.jpg",
            )
            for first, count in shares(frames, processes)
        ]

    trial = 120 * CORES
    settings = [
        (n, "default") for n in sorted({1, max(CORES // 4, 1), max(CORES // 2, 1), CORES})
    ] + [(CORES, "optimal")]
    rates = {setting: bench.rate(ffmpegs(trial, *setting), trial) for setting in settings}
    print(
        f"  ffmpeg on {trial} frames, by processes and Huffman tables:",
        {s: round(r) for s, r in rates.items()},
    )
    frames = bench.frames_of(bench.long)
    check = bench.inverts(bench.long, frames - 17)
    theirs, ours = [], []
    for _ in range(bench.repeats):
        theirs.append(bench.rate(ffmpegs(frames, *max(rates, key=lambda s: rates[s])), frames))
        ours.append(bench.rate([bench.reelfeed(bench.long, "--device", "cpu")], frames, check))
    compare("ffmpeg", theirs, ours)
    memory(bench, "cpu")


def jpeg(bench: Bench, stb_program: Path) -> None:
    folder = bench.workloads / "frames"
    files = sorted(folder.glob("*.jpg"))
    check = bench.inverts(folder, len(files) - 17)
    theirs, ours = [], []
    for _ in range(bench.repeats):
        loops = [(stb_program, bench.out, *files[i::CORES]) for i in range(CORES)]
        theirs.append(bench.rate(loops, len(files)))
        ours.append(bench.rate([bench.reelfeed(folder, "--device", "cuda")], len(files), check))
    print(f"frames/ to JPEG on {bench.report()['device']}")
    compare("stb", theirs, ours)
