"""Measures what `reelfeed pack` costs and gains. docs/packing.md has the method and the figures.

python3 -m bench.packing FOOTAGE WORK [size] [speed] [model] [start]
"""

import argparse
import math
import os
import subprocess
import time
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import reelfeed

FFMPEG = ("ffmpeg", "-nostdin", "-v", "error", "-y")
PACKINGS: dict[str, dict[str, Any]] = {
    "packed": {},
    "packed-crf20": {"crf": 20},
    "fast-decode": {"fast_decode": True},
}
# The ordinary encode has CRF 23. The others tell its size at any PSNR between them.
ORDINARY_CRFS = (20, 23, 26)
CLIPS = {"sequence_length": 8, "stride": 4, "sampling": "random", "ops": "crop=224x224"}
EMBEDDED_FRAMES = 12
MANY_FILES = 100_000


def encode(source: Path, target: Path, *flags: object) -> None:
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        plain = ("-an", "-fps_mode", "passthrough", "-pix_fmt", "yuv420p", "-c:v", "libx264")
        command = (*FFMPEG, "-i", source, *plain, "-threads", 1, *flags, target)
        subprocess.run(list(map(str, command)), check=True)


def prepare(footage: Path, work: Path) -> list[str]:
    """Makes a lossless copy of each video at 256p, and all others from that."""
    names = []
    for source in sorted(footage.glob("*.mp4")):
        original = work / "original" / source.name
        encode(source, original, "-vf", "scale=-2:256,setsar=1", "-qp", 0, "-preset", "ultrafast")
        for crf in ORDINARY_CRFS:
            encode(original, work / f"crf{crf}" / source.name, "-crf", crf)
        names.append(source.name)
    for name, options in PACKINGS.items():
        reelfeed.pack(work / "original", work / name, resume=True, threads=1, **options)
    return names


def luma(file: Path) -> npt.NDArray[np.uint8]:
    flags = ("-vf", "extractplanes=y", "-fps_mode", "passthrough", "-f", "rawvideo", "-")
    done = subprocess.run([*FFMPEG, "-i", str(file), *flags], check=True, capture_output=True)
    return np.frombuffer(done.stdout, np.uint8)


def measure_size(work: Path, names: list[str]) -> None:
    totals = {packing: np.zeros(2) for packing in PACKINGS}
    for name in names:
        original = luma(work / "original" / name)
        points = {}
        for folder in (*(f"crf{crf}" for crf in ORDINARY_CRFS), *PACKINGS):
            file = work / folder / name
            error = np.mean(np.square(luma(file).astype(np.float32) - original), dtype=np.float64)
            points[folder] = (10 * math.log10(255**2 / error), file.stat().st_size)
        curve = np.array(sorted(points[f"crf{crf}"] for crf in ORDINARY_CRFS))
        for packing, total in totals.items():
            psnr, size = points[packing]
            equal = math.exp(np.polyval(np.polyfit(curve[:, 0], np.log(curve[:, 1]), 1), psnr))
            total += (size, equal)
            print(
                f"{name}, {packing}: {psnr:.2f} dB (ordinary {points['crf23'][0]:.2f}), "
                f"{size / equal:.2f} times the bytes at equal PSNR"
            )
    for packing, (packed, ordinary) in totals.items():
        print(f"all, {packing}: {packed / ordinary:.2f} times the bytes at equal PSNR")


def measure_speed(work: Path, names: list[str], device: str, threads: int | None) -> None:
    """On the CPU it counts CPU time, so that other programs matter less."""
    clock = time.process_time if device == "cpu" else time.perf_counter
    copies = 16 if device == "cpu" else 512
    rates: dict[str, list[float]] = {}
    for repeat in range(3):
        for folder in ("crf23", *PACKINGS):
            # With a name of its own for each clip, no two clips share a pass over a GOP.
            files = [
                work / "links" / folder / f"{n}-{name}" for n in range(copies) for name in names
            ]
            for file in files:
                file.parent.mkdir(parents=True, exist_ok=True)
                if not file.exists():
                    os.link(work / folder / file.name.split("-", 1)[1], file)
            options = CLIPS | {"batch_size": 32, "seed": repeat, "device": device}
            with reelfeed.Loader(files, **options, threads=threads) as loader:  # type: ignore[arg-type]
                list(loader)
                start, before = clock(), sum(loader.stats().decoders.values())
                for _ in range(1 if folder == "crf23" else 4):
                    list(loader)
                seconds, stats = clock() - start, loader.stats()
            rates.setdefault(folder, []).append((sum(stats.decoders.values()) - before) / seconds)
            print(
                f"{folder}: {rates[folder][-1]:.0f} frames/s, "
                f"{stats.pictures_per_clip:.1f} pictures a clip"
            )
    for packing in PACKINGS:
        gains = sorted(np.divide(rates[packing], rates["crf23"]))
        print(f"{packing}: {gains[1]:.2f} times as fast ({gains[0]:.2f} to {gains[2]:.2f})")


