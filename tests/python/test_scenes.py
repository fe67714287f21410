import itertools

import numpy as np
import pytest
from clips import damaged, reelfeed
from film import FOUR_SCENES, RATE, encode, four_scenes, shot, transitions
from support import ffmpeg


def test_cuts_and_fades_are_found_and_flashes_and_pans_are_not(device):
    scenes = reelfeed.Video(transitions(), device=device).scenes()
    assert scenes[:2] == [(0, 45), (45, 90)]
    (_, fade), (_, cross_fade), (_, end) = scenes[2:]
    assert 128 <= fade <= 132
    assert 163 <= cross_fade <= 169
    assert end == 200
    assert all(a[1] == b[0] for a, b in itertools.pairwise(scenes))
    # One task on one thread, with operations that would hide everything.
    options = {"threads": 1, "ops": "crop=2x2", "device": device}
    assert reelfeed.Video(transitions().read_bytes(), **options).scenes() == scenes


def test_lengths():
    video = reelfeed.Video(four_scenes())
    assert video.scenes() == FOUR_SCENES
    assert video.scenes(min_length=20 / RATE, max_length=1) == [(0, 25), (45, 65), (65, 90)]
    assert video.scenes(max_length=0.8) == [
        (0, 15),
        (15, 30),
        *FOUR_SCENES[1:3],
        (65, 78),
        (78, 90),
    ]
    for wrong in ({"min_length": -1}, {"max_length": 0}, {"min_length": 2, "max_length": 1}):
        with pytest.raises(reelfeed.UsageError, match="_length must be"):
            video.scenes(**wrong)


def test_plain_colours_repeated_frames_and_a_single_frame():
    colours = np.float32([(255, 0, 0), (0, 0, 255), (0, 0, 0), (255, 255, 255)])
    plain = 0 * shot(1, 48) + colours.repeat(12, 0)[:, None, None]
    encode("a.mp4", np.concatenate([plain, shot(2, 10, 5).repeat(4, 0)]))
    assert [first for first, _ in reelfeed.Video("a.mp4").scenes()] == [0, 12, 24, 36, 48]
    encode("b.mp4", shot(1, 1))
    assert reelfeed.Video("b.mp4").scenes() == [(0, 1)]


def cuts_of(path):
    return [first for first, _ in reelfeed.Video(path).scenes()[1:]]


@pytest.mark.parametrize(
    ("filters", "rate"),
    [
        ("fps=60,noise=alls=6:allf=t", 60),
        ("fps=24,telecine", 30),
        ("fps=12.5,fps=25", 25),
        ("pad=64:192:0:72", 25),
        ("pad=64:192:0:48:white,drawbox=8:150:40:6:black:fill", 25),
        # On a macroblock's edge. Elsewhere, x264's noise puts the cross-fade at the threshold.
        ("pad=200:48:64:0", 25),
    ],
)
def test_repeated_frames_and_bars_change_no_cut(filters, rate):
    ffmpeg(
        "-i", transitions(), "-an", "-vf", filters, "-preset", "veryfast", "-threads", 1, "a.mp4"
    )
    cuts = [cut * RATE / rate for cut in cuts_of("a.mp4")]
    # A change of rate moves a hard cut by up to a frame. The fades are as in the first test.
    assert cuts[:2] == pytest.approx([45, 90], abs=1)
    assert cuts[2:] == [pytest.approx(130, abs=2), pytest.approx(166, abs=3)]


@pytest.mark.parametrize(
    ("rate", "length"), [("1/3", 1), ("1", 1), ("1", 2), ("2", 3), ("25", 8), ("25", 20)]
)
def test_low_rates_and_slide_shows(rate, length):
    shots = [shot(seed, length, 0 if rate == "25" else 3) for seed in range(1, 6)]
    encode("a.mp4", np.concatenate(shots))
    ffmpeg("-r", rate, "-i", "a.mp4", "-an", "-preset", "veryfast", "-threads", 1, "b.mp4")
    assert cuts_of("b.mp4") == [length * n for n in range(1, 5)]


def test_damage_is_an_error():
    with pytest.raises(reelfeed.InputError, match=r"damaged\.mp4"):
        reelfeed.Video(damaged()).scenes()
