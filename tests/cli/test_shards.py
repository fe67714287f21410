"""WebDataset shards: their samples, and resuming."""

import io
import json
import os
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from film import FOUR_SCENES, four_scenes, rows_of
from launch import NOTING_PIDS, mpirun, wait_for_stops, wake
from PIL import Image
from stopping import kill_at_its_stop, stop_after, stop_before
from support import (
    REELFEED,
    TIMEOUT,
    call,
    complaint,
    contents,
    ffmpeg_rgb,
    numbers,
    plain,
    read_report,
    reelfeed,
    run,
)

SCENES = ("in", "--split", "scenes", "--drop", "black", "--preset", "ultrafast", "--threads", 1)
SHARDS = ("-o", "out/%03d.tar", "--shard-size", "24K", "--manifest", "out/m.jsonl")


def members(folder="out"):
    """The names and contents of all members, in order."""
    found = []
    for shard in sorted(Path(folder).glob("*.tar")):
        with tarfile.open(shard) as tar:
            found += [(member.name, tar.extractfile(member).read()) for member in tar]
    return found


def keys():
    return sorted(name.removesuffix(".json") for name, _ in members() if name.endswith(".json"))


def films(*names):
    """Adds inputs, and returns the keys of their samples."""
    Path("in").mkdir(exist_ok=True)
    for name in names:
        shutil.copy(four_scenes(), f"in/{name}.mp4")
    return [f"{name}_{first:06}" for name in names for first in (0, 45, 65)]


def test_samples_carry_their_rows(device):
    long_name = "v1.2" + "x" * 120
    shutil.copy(plain(), f"{long_name}.mp4")
    rows = ['"a, ""b""\nc",007,1.5,web', "twice,12,,"]
    listed = "".join(f"{long_name}.mp4,0.5,0.7,{row}\n" for row in rows)
    Path("cuts.csv").write_text("path,start,end,caption,id,weight,source\n" + listed)
    run("--clips", "cuts.csv", "-o", "out/%03d.tar", "--preset", "ultrafast", device=device)
    key = long_name.replace(".", "_") + "_000015"
    names, (clip, first, _, second) = zip(*members(), strict=True)
    assert names == tuple(key + end for end in (".mp4", ".json", "-2.mp4", "-2.json"))
    Path("clip.mp4").write_bytes(clip)
    assert numbers(ffmpeg_rgb("clip.mp4")) == list(range(15, 21))
    wanted = {"caption": 'a, "b"\nc', "id": "007", "weight": 1.5, "input_source": "web"}
    assert json.loads(first).items() > (wanted | {"first_frame": 15, "stop_frame": 21}).items()
    assert json.loads(second).items() > {"caption": "twice", "id": "12", "weight": None}.items()


def test_pack_makes_new_shards_and_keeps_the_sidecars():
    sidecars = {"json": '{"tags": [1, 2]}', "txt": "a caption", "cls": "3\n"}
    with tarfile.open("in.tar", "w") as tar:
        tar.add(plain(), "k0.mp4")
        for ending, text in sidecars.items():
            Path(ending).write_text(text)
            tar.add(ending, f"k0.{ending}")
    reelfeed("pack", "in.tar", "-o", "out/%d.tar", "--size", 80, "--device", "cpu")
    found = dict(members())
    assert list(found) == ["k0.mp4", "k0.json", "k0.cls"]
    assert found["k0.cls"] == b"3"
    assert json.loads(found["k0.json"])["tags"] == [1, 2]
    assert json.loads(found["k0.json"])["txt"] == "a caption"
    Path("clip.mp4").write_bytes(found["k0.mp4"])
    assert numbers(ffmpeg_rgb("clip.mp4", (128, 80))) == list(range(48))


def test_classes_keep_one_numbering():
    def classes(*labels, flags=()):
        rows = "".join(f"{plain()},{n / 10},{n / 10 + 0.1},{x}\n" for n, x in enumerate(labels))
        Path("cuts.csv").write_text("path,start,end,class\n" + rows)
        job = ("--clips", "cuts.csv", "--count", 1, "--shard-format", "jpg", "--shard-size", 1)
        done = run(*job, "-o", "out/%d.tar", *flags)
        return [text for name, text in sorted(members()) if ".cl" in name], done.stderr.decode()

    assert classes("dog", "NaN") == ([b"dog", b"0", b"-1"], "")
    assert classes("dog", "cat", flags=["--resume"]) == ([b"dog", b"1", b"cat", b"0"], "")
    assert classes(0.5, 2, flags=["--overwrite"]) == ([], "")
    found, note = classes("dog", "Dog", flags=["--overwrite"])
    assert not found
    assert "no .cls files: the classes 'Dog' and 'dog' differ only in case" in note


def test_frames_as_samples_resume_inside_a_clip(device):
    Path("list.txt").write_text(f"{plain()} jump\n")
    job = ("list.txt", "-o", "out/%d.tar", "--shard-format", "jpg", "--fps", 5)
    run(*job, "--shard-size", "16K", device=device)
    before = contents("out")
    assert len(before) > 2
    assert max(map(len, before.values())) <= 16 << 10
    found = members()
    frames = [np.asarray(Image.open(io.BytesIO(jpeg))) for _, jpeg in found[::4]]
    records = [json.loads(text) for _, text in found[1::4]]
    assert numbers(frames) == [record["frame"] for record in records] == list(range(0, 48, 6))
    assert (found[4][0], records[1]["time"], records[1]["label"]) == (
        "plain_000006.jpg",
        0.2,
        "jump",
    )
    Path("out/1.tar").unlink()
    run(*job, "--shard-size", "16K", "--resume", device=device)
    assert contents("out") == before


