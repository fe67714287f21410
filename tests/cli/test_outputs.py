"""What each output is called, which flags apply to it, and that two jobs never share a pattern."""

import os
import shutil
from pathlib import Path

import pytest
from launch import mpirun
from stopping import stop_before, wait_until_stopped
from support import (
    BIN,
    REELFEED,
    call,
    complaint,
    contents,
    ffmpeg_rgb,
    images,
    long,
    numbers,
    plain,
    read_report,
    run,
)

TREE = ["a.mp4", "x/a.mkv", "x/a.mp4", "x/%d/{name} 5%d.mp4"]


def make_tree():
    for name in TREE:
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(plain(), Path("in", name))
    return ["a", "x/a", "x/a_2", "x/%d/{name} 5%d"]


@pytest.mark.parametrize(
    ("output", "name"),
    [
        ("", "{}/frame_0007.jpg"),
        ("%d.png", "{}/7.png"),
        ("{path}", "{}/frame_0007.jpg"),
        ("{path}/v1.0/%03d.png", "{}/v1.0/007.png"),
        ("{path}_%d.jpg", "{}_7.jpg"),
        ("{path}.jpg", "{}.jpg"),
        ("{path}.small.mp4", "{}.small.mp4"),
    ],
)
def test_the_tree_is_kept(output, name):
    paths = make_tree()
    flags = ("in", "-o", f"out/{output}", "--frames", 7)
    run(*flags)
    assert set(contents("out")) == {name.format(path) for path in paths}
    assert [path.suffix for path in Path("out").rglob(".*")] == [".journal"]
    run(*flags, "--resume", "--report", "r.json")
    assert read_report("r.json")["resumed_frames"] == len(paths)


def test_the_tree_is_kept_under_mpi():
    paths = make_tree()
    flags = ("run", "in", "--device", "cpu", "--frames", 7, "-o")
    call(*mpirun(3), REELFEED, *flags, "videos/{path}.mp4")
    call(*mpirun(3), REELFEED, *flags, "frames")
    assert set(contents("frames")) == {f"{path}/frame_0007.jpg" for path in paths}
    assert set(contents("videos")) == {f"{path}.mp4" for path in paths}
    assert numbers(ffmpeg_rgb("videos/x/a_2.mp4")) == [7]


def test_names_that_repeat_in_one_folder():
    make_tree()
    run("in", "-o", "out/{name}_%d.jpg", "--frames", 7)
    assert set(contents("out")) == {"a_7.jpg", "a_2_7.jpg", "a_3_7.jpg", "{name} 5%d_7.jpg"}


def test_an_output_inside_the_input_is_no_input():
    paths = make_tree()
    for flag in ("--resume", "--resume", "--overwrite"):
        assert run("in", "-o", "in/small/{path}.mp4", "--frames", 7, flag).stderr == b""
        assert len(contents("in/small")) == len(paths)
    assert "in/x is the output folder" in complaint(run("in", "-o", "in/x/{path}_1.mp4"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("b.npz", "must end in"),
        ("out/{name}.tar.gz", "must end in"),
        ("out/%04d", "must end in"),
        ("out/%04d.webp", "must end in"),
        ("s3://bucket/out/", "a local path"),
        ("{stem}.mp4", "{stem} has no meaning"),
        ("u/{name.mp4", "{ has no meaning"),
        ("path}/a.mp4", "but not }"),
        ("out/{}/", "not {}"),
        ("out/%d/a.jpg", "not %d"),
        ("out/%s.jpg", "%s has no meaning"),
        ("out/%d_%04d.jpg", "%d has no meaning"),
        ("out/%03d.mp4", "%03d has no meaning"),
        ("out/{name}%d.jpg", "the same name"),
        ("out/%d_{path}.jpg", "before the number"),
        ("out/{name}/../a.mp4", "cannot follow"),
        ("a.mp4 --quality 90", "use --crf"),
        ("%d.png --quality 90", "for JPEG"),
        ("- --quality 90", "for JPEG"),
        ("- --overwrite", "for files"),
        ("- --resume", "cannot be resumed"),
        ("- --depth 16", "for PNG"),
        ("out --depth 10", "for video"),
        ("out --codec hevc", "for video"),
        ("out --preset fast", "for video"),
        ("out --rate 5", "only a video, --fps"),
        ("a.mp4 --rate 30", "use --fps"),
        ("out --lease 5", "under mpirun"),
        ("out --report {name}.json", "one file"),
    ],
)
def test_what_does_not_apply_is_wrong_usage(flags, cause):
    assert cause in complaint(run(plain(), "-o", *flags.split(), status=2))
    assert os.listdir() == []


