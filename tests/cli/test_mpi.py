import collections
import glob
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from launch import NOTING_PIDS, before_each_rank, mpirun, pid_of, wait_for_stops, wake
from stopping import stop_before
from support import (
    REELFEED,
    TIMEOUT,
    call,
    complaint,
    contents,
    long,
    plain,
    read_report,
    reelfeed,
    wait_for,
)

JOBS = {
    "frames": ("--ops", "resize=64x40,invert"),
    "video.mp4": ("--ops", "resize=64x40,invert", "--preset", "veryfast"),
}
# What a task writes, and what only the last few tasks write.
PARTS = {"frames": "*.jpg", "video.mp4": "*.segment"}
LAST_PARTS = {"frames": "*/frame_1???.jpg", "video.mp4": "*/0-[79]??.segment"}


def job(output, *flags, device="cpu"):
    return (
        REELFEED,
        "run",
        long(),
        "-o",
        f"out/{output}",
        "--device",
        device,
        "--threads",
        1,
        "--report",
        "r.json",
        *JOBS[output],
        *flags,
    )


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """What one process on one thread makes of each job."""
    made = {}
    for output in JOBS:
        folder = tmp_path_factory.mktemp("unbroken")
        call(*job(output), cwd=folder)
        made[output] = contents(folder / "out")
    assert len(made["frames"]) == 1200
    return made


def frames_by_rank():
    counts = collections.Counter()
    for task in read_report("r.json")["tasks"]:
        counts[task["rank"]] += task["frames"]
    return counts


def stopped_workers(start, command, pattern, ranks=3, kind="openmpi", **options):
    """Starts a job, and returns when each worker is about to write a file of this pattern."""
    launcher = (*mpirun(ranks, kind=kind), *NOTING_PIDS, *stop_before(pattern))
    process = start(*launcher, *command, **options)
    wait_for_stops(*range(1, ranks))
    return process


@pytest.mark.parametrize("output", JOBS)
@pytest.mark.parametrize(("kind", "ranks"), [("openmpi", 4), ("mpich", 3)])
def test_ranks_share_the_job(kind, ranks, output, unbroken, start):
    process = stopped_workers(
        start, job(output), PARTS[output], ranks, kind, stderr=subprocess.PIPE
    )
    wake(*range(1, ranks))
    log = process.stderr.read().decode()
    assert process.wait(TIMEOUT) == 0, log
    assert contents("out") == unbroken[output]
    assert set(frames_by_rank()) == set(range(1, ranks))
    lines = re.findall(
        r"^rank \d on \S+, cpu: (\d+) frames from \d+ of .* in [\d.]+ s$", log, re.MULTILINE
    )
    assert sum(map(int, lines)) == 1200


def test_one_rank_alone(unbroken):
    call(*mpirun(1), *job("frames"))
    assert contents("out") == unbroken["frames"]


def test_many_files_on_the_ranks_device(device):
    Path("in").mkdir()
    for number in range(12):
        shutil.copy(plain(), f"in/{number}.mp4")
    Path("in/bad.mp4").write_text("not a video")
    flags = ("in", "--device", device, "--keep-going", "--report", "r.json")
    done = call(*mpirun(3), REELFEED, "run", *flags, "-o", "out", status=3)
    assert done.stderr.count(b"skipped in/bad.mp4") == 1
    assert read_report("r.json")["device"].startswith(device)
    reelfeed("run", *flags, "-o", "alone", status=3)
    assert len(contents("out")) == 12 * 48
    assert contents("out") == contents("alone")


def test_default_binding_does_not_pen_the_threads_in():
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("one core")
    flags = (
        REELFEED,
        "run",
        plain(),
        "--device",
        "cpu",
        "--report",
        "r.json",
        "--overwrite",
        "-o",
        "out",
    )
    call(*flags)
    cores = read_report("r.json")["threads"]
    # The wrapper binds as mpirun does when there are as many cores as ranks.
    call(*mpirun(2), "taskset", "-c", min(os.sched_getaffinity(0)), *flags)
    assert read_report("r.json")["threads"] == cores


