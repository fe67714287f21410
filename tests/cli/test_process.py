"""Pipes, terminals, signals and memory."""

import contextlib
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from stopping import stop_before, wait_until_stopped
from support import (
    BIN,
    REELFEED,
    TIMEOUT,
    X264,
    contents,
    images,
    long,
    numbers,
    plain,
    read_report,
    run,
    video,
    wait_for,
)

LARGE = ("--ops", "resize=1024x640")


def resident_bytes(process):
    return (
        int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) << 10
    )


def cpu_ticks(process):
    return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15]))


def wait_until_idle(process):
    def idle():
        before = cpu_ticks(process)
        time.sleep(0.3)
        return cpu_ticks(process) - before <= 2

    wait_for(idle)


@pytest.mark.parametrize("memory", ["1", "100M"])
def test_stalled_reader_neither_deadlocks_nor_grows(memory, device, start):
    source = video("gop250.mp4", *X264, "-g", 250, frames=500)
    flags = ("-o", "-", "--device", device, "--threads", 8, "--memory", memory, *LARGE)
    process = start(REELFEED, "run", source, *flags, stdout=subprocess.PIPE)
    seen, sizes = [], []
    while frame := process.stdout.read(1024 * 640 * 3):
        seen += numbers([np.frombuffer(frame, np.uint8).reshape(640, 1024, 3)])
        if len(seen) in (1, 240, 260):
            wait_until_idle(process)
            sizes.append(resident_bytes(process))
    assert process.wait(TIMEOUT) == 0
    assert seen == list(range(500))
    # One group of pictures that ran ahead would be 490 MB.
    shadowed = 3 if BIN.parent.name.endswith("tsan") else 1  # It has a shadow of all memory.
    assert max(sizes) < (700 if device == "cuda" else 350) * shadowed << 20


def test_reader_that_goes_away_is_an_error(start):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = start(REELFEED, "run", long(), "-o", "-", "--device", "cpu", **pipes)
    process.stdout.read(1000)
    process.stdout.close()
    assert process.stderr.read() == b"reelfeed: standard output: cannot be written: Broken pipe\n"
    assert process.wait(TIMEOUT) == 1
    process.stdout = None


def test_ctrl_c_reaches_a_run_whose_reader_has_stalled(start):
    process = start(REELFEED, "run", long(), "-o", "-", "--device", "cpu", stdout=subprocess.PIPE)
    process.stdout.read(1000)
    wait_until_idle(process)
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == -signal.SIGINT


def test_ctrl_c_stops_early_and_leaves_only_whole_files(device, start):
    command = (REELFEED, "run", long(), "-o", "out/%04d.png", "--device", device, "--threads", 2)
    process = start(*stop_before("*.png", 3), *command, *LARGE, stderr=subprocess.PIPE)
    wait_until_stopped(process.pid)
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGCONT)
    assert process.stderr.read() == b"reelfeed: interrupted\n"
    assert process.wait(TIMEOUT) == -signal.SIGINT
    names = sorted(contents("out"))
    assert 0 < len(names) < 600
    assert numbers(images("out", "*.png")) == [int(name[:4]) for name in names]
    assert [path.suffix for path in Path("out").glob(".*")] == [".journal"]


def test_silent_in_a_pipe_and_a_bar_on_a_terminal(start):
    done = run(plain(), "-o", "quiet")
    assert done.stdout == done.stderr == b""

    ours, theirs = pty.openpty()
    command = (REELFEED, "run", plain(), "-o", "out", "--device", "cpu", "--threads", 1)
    process = start(*stop_before("*.jpg", 24), *command, stderr=theirs)
    os.close(theirs)
    wait_until_stopped(process.pid)
    time.sleep(0.11)  # The bar is drawn at most ten times a second.
    process.send_signal(signal.SIGCONT)
    shown = b""
    with os.fdopen(ours, "rb", 0) as terminal, contextlib.suppress(OSError):
        while text := terminal.read(4096):
            shown += text
    assert process.wait(TIMEOUT) == 0
    assert re.search(rb"\[#+ *\] +\d+%  \d+/48  \d+ frames/s  \d+:\d\d left", shown)
    assert re.search(rb"48 frames in .* slowest stage: \w+ \(\d+% .*\)\r\n$", shown)


def test_report(device):
    run(long(), "-o", "out", "--report", "reports/r.json", device=device)
    report = read_report("reports/r.json")
    assert (report["format"], report["version"], report["frames"]) == ("reelfeed-report", 1, 1200)
    assert report["device"].startswith(device)
    assert report["rate"] == pytest.approx(1200 / report["seconds"])
    stages = {stage["name"]: stage["seconds"] for stage in report["stages"]}
    assert list(stages) == ["index", "read", "decode", "transform", "encode", "write"]
    assert min(stages.values()) > 0
    assert sum(stages.values()) <= report["seconds"] * report["threads"]
    assert report["slowest_stage"] == max(stages, key=stages.get)
    assert sum(task["frames"] for task in report["tasks"]) == 1200
    assert report["peak_host_bytes"] > 1 << 20
