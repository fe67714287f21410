"""Where a loader's files come from, and what it costs to start."""

import io
import os
import pickle
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from clips import clips_of, copies, reelfeed, reordered, short
from film import rows_of
from PIL import Image
from support import REELFEED, call, ffmpeg, long, numbers, picture, plain, video


def load(files, **how):
    return reelfeed.Loader(
        files, **{"device": "cpu", "sampling": "uniform", "sequence_length": 2} | how
    )


def labels_of(loader):
    return [label for batch in loader for label in batch.labels.tolist()]


def test_class_folders():
    for folder in ("set/run", "set/jump/indoors", "set/.cache"):
        copies(2, folder=folder)
    Path("set/nap").mkdir()
    Path("set/run/notes.txt").write_text("no video")
    loader = load("set", index_cache="set/indexes")
    assert loader.classes == ["jump", "nap", "run"]
    assert loader.files == [f"set/{f}/{n}.mp4" for f in ("jump/indoors", "run") for n in range(2)]
    assert labels_of(loader) == [0, 0, 2, 2]


def archive(name, members, kind=tarfile.PAX_FORMAT, mode="w"):
    with tarfile.open(name, mode, format=kind) as tar:
        for member, content in members.items():
            info = tarfile.TarInfo(member)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return name


@pytest.mark.parametrize("kind", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_tar_shards(kind, device):
    deep = "folder/" * 15 + "é"
    members = {"a.cls": b"4\n", "a.mp4": plain().read_bytes(), "a.json": b"{}"}
    members |= {f"{deep}.ts": video("random.ts").read_bytes(), f"{deep}.cls": b"2"}
    shards = [
        archive("0.tar", members, kind),
        archive("1.tar", {"b.mp4": reordered().read_bytes(), "b.cls": b"1"}),
    ]
    loader = load(shards, device=device)
    assert loader.files == ["0.tar/a.mp4", f"0.tar/{deep}.ts", "1.tar/b.mp4"]
    assert clips_of(loader) == [(0, (0, 47)), (1, (0, 47)), (2, (0, 59))]
    assert labels_of(loader) == [4, 2, 1]


def test_bad_tar_files():
    members = {"a.mp4": plain().read_bytes()}
    with pytest.raises(reelfeed.InputError, match=r"a\.tar\.gz: is not an uncompressed tar"):
        load(archive("a.tar.gz", members, mode="w:gz"))
    os.truncate(archive("cut.tar", members), 2000)
    with pytest.raises(reelfeed.InputError, match=r"cut\.tar: is cut short"):
        load("cut.tar")
    assert load(["cut.tar", plain()], on_error="skip").stats().skipped[0].startswith("cut.tar")


LISTS = {
    "spaces": "my clip 2.mp4 3 0.5 1\n\n# a comment\na,b.mp4   5\n",
    "tabs": "my clip 2.mp4\t3\t0.5\t1\r\na,b.mp4\t5\t\t\r\n",
    "quoted": "'my clip 2.mp4' 3 0:00.5 -0.6\n\"a,b.mp4\" 5 0 0",
    "excel": '\ufeffPath,Label,Start,End\r\nmy clip 2.mp4,3,0.5,1\r\n"a,b.mp4",5.0,,\r\n,,,\r\n',
    "ordered": "path start end label\nmy clip 2.mp4 0.5 1 3\na,b.mp4 0 0 5\n",
    "units": "path,label,gender,start (s),end\nmy clip 2.mp4,3.00,f,0.5,1\n'a,b.mp4',+5e0,m,,,\n",
    "titled": "Video list\nMade on 3 May,,\n\nFILE;Class;T0;T1\nmy clip 2.mp4;3;0,5;1\na,b.mp4;5\n",
    "pandas": "\tpath\tlabel\tin\tout\n0\tmy clip 2.mp4\t3.0\t0.5\t1\n1\ta,b.mp4\t5.0\t\t\n",
    "captions": 'path,text,label,start,end\nmy clip 2.mp4,"x\n\n# ""y"", z",3,0.5,1\n"a,b.mp4",,5',
    "joined": 'path,label,start,end\nmy clip 2.mp4,3,0.5,1\npath,label,start,end\n"a,b.mp4",5,,\n',
    "both units": "path;label;start_frame;stop_frame;start_timestamp;stop_timestamp\n"
    "my clip 2.mp4;3;1;2;00:00:00.50;00:00:01.00\na,b.mp4;5;;;;\n",
    "german": "sep=;\nmy clip 2.mp4;3;0,5;1\na,b.mp4;5;;\n",
    "columns": 'id,label,end,video_path,start\n1,3,1,"my clip 2.mp4",0.5\n2,5,,"a,b.mp4",\n',
}


@pytest.mark.parametrize("kind", LISTS)
def test_lists(kind):
    Path("set").mkdir()
    for name in ("my clip 2.mp4", "a,b.mp4"):
        shutil.copy(plain(), f"set/{name}")
    Path("set/list.csv").write_bytes(LISTS[kind].encode())
    loader = load("set/list.csv")
    assert clips_of(loader) == [(0, (15, 29)), (1, (0, 47))]
    assert labels_of(loader) == [3, 5]


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("#fyp a.mp4,1\n#b.mp4,2\nb.mp4,3", ["#fyp a.mp4", "b.mp4"]),
        ("path,label\n#fyp a.mp4,1\n#b.mp4,2\n#\nb.mp4,3", ["#fyp a.mp4", "b.mp4"]),
        ('text,path\n"#a\nb",b.mp4\n#C C opens,b.mp4\n# x,b.mp4\n#note', ["b.mp4"] * 2),
        ("#,path,label\n1,b.mp4,0\n#2,b.mp4,0", ["b.mp4"]),
        ("id,path,label\n#k2,b.mp4,1\nk3,b.mp4,2", ["b.mp4"]),
        ("label,path\n#cat,b.mp4\ndog,b.mp4", ["b.mp4"]),
    ],
)
def test_a_hash_begins_a_comment_only_where_the_line_is_no_row(text, files):
    for name in ("#fyp a.mp4", "b.mp4"):
        shutil.copy(short(), name)
    Path("list.csv").write_text(text)
    assert list(load("list.csv").files) == files