def test_slow_rank_gets_less(unbroken, start):
    process = stopped_workers(start, job("frames"), PARTS["frames"])
    wake(2)
    wait_for(Path("out/frames/frame_1199.jpg").exists)
    wake(1)
    assert process.wait(TIMEOUT) == 0
    assert contents("out") == unbroken["frames"]
    assert [task["rank"] for task in read_report("r.json")["tasks"]].count(1) == 1


@pytest.mark.parametrize("output", JOBS)
def test_stopped_rank_loses_its_lease_and_the_job_ends_with_status_4(output, unbroken, start):
    command = job(output, "--lease", 1)
    process = stopped_workers(start, command, PARTS[output], stderr=subprocess.PIPE)
    wake(2)
    log = process.stderr.read().decode()
    assert process.wait(TIMEOUT) == 4
    assert re.search("rank 1 on .* made no progress", log)
    assert contents("out") == unbroken[output]


@pytest.mark.parametrize("output", JOBS)
def test_ranks_that_wake_after_their_leases_do_no_harm(output, unbroken, start):
    process = stopped_workers(start, job(output, "--lease", 1), PARTS[output])
    # Unlike pathlib's, this search does not mind folders that vanish under it.
    wait_for(lambda: not glob.glob("out/**/.*.work/lease-[12]-*", recursive=True))
    wake(1, 2)
    assert process.wait(TIMEOUT) == 0
    assert contents("out") == unbroken[output]
    assert read_report("r.json")["frames"] == 1200


@pytest.mark.parametrize(
    ("victim", "output", "ranks_after"),
    [(2, "frames", 0), (0, "frames", 2), (1, "video.mp4", 4), (0, "video.mp4", 0)],
)
def test_killed_rank_fails_the_job_and_resume_completes_it(
    victim, output, ranks_after, unbroken, start
):
    process = stopped_workers(start, job(output), LAST_PARTS[output])
    os.kill(pid_of(victim), signal.SIGKILL)
    assert process.wait(TIMEOUT) != 0
    call(*(mpirun(ranks_after) if ranks_after else ()), *job(output, "--resume"))
    assert contents("out") == unbroken[output]
    assert read_report("r.json")["resumed_frames"] > 0


def test_over_tcp_alone(unbroken):
    network = (
        "--mca",
        "pml",
        "ob1",
        "--mca",
        "btl",
        "tcp,self",
        "--mca",
        "btl_tcp_if_include",
        "lo",
    )
    call(*mpirun(3, *network), *job("video.mp4"))
    assert contents("out") == unbroken["video.mp4"]


def test_unshared_folder_is_found_at_the_start():
    Path("elsewhere").mkdir()
    moved = before_each_rank('[ "$rank" != 2 ] || cd elsewhere')
    done = call(*mpirun(3), *moved, *job("frames"), status=1)
    assert re.search(rb"rank 2 on .*: it does not see out/frames .* all ranks share", done.stderr)
    assert contents("out") == {}


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (("gone.mp4", "-o", "out"), 1, b"gone.mp4: No such"),
        (("a.mp4", "--no-such-flag"), 2, b"see --help"),
        (("a.mp4", "-o", "-"), 2, b"several ranks"),
    ],
)
def test_errors_are_told_once(arguments, status, cause):
    assert call(*mpirun(3), REELFEED, "run", *arguments, status=status).stderr.count(cause) == 1


def test_launcher_without_a_plug_in_is_refused():
    Path("bin").mkdir()
    shutil.copy(REELFEED, "bin")
    environment = {**os.environ, "OMPI_COMM_WORLD_SIZE": "4"}
    done = call("bin/reelfeed", "run", plain(), "-o", "out", env=environment, status=1)
    assert "the openmpi plug-in is missing" in complaint(done)
    assert not Path("out").exists()
