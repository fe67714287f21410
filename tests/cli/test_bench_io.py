"""bench io, and runs whose inputs are not in the page cache."""

import json
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import complaint, ffmpeg, plain, reelfeed, run


def results(file="r.json"):
    return json.loads(Path(file).read_text())


def measure(*arguments):
    brief = ("--seconds", 0.1, "--repeats", 1)
    return reelfeed("bench", "io", *arguments, *brief, "--json", "r.json")


def test_sweep_reports_each_drive_and_leaves_the_files_alone(device):
    Path("data/more").mkdir(parents=True)
    content = os.urandom(300_000)
    Path("data/more/a").write_bytes(content)
    Path("data/empty").touch()
    Path("bare").mkdir()
    sweep = ("--backend", "pread", "--depth", "1,3", "--size", "64K", "--scratch", "1M")
    done = measure("data", "bare", "--device", device, *sweep, "--plot", "p.svg", "--explain")

    rows = results()["rows"]
    assert [row["setting"] for row in rows] == ["tuned", "pinned", "pinned"]
    assert [(row["depth"], row["request_kib"]) for row in rows[1:]] == [(1, 64), (3, 64)]
    for row in rows:
        assert row["bandwidth"] > 0
        assert row["cores"] > 0
        assert row["device"] == device
        assert 0 < row["latency_p50"] <= row["latency_p90"] <= row["latency_p99"]
    drive = rows[0]["drive"]
    assert "in 2 files" in results()["conditions"][drive]
    assert all(
        metric["meaning"].encode() in done.stdout for metric in results()["metrics"].values()
    )
    assert re.match(
        r"backend=pread,threads=(.),depth=\1,request=64K\n.* GB/s . .* ms = .* MB in flight",
        results()["findings"][f"recommended for {drive} to {device}"],
    )
    (line,) = ElementTree.parse("p.svg").iterfind(".//{*}polyline")
    assert len(line.get("points").split()) == len(results()["series"][drive]["values"]) >= 6
    assert Path("data/more/a").read_bytes() == content
    assert not any(Path("bare").iterdir())


def test_two_drives_have_a_total():
    Path("a").write_bytes(bytes(50_000))
    memory = Path(f"/dev/shm/reelfeed-test-{os.getpid()}")
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == os.stat(".").st_dev:
        pytest.skip("no second file system")
    try:
        shutil.copy("a", memory)
        measure("a", memory, "--device=cpu", "--tuned-only")
    finally:
        memory.unlink()
    *drives, total = results()["rows"]
    if not drives:
        pytest.skip("both are in memory")
    assert "memory" in [row["drive"] for row in drives]
    assert total["drive"] == "total"
    assert total["bandwidth"] == pytest.approx(sum(row["bandwidth"] for row in drives))


@pytest.mark.parametrize("content", [b"", b"<svg>precious</svg>"])
@pytest.mark.parametrize("flag", ["--json", "--plot"])
def test_it_replaces_no_file_of_another(flag, content):
    Path("mine").write_bytes(content)
    assert "exists already" in complaint(reelfeed("bench", "io", ".", flag, "mine", status=1))
    assert Path("mine").read_bytes() == content


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ((), 2, "expected files or folders"),
        (("gone",), 1, "gone: No such file"),
        ((".", "--size", "1000"), 2, "multiple of 4K"),
        ((".", "--size", "big"), 2, "--size big"),
        ((".", "--backend", "aio"), 2, "backend aio"),
        ((".", "--json", "r", "--plot", "./r"), 2, "name the same file"),
        ((".", "--device", "tpu"), 2, "device tpu"),
    ],
)
def test_wrong_requests(arguments, status, message):
    assert message in complaint(reelfeed("bench", "io", *arguments, status=status))


def test_simulated_drives_give_what_they_can():
    assert b"simulated" in reelfeed("bench", "io", "--simulate", "--json", "r.json").stdout
    rows = results()["rows"]
    assert len({row["scenario"] for row in rows}) == 6
    assert rows[4]["drive"] == "total"
    assert rows[4]["possible"] == pytest.approx(4 * 6.4)
    for row in rows:
        assert 0.95 <= row["share"] <= 1.001, row
        if row["drive"] != "total" and row["scenario"] != "unsteady":
            assert row["in_flight"] <= 2 * row["knee"], row


@pytest.mark.parametrize("setting", ["", "backend=pread,depth=2,request=4K"])
def test_a_cold_run_gives_what_a_warm_one_does(setting):
    Path("in/images").mkdir(parents=True)
    shutil.copy(plain(), "in/a.mp4")
    ffmpeg("-i", plain(), "-frames:v", 12, "in/images/%d.jpg")
    for source in ("in/a.mp4", "in/images"):
        warm = run(source, "-o", "-").stdout
        for file in Path("in").rglob("*.*"):
            with file.open("rb") as opened:
                os.fsync(opened)
                os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        assert run(source, "-o", "-", env={**os.environ, "REELFEED_READ": setting}).stdout == warm