def test_a_caption_may_begin_and_end_with_quoted_words():
    captions = ["'Stop' says the sign 'now'", "'Til dawn", "the girls'", "'Jaws'"]
    Path("list.csv").write_text("path,caption\n" + "".join(f"{short()},{c}\n" for c in captions))
    (batch,) = load("list.csv", batch_size=4)
    assert [meta["caption"] for meta in batch.meta] == captions
    Path("list.csv").write_text(f"path,caption\n'{short()}','Jaws'\n{short()},'a, b'\n")
    (batch,) = load("list.csv", batch_size=2)
    assert [meta["caption"] for meta in batch.meta] == ["Jaws", "a, b"]
    Path("list.csv").write_text(f"path,caption,label,note\n{short()},'run, jump',cat\n")
    assert load("list.csv").classes == ["cat"]


def test_a_list_as_r_writes_it():
    rows = ["Label,label,path,score", f"x,1,{short()},NA", f"y,0,{short()},Inf"]
    Path("list.csv").write_text("\n".join([*rows, f"z,2,{short()},0.5"]))
    (batch,) = load("list.csv", batch_size=3)
    assert batch.labels.tolist() == [1, 0, 2]
    assert [each["score"] for each in batch.meta] == [None, float("inf"), 0.5]


def test_numbers_in_a_list_do_not_renumber_class_folders():
    for name in ("cat", "dog"):
        Path("set", name).mkdir(parents=True)
        shutil.copy(short(), f"set/{name}/a.mp4")
    Path("list.txt").write_text(f"{short()} 0\n")
    with pytest.raises(reelfeed.InputError, match="name all the classes in classes="):
        load(["set", "list.txt"])
    assert labels_of(load(["set", "list.txt"], classes=["cat", "dog"])) == [0, 1, 0]
    shutil.copytree("set/cat", "set/cat\N{NO-BREAK SPACE}")
    with pytest.raises(reelfeed.InputError, match="differ only in"):
        load("set")


