"""Each chain of operators runs on reelfeed's layer and on the real DALI, on the CPU."""

import importlib

import numpy as np
import pytest
import reelfeed
from scenery import psnr, scenery

pytest.importorskip("nvidia.dali")

LENGTH = 2
IMAGENET = "mean=[124, 116, 104], std=[58, 57, 57]"
# `v` is the reader's frames. With each chain stands the range of its results.
CHAINS = {
    "fn.resize(v, resize_x=100, resize_y=50)": 255,
    "fn.resize(v, resize_shorter=60, interp_type=types.INTERP_CUBIC)": 255,
    "fn.resize(v, resize_longer=240, antialias=False, dtype=types.FLOAT)": 255,
    "fn.resize(v, size=(90, 160), mode='not_larger', interp_type=types.INTERP_LANCZOS3)": 255,
    "fn.crop(v, crop=(51, 33))": 255,
    "fn.crop(v, crop_h=51, crop_w=33, rounding='truncate')": 255,
    "fn.crop(v, crop=(51, 33), crop_pos_x=1.0, crop_pos_y=0.0)": 255,
    "fn.transpose(fn.flip(v, vertical=1), perm=[3, 0, 1, 2])": 255,
    "fn.flip(v, horizontal=fn.random.coin_flip(probability=1))": 255,
    f"fn.crop_mirror_normalize(v, {IMAGENET}, mirror=1, output_layout='FCHW')": 4.4,
    "fn.crop_mirror_normalize(v, std=255, scale=2, shift=-1, output_layout='FHWC')": 2,
    f"fn.crop_mirror_normalize(fn.resize(v, resize_shorter=90), crop=(64, 64), {IMAGENET}, "
    "dtype=types.FLOAT16, output_layout='CFHW')": 4.4,
}


def run(package, chain, batch_size=1):
    """DALI gets reelfeed's frames, so that only the operators are compared."""
    dali = importlib.import_module(f"{package}.dali")
    file = scenery(160, 120, LENGTH)

    @dali.pipeline_def(batch_size=batch_size, num_threads=1, device_id=None, seed=1)
    def graph():
        if package == "reelfeed":
            how = {"filenames": [file] * batch_size, "sequence_length": LENGTH, "device": "cpu"}
            frames = dali.fn.readers.video(**how)
        else:
            clip = reelfeed.Video(file, device="cpu")[:].numpy()
            frames = dali.fn.external_source(lambda: [clip] * batch_size, layout="FHWC")
        return eval(chain, {"fn": dali.fn, "types": dali.types, "v": frames})

    return graph().run()[0].as_array()


@pytest.mark.parametrize("chain", CHAINS)
def test_a_chain_gives_the_same_pixels(chain):
    ours, theirs = run("reelfeed", chain), run("nvidia", chain)
    assert ours.dtype == theirs.dtype
    assert psnr(ours, theirs, peak=CHAINS[chain]) >= 45


def test_random_crops_and_mirrors_come_as_often():
    place = "fn.random.uniform(range=(0.0, 1.0))"
    chain = (
        f"fn.crop_mirror_normalize(v, crop=(112, 152), crop_pos_x={place}, crop_pos_y={place}, "
        "mirror=fn.random.coin_flip(probability=0.25), output_layout='FHWC')"
    )
    whole = run("reelfeed", "v")[0, 0].astype(float)
    choices = [(y, x, step) for y in range(9) for x in range(9) for step in (1, -1)]
    crops = np.array([whole[y : y + 112 : 8, x : x + 152][:, ::step] for y, x, step in choices])
    means = []
    for package in ("reelfeed", "nvidia"):
        frames = run(package, chain, 200)[:, 0, ::8]
        found = [choices[abs(crops - frame).sum((1, 2, 3)).argmin()] for frame in frames]
        means.append(np.mean(found, 0))
    # Three standard errors of the difference between two means of 200 draws.
    assert (abs(means[0] - means[1]) < (0.8, 0.8, 0.26)).all()
