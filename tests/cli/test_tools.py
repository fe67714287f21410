"""probe, doctor, bench and the C++ example."""

import json
import re
from pathlib import Path

import pytest
from support import (
    BIN,
    HEIGHT,
    WIDTH,
    call,
    complaint,
    doctor,
    ffmpeg,
    ffmpeg_rgb,
    has_gpu,
    images,
    numbers,
    plain,
    reelfeed,
)


def test_probe_counts_what_a_decode_shows():
    ffmpeg("-ss", 0.55, "-i", plain(), "-c", "copy", "cut.mp4")
    done = reelfeed("probe", "--json", plain(), "gone.mp4", "cut.mp4", status=1)
    assert "gone.mp4" in complaint(done)
    whole, cut = json.loads(done.stdout)
    want = {
        "frames": 48,
        "width": WIDTH,
        "height": HEIGHT,
        "codec": "h264",
        "chroma": "4:2:0",
        "fps": 30,
        "duration": 1.6,
        "variable_rate": False,
        "start_points": 4,
    }
    assert {key: whole[key] for key in want} == pytest.approx(want)
    assert cut["frames"] == len(ffmpeg_rgb("cut.mp4")) < 48
    assert b"48 frames, 1.600 s" in reelfeed("probe", plain()).stdout


def test_doctor_says_what_to_do_about_what_is_missing():
    assert re.search(r"^ok +FFmpeg", doctor(), re.MULTILINE)
    assert all("; " in line for line in doctor().splitlines() if line.startswith("missing"))
    if has_gpu():
        assert re.search(r"[1-9]\d* decode engines\n  h264 4:2:0  8-bit", doctor())
    else:
        assert re.search(r"^missing +CUDA", doctor(), re.MULTILINE)


def test_bench_decode(device):
    flags = ("--device", device, "--sessions", "1,2", "--seconds", 0.05, "--repeats", 2)
    done = reelfeed("bench", "decode", *flags, plain(), "--json", "b.json", "--explain")
    results = json.loads(Path("b.json").read_text())
    assert [row["sessions"] for row in results["rows"]] == [1, 2]
    for row in results["rows"]:
        assert row["rate"] > 0
        assert (row["decoder_load"] is None) == (device == "cpu")
    assert all(metric["meaning"].encode() in done.stdout for metric in results["metrics"].values())


def test_bench_decode_makes_a_video_when_given_none():
    done = reelfeed("bench", "decode", "--sessions", 1, "--seconds", 0.05, "--repeats", 1)
    assert b"input: synthetic\nvideo: h264 1920x1080" in done.stdout


def test_example_of_the_public_api():
    assert call(BIN / "extract_frames", plain(), "out").stdout.startswith(b"4 of 48 frames")
    assert numbers(images("out")) == [0, 15, 30, 45]
    assert images("out")[0].shape == (256, 410, 3)
