"""The rows that measure a Loader. A clip is 8 frames at stride 4, cropped to 224x224."""

import functools
import importlib
import itertools
import multiprocessing
import random
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..harness import contenders, rows
from ..harness.measuring import SESSIONS
from ..harness.workers import Workers
from .setting import Figure, Rate, Row, Setting, ratio

SIDE = 224
CLIPS = {"sequence_length": 8, "stride": 4, "sampling": "random", "ops": f"crop={SIDE}x{SIDE}"}
BY_HAND = ("nvdec", "hybrid", "cpu")
CROP = f"random_resized_crop={SIDE}x{SIDE},random_hflip"
AUGMENTATIONS = {"jitter": "color_jitter=0.4:0.4:0.4:0.1", "RandAugment": "rand_augment=2:9"}
CAMERAS = {f"camera{n}": f"camera{n}" for n in range(6)}


def epochs(loader: Iterable[Any]) -> Iterator[Any]:
    return itertools.chain.from_iterable(itertools.repeat(loader))


def steady(step: Callable[[], int], seconds: float, wait: Callable[[], object] = int) -> float:
    """`step` returns its frames. Batches end in bursts, so a slow row also takes enough steps."""
    wait()
    began, frames, steps = time.perf_counter(), 0, 0
    while time.perf_counter() - began < seconds or steps < 12 * seconds:
        frames, steps = frames + step(), steps + 1
    wait()
    return frames / (time.perf_counter() - began)


def cameras_of(batch: Any) -> list[Any]:
    return list(batch.frames.values()) if isinstance(batch.frames, dict) else [batch.frames]


def loading(setting: Setting, files: Any, **given: Any) -> Rate:
    """The rate of a warm Loader. The first sample must be the one that the CPU gives."""
    library = importlib.import_module("reelfeed")
    options = CLIPS | {"batch_size": setting.batch_size, "shuffle": True} | given

    @functools.cache
    def expected() -> Any:
        on_cpu = {"device": "cpu", "decoder": "auto", "batch_size": 1, "memory": 1 << 28}
        with library.Loader(files, **options | on_cpu) as loader:
            return cameras_of(next(iter(loader)))[-1][0].numpy().astype(float)

    def rate() -> float:
        want = expected()
        library.empty_cache()  # No rate depends on the NVDEC sessions that an earlier one left.
        with library.Loader(files, **options, device=setting.device) as loader:
            length, batches = len(loader), epochs(loader)
            if np.abs(cameras_of(next(batches))[-1][0].numpy() - want).mean() > 1:
                raise RuntimeError("its pixels are not the CPU's")
            for _ in range(length - 1):
                next(batches)

            def step() -> int:
                return sum(int(np.prod(each.shape[:-3])) for each in cameras_of(next(batches)))

            steady(step, setting.seconds / 2)
            return steady(step, setting.seconds)

    return rate


def by_each_decoder(setting: Setting, sets: dict[str, list[Path]]) -> dict[str, Rate]:
    rates = {}
    for name, files in sets.items():
        links = setting.links(files)
        rates[name] = loading(setting, links)
        for decoder in BY_HAND if setting.device == "cuda" else ("cpu",):
            rates[f"{name}, {decoder}"] = loading(setting, links, decoder=decoder)
    return rates


def auto_figure(name: str) -> Figure:
    by_hand = (f"{name}, {decoder}" for decoder in BY_HAND)
    return ratio(f"auto over the best decoder: {name}", name, *by_hand, least=0.95)


def packed(setting: Setting) -> dict[str, Rate]:
    sets = {
        "ordinary": setting.ordinary(),
        "packed": setting.packed("packed", setting.originals()),
        "fast-decode": setting.packed("fast-decode", setting.originals(), "--fast-decode"),
    }
    return by_each_decoder(setting, sets)


def packed_hd(setting: Setting) -> dict[str, Rate]:
    files = [setting.video("hd").file]
    sets = {"1080p": files, "1080p packed": setting.packed("packed-hd", files)}
    rates = by_each_decoder(setting, sets)
    del rates["1080p, cpu"]  # At this size, the cores alone are far behind the decode engines.
    return rates


