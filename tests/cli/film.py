"""A small film whose cuts, fades, flashes and pans are known."""

import json
from pathlib import Path

import numpy as np
from PIL import Image
from support import ffmpeg, made_once

RATE = 25
SIZE = (64, 48)


def shot(seed, frames, speeds=1):
    """A camera that moves over a smooth random picture, by `speeds` pixels a frame."""
    rng = np.random.default_rng(seed)
    coarse = (
        rng.integers(0, 150, (6, 80, 1)) + rng.integers(0, 40, (6, 80, 3)) + rng.integers(0, 60, 3)
    )
    wide = np.asarray(Image.fromarray(np.uint8(coarse)).resize((800, SIZE[1]), Image.BICUBIC))
    return np.float32(
        [wide[:, x : x + SIZE[0]] for x in np.cumsum(np.broadcast_to(speeds, frames))]
    )


def encode(path, frames, *arguments):
    """With a tone that rises, so that a part of the sound tells where it is from."""
    source = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "{}x{}".format(*SIZE), "-r", RATE)
    tone = f"aevalsrc=sin(2*PI*(200*t+20*t*t)):s=8000:d={len(frames) / RATE}"
    video = ("-pix_fmt", "yuv420p", "-preset", "veryfast", "-crf", 14, "-sc_threshold", 0, "-g", 20)
    pixels = np.uint8(np.clip(frames, 0, 255)).tobytes()
    ffmpeg(*source, "-i", "-", "-f", "lavfi", "-i", tone, *video, *arguments, path, input=pixels)


def transitions(name="transitions.mp4", *arguments):
    """Cuts at 45 and 90, a fade through black around 130, and a cross-fade from 160 to 172."""
    ramp = np.linspace(0, 1, 12)[:, None, None, None]
    flashes = shot(1, 45)
    flashes[10] = 255
    flashes[25:28] += np.float32([160, 100, 50])[:, None, None, None]
    pan = shot(2, 45, [1] * 15 + [12] * 12 + [1] * 18)
    out, into, last = shot(3, 40), shot(4, 42), shot(5, 40)
    out[-12:] *= ramp[::-1]
    into[:12] *= ramp
    into[-12:] += (last[:12] - into[-12:]) * ramp
    frames = np.concatenate([flashes, pan, out, into, last[12:]])
    return made_once(name, lambda path: encode(path, frames, *arguments))


FOUR_SCENES = [(0, 30), (30, 45), (45, 65), (65, 90)]


def four_scenes():
    """The second is black, and the third is still."""
    frames = np.concatenate([shot(1, 30), 0 * shot(2, 15), shot(3, 20, 0), shot(4, 25)])
    return made_once("four-scenes.mp4", lambda path: encode(path, frames))


def rows_of(manifest):
    return [json.loads(line) for line in Path(manifest).read_text().splitlines()]
