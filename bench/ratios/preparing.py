"""The rows that prepare a data set. Commands are timed from launch to exit."""

import importlib
import json
import multiprocessing
import os
import re
import shutil
import tarfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ..harness.measuring import SESSIONS
from ..harness.videos import FFMPEG, RATE, output_of
from .setting import Rate, Row, Setting, ratio

PACKED_X264 = (
    "keyint=33:bframes=7:b-pyramid=none:b-adapt=0:ref=1:cabac=0:weightb=0:weightp=0"
    ":psy=0:aq-mode=0:qcomp=0.5:stitchable=1:cpu-independent=1"
)
CLIP_PRESET, CLIP_CRF = "veryfast", 22  # As PySceneDetect splits a video.
SHOT_FRAMES = 120


def timed(out: Path, work: Callable[[], object], frames: Callable[[], int]) -> Rate:
    """`frames` counts what the work wrote to the folder `out`, after the clock has stopped."""

    def rate() -> float:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        began = time.perf_counter()
        work()
        seconds = time.perf_counter() - began
        return frames() / seconds

    return rate


def frames_in(file: Path) -> int:
    entries = ("-select_streams", "v", "-show_entries", "stream=nb_frames", "-of", "csv=p=0")
    return int(output_of("ffprobe", "-v", "error", *entries, file).strip(b", \n"))


def x264_settings(file: Path) -> set[bytes]:
    """As x264 notes them in the stream, without its numbers of threads."""
    noted = re.search(rb"options: ([^\0]*)", file.read_bytes())
    return {each for each in noted[1].split() if b"threads" not in each} if noted else set()


def packing(setting: Setting) -> dict[str, Rate]:
    video, out = setting.video("hd"), setting.work / "out"
    links = setting.links([video.file], min(setting.copies, 100))
    ours = x264_settings(setting.packed("packed-hd", [video.file])[0])

    def encode(number: int) -> None:
        flags = "-vf scale=-2:256:flags=bilinear -c:v libx264 -threads 1 -crf 22 -x264-params"
        source = ("-threads", 1, "-filter_threads", 1, "-i", video.file)
        output_of(*FFMPEG, *source, *flags.split(), PACKED_X264, out / f"{number}.mp4")

    def ffmpeg() -> None:
        """One file for each core, so that all cores work until the end."""
        with ThreadPoolExecutor(setting.cores) as pool:
            list(pool.map(encode, range(setting.cores)))

    def frames(files: int) -> int:
        if differing := ours ^ x264_settings(last := out / f"{files - 1}.mp4"):
            raise RuntimeError(f"x264's settings differ in {sorted(differing)}")
        return len(list(out.glob("*.mp4"))) * frames_in(last)

    pack = partial(setting.reelfeed, "pack", *links, "-o", out)
    return {
        "reelfeed": timed(out, pack, lambda: frames(len(links))),
        "ffmpeg": timed(out, ffmpeg, lambda: frames(setting.cores)),
    }


def manifest_frames(manifest: Path) -> int:
    rows = map(json.loads, manifest.read_text().splitlines())
    return sum(row["stop_frame"] - row["first_frame"] for row in rows if not row["dropped"])


def scenes(setting: Setting) -> dict[str, Rate]:
    long, out = setting.video("long"), setting.work / "out"
    library = importlib.import_module("reelfeed")
    library.Video(long.original.file, device=setting.device).scenes()  # It starts the device.

    def ceiling() -> float:
        brief = ("--sessions", 2 * SESSIONS, "--seconds", setting.seconds / 2, "--repeats", 1)
        table = setting.reelfeed("bench", "decode", long.original.file, *brief, "--format", "json")
        return float(json.loads(table)["rows"][0]["rate"])

    def in_python() -> float:
        began = time.perf_counter()
        with library.Video(long.file, device=setting.device) as video:
            frames = sum(stop - first for first, stop in video.scenes())
        return float(frames / (time.perf_counter() - began))

    flags = ("--split", "scenes", "--manifest", manifest := out / "scenes.jsonl")
    command = partial(setting.reelfeed, "run", long.file, *flags)
    return {
        "ceiling": ceiling,
        "Video.scenes": in_python,
        "command": timed(out, command, lambda: manifest_frames(manifest)),
    }


