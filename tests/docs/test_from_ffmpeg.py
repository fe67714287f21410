"""Each row of the table from ffmpeg's commands to ours gives the same pictures both ways."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import ROOT, ffmpeg, ffmpeg_rgb, ffprobe, plain, psnr, reelfeed

ROWS = re.findall(
    r"^\| ([^|]+) \| `ffmpeg (.*)` \| `reelfeed (.*)` \|$",
    (ROOT / "docs/processing.md").read_text(),
    re.MULTILINE,
)


def result_of(program, command):
    Path("out").mkdir()
    program(*shlex.split(command))
    files = sorted(Path("out").glob("[!.]*"))
    (shape,) = ffprobe(files[0], "stream=codec_name,width,height,r_frame_rate")["streams"]
    source = files[0]
    if len(files) > 1:
        for number, file in enumerate(files):
            file.rename(f"out/n{number}{file.suffix}")
        source = f"out/n%d{source.suffix}"
    frames = ffmpeg_rgb(source, (shape["width"], shape["height"]))
    shutil.rmtree("out")
    return shape, frames


def test_the_table_is_found():
    assert len(ROWS) >= 10


@pytest.mark.parametrize(("title", "theirs", "ours"), ROWS, ids=[row[0] for row in ROWS])
def test_same_result(title, theirs, ours):
    shutil.copy(plain(), "talk.mp4")
    if "frames/" in ours:
        Path("frames").mkdir()
        ffmpeg("-i", "talk.mp4", "-frames:v", 6, "frames/%04d.png")
    want_shape, want = result_of(ffmpeg, theirs)
    shape, frames = result_of(reelfeed, ours)
    assert (shape, len(frames)) == (want_shape, len(want))
    # Coding and chroma filters differ a little. Neighbouring frames are under 24 dB apart.
    assert min(map(psnr, frames, want)) > 28
