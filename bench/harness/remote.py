"""Random clips from a simulated object store, against the same files on a local disk.

    python3 -m bench.harness.remote FOLDER [--copies 64] [--epochs 1] [--repeats 3] [--device cpu]

FOLDER holds some MP4 files. The server takes the last cores, and the readers take the others.
"""

import argparse
import contextlib
import multiprocessing
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

import reelfeed

from .web_server import WebServer

DELAY_SECONDS, BYTES_PER_SECOND = 0.03, 80e6
FRAMES, STRIDE, BATCH = 8, 4, 8
Clips = list[tuple[int, list[int]]]


class SharedPortServer(WebServer):
    """Several processes share the port, as one of them cannot keep up with a GPU."""

    allow_reuse_port = True


def serve(folder: Path, core: int, port: int, pipe: Connection) -> None:
    """Answers each message with the requests and bytes since the last."""
    os.sched_setaffinity(0, {core})
    server = SharedPortServer(folder, DELAY_SECONDS, BYTES_PER_SECOND, port=port)
    with server, contextlib.suppress(EOFError):
        pipe.send(server.server_address[1])
        while pipe.recv():
            requests, server.requests = server.requests, []
            pipe.send((len(requests), sum(request.sent for request in requests)))


def load(names: list[str], device: str, clips: Clips) -> None:
    ops = "resize=256,crop=224x224"
    with reelfeed.Loader(names, clips=clips, batch_size=BATCH, ops=ops, device=device) as loader:
        assert sum(len(batch.file_index) for batch in loader) == len(clips)


def load_with_torchcodec(names: list[str], threads: int, clips: Clips) -> None:
    from torchcodec.decoders import VideoDecoder

    def read(clip: tuple[int, list[int]]) -> None:
        decoder = VideoDecoder(names[clip[0]], seek_mode="approximate", num_ffmpeg_threads=1)
        assert len(decoder.get_frames_at(clip[1]).data) == FRAMES

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(read, clips))


def needed_bytes(file: Path) -> Callable[[list[int]], int]:
    """Gives the size of the header and of the GOPs that hold some frames, by ffprobe."""
    entries = ("-select_streams", "v", "-show_entries", "packet=size,flags", "-of", "csv=p=0")
    rows = subprocess.check_output(["ffprobe", "-v", "error", *entries, file], text=True).split()
    gop_of: list[int] = []
    gops: list[int] = []
    for row in rows:
        size, flags = row.split(",")[:2]
        if "K" in flags:
            gops.append(0)
        gops[-1] += int(size)
        gop_of.append(len(gops) - 1)
    content = file.read_bytes()
    at = content.rindex(b"moov")
    header = int.from_bytes(content[at - 4 : at], "big")
    return lambda frames: header + sum(gops[gop_of[frames[0]] : gop_of[frames[-1]] + 1])


def measure(folder: Path, url: str, pipes: list[Connection], given: argparse.Namespace) -> None:
    files = sorted(folder.rglob("*.mp4"))
    lengths = [len(reelfeed.Video(file, device="cpu")) for file in files]
    needs = [needed_bytes(file) for file in files[: len(files) // given.copies]]
    chance = random.Random(0)
    clips: Clips = []
    for number in [
        n for _ in range(given.epochs) for n in chance.sample(range(len(files)), len(files))
    ]:
        start = chance.randrange(lengths[number] - (FRAMES - 1) * STRIDE)
        clips.append((number, list(range(start, start + FRAMES * STRIDE, STRIDE))))
    local = [str(file) for file in files]
    urls = [f"{url}/{file.relative_to(folder.parent)}" for file in files]
    contenders: dict[str, tuple[Callable[[Clips], None], Clips]] = {
        "local": (partial(load, local, given.device), clips),
        "remote": (partial(load, urls, given.device), clips),
    }
    for threads in given.torchcodec_threads if folder.name == "unpacked" else ():
        some = clips[: 16 * threads]  # It is slow.
        contenders[f"TorchCodec x{threads}"] = partial(load_with_torchcodec, urls, threads), some
    runs: dict[str, list[tuple[float, ...]]] = {name: [] for name in contenders}
    if given.device != "cpu":
        load(local, given.device, clips)  # It starts CUDA and makes the NVDEC sessions.
    for repeat in range(given.repeats):
        # With new ETags, nothing that the last repeat has left in memory is used.
        for file in folder.rglob("*"):
            os.utime(file, (repeat, repeat))
        for name, (run, taken) in contenders.items():
            start_time, start_cpu = time.perf_counter(), time.process_time()
            run(taken)
            seconds, cpu = time.perf_counter() - start_time, time.process_time() - start_cpu
            for pipe in pipes:
                pipe.send(True)
            requests, sent = map(sum, zip(*(pipe.recv() for pipe in pipes), strict=True))
            needed = sum(needs[number % len(needs)](frames) for number, frames in taken)
            count = len(taken)
            runs[name].append((count / seconds, 1e3 * cpu / count, requests / count, sent / needed))
    for name, results in runs.items():
        rate, cpu, requests, share = map(statistics.median, zip(*results, strict=True))
        print(
            f"{folder.name:9}{name:15}{rate:7.1f} clips/s ({min(results)[0]:.1f} to "
            f"{max(results)[0]:.1f}){cpu:7.1f} ms CPU{requests:6.1f} requests a clip"
            f"{share:6.2f} x the needed bytes",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--copies", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=1, help="clips from each video")
    parser.add_argument("--kinds", nargs="+", default=["packed", "unpacked"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--torchcodec-threads", type=int, nargs="*", default=[1, 8])
    parser.add_argument("--server-cores", type=int, default=1)
    given = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    if given.torchcodec_threads:
        import torchcodec.decoders  # noqa: F401  (It is slow to load, which must not be timed.)
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        for copy in range(given.copies):
            shutil.copytree(
                given.folder, top / "unpacked" / f"{copy:04}", copy_function=shutil.copyfile
            )
        pack = ["reelfeed", "pack", given.folder, "-o", top / "one", "--device", "cpu"]
        subprocess.run(pack, check=True, capture_output=True)
        # Each copy is a set with an index of its own, which spares encoding them all.
        for copy in range(given.copies):
            shutil.copytree(top / "one", top / "packed" / f"{copy:04}")
        port, pipes = 0, []
        for core in cores[-given.server_cores :]:
            ours, theirs = multiprocessing.Pipe()
            multiprocessing.get_context("spawn").Process(
                target=serve, args=(top, core, port, theirs), daemon=True
            ).start()
            port = ours.recv()
            pipes.append(ours)
        os.sched_setaffinity(0, cores[: -given.server_cores] or cores)
        for kind in given.kinds:
            measure(top / kind, f"http://127.0.0.1:{port}", pipes, given)


if __name__ == "__main__":
    main()
