"""Video to video, against ffmpeg with the same x264 settings."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measuring import FFMPEG, Bench, compare, whole_seconds

# Each is held to its own lossless result. 255 - RGB mirrors limited-range luma within 16..235,
# while ffmpeg's negate mirrors it within 0..255.
INVERSES = ("lutyuv=y=251-val:u=256-val:v=256-val", "negate")


def psnr_against(inverse: str, video: Path, source: Path) -> float:
    graph = ("-lavfi", f"[1]{inverse}[want];[0][want]psnr", "-f", "null", "-")
    command = ["ffmpeg", "-nostdin", "-nostats", "-i", str(video), "-i", str(source), *graph]
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return float(re.findall(r"average:(\S+)", log)[-1])


def video(bench: Bench, preset: str, frames: int) -> None:
    source = bench.first_part(frames) if frames else bench.long
    frames = bench.frames_of(source)
    print(f"{frames} frames of long.mp4 to H.264, preset {preset}, CRF 23")
    files = (bench.out / "ours.mp4", bench.out / "theirs.mp4")
    flags = ("--device", "cpu", "--preset", preset, "--crf", 23)
    x264 = ("-vf", "negate", "-c:v", "libx264", "-preset", preset, "-crf", 23)
    theirs, ours = [], []
    for _ in range(bench.repeats):
        bench.clear()
        theirs.append(frames / whole_seconds([(*FFMPEG, "-i", source, *x264, files[1])]))
        ours.append(frames / whole_seconds([bench.reelfeed(source, *flags, output="ours.mp4")]))
        if [bench.frames_of(file) for file in files] != [frames, frames]:
            raise RuntimeError("frames are missing")
    compare("ffmpeg", theirs, ours)
    print(
        f"  size: {files[0].stat().st_size / files[1].stat().st_size:.4f} of ffmpeg's", flush=True
    )
    with ThreadPoolExecutor() as pool:
        quality = list(pool.map(psnr_against, INVERSES, files, [source] * 2))
    print("  PSNR: ours {:.3f} dB, ffmpeg {:.3f} dB".format(*quality))