def measure_model(work: Path, names: list[str]) -> None:
    import torch
    import torchvision
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    model = torchvision.models.resnet18().eval()
    model.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    classifier, model.fc = model.fc, torch.nn.Identity()
    mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

    def embed(folder: str, shift: int = 0) -> torch.Tensor:
        clips = []
        for name in names:
            file = work / folder / name
            with reelfeed.Video(
                file,
                ops="crop=224x224",
                dtype="float32",
                layout="TCHW",
                mean=mean,
                std=std,
                device="cpu",
            ) as video:
                # A step of 19 meets each kind of packed frame about as often as it occurs.
                numbers = [(19 * n + shift) % len(video) for n in range(EMBEDDED_FRAMES)]
                clips.append(torch.from_dlpack(video[numbers]))
        with torch.no_grad():
            return torch.cat([model(clip) for clip in clips])

    original = embed("original")
    others = {folder: embed(folder) for folder in ("crf23", *PACKINGS)}
    for folder, found in (others | {"the original's next frame": embed("original", 1)}).items():
        cosines = torch.cosine_similarity(original, found)
        same = (classifier(original).argmax(1) == classifier(found).argmax(1)).sum()
        print(
            f"{folder}: cosine {cosines.mean():.4f} on average, {cosines.min():.4f} at least; "
            f"the same class for {same} of {len(found)}"
        )


def stored(*numbers: int) -> bytes:
    """As docs/formats.md has them, for numbers that are not negative."""
    out = bytearray()
    for number in numbers:
        bits = 2 * number
        while bits > 127:
            out.append(bits & 127 | 128)
            bits >>= 7
        out.append(bits)
    return bytes(out)


def stored_text(text: str) -> bytes:
    return stored(len(text), *text.encode())


def multiply(single: Path, name: str, many: Path) -> None:
    """Turns a packed set of one video into one of many links to it, with the index of those."""
    index = (single / ".reelfeed-index").read_bytes()
    first, table_offset = index.index(b"\n") + 1, int(index[-16:])
    record, entry = index[first:table_offset], index[table_offset:-24]
    magic, _, rest = record.partition(b"\n")
    fields = rest[8:].removeprefix(stored_text(name))
    middle = entry.removeprefix(stored_text(name)).removesuffix(stored(first, len(record)))
    many.mkdir()
    with (many / ".reelfeed-index").open("wb") as out:
        out.write(index[:first])
        table = bytearray()
        for number in range(MANY_FILES):
            file = many / f"class{number % 400}" / f"{number:011}.mp4"
            file.parent.mkdir(exist_ok=True)
            if number % 50_000 == 0:  # A file system limits the links to one file.
                file.write_bytes((single / name).read_bytes())
                linked = file
            else:
                os.link(linked, file)
            key = stored_text(str(file.relative_to(many)))
            record = b"%s\n%08x%s" % (magic, zlib.crc32(key + fields), key + fields)
            table += key + middle + stored(out.tell(), len(record))
            out.write(record)
        out.write(table + b"%08x%016d" % (zlib.crc32(table), out.tell()))


def measure_start(work: Path, name: str, device: str) -> None:
    many = work / "many"
    if not many.exists():
        reelfeed.pack(work / "original" / name, work / "single", resume=True)
        multiply(work / "single", name, many)
    index, hidden = many / ".reelfeed-index", many / ".hidden"

    def measure(title: str, **options: object) -> None:
        began, used = time.perf_counter(), time.process_time()
        given = CLIPS | {"batch_size": 32, "shuffle": True, "device": device} | options
        with reelfeed.Loader(many, **given) as loader:  # type: ignore[arg-type]
            next(iter(loader))
            seconds, used = time.perf_counter() - began, time.process_time() - used
        print(f"{title}: the first batch after {seconds:.2f} s, and {used:.2f} s of CPU time")

    for _ in range(3):
        measure("random clips", sampling="random")
        measure("windows", sampling="windows")
        measure("windows by time", sampling="windows", fps=10)
        measure("buckets", ops="", buckets=[(320, 192), (192, 320)])
    index.rename(hidden)
    try:
        measure("windows without the set index", sampling="windows")
    finally:
        hidden.rename(index)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path, help="a folder of MP4 files, wider than high")
    parser.add_argument("work", type=Path, help="a folder that keeps the encoded copies")
    parser.add_argument("parts", nargs="+", choices=["size", "speed", "model", "start"])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    names = prepare(arguments.footage, arguments.work)
    if "size" in arguments.parts:
        measure_size(arguments.work, names)
    if "speed" in arguments.parts:
        measure_speed(arguments.work, names, arguments.device, arguments.threads)
    if "model" in arguments.parts:
        measure_model(arguments.work, names)
    if "start" in arguments.parts:
        measure_start(arguments.work, names[0], arguments.device)


if __name__ == "__main__":
    main()
