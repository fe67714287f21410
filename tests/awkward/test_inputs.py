"""Streams, tags, lists and hostfiles as people have them."""

import json
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from kinds import CASES
from PIL import Image
from support import (
    colour_error,
    complaint,
    ffmpeg,
    images,
    numbers,
    picture,
    plain,
    reelfeed,
    rgb,
    run,
)


def awkward(name):
    return next(case for case in CASES if case.name == name).path()


def test_a_stream_that_is_not_there():
    two = awkward("first_of_two.mkv")
    assert json.loads(reelfeed("probe", "--json", two).stdout)[0]["video_streams"] == 2
    assert "the last is stream 1" in complaint(run(two, "-o", "out", "--stream", 2, status=1))
    cover = awkward("sound_and_cover.mp4")
    assert "the last is stream 0" in complaint(reelfeed("probe", cover, "--stream", 1, status=1))
    run(two, "-o", "out")
    line = complaint(run(two, "-o", "out", "--stream", 1, "--resume", status=1))
    assert "--stream was not given and is now '1'" in line


@pytest.mark.parametrize(
    ("name", "transfer"), [("pq.mp4", "smpte2084"), ("hlg.mov", "arib-std-b67")]
)
def test_hdr_is_told(name, transfer):
    (info,) = json.loads(reelfeed("probe", "--json", awkward(name)).stdout)
    assert (info["primaries"], info["transfer"]) == ("bt2020", transfer)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
def test_exif_orientation_beyond_jpeg(name):
    exif = Image.Exif()
    exif[0x112] = 6
    upright = picture(5)
    Image.fromarray(np.rot90(upright)).save(name, exif=exif, lossless=True)
    assert np.array_equal(rgb(name)[0], upright)


def test_a_damaged_tiff():
    Image.fromarray(picture(5)).save("a.tif", compression="tiff_adobe_deflate")
    data = bytearray(Path("a.tif").read_bytes())
    data[100:200] = bytes(100)
    Path("a.tif").write_bytes(data)
    assert "a.tif: the image is damaged" in complaint(run("a.tif", "-o", "-", status=1))


def test_unpadded_numbers_gaps_and_mixed_sizes(device):
    Path("in").mkdir()
    sizes = {1: (256, 160), 2: (640, 360), 10: (129, 81), 33: (256, 160)}
    for number, size in sizes.items():
        Image.fromarray(picture(number, size)).save(f"in/{number}.JPG", quality=95)
    run("in/%d.JPG", "-o", "out", device=device)
    assert [frame.shape[1::-1] for frame in images("out")] == list(sizes.values())
    assert numbers(images("out")) == numbers(rgb("in", device=device)) == list(sizes)
    assert colour_error(images("out")) <= 7


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('\ufeffVideo_Path\r\n\r\n"a, b.mp4"\r\n', None),
        ("filename\r'a, b.mp4'\r", None),
        ("path;label;t0\n\na, b.mp4;3;1\n", "line 3: a, b.mp4: only a Loader takes a start or end"),
        ('"a, b.mp4"\t"a, b.mp4"\n', "follows a, b.mp4; a list has one name"),
        ("my clips\na, b.mp4\n", "line 1: my clips: No such file"),
        ("My clips\n\n;Path;Note\n0;a, b.mp4;x\n", None),
        ("a, b.mp4 3 0 0\n", None),
        ("a, b.mp4 3 0 1\n", "line 1: a, b.mp4: only a Loader takes a start or end"),
        ("path;offset\na, b.mp4;1\n", "line 1: the column 'offset' is unknown"),
        ("path\n", "lists no inputs"),
    ],
)
def test_lists(text, cause):
    Path("a, b.mp4").symlink_to(plain())
    Path("list.csv").write_bytes(text.encode())
    if cause:
        assert cause in complaint(run("@list.csv", "-o", "-", status=1))
    else:
        assert numbers(rgb("@list.csv")) == list(range(48))


def probed(name):
    return [info["path"] for info in json.loads(reelfeed("probe", "--json", name).stdout)]


