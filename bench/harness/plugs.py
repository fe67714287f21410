"""Each library's own video loading beside the same with reelfeed plugged in.

Every round runs both in new processes, in turn, on the cores that this process may use.
"""

import argparse
import importlib
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy

Work = Callable[[], tuple[int, Any]]
"""Returns the number of frames that it loaded, and some of their pixels from 0 to 255."""


def qwen(video: Path, device: str | None) -> Work:
    library = importlib.import_module("qwen_vl_utils")
    if device:
        importlib.import_module("reelfeed.qwen_vl_utils").enable(device=device)
    messages = [{"role": "user", "content": [{"type": "video", "video": str(video)}]}]

    def work() -> tuple[int, Any]:
        _, (frames,) = library.process_vision_info(messages)
        return len(frames), frames[-1].cpu()

    return work


def transformers(video: Path, device: str | None) -> Work:
    library = importlib.import_module("transformers")
    processor = library.Qwen2VLVideoProcessor(
        do_sample_frames=True, fps=2, cap_pixels_per_frame=True
    )
    if device:
        importlib.import_module("reelfeed.transformers").enable(device=device)

    def work() -> tuple[int, Any]:
        result = processor(videos=str(video), return_tensors="pt")
        levels = result["pixel_values_videos"][-1000:].cpu() * 255 * max(processor.image_std)
        return processor.temporal_patch_size * int(result["video_grid_thw"][0, 0]), levels

    return work


def vllm(video: Path, device: str | None) -> Work:
    media = importlib.import_module("vllm.multimodal.media")
    if device:
        importlib.import_module("reelfeed.vllm").register()
    how = {"backend": "reelfeed", "device": device} if device else {}
    reader = media.VideoMediaIO(media.ImageMediaIO(), **how)

    def work() -> tuple[int, Any]:
        frames, _ = reader.load_bytes(video.read_bytes()).media
        return len(frames), frames[-1].cpu() if device == "cuda" else frames[-1]

    return work


def ray(video: Path, device: str | None) -> Work:
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    library = importlib.import_module("ray")
    cores = len(os.sched_getaffinity(0))
    library.init("local", num_cpus=cores, include_dashboard=False, _node_ip_address="127.0.0.1")
    read = importlib.import_module("reelfeed.ray" if device else "ray.data").read_videos
    share = {"num_gpus": 1 / cores} if device == "cuda" else {}

    def work() -> tuple[int, Any]:
        count, first = 0, None
        for batch in read([str(video)] * cores, resize=(224, 224), **share).iter_batches():
            count += len(batch["frame"])
            for frame in batch["frame"][batch["frame_index"] == 0]:
                first = frame.copy()
        return count, first

    return work


def lerobot(root: Path, device: str | None) -> Work:
    library = importlib.import_module("lerobot.datasets.lerobot_dataset")
    dataset = library.LeRobotDataset("local/set", root)
    cameras, step = dataset.meta.video_keys, 1 / dataset.fps
    deltas = {camera: [-step, 0] for camera in cameras} | {"action": [step * i for i in range(16)]}
    how = {"batch_size": 32, "shuffle": True}
    if device:
        plug = importlib.import_module("reelfeed.lerobot")
        loader = plug.Loader(root, delta_timestamps=deltas, device=device, **how)
    else:
        dataset = library.LeRobotDataset("local/set", root, delta_timestamps=deltas)
        how |= {"num_workers": len(os.sched_getaffinity(0)), "persistent_workers": True}
        loader = importlib.import_module("torch.utils.data").DataLoader(dataset, **how)

    def work() -> tuple[int, Any]:
        count, first = 0, None
        for batch in loader:
            count += 2 * len(cameras) * len(batch["index"])
            for frames in batch[cameras[0]][batch["index"] == 1]:
                first = 255 * frames.cpu()
        return count, first

    return work


LIBRARIES = {function.__name__: function for function in (qwen, transformers, vllm, ray, lerobot)}


def cpu_seconds() -> float:
    """Of this process and of all that it has started."""
    this = importlib.import_module("psutil").Process()
    return float(sum(sum(each.cpu_times()[:4]) for each in (this, *this.children(recursive=True))))


def measure(
    library: str, source: Path, device: str | None, seconds: float
) -> tuple[float, int, Any, float]:
    """The rate, after a first run that is not timed; the frames of a run; their sample; and the
    frames for each second of CPU time."""
    work = LIBRARIES[library](source, device)
    count, pixels = work()
    used, began, frames = cpu_seconds(), time.monotonic(), 0
    while time.monotonic() - began < seconds:
        frames += work()[0]
    rate = frames / (time.monotonic() - began)
    return rate, count, numpy.asarray(pixels, "float64"), frames / (cpu_seconds() - used)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.harness.plugs", description=__doc__)
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("source", type=Path, help="a video or, for lerobot, a data set")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu", help="reelfeed's")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()

    def in_new_process(device: str | None) -> tuple[float, int, Any, float]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(
                measure, given.library, given.source.resolve(), device, given.seconds
            ).result()

    rounds = [(in_new_process(None), in_new_process(given.device)) for _ in range(given.repeats)]
    (_, count, theirs, _), (_, own_count, ours, _) = rounds[0]
    if (count, theirs.shape) != (own_count, ours.shape):
        raise SystemExit(
            f"{count} frames of {theirs.shape}, but reelfeed gave {own_count} of {ours.shape}"
        )
    error = numpy.mean((theirs - ours) ** 2)
    print(f"{given.library}: {10 * numpy.log10(255**2 / error) if error else numpy.inf:.1f} dB")
    for place, unit in ((0, "second"), (3, "second of CPU time")):
        pairs: Any = [(plain[place], plugged[place]) for plain, plugged in rounds]
        ratios = [own / plain for plain, own in pairs]
        rates = [statistics.median(side) for side in zip(*pairs, strict=True)]
        print(
            f"frames a {unit}: {rates[0]:.1f}, and {rates[1]:.1f} with reelfeed; ratio "
            f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        )


if __name__ == "__main__":
    main()