def test_a_packed_set_inside_its_source_is_left_out_and_others_are_not():
    for name in ("cat", "zebra"):
        Path("raw", name).mkdir(parents=True)
        shutil.copy(short(), f"raw/{name}/a.mov")
    call(REELFEED, "pack", "raw", "-o", "raw/packed", "--device", "cpu")
    loader = load("raw")
    assert (loader.classes, labels_of(loader)) == (["cat", "zebra"], [0, 1])
    assert "left out raw/packed" in str(loader.stats().notes)
    os.remove("raw/cat/a.mov")
    assert list(load("raw").files) == ["raw/zebra/a.mov"]
    shutil.copytree("raw/packed", "sets/one")
    assert len(load("sets").files) == 2


def test_a_tar_file_of_images_gives_one_frame_for_each(device):
    members = {}
    for n, kind in enumerate(("jpeg", "png", "jpeg")):
        Image.fromarray(picture(n + 5)).save(content := io.BytesIO(), kind, quality=95)
        members |= {f"k{n}.{kind}": content.getvalue(), f"k{n}.cls": b"%d" % n, f"k{n}.txt": b"t"}
    Path("set").mkdir()
    archive("set/a.tar", members)
    for given in ("set", "set/a.tar"):
        (batch,) = load(given, sequence_length=1, batch_size=3, device=device)
        assert numbers(batch.frames.numpy()[:, 0]) == [5, 6, 7]
        assert (batch.labels.tolist(), batch.meta) == ([0, 1, 2], [{"txt": "t"}] * 3)
    assert numbers(reelfeed.Video("set/a.tar/k1.png", device=device)[:].numpy()) == [6]
    archive("set/thumbnails.tar", {"k0.jpeg": members["k0.jpeg"]})
    assert len(load("set").files) == 3


def test_lists_with_words_and_frames():
    Path("list").write_text(f"{plain()},high jump,10,20\n{short()},dive,-2\n")
    loader = load("@list", list_unit="frames")
    assert (loader.classes, labels_of(loader)) == (["dive", "high jump"], [1, 0])
    assert clips_of(loader) == [(0, (10, 19)), (1, (3, 4))]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("b.mp4 1 soon", "'soon' is not a time"),
        ("b.mp4 1 2 1", "the end does not come after the start"),
        ("b.mp4 1 2 3 4", "there is more"),
        ("b.mp4", "only some of the lines have a label"),
        ("b.mp4,", "only some of the lines have a label"),
        *(
            (f"b.mp4,{word}", "stands for a missing one")
            for word in ("NaN", "NA", "None", "#DIV/0!")
        ),
        ("b.mp4 unknown", "'unknown' is no whole number"),
        ("b.mp4 2.5", "'2.5' is no whole number"),
    ],
)
def test_bad_lists(line, cause):
    Path("list.txt").write_text(f"a.mp4 0\n\n{line}\n")
    with pytest.raises(reelfeed.InputError, match=rf"list\.txt, line 3: .*{cause}"):
        load("list.txt")