def test_a_tree_is_searched_to_any_depth_and_its_loops_end():
    deep = "in/x" + "/y" * 20
    Path(deep).mkdir(parents=True)
    names = ["in/2.mp4", "in/10.mp4", "in/x/a.mp4", f"{deep}/a.mp4"]
    for name in [*names, "in/x/.hidden.mp4"]:
        shutil.copy(plain(), name)
    os.symlink("..", "in/x/up")
    os.symlink("../..", "in/x/above")
    shutil.copy(plain(), "outside.mp4")
    os.symlink("self", "in/self")
    assert probed("in") == names
    assert numbers(rgb("in", "--frames", 7)) == [7] * 4


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read every folder")
def test_an_unreadable_subfolder_is_an_error():
    Path("in/x").mkdir(parents=True)
    shutil.copy(plain(), "in/a.mp4")
    os.chmod("in/x", 0)
    assert "in/x: Permission denied" in complaint(run("in", "-o", "-", status=1))
    os.chmod("in/x", 0o700)


def test_videos_are_known_by_their_content():
    Path("in").mkdir()
    videos = ["in/a", "in/b.f4v", "in/c.dat", "in/d.2024"]
    for name, container in zip(videos, ("mp4", "mp4", "mpegts", "matroska"), strict=True):
        ffmpeg("-i", plain(), "-c", "copy", "-f", container, name)
    ffmpeg("-f", "lavfi", "-i", "sine=d=1", "-f", "mp4", "in/sound")
    Image.fromarray(picture(1)).save("in/picture", "JPEG")
    Path("in/README").write_text("Some words.\n")
    Path("in/empty").touch()
    os.mkfifo("in/pipe")
    shutil.copy(plain(), "in/e.mp4.part")
    assert probed("in") == videos


def test_a_run_takes_tar_files_their_members_and_lists(device):
    with tarfile.open("a.tar", "w") as tar:
        tar.add(plain(), "k0.mp4")
        tar.add(awkward("first_of_two.mkv"), "x/k1.mkv")
    Path("list.txt").write_text("a.tar/k0.mp4 3\n")
    assert probed("a.tar") == ["a.tar/k0.mp4", "a.tar/x/k1.mkv"]
    for name in ("a.tar/k0.mp4", "list.txt"):
        assert numbers(rgb(name, device=device)) == list(range(48))
    assert "a.tar: has no member k2.mp4" in complaint(run("a.tar/k2.mp4", "-o", "-", status=1))


def test_a_listed_name_that_looks_like_a_name_and_a_label():
    for folder, number in (("take", 1), ("take 2", 2), ("frames", 3)):
        Path(folder).mkdir()
        Image.fromarray(picture(number)).save(f"{folder}/0.png")
    Path("list.txt").write_text("frames\ntake 2\ntake 7\ntake 2,cat\n")
    assert numbers(rgb("list.txt")) == [3, 2, 1, 2]


def test_a_run_keeps_indexes_but_not_those_of_files_that_it_salvaged():
    def kept():
        return {file: file.stat().st_ino for file in Path("cache").rglob("*.index")}

    shutil.copy(plain(), "a.mp4")
    assert numbers(rgb("a.mp4", "--frames", 7, "--index-cache", "cache")) == [7]
    first = kept()
    assert numbers(rgb("a.mp4", "--frames", 40, "--index-cache", "cache")) == [40]
    assert len(first) == 1
    assert kept() == first

    ffmpeg("-i", plain(), "-c", "copy", "-movflags", "faststart", "cut.mp4")
    os.truncate("cut.mp4", os.path.getsize("cut.mp4") * 3 // 4)
    arguments = ("cut.mp4", "--frames", 0, "--index-cache", "cache", "-o")
    run(*arguments, "a.png", "--keep-going", status=3)
    assert numbers([np.asarray(Image.open("a.png"))]) == [0]
    assert "cut.mp4" in complaint(run(*arguments, "b.png", status=1))
