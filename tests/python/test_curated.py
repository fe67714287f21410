"""What `process` cuts and scores, and who reads it."""

import csv
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from clips import copies, reelfeed, short
from film import FOUR_SCENES, four_scenes, rows_of
from support import ffmpeg, numbers, plain, video

QUICK = {"preset": "ultrafast", "device": "cpu"}


def saved_as_csv(manifest, encoding="utf-8", separator=",", null=""):
    rows = [{k: null if v is None else v for k, v in row.items()} for row in rows_of(manifest)]
    with open("saved.csv", "w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=separator)
        writer.writeheader()
        writer.writerows(rows)
    return "saved.csv"


def lengths(inputs):
    with reelfeed.Loader(inputs, sequence_length=None, batch_size=1, shuffle=False) as loader:
        return [(batch.frames.shape[1], batch.meta[0]["first_frame"]) for batch in loader]


def test_a_loader_takes_the_manifest_and_the_shards():
    shutil.copy(four_scenes(), "film.mp4")
    job = {"split": "scenes", "drop": {"black": 8, "static": 0.3}}
    reelfeed.process("film.mp4", manifest="lists/own.jsonl", **job)
    reelfeed.process("film.mp4", "out/%d.tar", manifest="lists/out.jsonl", **job, **QUICK)
    assert lengths("lists/own.jsonl") == lengths("lists/out.jsonl") == [(30, 0), (25, 65)]
    with reelfeed.Loader(
        "lists/own.jsonl", sequence_length=None, batch_size=1, shuffle=False
    ) as own:
        frames = [batch.frame_index.tolist()[0] for batch in own]
    assert frames == [list(range(*FOUR_SCENES[0])), list(range(*FOUR_SCENES[3]))]
    with reelfeed.Loader("out/0.tar", sequence_length=None, batch_size=1, shuffle=False) as shard:
        assert [batch.frames.shape[1] for batch in shard] == [30, 25]


def test_labels_survive():
    def labels(inputs, **more):
        with reelfeed.Loader(
            inputs, sequence_length=1, sampling="uniform", batch_size=2, shuffle=False, **more
        ) as loader:
            return next(iter(loader)).labels.tolist()

    for name in ("cat", "dog"):
        copies(1, short(), f"in/{name}")
    reelfeed.process("in", manifest="m.jsonl")
    assert labels("m.jsonl") == [0, 1]
    for name, (a, b), wanted in (("numbers", (3, 4), [3, 4]), ("names", ("z", "y"), [1, 0])):
        Path("list.txt").write_text(f"in/cat/0.mp4 {a}\nin/dog/0.mp4 {b}\n")
        reelfeed.process("list.txt", f"{name}/%d.tar", **QUICK)
        assert labels(name) == wanted
    assert labels("names", classes=["x", "z", "y"]) == [1, 2]
    Path("in/cat").rename("in/10")
    Path("in/dog").rename("in/9")
    reelfeed.process("in", "folders/%d.tar", **QUICK)
    assert labels("folders") == labels("in") == [1, 0]


def classes_of(inputs, **more):
    """The label of each video, by the folder that it is from."""
    with reelfeed.Loader(inputs, sampling="uniform", device="cpu", **more) as loader:
        files = [Path(name).parent.name for name in loader.files]
        return {files[int(batch.file_index[0])]: int(batch.labels[0]) for batch in loader}


@pytest.mark.parametrize("names", [("a", "b", "c", "d", "e"), ("02", "1", "10", "2", "3")])
def test_classes_keep_their_numbers_when_others_are_empty_or_dropped(names):
    first, empty, second, black, third = names
    for name in (first, second, third):
        copies(1, short(), f"in/{name}")
    for name in (empty, black):
        Path(f"in/{name}").mkdir()
    ffmpeg("-f", "lavfi", "-i", "color=black:s=64x48:d=0.2", f"in/{black}/0.mp4")
    wanted = {first: 0, second: 2, third: 4}
    assert classes_of("in") == wanted | {black: 3}
    reelfeed.process("in", "out/job/%d.tar", manifest="m.jsonl", drop={"black": 8}, **QUICK)
    assert classes_of("out") == classes_of("m.jsonl") == wanted
    assert classes_of(saved_as_csv("m.jsonl")) == wanted
    assert classes_of(saved_as_csv("m.jsonl", "utf-16", "\t", null="NA")) == wanted
    assert classes_of("save*.csv") == wanted
    assert reelfeed.Loader("saved.csv").classes == reelfeed.Loader("m.jsonl").classes
    reelfeed.process(clips="saved.csv", manifest="of_csv.jsonl")
    assert classes_of("of_csv.jsonl") == wanted
    assert len(rows_of("of_csv.jsonl")) == len(wanted)
    assert reelfeed.Loader("m.jsonl").classes == [first, "(absent 1)", second, black, third]
    assert classes_of("m.jsonl", classes=names[::-1]) == {first: 4, second: 2, third: 0}
    reelfeed.process("out", "again/%d.tar", **QUICK)
    reelfeed.process("m.jsonl", manifest="again.jsonl")
    assert classes_of("again") == classes_of("again.jsonl") == wanted


def test_shards_of_jobs_with_other_classes_are_numbered_together():
    for job, name in (("x", "dog"), ("y", "cat")):
        copies(1, short(), f"{job}/{name}")
        reelfeed.process(job, f"out/{job}/%d.tar", **QUICK)
    assert classes_of("out") == {"cat": 0, "dog": 1}


def test_class_folders_in_a_tar_file_label_its_clips():
    with tarfile.open("in.tar", "w") as tar:
        for name in ("dog", "cat"):
            tar.add(short(), f"{name}/0.mp4")
    reelfeed.process("in.tar", "out/%d.tar", manifest="m.jsonl", **QUICK)
    assert classes_of("m.jsonl") == {"cat": 0, "dog": 1}
    with tarfile.open("out/0.tar") as shard:
        assert shard.extractfile("dog/0.cls").read() == b"1"


def test_a_manifest_of_images_at_another_rate_gives_their_clips():
    Path("frames").mkdir()
    ffmpeg("-i", plain(), "frames/%03d.png")
    reelfeed.process("frames", manifest="m.jsonl", rate=8, max_length=2)
    reelfeed.process(clips="m.jsonl", manifest="again.jsonl")
    for table in ("m.jsonl", rows_of("m.jsonl"), "again.jsonl", saved_as_csv("m.jsonl")):
        with reelfeed.Loader(table, sequence_length=None, device="cpu") as loader:
            found = [numbers(batch.frames[0].numpy()) for batch in loader]
        assert found == [list(range(n, n + 16)) for n in (0, 16, 32)]


def test_the_jobs_own_folders_are_no_classes():
    for name in ("cat", "dog"):
        copies(1, short(), f"in/{name}")
    for _ in range(2):
        job = {"manifest": "in/about/m.jsonl", "resume": True}
        reelfeed.process("in", "in/clips/first/%d.tar", **job, **QUICK)
        assert classes_of("in/clips") == classes_of("in/about/m.jsonl") == {"cat": 0, "dog": 1}


def test_class_numbers_count_only_for_the_classes_of_a_manifest():
    for name in ("cat", "dog", "eel"):
        copies(1, short(), f"in/{name}")
    Path("own.csv").write_text("path,label,class_number\nin/cat/0.mp4,cat,1\nin/dog/0.mp4,dog,2\n")
    reelfeed.process(clips="own.csv", manifest="own.jsonl")
    assert classes_of("own.jsonl") == {"cat": 0, "dog": 1}
    reelfeed.process("in", manifest="m.jsonl")
    Path("edited.jsonl").write_text(
        Path("m.jsonl").read_text().replace('"label":"dog"', '"label":"-1"')
    )
    reelfeed.process(clips="edited.jsonl", manifest="again.jsonl")
    assert (
        classes_of("edited.jsonl") == classes_of("again.jsonl") == {"cat": 0, "dog": -1, "eel": 2}
    )


@pytest.mark.parametrize("how", [{}, {"path": "path"}])
def test_a_manifest_that_was_edited_as_csv(how):
    for name in ("cat", "dog"):
        copies(1, short(), f"in/{name}")
    header = "path,label,source,source_start,stop_frame,dropped,class_number,start,end\n"
    rows = "in/cat/0.mp4,{},x,0,9,{},0\nin/dog/0.mp4,{},x,0,9,{},1\n"
    for kept, dropped in (("False", "True"), ("0", "1"), ("NULL", "black"), ("<NA>", "short")):
        Path("m.csv").write_text(header + rows.format("cat", dropped, "dog", kept))
        assert classes_of("m.csv", **how) == {"dog": 1}
    Path("m.csv").write_text("path,source,dropped\nin/cat/0.mp4,x,black\nin/dog/0.mp4,x,\n")
    assert classes_of("m.csv", label=False, **how) == {"dog": -1}
    Path("m.csv").write_text(header + rows.format(7, "", 8, ""))
    with pytest.raises(reelfeed.InputError, match=r"m\.csv: its labels are numbers that differ"):
        classes_of("m.csv", **how)
    assert classes_of("m.csv", classes=["8", "7"], **how) == {"cat": 1, "dog": 0}


def test_an_input_whose_clips_are_dropped_is_not_overwritten():
    for name in ("x", "x_0"):
        shutil.copy(plain(), f"{name}.mp4")
    Path("cuts.csv").write_text("path,start,end\nx.mp4,0,1\nx_0.mp4,0,0.1\n")
    job = {"clips": "cuts.csv", "min_length": 0.5, "overwrite": True}
    with pytest.raises(reelfeed.UsageError, match="both an input and an output"):
        reelfeed.process(output="{name}_{start}.mp4", **job)


# webdataset leaves its files to the garbage collector.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_webdataset_reads_the_shards():
    webdataset = pytest.importorskip("webdataset")
    shutil.copy(plain(), "a.b.mp4")
    Path("cuts.csv").write_text("path,start,end,action\na.b.mp4,0,0.1,één\na.b.mp4,1,1.1,two\n")
    job = {"clips": "cuts.csv", "output": "out/%d.tar", "shard_size": 1}
    reelfeed.process(**job, fn=lambda frames: 255 - np.asarray(frames), **QUICK)
    found = [
        (
            s["__key__"],
            (s["json"]["action"], s["cls"]),
            np.asarray(reelfeed.Video(s["mp4"], device="cpu")[:]),
        )
        for s in webdataset.WebDataset("out/{0..1}.tar", shardshuffle=False).decode()
    ]
    assert [(key, text, numbers(frames, inverted=True)) for key, text, frames in found] == [
        ("a_b_000000", ("één", 1), [0, 1, 2]),
        ("a_b_000030", ("two", 0), [30, 31, 32]),
    ]


def test_a_function_gives_an_array_for_each_frame(device):
    def shown(frames, frame_index):
        pairs = zip(numbers(frames.cpu().numpy()), frame_index, strict=True)
        return np.float32(list(pairs))[:, ::-1, None]

    copies(1, folder="in/x")
    shutil.copy(video("many.mp4", frames=600, size=(32, 24)), "in/many.mp4")
    job = {"fn": shown, "frames": slice(1, None, 2), "batch_size": 7, "device": device}
    reelfeed.process("in", "out/{path}.npy", **job)
    for name, count in {"x/0": 48, "many": 600}.items():
        rows = np.load(f"out/{name}.npy")
        assert rows.dtype == np.float32
        assert rows.tolist() == [[[n], [n]] for n in range(1, count, 2)]
    Path("out/x/0.npy").unlink()
    assert reelfeed.process("in", "out/{path}.npy", **job, resume=True)["frames"] == 24

    flags = lambda frames, frame_index: [n == 12 for n in frame_index]  # noqa: E731
    reelfeed.process(plain(), "keys.npy", fn=flags, keyframes=True, device=device)
    assert np.load("keys.npy").tolist() == [0, 1, 0, 0]
    reelfeed.process(plain(), "wide.npy", fn=lambda _: np.uint64([2**62]), count=1, device=device)
    assert np.load("wide.npy").tolist() == [2**62]


@pytest.mark.parametrize(
    ("fn", "cause"),
    [
        (lambda frames: np.zeros(3), "an array for each"),
        (lambda frames: np.full(16, 2**63, np.uint64), "int64 cannot hold"),
        (lambda frames: None, "an array of numbers"),
        (lambda frames, frame_index: np.zeros((16, 1 + frame_index[0])), "for frames of one video"),
    ],
)
def test_wrong_arrays_leave_no_file(fn, cause):
    with pytest.raises(reelfeed.Error, match=cause):
        reelfeed.process(plain(), "out.npy", fn=fn, device="cpu")
    assert not Path("out.npy").exists()


def test_processes_share_clips_but_not_a_manifest():
    job = {"inputs": copies(2, folder="in"), "max_length": 0.8, "count": 1, "shards": 2}
    for shard in (0, 1):
        reelfeed.process(output="out/{name}_{clip}.png", shard=shard, **job)
        assert len(list(Path("out").glob("*.png"))) == 2 * (shard + 1)
    with pytest.raises(reelfeed.UsageError, match="several processes cannot share"):
        reelfeed.process(manifest="m.jsonl", shard=0, **job)