@pytest.mark.parametrize("output", ["b.npz/", "lr_0.5", "my%20film", "100%", "{old}.d"])
def test_folders_with_odd_names(output):
    Path("{old}.d").mkdir()
    run(plain(), "-o", output, "--frames", 7)
    assert numbers(images(output)) == [7]


@pytest.mark.parametrize("journal_left", [True, False])
@pytest.mark.parametrize(
    "flags",
    [("--frames", "4:6"), ("--frames", ":2", "--overwrite"), ("--frames", "2:6", "--overwrite")],
)
def test_frames_of_an_earlier_job_are_not_mixed_with(flags, journal_left):
    run(plain(), "-o", "out", "--frames", ":4")
    if not journal_left:
        next(Path("out").glob(".*.journal")).unlink()
    before = contents("out")
    line = complaint(run(plain(), "-o", "out", "--ops", "invert", *flags, status=1))
    assert "remove the files of out/frame_%04d.jpg or write to another folder" in line
    assert contents("out") == before
    run(plain(), "-o", "out", "--ops", "invert", "--frames", ":5", "--overwrite")
    assert numbers(images("out"), inverted=True) == list(range(5))


@pytest.mark.parametrize("output", ["out/{name}/", "out/long"])
def test_a_running_job_has_its_pattern_to_itself(output, start):
    run(long(), "-o", "out/long", "--frames", "1190:", "--ops", "invert")
    flags = ("-o", "out/{path}/", "--device", "cpu", "--threads", 1, "--overwrite")
    process = start(*stop_before("*.jpg", 3), REELFEED, "run", long(), *flags)
    wait_until_stopped(process.pid)
    assert not Path("out/long/frame_1199.jpg").exists()
    second = (long(), "-o", output, "--overwrite", "--frames", 0)
    assert "another job is writing" in complaint(run(*second, status=1))
    process.kill()
    process.wait()
    for file in Path("out/long").glob("*.jpg"):
        file.unlink()
    run(*second)


def test_a_classic_program_removes_only_what_one_wrote():
    run(plain(), "-o", "frames", "--frames", ":2")
    for flags in ((plain(), "--frames", ":4"), ("frames", "--ops", "invert")):
        run(*flags, "-o", "output")
        before = contents("output")
        call(BIN / "exec_serial", status=1)
        assert contents("output") == before
        shutil.rmtree("output")
    call(BIN / "exec_serial", plain(), "--overwrite")
    call(BIN / "exec_serial")
    assert numbers(images("output"), inverted=True) == [0, 1]


def test_process_tells_of_its_shard_and_refuses_what_run_refuses():
    reelfeed = pytest.importorskip("reelfeed", reason="this build has no Python package")
    make_tree()
    report = reelfeed.process("in", "out/{path}.jpg", count=1, shard=1, shards=3, device="cpu")
    assert (report["shard"], report["shards"], len(contents("out"))) == (1, 3, 1)
    assert "this process took only shard 1 of 3: 1 of the 4 inputs" in report["notes"]
    for output, options in (("a.npz", {}), ("a.mp4", {"quality": 90}), ("a.mp4", {"rate": 30})):
        with pytest.raises(reelfeed.UsageError):
            reelfeed.process(plain(), output, **options)


def test_frames_with_other_padding_are_not_mixed_with():
    run(plain(), "-o", "c/%02d.jpg", "--frames", ":3")
    before = contents("c")
    line = complaint(run(plain(), "-o", "c/%d.jpg", "--frames", "10:13", status=1))
    assert "c/00.jpg: is a frame of another job" in line
    assert contents("c") == before
    for other in ("c/%d.png", "c/a%d.jpg", "c/%d_a.jpg"):
        run(plain(), "-o", other, "--frames", 10)
