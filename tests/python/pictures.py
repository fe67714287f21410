"""Lossless pictures for the tests of operations."""

import functools

import numpy as np
import pytest
from support import ffmpeg, made_once

reelfeed = pytest.importorskip("reelfeed", reason="this build has no Python package")

WIDTH, HEIGHT = 53, 38


@functools.cache
def scenes():
    """Two frames of waves and noise. Their means and ranges differ, as do their channels'."""
    rng = np.random.default_rng(1)
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    waves = np.stack([np.sin(x / 7 + y / 19), np.cos(y / 5 - x / 23), np.sin(x * y / 300)], -1)
    frames = [
        mean + waves * reach + rng.uniform(-15, 15, waves.shape)
        for mean, reach in (((140, 120, 100), (95, 80, 60)), ((70, 90, 60), (40, 60, 35)))
    ]
    return np.stack(frames).round().astype(np.uint8)


def lossless(name, frames, *options):
    size = "{2}x{1}".format(*frames.shape)
    source = ("-f", "rawvideo", "-pix_fmt", "rgb24" if frames.ndim == 4 else "gray", "-s", size)
    options = options or ("-c:v", "ffv1")
    return made_once(
        name, lambda path: ffmpeg(*source, "-i", "-", *options, path, input=frames.tobytes())
    )


def scene_file():
    return lossless("scenes.mkv", scenes())


def on_host(tensor):
    """As an array, from any device."""
    return np.array(tensor.cpu())


def batch_of(ops, count, device="cpu", frames=(0,), file=None, **options):
    """`count` clips of the same frames, each with draws of its own."""
    file = file or scene_file()
    clips = [(0, frames)] * count
    with reelfeed.Loader(
        [file], clips=clips, batch_size=count, ops=ops, device=device, threads=1, **options
    ) as loader:
        return next(iter(loader))


def drawn(*arguments, **options):
    return on_host(batch_of(*arguments, **options).frames)