def test_the_index_cache_is_used_and_notices_changes():
    (file,) = copies(1)
    assert clips_of(load(file, index_cache="cache")) == [(0, (0, 47))]
    (entry,) = Path("cache").rglob("*.index")
    # With its tables gone and its size and time kept, only the cache can know the file.
    content, before = Path(file).read_bytes(), os.stat(file)
    Path(file).write_bytes(content.replace(b"moov", b"free"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert clips_of(load(file, index_cache="cache")) == [(0, (0, 47))]
    shutil.copy(reordered(), file)
    assert clips_of(load(file, index_cache="cache")) == [(0, (0, 59))]
    entry.write_bytes(entry.read_bytes()[:-9])
    assert clips_of(load(file, index_cache="cache")) == [(0, (0, 59))]


def test_random_clips_open_only_the_files_that_they_need():
    files = [plain()] * 4 + [f"missing/{n}.mp4" for n in range(100_000)]
    loader = load(files, sampling="random", batch_size=4)
    assert len(loader) == 25_001
    assert len(clips_of([next(iter(loader))])) == 4


def test_one_clip_reads_little_of_a_large_file():
    ffmpeg("-stream_loop", 19, "-i", long(), "-an", "-c", "copy", "large.mp4")

    def read_so_far():
        return int(Path("/proc/self/io").read_text().split()[1])

    if not Path("/proc/self/io").exists():
        pytest.skip("the kernel does not count what is read")
    before = read_so_far()
    reelfeed.Video("large.mp4", device="cpu")[20_000:20_032:4]
    assert read_so_far() - before < os.path.getsize("large.mp4") / 2


def test_a_subfolder_does_not_renumber_labels():
    Path("set/logs").mkdir(parents=True)
    members = {f"{n}.mp4": plain().read_bytes() for n in (2, 10)}
    archive("set/0.tar", members | {f"{n}.cls": b"%d" % n for n in (2, 10)})
    assert labels_of(load("set")) == [2, 10]


@pytest.mark.parametrize(
    ("text", "unit", "cause"),
    [
        ("path,kind\na.mp4,1", "seconds", "1: the column 'kind' is unknown"),
        ("path,label,start_frame\na.mp4,1,1", "seconds", '1: .*give list_unit="frames"'),
        ("path,label,end (s)\na.mp4,1,1", "frames", '1: .*give list_unit="seconds"'),
        ("path,label,start_ms\na.mp4,1,500", "seconds", "1: the column 'start_ms' is unknown"),
        ("path,label,start,duration\na.mp4,1,1,1", "seconds", "1: the column 'duration'"),
        ("path,label,offset\na.mp4,1,1", "seconds", "1: the column 'offset' is unknown"),
        ("path,label,t1,t2\na.mp4,1,1,2", "seconds", "1: the column 't1' is unknown"),
        ("path,label,Time (s)\na.mp4,1,1", "seconds", r"1: the column 'Time \(s\)' is unknown"),
        ("path,label,first_frame\na.mp4,1,1", "frames", "1: the column 'first_frame' is unknown"),
        ("path,label,time_a,time_b\na.mp4,1,1,2", "seconds", "1: the column 'time_a' is unknown"),
        ("path,label,ab,end\na.mp4,1,1,2", "seconds", "1: the column 'ab' is unknown"),
        ("path;label;start;bis\na.mp4;1;1;2,5", "seconds", "1: the column 'bis' is unknown"),
        ("path,label,von\na.mp4,1,0:01", "seconds", "1: the column 'von' is unknown"),
        ("path,label,in,clip_in\na.mp4,1,1,2", "seconds", "1: the column 'in' is unknown"),
        ("Training clips\na.mp4,1", "seconds", "1: Training clips: .*start a title with '#'"),
        ("a.mp4,1\npath,label\nb.mp4,1", "seconds", "1: it names a video above the header"),
        ("video_id,label\na.mp4,1", "seconds", "1: no column is called 'path'"),
        ("path label\na.mp4 big dog", "seconds", "2: there are more fields"),
        ("path,label\na.mp4,1,2", "seconds", "2: there are more fields"),
    ],
)
def test_no_column_that_matters_is_passed_over_or_misread(text, unit, cause):
    Path("list.csv").write_text(text)
    with pytest.raises(reelfeed.InputError, match=rf"list\.csv, line {cause}"):
        load("list.csv", list_unit=unit)


@pytest.mark.parametrize(
    "names",
    ["from_timestamp,to_timestamp", "begin,finish", "start_sec,end_sec", "clipStart,clipEnd",
     "onset,offset", "tstart,tend", "In Point,Out Point", "starting_time,ending_time",
     "started_at,ended_at", "started,ended", "starting_time,finishing_time", "since,till"],
)  # fmt: skip
def test_times_under_other_names(names):
    Path("list.csv").write_text(f"path,label,{names}\n{plain()},0,0.5,1\n", "utf-16")
    assert clips_of(load("list.csv")) == [(0, (15, 29))]


def test_columns_that_only_describe_the_video_are_passed_over():
    names = "duration,num_frames,fps,frame_rate,held_out,gender,upload_time,clip_id"
    Path("list.csv").write_text(f"path,label,{names}\n{plain()},4,0:02,48,30,30,1,f,1700000000,7\n")
    assert clips_of(load("list.csv")) == [(0, (0, 47))]


def test_columns_that_cannot_be_the_other_bound_are_passed_over():
    Path("list.csv").write_text(f",path,label,id,views,status,end\n0,{plain()},4,0,900,ok,1\n")
    assert clips_of(load("list.csv")) == [(0, (0, 29))]


def test_the_exact_name_of_a_column_wins():
    Path("list.csv").write_text(f"name,category,from,path,label,start\nx,9,1,{plain()},4,0.5\n")
    with pytest.raises(reelfeed.InputError, match="the column 'from' is unknown"):
        load("list.csv")
    Path("list.csv").write_text(f"name,category,path,label\n{short()},9,{plain()},4\n")
    assert (load("list.csv").files, labels_of(load("list.csv"))) == ([str(plain())], [4])


def test_the_bounds_of_a_list_may_be_rounded_down():
    # Frame 10 starts at 0.33333 s, and frame 36 ends at 1.23333 s.
    Path("list.csv").write_text(f"{plain()},1,0.3333,1.2333\n")
    assert clips_of(load("list.csv")) == [(0, (10, 36))]


def test_folders_that_tools_leave_behind_are_no_classes():
    names = ("cat/a.mp4", "dog/a.mp4", "cat/.ipynb_checkpoints/a.mp4", "__MACOSX/cat/a.mp4")
    for name in names:
        copies(1, folder=Path("set", name).parent)
    for tar, top in (("a.tar", ""), ("b.tar", "./"), ("c.tar", ".cache/set/")):
        archive(tar, {top + name: plain().read_bytes() for name in names})
    for files in ("set", "a.tar", "b.tar", "c.tar"):
        assert (load(files).classes, labels_of(load(files))) == (["cat", "dog"], [0, 1])


def test_words_and_numbers_as_labels():
    def labelled(labels):
        Path("list.csv").write_text("".join(f"{plain()},{label}\n" for label in labels.split()))
        return labels_of(load("list.csv"))

    assert labelled("cat -1.0 dog") == [0, -1, 1]
    assert labelled("cat 180 dog unknown") == [1, 0, 2, 3]
    for labels in ("3 missing unknown 10", "3 missing Unknown tbd", "3 lost what 10"):
        with pytest.raises(reelfeed.InputError, match="is no whole number"):
            labelled(labels)


def test_outputs_do_not_spell_out_absolute_paths():
    for folder in ("x/cat", "y/dog"):
        copies(1, folder=folder)
    shutil.copy(plain(), "y/other.mp4")
    Path("lists").mkdir()
    names = (Path("x/cat/0.mp4").resolve(), "/proc/self/cwd/y/dog/0.mp4", "../y/other.mp4")
    Path("lists/all.txt").write_text("".join(f"{name}\n" for name in names))
    reelfeed.process("lists/all.txt", "out/{path}.jpg", count=1, device="cpu")
    made = sorted(map(str, Path("out").rglob("*.jpg")))
    assert made == ["out/cat/0.jpg", "out/dog/0.jpg", "out/other.jpg"]


def test_a_missing_label_leaves_the_other_numbers_alone():
    Path("list.csv").write_text(f"{plain()},dog\n{plain()},NaN\n{plain()},none\n{plain()},-1\n")
    loader = load("list.csv", on_error="skip")
    with pytest.warns(RuntimeWarning, match="skipped"):
        assert (loader.classes, labels_of(loader)) == (["dog", "none"], [0, 1, -1])
    assert loader.stats().skipped[0].startswith("list.csv, line 2: the label 'NaN'")
    assert labels_of(load("list.csv", classes=["none", "NaN", "dog"])) == [2, 1, 0, -1]

    content = plain().read_bytes()
    members = {f"train/{n}.mp4": content for n in range(4)}
    archive("0.tar", members | {"train/0.cls": b"10", "train/2.cls": b"nan", "train/3.cls": b"2"})
    archive("1.tar", {"train/4.mp4": content})
    assert labels_of(load(["0.tar", "1.tar"])) == [10, -1, -1, 2, -1]

    names = ("all/a.mp4", "all/cat/a.mp4", "all/dog/a.mp4")
    archive("2.tar", dict.fromkeys(names, content))
    for folder in ("all", "all/cat", "all/dog"):
        copies(1, folder=folder)
    for files in ("2.tar", "all"):
        assert (load(files).classes, labels_of(load(files))) == (["cat", "dog"], [-1, 0, 1])


def test_a_validation_set_shares_the_numbers_of_the_training_set():
    for folder in ("train/1", "train/10", "train/2", "val/2"):
        copies(1, folder=folder)
    Path("val/logs").mkdir()
    Path("val.csv").write_text("val/2/0.mp4,2.0\nval/2/0.mp4,10\n")
    classes = load("train").classes
    assert load("val", classes=classes).classes == classes == ["1", "10", "2"]
    assert labels_of(load("val", classes=classes)) == [2]
    assert labels_of(load("val.csv", classes=classes)) == [2, 1]
    assert labels_of(load("val.csv", classes=list("abcdefghijk"))) == [2, 10]
    with pytest.raises(reelfeed.InputError, match=r"train/10/0\.mp4: its class '10' is none of"):
        load("train", classes=["2", "1"])
    with pytest.raises(reelfeed.InputError, match=r"val\.csv, line 2: its class '10' is none of"):
        load("val.csv", classes=list("abc"))
    with pytest.raises(reelfeed.UsageError, match="labels has 2, but classes names only 2"):
        load([plain()], labels=[2], classes=["a", "b"])


@pytest.mark.parametrize(
    "names", [("Cat", "cat"), ("caf\u00e9", "cafe\u0301"), ("\u00c4", "\u00e4")]
)
def test_classes_that_differ_only_in_case_or_unicode_form(names):
    for name in names:
        copies(1, folder=f"set/{name}")
    archive("a.tar", {f"{name}/a.mp4": b"x" for name in names})
    cause = "only in case or Unicode form"
    for files, classes in (("set", None), ("a.tar", None), ("set", names[:1])):
        with pytest.raises(reelfeed.InputError, match=cause):
            load(files, classes=classes)
    with pytest.raises(reelfeed.UsageError, match=cause):
        load([plain()], classes=names)


def test_webdataset_keys():
    videos = ("v1.0/a.left.mp4", "v1.0/a.right.mp4", "b.rgb.mp4", "c.1.mp4", "c.2.mp4", "c.3.mp4")
    labels = {"v1.0/a.cls": b"7", "b.label.cls": b"3", "c.1.cls": b"1", "c.2.cls": b"2"}
    archive("a.tar", dict.fromkeys(videos, plain().read_bytes()) | labels)
    assert labels_of(load("a.tar")) == [7, 7, 3, 1, 2, -1]


@pytest.mark.parametrize("kind", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_links_in_a_tar_file(kind):
    first = "x" * 96 + ".mp4"  # What fits in a header is the start of the longer name.
    second = first + "é.mp4"
    archive("a.tar", {first: plain().read_bytes(), second: reordered().read_bytes()}, kind)
    links = [
        ("hard.mp4", tarfile.LNKTYPE, second),
        ("a/chain.mp4", tarfile.SYMTYPE, "soft.mp4"),
        ("a/soft.mp4", tarfile.SYMTYPE, f"../{second}"),
        ("loop.mp4", tarfile.SYMTYPE, "loop.mp4"),
    ]
    with tarfile.open("a.tar", "a", format=kind) as tar:
        for name, link, target in links:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = link, target
            tar.addfile(info)
    assert [frames[1] for _, frames in clips_of(load("a.tar"))] == [47, 59, 59, 59, 59]
    assert clips_of(load("a.tar/hard.mp4")) == [(0, (0, 59))]


def test_a_tar_file_is_listed_by_seeks_and_must_be_whole():
    size = 20 << 30
    with open("a.tar", "wb") as file:
        for name in ("a.mp4", "b.mp4"):
            info = tarfile.TarInfo(name)
            info.size = size
            file.write(info.tobuf())
            file.seek(size, os.SEEK_CUR)
        file.write(bytes(1024))
    assert load("a.tar").files == ["a.tar/a.mp4", "a.tar/b.mp4"]
    os.truncate("a.tar", os.path.getsize("a.tar") - 1024)
    with pytest.raises(reelfeed.InputError, match=r"a\.tar: is cut short"):
        load("a.tar")


def test_a_folder_of_frames_is_one_video(device, monkeypatch):
    for folder, first in (("set/cat/a", 0), ("set/dog/b.mp4", 10), ("set/loose", 20)):
        Path(folder).mkdir(parents=True)
        for n in range(first, first + 3):
            Image.fromarray(picture(n)).save(f"{folder}/{n}.jpg", quality=95)
    Path("list.txt").write_text("set/loose dog\nset/cat/a/%d.jpg cat\n")
    tree, listed = (load(files, device=device, index_cache="c") for files in ("set", "list.txt"))
    monkeypatch.chdir("set")
    assert tree.files == ["set/cat/a", "set/dog/b.mp4", "set/loose"]
    assert (tree.classes, labels_of(tree), labels_of(listed)) == (
        ["cat", "dog"],
        [0, 1, -1],
        [1, 0],
    )
    shown = [
        numbers(clip) for loader in (tree, listed) for b in loader for clip in np.asarray(b.frames)
    ]
    assert shown == [[0, 2], [10, 12], [20, 22], [20, 22], [0, 2]]


def test_a_video_is_any_input_that_stands_for_one(device, monkeypatch):
    archive("a.tar", {"k0.mp4": plain().read_bytes(), "x/k1.mp4": reordered().read_bytes()})
    archive("one.tar", {"k0.mp4": reordered().read_bytes(), "k0.cls": b"1"})
    Path("frames").mkdir()
    for n in range(12):
        Image.fromarray(picture(n)).save(f"frames/{n}.png")
    lengths = {"a.tar/k0.mp4": 48, "a.tar/x/k1.mp4": 60, "one.tar": 60, "frames": 12}
    videos = {name: reelfeed.Video(name, device=device) for name in [*lengths, "frames/%d.png"]}
    with pytest.raises(reelfeed.InputError, match=r"holds 2 videos; name one, such as a\.tar/k0"):
        reelfeed.Video("a.tar")
    monkeypatch.chdir("frames")
    for name, frames in videos.items():
        frames.close()
        assert len(frames) == lengths.get(name, 12)
        assert numbers(frames[[10, 2]].numpy()) == [10, 2]


def test_a_loader_tells_what_it_left_out():
    copies(1, folder="set")
    shutil.copy(plain(), "set/1.mp4.part")
    shutil.copy(plain(), "set/no extension")
    loader = load("set")
    assert loader.files == ["set/0.mp4", "set/no extension"]
    assert "left out 1 file not taken for video: set/1.mp4.part" in loader.stats().notes


def test_a_tar_file_that_is_replaced_after_it_was_listed():
    archive("a.tar", {f"{n}.mp4": plain().read_bytes() for n in range(2)})
    loader = load("a.tar", sampling="uniform")
    pickled = pickle.dumps(reelfeed.Video("a.tar/1.mp4"))
    archive("b.tar", {f"{n}.mp4": reordered().read_bytes() for n in range(2)})
    os.replace("b.tar", "a.tar")
    with pytest.raises(reelfeed.InputError, match="has changed since"):
        pickle.loads(pickled)
    with pytest.raises(reelfeed.InputError, match="has changed since it was opened"):
        clips_of(loader)


def test_all_clients_share_the_index_cache(device):
    def kept():
        return {file: file.stat().st_ino for file in Path("cache").rglob("*.index")}

    archive("a.tar", {"k0.mp4": plain().read_bytes(), "k1.mp4": reordered().read_bytes()})
    how = {"index_cache": Path("cache"), "device": device}
    assert len(reelfeed.Video("a.tar/k1.mp4", **how)) == 60
    first = kept()
    assert reelfeed.process("a.tar", "out/", count=1, **how)["frames"] == 2
    both = kept()
    assert clips_of(load("a.tar", **how)) == [(0, (0, 47)), (1, (0, 59))]
    assert numbers(reelfeed.Video("a.tar/k0.mp4", **how)[[30]].numpy()) == [30]
    assert (len(first), len(both)) == (1, 2)
    assert first.items() < both.items()
    assert kept() == both


def test_times_from_the_end_allow_for_the_rounding_of_the_end():
    film = ("-c:v", "libx264", "-r", "24000/1001")
    for count in range(44, 50):
        source = video(f"film{count}.mkv", *film, frames=count, filters="settb=1001/24000,setpts=N")
        ranges = [(first, first + 3) for first in range(1, count - 4)]
        times = [[(n - count) * 1001 / 24000 for n in (a, b + 1)] for a, b in ranges]
        Path("l.csv").write_text(
            "path,start,end\n" + "".join(f"{source},{a:.3f},{b:.3f}\n" for a, b in times)
        )
        assert [frames for _, frames in clips_of(load("l.csv"))] == ranges
    reelfeed.process(clips="l.csv", manifest="m.jsonl", device="cpu")
    assert [(row["first_frame"], row["stop_frame"] - 1) for row in rows_of("m.jsonl")] == ranges
