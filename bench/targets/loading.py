"""The Loader on a GPU, against the bare decode engines."""

import gc
import re
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import reelfeed
from measuring import FFMPEG, Bench, compare, output_of, psnr, show
from mixed_set import mixed_files

EVERY_FRAME: dict[str, Any] = {"sequence_length": 10, "batch_size": 32}
CLIPS: dict[str, Any] = {
    "sampling": "random",
    "sequence_length": 8,
    "stride": 4,
    "batch_size": 32,
    "shuffle": True,
}
_checked: dict[tuple[int, int], np.typing.NDArray[np.uint8]] = {}


def check_frame(file: str, number: int, frame: np.typing.NDArray[np.uint8]) -> None:
    """Against ffmpeg's. Neighbouring frames of the footage are under 40 dB apart."""
    key = (Path(file).stat().st_size, number)
    if key not in _checked:
        exact = ("-vf", "scale=flags=accurate_rnd+full_chroma_int", "-frames:v", 1)
        raw = ("-pix_fmt", "rgb24", "-f", "rawvideo", "-")
        pixels = output_of((*FFMPEG, "-ss", max(number - 0.25, 0) / 30, "-i", file, *exact, *raw))
        _checked[key] = np.frombuffer(pixels, np.uint8).reshape(frame.shape)
    if (found := psnr(frame, _checked[key])) < 42:
        raise RuntimeError(f"frame {number} of {file} is only {found:.1f} dB from ffmpeg's")


def steady(files: Path | Iterable[Path], seconds: float, **how: Any) -> tuple[float, float]:
    """Frames a second and cores, once a third of `seconds` has passed after the first batch.

    Frames are counted as they are decoded: batches come in bursts.
    """
    how.setdefault("device", "cuda")
    with reelfeed.Loader(files, **how) as loader:
        batches = (batch for _ in iter(int, 1) for batch in loader)
        first = next(batches)
        if "ops" not in how:
            file, number = first.file_index.tolist()[-1], first.frame_index.tolist()[-1][-1]
            sample = (loader.files[file], number, first.frames[-1][-1].numpy())
        del first
        marks = []
        for length in (seconds / 3, seconds):
            end = time.perf_counter() + length
            while time.perf_counter() < end:
                next(batches)
            frames = sum(loader.stats().decoders.values())
            marks.append(np.array((frames, time.process_time(), time.perf_counter())))
    if "ops" not in how:
        check_frame(*sample)
    frames, cpu, elapsed = marks[1] - marks[0]
    return frames / elapsed, cpu / elapsed


def ceiling(program: Path, video: Path) -> dict[str, float]:
    """The best rate of each kind of work."""
    rows = re.findall(r"(\S+) +sessions.*delivered= *(\d+)", output_of((program, video)).decode())
    return {name: max(float(rate) for kind, rate in rows if kind == name) for name, _ in rows}


def engines(bench: Bench, program: Path) -> None:
    """Where spare cores would help by default, NVDEC is asked for."""
    for name, decoder in (("hd", "auto"), ("small", "nvdec")):
        limits = ceiling(program, bench.workloads / f"{name}.mp4")
        for title, how, yardstick in (
            ("every frame", EVERY_FRAME | {"decoder": decoder}, "whole"),
            ("random clips", CLIPS | {"decoder": "nvdec"}, "clips-skip"),
        ):
            print(f"{name}/, {title}")
            runs = [
                steady(bench.workloads / name, bench.seconds, seed=n, **how)
                for n in range(bench.repeats)
            ]
            compare(yardstick, [limits[yardstick]] * len(runs), [rate for rate, _ in runs])
            show("cores", [cores for _, cores in runs], 1)


def hybrid(bench: Bench) -> None:
    for name in ("hd", "small"):
        for title, how in (("every frame", EVERY_FRAME), ("random clips", CLIPS)):
            print(f"{name}/, {title}, hybrid")
            alone, both = (
                [
                    steady(bench.workloads / name, bench.seconds, seed=n, decoder=decoder, **how)[0]
                    for n in range(bench.repeats)
                ]
                for decoder in ("nvdec", "hybrid")
            )
            compare("NVDEC alone", alone, both)