class CroppingTorchCodec(contenders.TorchCodec):
    """Its crop is a view, which costs nothing."""

    def resized(self, frames: Any, job: rows.Job) -> Any:
        return frames[:, :SIDE, :SIDE]


def torchcodec(setting: Setting) -> dict[str, Rate]:
    library = importlib.import_module("reelfeed")
    multiprocessing.set_forkserver_preload(["torch"])
    workers = Workers(CroppingTorchCodec, setting.build)
    ways = {
        "threads": contenders.Setting("cuda", callers=2 * SESSIONS),
        "processes": contenders.Setting("cuda", processes=SESSIONS),
        "cores": contenders.Setting("cpu", setting.cores),
    }
    dice = random.Random(0)

    def rate(lengths: dict[Path, int], way: contenders.Setting) -> float:
        files = dice.choices(list(lengths), k=4000)
        starts = [dice.randrange(lengths[file] - 28) for file in files]
        requests = [(file, range(n, n + 29, 4)) for file, n in zip(files, starts, strict=True)]
        for seconds in (setting.seconds / 4, setting.seconds):  # The first makes its decoders.
            job = rows.Job(rows.Row("", "", "crops"), requests, (SIDE, SIDE), None, 60, seconds)
            results = workers.run(job, way)
        if any(result.given != result.asked for result in results):
            raise RuntimeError("it gave too few frames")
        return sum(result.given / result.seconds for result in results)

    sets = {"ordinary": setting.ordinary(), "packed": setting.packed("packed", setting.originals())}
    rates = {"reelfeed": loading(setting, setting.links(sets["packed"]))}
    for name, files in sets.items():
        lengths = {file: len(library.Video(file, device="cpu")) for file in files}
        for title, way in ways.items():
            if way.device in ("cpu", setting.device):
                rates[f"{name}, {title}"] = functools.partial(rate, lengths, way)
    return rates


def torchcodec_figure(name: str, least: float) -> Figure:
    ways = (f"{name}, {way}" for way in ("threads", "processes", "cores"))
    return ratio(f"packed over TorchCodec on {name} files", "reelfeed", *ways, least=least)


def augmentation(setting: Setting) -> dict[str, Rate]:
    import torch
    from torchvision.transforms import v2

    files = setting.links(setting.packed("packed", setting.originals()))
    options = CLIPS | {"layout": "TCHW", "batch_size": setting.batch_size, "device": setting.device}
    with importlib.import_module("reelfeed").Loader(files, shuffle=True, **options) as loader:
        clips = torch.from_dlpack(next(iter(loader)).frames)

    def clip_by_clip(transform: Any) -> float:
        def step() -> int:
            return sum(len(transform(clip)) for clip in clips)

        step()
        return steady(step, setting.seconds / 2, getattr(torch, setting.device).synchronize)

    rates = {"plain": loading(setting, files, ops=CROP)}
    transforms = (v2.ColorJitter(0.4, 0.4, 0.4, 0.1), v2.RandAugment(2, 9))
    for (name, ops), transform in zip(AUGMENTATIONS.items(), transforms, strict=True):
        rates[name] = loading(setting, files, ops=f"{CROP},{ops}")
        rates[f"torchvision's {name}"] = functools.partial(clip_by_clip, transform)
    return rates


def cost_figure(name: str) -> Figure:
    return Figure(
        f"the time that {name} adds to a Loader's frame, over torchvision's",
        lambda rates: (1 / rates[name] - 1 / rates["plain"]) * rates[f"torchvision's {name}"],
        most=0.2,
    )


def sound(setting: Setting) -> dict[str, Rate]:
    library = importlib.import_module("reelfeed")
    files = setting.packed("packed", setting.originals())
    files = [file for file in files if library.Video(file, device="cpu").metadata.audio_streams]
    links = setting.links(files)
    return {"silent": loading(setting, links), "sound": loading(setting, links, audio=16000)}


def views(setting: Setting) -> dict[str, Rate]:
    links = setting.links(setting.ordinary())
    return {"one": loading(setting, links), "four": loading(setting, links, views=4)}


