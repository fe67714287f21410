"""The comparison with other libraries, on tiny videos. Its rates are not judged."""

import json
import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import BIN, ROOT, call, ffmpeg

from bench.harness.contenders import Reelfeed, Setting
from bench.harness.measuring import Measurement
from bench.harness.rows import ROWS
from bench.harness.videos import Video
from bench.harness.workers import Workers

pytest.importorskip("reelfeed", reason="this build has no Python package")


@pytest.fixture
def videos():
    """The harness takes the videos that its folder has already, whatever their size."""
    pattern = ("-f", "lavfi", "-i", "testsrc2=s=160x96:r=30", "-frames:v", 40)
    ffmpeg(*pattern, "-c:v", "libx264", "-g", 20, "-colorspace", "bt470bg", "hd.mp4")
    for name in ("long", "av1", "av1-long"):
        os.link("hd.mp4", f"{name}.mp4")
    return Path.cwd()


def harness(videos, *flags, **options):
    brief = ("--seconds", 0.01, "--device", "cpu", "--peers", "ffmpeg", "--build", BIN.parent)
    environment = {**os.environ, "PYTHONPATH": f"{ROOT}:{os.environ.get('PYTHONPATH', '')}"}
    command = (sys.executable, "-m", "bench.harness", videos, *brief, *flags)
    return call(*command, env=environment, **options)


def test_a_row_of_each_kind_with_a_baseline(videos):
    names = ["clips-hd", "order-hd", "one-video", "spread", "first-frame", "by-time", "jpeg-hd"]
    harness(videos, "--rows", *names, "--repeats", 1)
    table = harness(videos, "--rows", "jpeg-long", "--baseline", BIN.parent).stdout.decode()

    *others, row = json.loads(Path("results.json").read_text())["rows"]
    assert [(each["row"], each["errors"]) for each in others] == [(name, {}) for name in names]
    rates = row["frames_per_second"]
    assert {name: len(runs) for name, runs in rates.items()} == dict.fromkeys(
        ("reelfeed", "baseline", "peer"), 3
    )
    ratios = sorted(a / b for a, b in zip(rates["reelfeed"], rates["peer"], strict=True))
    assert [row["low"], row["ratio"], row["high"]] == ratios
    assert f"({ratios[0]:.2f} to {ratios[2]:.2f})" in table
    assert table.count("| `jpeg-long` |") == 2
    assert table.strip() == Path("results.md").read_text().strip()
    labels = [node.text for node in ElementTree.parse("results.svg").iter()]
    assert ROWS["jpeg-long"].title in labels


def test_it_replaces_no_file_of_another(videos):
    Path("results.json").write_text('{"mine": 1}')
    assert b"choose another --out" in harness(videos, status=1).stderr
    assert Path("results.json").read_text() == '{"mine": 1}'


class OneLate(Reelfeed):
    def open(self, file, job):
        read = super().open(file, job)
        return lambda frames: read([frame + 1 for frame in frames])


class OneTooMany(Reelfeed):
    def open(self, file, job):
        read = super().open(file, job)
        return lambda frames: read([*frames, 0])


class Crashes(Reelfeed):
    def open(self, file, job):
        os._exit(1)


class Hangs(Reelfeed):
    def open(self, file, job):
        time.sleep(600)


def test_a_contender_that_fails_does_not_count_and_does_not_stop_the_others(videos):
    kinds = (OneLate, OneTooMany, Crashes, Hangs)
    *faulty, hangs = (Workers(kind, BIN.parent) for kind in kinds)
    peers = {workers.library.__name__: workers for workers in faulty}
    ours, video = Workers(Reelfeed, BIN.parent), Video(videos, "long", None)
    measurement = Measurement(
        "first-frame", video, {"reelfeed": ours}, peers, "cpu", 1, 0.01, videos
    )
    row = measurement.run(1)
    for workers in (ours, *faulty):
        workers.close()
    assert list(row["frames_per_second"]) == ["reelfeed"]
    assert list(row["errors"].values()) == [
        "frame 0 is not ffmpeg's",
        "it gave 2 frames, not 1",
        "it crashed",
    ]
    with pytest.raises(TimeoutError):
        hangs.rate(video, replace(measurement.job(1, 0), timeout=0), Setting("cpu"))
    assert not hangs.processes


def test_a_failing_row_of_the_ratios_loses_no_other(videos):
    Path("none").mkdir()
    brief = ("--repeats", 1, "--copies", 1, "--device", "cpu", "--build", BIN.parent)
    command = (sys.executable, "-m", "bench.ratios", "none", videos, *brief)
    call(*command, "--rows", "views", "packing", env=os.environ | {"PYTHONPATH": ROOT}, status=1)
    views, packing = json.loads(Path("ratios.json").read_text())["rows"]
    assert "has no MP4 files" in views["errors"]["the row"]
    # The row also checks that ffmpeg has the x264 settings of `pack`.
    assert (packing["errors"], set(packing["rounds"][0])) == ({}, {"reelfeed", "ffmpeg"})
    assert "| `views` | four views over one | failed |" in Path("ratios.md").read_text()