def mixed(bench: Bench) -> None:
    """Each kind's time is its share of the clips at its own steady rate."""
    files = mixed_files(bench.workloads)
    # One clip a video: with more, the few files of one kind would share passes, and decode less.
    how = CLIPS | {"ops": "resize=224x224"}
    print("mixed/, random clips at 224x224")
    steady(files, 2 * bench.seconds, **how)  # Makes the sessions of every kind.
    apart, together = [], []
    for seed in range(bench.repeats):
        seconds = 0.0
        for kind in set(files.values()):
            own = [file for file in files if files[file] == kind]
            seconds += len(own) / steady(own, bench.seconds / 4, seed=seed, **how)[0]
        apart.append(len(files) / seconds)
        together.append(steady(files, bench.seconds, seed=seed, **how)[0])
    compare("each kind alone", apart, together)


def first_batch(bench: Bench, device: str) -> None:
    folder = bench.workloads / "many"
    if not folder.exists():
        folder.mkdir()
        for n in range(100_000):
            (folder / f"{n}.mp4").symlink_to(bench.workloads / "small" / f"{n % 500:03}.mp4")
    reelfeed.Video(folder / "0.mp4", device=device)  # Starts CUDA.
    times = []
    for seed in range(bench.repeats):
        start = time.perf_counter()
        next(iter(reelfeed.Loader(folder, seed=seed, device=device, **CLIPS)))
        times.append(time.perf_counter() - start)
    print("the first batch of random clips from 100,000 files")
    show("seconds", times, 2)


def dali(bench: Bench) -> None:
    """300 clips of 8 frames a step, over 1, 2, 4 and 7 pipelines, joined by the caller."""
    import torch
    from reelfeed.dali import fn, pipeline_def, types
    from reelfeed.dali.plugin.pytorch import DALIGenericIterator, LastBatchPolicy

    files = sorted((bench.workloads / "hd").iterdir())

    def graph(shard: int, shards: int) -> object:
        return fn.readers.video(
            filenames=files,
            sequence_length=8,
            shard_id=shard,
            num_shards=shards,
            random_shuffle=False,
            pad_last_batch=True,
            skip_vfr_check=True,
            name="VideoReader",
            device="gpu",
            dtype=types.UINT8,
            lazy_init=False,
            stick_to_shard=True,
        )

    make = pipeline_def(graph, prefetch_queue_depth=4, set_affinity=True)
    rates: dict[int, list[float]] = {1: [], 2: [], 4: [], 7: []}
    for count in [*rates, *[1, 7] * (bench.repeats - 1)]:
        how = {"batch_size": 300 // count, "num_threads": 4, "device_id": 0, "seed": 1}
        pipes = [make(shard, count, **how) for shard in range(count)]
        for pipe in pipes:
            pipe.build()
        steps = DALIGenericIterator(
            pipes,
            output_map=["frames"],
            reader_name="VideoReader",
            last_batch_policy=LastBatchPolicy.PARTIAL,
            auto_reset=True,
        )
        marks = []
        for step, data in enumerate(steps):
            joined = torch.cat([part["frames"] for part in data])
            marks.append(
                (sum(sum(p.loader.stats().decoders.values()) for p in pipes), time.perf_counter())
            )
            if step == 5:
                break
        rates[count].append((marks[-1][0] - marks[1][0]) / (marks[-1][1] - marks[1][1]))
        print(
            f"    {count} pipelines: {rates[count][-1]:.0f} frames/s", file=sys.stderr, flush=True
        )
        clip = 5 * (300 // count)
        check_frame(str(files[clip // 37]), clip % 37 * 8, joined[0, 0].cpu().numpy())
        gc.collect()
    print("hd/ through reelfeed.dali")
    for count, found in rates.items():
        show(f"{count} pipelines, frames/s", found)
    show("1 over 7", [a / b for a, b in zip(rates[1], rates[7], strict=True)], 3)
