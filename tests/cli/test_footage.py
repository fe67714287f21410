"""Real camera footage, which is not part of the project."""

import os
from pathlib import Path

import numpy as np
import pytest
import reference as ref
from PIL import Image
from support import ROOT, ffmpeg_rgb, psnr, rgb

CLIP = Path(
    os.environ.get("REELFEED_TEST_FOOTAGE", ROOT / "../shared/footage/dog_1080p.mp4")
).resolve()
SIZE = (1920, 1080)
pytestmark = pytest.mark.skipif(
    not CLIP.exists(), reason="REELFEED_TEST_FOOTAGE names no 1080p clip"
)


def test_count_and_colours(device):
    frames = rgb(CLIP, size=SIZE, device=device)
    theirs = ffmpeg_rgb(CLIP, SIZE)
    assert len(frames) == len(theirs)
    # Neighbouring frames are under 40 dB apart.
    assert min(map(psnr, frames[:, ::4], theirs[:, ::4])) > 45
    assert abs(frames[0] - ref.clamp(ref.decode(CLIP, SIZE)[0])).max() <= 0.65


@pytest.mark.parametrize("size", [(224, 224), (640, 360)])
def test_resize_against_pillow(size, device):
    (whole,) = ref.decode(CLIP, SIZE)
    (got,) = rgb(
        CLIP, "--frames", 0, "--ops", "resize={}x{}".format(*size), size=size, device=device
    )
    assert abs(got - ref.clamp(ref.resize(whole, *size))).max() <= 1
    pillow = ref.by_pillow(lambda image: image.resize(size, Image.BILINEAR))(whole)
    assert psnr(got, np.asarray(pillow)) >= 45
