"""Edits footage into a film with known cuts, fades, flashes and pans.

    python bench/scenes/film.py film.mp4 --seed 1 a.mp4 b.mp4@30,76

The numbers after @ are the first frames of the shots that a video has already. The truth is written
to film.json: for each transition, its kind and the first and last frame at which a cut is right.
"""

import argparse
import itertools
import json
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Frames = NDArray[np.float32]
WIDTH, HEIGHT, RATE = 160, 90, 25
RAW = ["-f", "rawvideo", "-pix_fmt", "rgb24"]


def shots_of(argument: str) -> list[NDArray[np.uint8]]:
    """The shots in a video's first 330 frames, at twice the film's size."""
    path, _, cuts = argument.partition("@")
    scale = f"scale={2 * WIDTH}:{2 * HEIGHT}"
    command = ["ffmpeg", "-v", "fatal", "-i", path, "-frames:v", "330", "-fps_mode", "passthrough"]
    pixels = subprocess.check_output([*command, "-vf", scale, *RAW, "-"])
    frames = np.frombuffer(pixels, np.uint8).reshape(-1, 2 * HEIGHT, 2 * WIDTH, 3)
    shots = np.split(frames, [int(cut) for cut in cuts.split(",") if cut])
    return [shot for shot in shots if len(shot) >= 30]


def pan(frames: NDArray[np.uint8], rng: np.random.Generator) -> Frames:
    """Moves a window of half the size by 5 to 25% of its width a frame, with or without blur."""
    steps = int(rng.integers(4, 21))
    start = int(rng.integers(15, len(frames) - steps - 14))
    blur = np.linspace(0, 0.5, 6) if rng.random() < 0.5 else np.zeros(1)
    tilt = rng.choice([0, 0.5, 1])
    shown = []
    for n, frame in enumerate(frames):
        places = np.clip((n + blur - start) / steps, 0, 1)
        corners = zip(
            (places * HEIGHT * tilt).astype(int), (places * WIDTH).astype(int), strict=True
        )
        shown.append(np.mean([frame[y : y + HEIGHT, x : x + WIDTH] for y, x in corners], axis=0))
    return np.array(shown, np.float32)


def flash(frames: Frames, rng: np.random.Generator) -> None:
    """Adds a white or a bright flash, which ends at once or dies away."""
    start, length = int(rng.integers(22, len(frames) - 26)), int(rng.integers(1, 5))
    strength, decay = rng.choice([0.4, 0.7, 1]), rng.choice([1, 0.6])
    gain = rng.random() < 0.5
    for n in range(length):
        frame, amount = frames[start + n], strength * decay**n
        frame += frame * 3 * amount if gain else (255 - frame) * amount
    frames.clip(0, 255, out=frames)


def take(shot: NDArray[np.uint8], rng: np.random.Generator) -> Frames:
    length = int(rng.integers(56, 90))
    there_and_back = np.abs((np.arange(length) + rng.integers(len(shot))) % (2 * len(shot) - 2))
    frames = shot[np.minimum(there_and_back, 2 * len(shot) - 2 - there_and_back)]
    effect = rng.choice(
        ["none", "pan", "flash", "dark", "bars", "repeats"], p=[0.3, 0.2, 0.26] + [0.08] * 3
    )
    if effect == "pan":
        return pan(frames, rng)
    small: Frames = sum(frames[:, y::2, x::2] / np.float32(4) for y in (0, 1) for x in (0, 1))  # type: ignore[assignment]
    if effect == "flash":
        flash(small, rng)
    elif effect == "dark":
        small *= 0.25
    elif effect == "bars":
        small[:, :12] = small[:, -12:] = 0
    elif effect == "repeats":
        small = small[np.arange(length) // 3 * 3]
    return small


def edit(shots: list[NDArray[np.uint8]], count: int, seed: int) -> tuple[bytes, list[object]]:
    rng = np.random.default_rng(seed)
    order = [shot for shot, _ in itertools.groupby(rng.integers(len(shots), size=2 * count))]
    done: list[bytes] = []
    truth: list[object] = []
    last = take(shots[order[0]], rng)
    for shot in order[1:count]:
        frames = take(shots[shot], rng)
        kind = rng.choice(["cut", "black", "white", "cross-fade"], p=[0.6, 0.2, 0.05, 0.15])
        length = 0 if kind == "cut" else int(rng.integers(5, 21))
        ramp = np.linspace(0, 1, length + 2, dtype=np.float32)[1:-1, None, None, None]
        begin = len(done) + len(last) - length
        if kind == "cross-fade":
            frames[:length] = frames[:length] * ramp + last[-length:] * (1 - ramp)
            last = last[:-length]
        elif kind != "cut":
            level = 0 if kind == "black" else 255
            last[-length:] += (level - last[-length:]) * ramp
            frames[:length] += (level - frames[:length]) * (1 - ramp)
            last = np.concatenate([last, np.full_like(last[: rng.integers(0, 9)], level)])
        done += [frame.round().astype(np.uint8).tobytes() for frame in last]
        truth.append([kind, begin, len(done) + length])
        last = frames
    return b"".join(done) + last.round().astype(np.uint8).tobytes(), truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("film", type=Path)
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--shots", type=int, default=150)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    shots = [shot for video in given.videos for shot in shots_of(video)]
    pixels, truth = edit(shots, given.shots, given.seed)
    source = [*RAW, "-s", f"{WIDTH}x{HEIGHT}", "-r", str(RATE), "-i", "-"]
    encoding = ["-pix_fmt", "yuv420p", "-preset", "veryfast", str(given.film)]
    subprocess.run(["ffmpeg", "-v", "error", "-y", *source, *encoding], input=pixels, check=True)
    given.film.with_suffix(".json").write_text(json.dumps(truth))


if __name__ == "__main__":
    main()