def cameras(setting: Setting) -> dict[str, Rate]:
    rates = {}
    for name in ("hevc-camera", "hevc-camera-no-b"):
        links = setting.links([setting.video(name).file], len(CAMERAS) * -(-setting.copies // 8))
        table = {key: list(map(str, links[n :: len(CAMERAS)])) for n, key in enumerate(CAMERAS)}
        whole_frames = {"sequence_length": 1, "ops": "", "batch_size": -(-setting.batch_size // 8)}
        rates[name] = loading(setting, table, path=CAMERAS, clips_per_video=2, **whole_frames)
    return rates


def videomae(setting: Setting) -> dict[str, Rate]:
    import torch
    from transformers import VideoMAEConfig, VideoMAEForPreTraining

    torch.set_num_threads(setting.cores)  # The step copies a large table on the host.
    config, device, size = VideoMAEConfig(), setting.device, 4 * setting.batch_size
    model = VideoMAEForPreTraining(config).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    # A tube mask hides the same nine tenths of the patches throughout a clip.
    patches = (SIDE // config.patch_size) ** 2
    hidden = torch.rand(size, patches).argsort(1) < int(0.9 * patches)
    mask = hidden.repeat(1, config.num_frames // config.tubelet_size).to(device)
    files = setting.links(setting.packed("packed", setting.originals()))
    options = CLIPS | {"sequence_length": config.num_frames, "ops": CROP, "layout": "TCHW"}
    options |= {"dtype": "float32", "mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
    options |= {"batch_size": size, "shuffle": True, "last_batch": "fill", "device": device}

    def train(batches: Iterator[Any]) -> float:
        losses = []

        def step() -> int:
            with torch.autocast(device, torch.bfloat16):
                loss = model(next(batches)["frames"], bool_masked_pos=mask).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.detach())
            return size * int(config.num_frames)

        wait = getattr(torch, device).synchronize
        steady(step, setting.seconds / 4, wait)
        rate = steady(step, 1.5 * setting.seconds, wait)
        if not torch.stack(losses).isfinite().all():
            raise RuntimeError("the loss is not finite")
        return rate

    def rate(stays: bool) -> float:
        with importlib.import_module("reelfeed.torch").Loader(files, **options) as loader:
            if not stays:
                return train(epochs(loader))
            batch = next(iter(loader))
        return train(itertools.repeat(batch))

    return {"one batch": lambda: rate(True), "Loader": lambda: rate(False)}


ROWS = {
    "packed": Row(
        packed,
        [
            ratio("packed over ordinary", "packed", "ordinary", least=3.5),
            ratio("fast-decode over ordinary", "fast-decode", "ordinary", least=5),
            *map(auto_figure, ("ordinary", "packed", "fast-decode")),
        ],
    ),
    "packed-hd": Row(
        packed_hd,
        [
            ratio("packed to 256p over 1080p", "1080p packed", "1080p", least=12),
            *map(auto_figure, ("1080p", "1080p packed")),
        ],
    ),
    "augmentation": Row(
        augmentation,
        [
            ratio("with jitter over without", "jitter", "plain", least=0.95),
            ratio("with RandAugment over without", "RandAugment", "plain", least=0.85),
            *map(cost_figure, AUGMENTATIONS),
        ],
    ),
    "sound": Row(sound, [ratio("with sound over without", "sound", "silent", least=0.85)]),
    "views": Row(views, [ratio("four views over one", "four", "one", least=2.2)]),
    "cameras": Row(
        cameras,
        [
            Figure("frames/s of six cameras", lambda rates: rates["hevc-camera"], least=800),
            Figure("the same without B-frames", lambda rates: rates["hevc-camera-no-b"], least=800),
        ],
    ),
    "videomae": Row(
        videomae,
        [
            Figure(
                "a step's time with a Loader, over that on one batch",
                lambda rates: rates["one batch"] / rates["Loader"],
                most=1.05,
            )
        ],
    ),
    "torchcodec": Row(
        torchcodec, [torchcodec_figure("ordinary", 8), torchcodec_figure("packed", 3)]
    ),
}
