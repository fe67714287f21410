"""The four classic programs, and `compare`, which runs them."""

import html.parser
import os
import shutil
from pathlib import Path

import pytest
from launch import mpirun
from support import (
    BIN,
    call,
    complaint,
    contents,
    ffmpeg_rgb,
    has_gpu,
    images,
    numbers,
    plain,
    reelfeed,
    run,
    video,
    wait_for_a_later_file_time,
)


def test_programs_run_one_after_another():
    run(plain(), "-o", "frames")
    Path("output").mkdir()
    for name in ("notes.txt", "frame_5000.jpg"):
        Path("output", name).write_text("mine")
    commands = [(BIN / "exec_serial",), (*mpirun(4), BIN / "exec_mpi_only")]
    if has_gpu():
        commands += [(BIN / "exec_cuda_only",), (*mpirun(8), BIN / "exec_full")]
    for command in commands:
        call(*command)
        assert numbers(images("output", "frame_00*"), inverted=True) == list(range(48))
    call(BIN / "exec_serial", "--frames", ":2", "--ops", "hflip,hflip")
    assert sorted(contents("output")) == [
        "frame_0000.jpg",
        "frame_0001.jpg",
        "frame_5000.jpg",
        "notes.txt",
    ]
    assert numbers(images("output", "frame_00*")) == [0, 1]


def test_a_frame_that_the_user_changed_is_not_replaced():
    run(plain(), "-o", "frames")
    call(BIN / "exec_serial")
    wait_for_a_later_file_time()
    Path("output/frame_0007.jpg").write_text("retouched")
    before = contents("output")
    assert "frame_0007.jpg: exists already" in complaint(call(BIN / "exec_serial", status=1))
    assert contents("output") == before


def test_only_what_the_run_itself_writes_is_replaced():
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(plain(), name)
        call(BIN / "exec_serial", name, "-o", "videos/{name}.mp4", "--count", 2)
    call(BIN / "exec_serial", "a.mp4", "-o", "videos/{name}.mp4", "--count", 3)
    assert [len(ffmpeg_rgb(f"videos/{name}.mp4")) for name in "ab"] == [3, 2]
    run("a.mp4", "b.mp4", "-o", "output")
    before = contents("output")
    call(BIN / "exec_serial", "output/a")
    assert contents("output").items() > before.items()


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.alone
def test_compare():
    mpirun(3)
    name = "<img src=x onerror=alert(1)> & 'co\".mp4"
    size = (128, 80)
    shutil.copy(video("two_segments.mp4", frames=330, size=size), name)
    Path("hosts").write_bytes(b"\xef\xbb\xbflocalhost slots=3\r\n")
    flags = (name, "-o", "out", "--np", 3, "--hostfile", "hosts", "--preset", "veryfast")
    table = reelfeed("compare", *flags).stdout.decode()
    rows = {line[:10].strip(): line[10:].split() for line in table.splitlines()[1:5]}
    ran = ["serial", "mpi", *(["cuda", "mpi_cuda"] if has_gpu() else [])]
    for mode in ran:
        assert numbers(ffmpeg_rgb(f"out/{mode}.mp4", size), inverted=True) == list(range(330))
        assert "330 frames in" in Path(f"out/{mode}.log").read_text()
    assert rows["Serial"][4:] == ["1.00", "100%", "identical"]
    assert rows["MPI"][:2] == ["3", "2"]
    # All three figures are rounded to a hundredth.
    serial, mpi, speed_up = map(float, (rows["Serial"][2], rows["MPI"][2], rows["MPI"][4]))
    assert (serial - 0.005) / (mpi + 0.005) - 0.005 <= speed_up
    assert speed_up <= (serial + 0.005) / (mpi - 0.005) + 0.005
    for title in ("CUDA", "MPI + CUDA"):
        assert (rows[title][0] == "skipped:") != has_gpu()

    page = Page(Path("out/index.html").read_text())
    assert name in page.text
    assert "img" not in page.tags
    assert page.tags.count("video") == len(ran)
    assert all(address.startswith("data:") for address in page.addresses)
    assert "exists already" in complaint(reelfeed("compare", *flags, status=1))
    assert os.path.exists("out/serial.mp4")


def with_mpirun(script):
    """An environment in which this script is mpirun."""
    Path("path").mkdir()
    Path("path/mpirun").write_text(f"#!/bin/sh\n{script}\n")
    Path("path/mpirun").chmod(0o755)
    return {**os.environ, "PATH": f"{Path('path').resolve()}:{os.environ['PATH']}"}


def test_compare_does_not_take_a_failure_for_a_missing_gpu():
    mpirun(2)
    Path("hosts").write_text("localhost slots=2\n")
    environment = with_mpirun("echo 'reelfeed: the NVIDIA driver has crashed'; exit 1")
    flags = (video("short.mp4", frames=5), "-o", "out", "--hostfile", "hosts")
    table = reelfeed("compare", *flags, env=environment, status=1).stdout.decode()
    assert table.count("failed: the NVIDIA driver has crashed") == 2


def test_compare_psnr_is_ffmpegs():
    # A wrapper changes the quality for one mode, so that there is a difference to measure.
    environment = with_mpirun(f'exec {mpirun(2)[0]} "$@" --crf 35')
    table = reelfeed("compare", plain(), "-o", "out", "--np", 2, env=environment).stdout.decode()
    log = call(
        "ffmpeg", "-i", "out/serial.mp4", "-i", "out/mpi.mp4", "-lavfi", "psnr", "-f", "null", "-"
    )
    want = float(log.stderr.decode().split("average:")[1].split()[0])
    assert float(table.splitlines()[3].split()[-2]) == pytest.approx(want, abs=0.051)