def film(setting: Setting) -> Path:
    """A shot from each of the clips, at the size of the 1080p video."""
    size, files = "x".join(map(str, setting.video("hd").size)), setting.originals()
    shot = f"trim=end_frame={SHOT_FRAMES},scale=s={size},setsar=1,format=yuv420p"
    graph = "".join(f"[{n}:v]{shot}[s{n}];" for n in range(len(files)))
    graph += "".join(f"[s{n}]" for n in range(len(files)))
    graph += f"concat=n={len(files)},setpts=N/{RATE}/TB"
    flags = f"-an -r {RATE} -c:v libx264 -preset veryfast -b:v 5M -g 60 -sc_threshold 0".split()
    inputs = [word for file in files for word in ("-i", file)]
    return setting.encode("film.mp4", *inputs, "-filter_complex", graph, *flags)


def cut_with_pyscenedetect(file: Path, out: Path) -> None:
    importlib.import_module("cv2").setNumThreads(1)
    peer = importlib.import_module("scenedetect")
    encoder = f"-c:v libx264 -threads 1 -preset {CLIP_PRESET} -crf {CLIP_CRF}".split()
    with tarfile.open(out / f"{file.stem}.tar", "w") as shard:
        for start, end in peer.detect(str(file), peer.ContentDetector(), start_in_scene=True):
            seek = ("-ss", max(start.frame_num - 0.25, 0) / RATE)
            source = ("-threads", 1, "-filter_threads", 1, *seek, "-i", file)
            part = ("-frames:v", end.frame_num - start.frame_num, "-fps_mode", "passthrough")
            clip = out / f"{file.stem}_{start.frame_num}.mp4"
            output_of(*FFMPEG, *source, *part, "-vf", "scale=-2:480:flags=bilinear", *encoder, clip)
            shard.add(clip, clip.name)


def curating(setting: Setting) -> dict[str, Rate]:
    source, out = film(setting), setting.work / "out"
    os.environ["OPENCV_FFMPEG_THREADS"] = "1"

    def pyscenedetect() -> None:
        """One film for each core, so that all cores work until the end."""
        files = setting.links([source], setting.cores)
        with ProcessPoolExecutor(setting.cores, multiprocessing.get_context("spawn")) as pool:
            list(pool.map(partial(cut_with_pyscenedetect, out=out), files))

    flags = ("--split", "scenes", "--drop", "black,static", "--ops", "resize=480")
    encoder = ("--preset", CLIP_PRESET, "--crf", CLIP_CRF)
    outputs = ("-o", out / "%05d.tar", "--manifest", manifest := out / "clips.jsonl")
    links = setting.links([source], min(setting.copies, 2 * setting.cores))
    command = partial(setting.reelfeed, "run", *links, *flags, *encoder, *outputs)
    return {
        "reelfeed": timed(out, command, lambda: manifest_frames(manifest)),
        "PySceneDetect": timed(
            out, pyscenedetect, lambda: setting.cores * sum(map(frames_in, out.glob("0_*.mp4")))
        ),
    }


ROWS = {
    "packing": Row(packing, [ratio("pack over ffmpeg", "reelfeed", "ffmpeg", least=3)]),
    "scenes": Row(
        scenes,
        [
            ratio("Video.scenes() over decoding alone", "Video.scenes", "ceiling", least=0.9),
            ratio("the whole command over decoding alone", "command", "ceiling"),
        ],
    ),
    "curating": Row(
        curating,
        [ratio("to shards, over PySceneDetect with ffmpeg", "reelfeed", "PySceneDetect", least=3)],
    ),
}