def test_resuming_after_damage_and_changed_inputs():
    wanted = films("a", "b")
    run(*SCENES, *SHARDS)
    assert keys() == wanted
    before = contents("out")
    assert "exists already" in complaint(run(*SCENES, *SHARDS, status=1))
    assert "--crf was not given" in complaint(
        run(*SCENES, *SHARDS, "--resume", "--crf", 9, status=1)
    )
    # A copy of the folder has other times, and is still whole.
    os.utime("out/001.tar", (0, 0))
    run(*SCENES, *SHARDS, "--resume", "--report", "r.json")
    assert (read_report("r.json")["frames"], read_report("r.json")["resumed_frames"]) == (0, 150)
    Path("out/000.tar").write_bytes(bytes(len(before["000.tar"])))
    run(*SCENES, *SHARDS, "--resume")
    assert contents("out") == before

    # A renamed video is not doubled, and the samples of one that has changed are replaced.
    os.rename("in/a.mp4", "in/z.mp4")
    line = complaint(run(*SCENES, *SHARDS, "--resume", status=1))
    assert "samples of a would be lost" in line
    assert contents("out") == before
    for shard in line.split("or remove ")[1].split(" to go on")[0].split(", "):
        os.remove(shard)
    run(*SCENES, *SHARDS, "--resume")
    wanted = sorted(key.replace("a", "z") for key in wanted)
    assert keys() == wanted
    os.rename("in/z.mp4", "a.mp4")
    os.truncate("out/000.tar", 512)
    assert "samples of z would be lost" in complaint(run(*SCENES, *SHARDS, "--resume", status=1))
    os.rename("a.mp4", "in/z.mp4")
    wanted = sorted(wanted + films("c"))
    shutil.copy(plain(), "in/b.mp4")
    wanted = [key for key in wanted if key not in ("b_000045", "b_000065")]
    run(*SCENES, *SHARDS, "--resume")
    assert keys() == wanted
    for row in rows_of("out/m.jsonl"):
        if not row["dropped"]:
            with tarfile.open(f"out/{row['output']}") as tar:
                assert row["path"].removeprefix(row["output"] + "/") in tar.getnames()

    run(*SCENES, "-o", "out/%03d.tar", "--overwrite")
    assert [file.name for file in Path("out").glob("*.tar")] == ["000.tar"]
    assert keys() == wanted


def test_shards_of_others_are_left_alone():
    films("a")
    Path("out").mkdir()
    Path("out/007.tar").write_text("theirs")
    for flags in ((), ("--resume",), ("--overwrite",)):
        assert "007.tar: " in complaint(run(*SCENES, *SHARDS, *flags, status=1))
        assert contents("out") == {"007.tar": b"theirs"}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    (folder / "in").mkdir()
    for name in "abc":
        shutil.copy(four_scenes(), folder / f"in/{name}.mp4")
    run(*SCENES, *SHARDS, cwd=folder)
    return contents(folder / "out")


def test_kills_in_each_pass_lose_and_double_nothing(start, unbroken):
    films(*"abc")
    for stop in (
        stop_after("*.clips/scan-*/*.json"),
        stop_after("*.clips/samples/*.mp4"),
        stop_before("*.tar"),
        stop_after("*.tar"),
    ):
        kill_at_its_stop(
            start(*stop, REELFEED, "run", *SCENES, *SHARDS, "--device", "cpu", "--resume")
        )
        assert contents("out").items() <= unbroken.items()
    run(*SCENES, *SHARDS, "--resume")
    assert contents("out") == unbroken
    assert not list(Path("out").glob(".*.clips/samples"))


def test_ranks_make_the_same_shards(start, unbroken):
    films(*"abc")
    job = (REELFEED, "run", *SCENES, *SHARDS, "--device", "cpu", "--contact-sheet", "s.html")
    process = start(*mpirun(3), *NOTING_PIDS, *stop_before("*.segment"), *job, "--report", "r.json")
    wait_for_stops(1, 2)
    wake(1, 2)
    assert process.wait(TIMEOUT) == 0
    assert contents("out") == unbroken
    assert {task["rank"] for task in read_report("r.json")["tasks"]} == {1, 2}
    assert Path("s.html").read_text().count("<img") == 3 * 5 * len(FOUR_SCENES)
    assert b"exists already" in call(*mpirun(3), *job, status=1).stderr


def test_a_rank_that_stalls_is_left_out_of_later_passes(start, unbroken):
    films(*"abc")
    job = (REELFEED, "run", *SCENES, *SHARDS, "--device", "cpu", "--lease", 1)
    process = start(*mpirun(3), *NOTING_PIDS, *stop_before("*/scan-*.segment"), *job)
    wait_for_stops(1, 2)
    wake(1)
    assert process.wait(TIMEOUT) == 4
    assert contents("out") == unbroken
