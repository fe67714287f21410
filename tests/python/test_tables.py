"""Samples as the rows of a table, with their metadata; globs and brace patterns."""

import csv
import datetime
import json
import math
import pickle
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from clips import clips_of, copies, python, reelfeed, reordered
from support import plain
from test_data_sets import archive, labels_of, load

ROWS = [
    {"id": "007", "take": 5, "label": "dog", "from": 0.5, "to": 1.0, "text": "'Sit', he \"said\""},
    {"id": "010", "take": 12, "label": "cat", "from": 0.0, "to": 0.5, "text": "#1 café\ntwo lines"},
]
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}


def meta_of(loader):
    return [meta for batch in loader for meta in batch.meta]


def link(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).symlink_to(plain())


def write_csv(name, rows, **dialect):
    with open(name, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return name


def write(name, text):
    Path(name).write_text(text, "utf-8")
    return name


def pandas():
    return pytest.importorskip("pandas")


def arrow():
    return pytest.importorskip("pyarrow").table(COLUMNS)


def parquet():
    pytest.importorskip("pyarrow.parquet").write_table(arrow(), "a.parquet")
    return "a.parquet"


def parquet_folder():
    pytest.importorskip("pyarrow.parquet").write_to_dataset(arrow(), "b.parquet")
    write("b.parquet/_SUCCESS", "")
    return "b.parquet/"


def feather():
    pandas().DataFrame(ROWS).to_feather("a.feather")
    return "a.feather"


def arrow_stream():
    with pytest.importorskip("pyarrow").ipc.new_stream("a.arrow", arrow().schema) as writer:
        writer.write(arrow())
    return "a.arrow"


def like_activitynet():
    rows = {row["id"]: row for row in ROWS}
    return write("a.json", json.dumps({"taxonomy": [{"nodeId": 1}], "database": rows, "v": 1}))


def in_parts():
    for number, row in enumerate(ROWS):
        write(f"part-{number}.jsonl", json.dumps(row))
    return "part-*.jsonl"


TABLES = {
    "dicts": lambda: ROWS,
    "generator": lambda: iter(ROWS),
    "columns": lambda: COLUMNS,
    "numpy": lambda: {name: np.array(cells) for name, cells in COLUMNS.items()},
    "pandas": lambda: pandas().DataFrame(ROWS, index=[9, 3]),
    "pandas index": lambda: pandas().DataFrame(ROWS).set_index("id"),
    "records": lambda: pandas().DataFrame(ROWS).to_records(index=False),
    "arrow": arrow,
    "arrow stream": arrow_stream,
    "feather": feather,
    "parquet folder": parquet_folder,
    "parquet": parquet,
    "csv": lambda: write_csv("a.csv", ROWS),
    "tsv": lambda: Path(write_csv("a.tsv", ROWS, delimiter="\t")),
    "json": lambda: write("a.json", json.dumps(ROWS)),
    "json columns": lambda: write("a.json", json.dumps(COLUMNS)),
    "json by id": lambda: write("a.json", json.dumps({row["id"]: row for row in ROWS})),
    "json inside": lambda: write("a.json", json.dumps({"version": 1, "videos": ROWS})),
    "json of pandas": lambda: write("a.json", pandas().DataFrame(ROWS).to_json()),
    "json of pandas by id": lambda: write(
        "a.json", pandas().DataFrame(ROWS).set_index("id").to_json()
    ),
    "json of pandas, split": lambda: write(
        "a.json", pandas().DataFrame(ROWS).to_json(orient="split")
    ),
    "json of activitynet": like_activitynet,
    "jsonl": lambda: write("a.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS))),
    "parts": in_parts,
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table_gives_the_same_samples(kind):
    link("v/007_005.mp4", "v/010_012.mp4")
    loader = load(TABLES[kind](), path="v/{id}_{take:03d}.mp4", start="from", end="to")
    assert loader.files == ["v/007_005.mp4", "v/010_012.mp4"]
    assert clips_of(loader) == [(0, (15, 29)), (1, (0, 14))]
    assert (loader.classes, labels_of(loader)) == (["cat", "dog"], [1, 0])
    # As JSON, a value of NumPy's would fail, and 5.0 would differ from 5.
    assert json.dumps(meta_of(pickle.loads(pickle.dumps(loader)))) == json.dumps(ROWS)


def test_kinetics():
    Path("k400").mkdir()
    write(
        "k400/train.csv",
        "label,youtube_id,time_start,time_end,split,is_cc\n"
        '"air drumming",--6bJUbfpnQ,17,27,train,0\nabseiling,12345678901,0,1,train,0\n',
    )
    link("k400/train/--6bJUbfpnQ_000017_000027.mp4", "k400/train/12345678901_000000_000001.mp4")
    cut = load("k400/train.csv", path="{split}/{youtube_id}_{time_start:06d}_{time_end:06d}.mp4")
    assert clips_of(cut) == [(0, (0, 47)), (1, (0, 47))]
    assert (cut.classes, labels_of(cut)) == (["abseiling", "air drumming"], [1, 0])
    assert meta_of(cut)[1]["youtube_id"] == "12345678901"
    link("whole/--6bJUbfpnQ.mp4", "whole/12345678901.mp4")
    times = {"start": "time_start", "end": "time_end"}
    with pytest.raises(reelfeed.InputError, match=r"train\.csv, line 2: whole/--6.*too short"):
        clips_of(load("k400/train.csv", path="whole/{youtube_id}.mp4", **times))


def test_names_and_labels_as_people_type_them():
    link("a.mp4")
    write("a.CSV", "Clips of May\nYouTube Id;Label\na;dog\n")
    assert load("a.CSV", path="{youtube_id}.mp4").classes == ["dog"]
    rows = [{"path": "a.mp4", "label": label} for label in (" dog ", "dog")]
    assert labels_of(load(write("a.jsonl", json.dumps(rows)))) == [0, 0]


def test_something_something():
    rows = [
        {"id": "7", "label": "moving a pen up", "template": "Moving [something] up"},
        {"id": "42", "label": "holding tea", "template": "Holding [something]"},
    ]
    rows[0]["placeholders"] = ["a pen"]
    link("videos/7.webm", "videos/42.webm")
    classes = {"Moving something up": "2", "Holding something": "0", "Poking something": "1"}
    how = {"path": "videos/{id}.webm", "label": "template", "classes": classes}
    loader = load(write("train.json", json.dumps(rows)), **how)
    assert (labels_of(loader), meta_of(loader)) == ([2, 0], rows)


def test_columns_are_found_by_their_usual_names():
    file = str(plain())
    rows = [{"Video": file, "class": 3, "start_time": "0:00.5", "end_time": None, "x": [1.5]}]
    assert (clips_of(load(rows)), labels_of(load(rows))) == ([(0, (15, 47))], [3])
    none = load(rows, label=False, start=False)
    assert (clips_of(none), labels_of(none)) == ([(0, (0, 47))], [-1])
    assert labels_of(load(rows, labels=[8])) == [8]
    for target in (0.25, [1, 2]):  # These are no classes.
        loader = load([{"path": file, "label": target}])
        assert (labels_of(loader), meta_of(loader)[0]["label"]) == ([-1], target)
    with pytest.raises(reelfeed.InputError, match='give list_unit="frames"'):
        load([{"path": file, "start_frame": 3}])
    assert clips_of(load([{"path": file, "start_frame": 3}], list_unit="frames")) == [(0, (3, 47))]


def test_named_tuples_are_rows_and_plain_ones_are_refused():
    frame = pandas().DataFrame({"path": [str(plain())], "label": [4]})
    assert labels_of(load(frame.itertuples())) == [4]
    with pytest.raises(reelfeed.UsageError, match="an item of type tuple; give paths, or rows"):
        load(frame.itertuples(name=None))


def test_the_keys_of_a_json_file_are_told_from_its_columns():
    link("a.mp4", "b.mp4")
    for ids in (["a", "b"], ["a", *map("b{}".format, range(100))]):
        frame = pandas().DataFrame({"caption" if len(ids) == 2 else "x": "dog"}, index=ids)
        for orient in ("columns", "index"):
            loader = load(write("a.json", frame.to_json(orient=orient)), path="{id}.mp4")
            assert loader.files == [f"{name}.mp4" for name in ids]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["[music]", "dog", "[A] hits [b]"], ["[A] hits [b]", "[music]", "dog"]),
        (["[music]", "[speech]"], ["[music]", "[speech]"]),
        (["1.5", "a", "b"], ["1.5", "a", "b"]),
        (["[1, 2]", "[3]", "[]", "['a']", "[4 5]"], []),
        (["0.5", "1e-05", "NA"], []),
        ([1.0] * 150 + [0.5, 0.25], []),
    ],
)
def test_whether_labels_are_classes_does_not_depend_on_the_order(labels, classes):
    for order in (labels, labels[::-1]):
        loader = load({"path": [plain()] * len(order), "label": order})
        assert loader.classes == classes
        first = classes.index(order[0]) if classes else -1
        assert next(iter(loader)).labels.tolist() == [first]


def test_labels_are_not_dropped_unnoticed():
    assert labels_of(load([{"path": plain(), "label": "1.5"}], classes=["a", "1.5"])) == [1]
    with pytest.raises(reelfeed.InputError, match=r"row 0: the column 'label' has 1\.5, not a"):
        load({"path": [plain()] * 3, "label": [1.5, 1, 2]})


@pytest.mark.parametrize("how", [{}, {"path": "path"}])
def test_the_exact_name_wins(how):
    row = {"path": plain(), "Label": 1, "label": 2, "LABEL": 3}
    assert labels_of(load([row], **how)) == [2]


@pytest.mark.parametrize(
    "times",
    [
        {"start": 0.5, "duration": 0.5},
        {"start_ms": 500, "end_ms": 1000},
        {"offset": 0.5, "duration": 0.5},
        {"start": 0.5, "b": 1},
        {"cue": "0:01"},
    ],
)
def test_a_table_refuses_the_times_that_a_list_does(times):
    rows = [{"path": str(plain()), "label": 1, **times}]
    for table in (write_csv("a.csv", rows), rows, write("a.json", json.dumps(rows))):
        with pytest.raises(reelfeed.InputError, match="is unknown, and may limit the time"):
            load(table)
        assert clips_of(load(table, start=False, end=False)) == [(0, (0, 47))]


def test_naming_one_bound_keeps_the_other():
    rows = [{"path": plain(), "start_time": 0.5, "end_time": 1.0}]
    for how in ({"start": "start_time"}, {"end": "end_time"}):
        assert clips_of(load(rows, **how)) == [(0, (15, 29))]
    assert clips_of(load(rows, start=False)) == [(0, (0, 29))]
    assert clips_of(load(rows, start="end_time", end=False)) == [(0, (30, 47))]


def test_every_kind_of_time_gives_its_seconds():
    half = datetime.timedelta(seconds=0.5)
    starts = np.array([half, None], "m8[ns]")
    files = [str(plain())] * 2
    pandas().DataFrame({"path": files, "start": starts}).to_csv("a.csv", index=False)
    clock = [datetime.time(microsecond=500_000), None]
    tables = [{"path": files, "start": cells} for cells in (starts, list(starts), clock)]
    for table in ("a.csv", *tables):
        assert clips_of(load(table, path="path")) == [(0, (15, 47)), (1, (0, 47))]
    assert meta_of(load(tables[0]))[0]["start"] == half
    with pytest.raises(reelfeed.InputError, match="the column 'start' has datetime"):
        load({"path": files, "start": np.array([1, 2], "M8[ns]")})


@pytest.mark.parametrize(
    "how",
    [
        {"path": "URL"},
        {"path": "{URL"},
        {"path": "{URL}"},
        {"path": "{id:URL}"},
        {"path": ["URL"]},
        {"path": "id", "start": "link"},
    ],
)
def test_errors_show_no_login_or_query(how):
    url = "http://me:hunter2@127.0.0.1/a?sig=hunter2"
    with pytest.raises(reelfeed.Error) as caught:
        load([{"id": "a", "link": url}], **json.loads(json.dumps(how).replace("URL", url)))
    assert "hunter2" not in str(caught.value)


def test_process_says_which_tables_it_takes():
    frame = pandas().DataFrame({"path": [plain()], "start": [0], "end": [1]})
    for how in ({"clips": frame}, {"clips": "a.parquet"}, {"inputs": frame}):
        with pytest.raises(reelfeed.UsageError, match=r"the path of a \.csv or \.jsonl file"):
            reelfeed.process(output="out/", **how)


def test_a_list_with_a_header_has_meta_too():
    link("a.mp4")
    write("a.csv", "Clips\n\npath;caption;score;code\na.mp4;a dog;0,5;01\n;;;\na.mp4;12;;2\n")
    rows = [
        {"path": "a.mp4", "caption": "a dog", "score": 0.5, "code": "01"},
        {"path": "a.mp4", "caption": "12", "score": None, "code": "2"},
    ]
    assert meta_of(load("a.csv")) == meta_of(load("a.csv", path="PATH")) == rows
    assert meta_of(load(["a.mp4", "a.csv", write("b.txt", "a.mp4")])) == [{}, *rows, {}]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"id": None}, "the column 'id' is empty"),
        ({"id": 1.5}, "the column 'id' has 1.5, not a whole number"),
        ({"start": "soon"}, "the column 'start' has 'soon', not seconds"),
        ({"start": math.inf}, "inf is not a time"),
        ({"start": 2, "end": 1}, "the end does not come after the start"),
        ({"w": -1}, "the weight is -1"),
        ({"w": math.nan}, "the column 'w' is empty"),
        ({"label": None}, "only some of the rows have a label"),
        ({"label": [1]}, r"the column 'label' has \[1\], not a class"),
    ],
)
def test_a_bad_cell_names_its_row_or_is_skipped(bad, cause):
    link("0.mp4", "1.mp4", "2.mp4")
    rows = [{"id": n, "label": n, "start": 0, "end": 0, "w": 1} for n in range(3)]
    rows[1] |= bad
    how = {"path": "{id:d}.mp4", "label": "label", "weights": "w", "clips_per_video": 8}
    how["sampling"] = "random"
    lines = write("a.jsonl", "\n".join(map(json.dumps, rows)))
    for table, where in ((rows, "row 1"), (lines, r"a\.jsonl, line 2")):
        with pytest.raises(reelfeed.InputError, match=f"^{where}: {cause}"):
            load(table, **how)
    loader = load(rows, on_error="skip", batch_size=16, **how)
    batch = next(iter(loader))
    assert loader.files == ["0.mp4", "2.mp4"]
    assert [meta["id"] for meta in batch.meta] == batch.labels.tolist()
    assert set(batch.labels.tolist()) == {0, 2}
    assert loader.stats().skipped[0].startswith("row 1: ")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "My videos\nkey,label\n1,2", "a.csv: no column is called 'id'; it has 'key', 'l"),
        ("a.csv", "id,id\n1,2", "a.csv: 2 columns are called 'id'"),
        ("a.csv", "id,text\n1,a, b", "a.csv, line 2: there are more fields"),
        ("a.json", '[{"id": 1},\n]', "a.json, line [12]: is not JSON"),
        ("a.json", '[{"id": 1}, 5]', "a.json, row 1: expected named fields"),
        ("a.json", "5", "a.json: expected a list of objects"),
        (
            "a.json",
            '{"a": [{"id": 1}], "b": [{"id": 2}]}',
            "a.json: it has several tables: 'a', 'b'",
        ),
        ("a.csv.gz", "", "a.csv.gz: a compressed table cannot be read; unpack it"),
        ("a.jsonl", '{"id": 1}\n{"id"', "a.jsonl, line 2: is not JSON"),
        ("a.jsonl", '{"id": 1}', "a.jsonl, line 1: 1.mp4: No such file"),
    ],
)
def test_bad_files(name, text, cause):
    with pytest.raises(reelfeed.InputError, match=cause):
        clips_of(load(write(name, text), path="{id}.mp4"))


@pytest.mark.parametrize(
    ("files", "how", "cause"),
    [
        ("videos/", {"path": "id"}, "videos/ is not a table"),
        (ROWS, {"path": "{}.mp4"}, "each field is a column's name"),
        (ROWS, {"path": "{id"}, "expected '}'"),
        (ROWS, {"path": {"top": "id"}, "offsets": {"side": 1}}, "the camera 'side'"),
        (ROWS, {"path": "{id}.mp4", "weights": [1]}, "1 weights for 2 rows"),
        (ROWS, {"path": "{id}.mp4", "weights": [0, 0]}, "all weights are 0"),
        (["a.mp4"], {"weights": [1, 2]}, "2 weights for 1 inputs"),
        (["a.mp4"], {"weights": [-1]}, "weight 0 is -1"),
        ({"path": ["a.mp4"], "label": [1, 2]}, {}, "differ in length"),
    ],
)
def test_bad_arguments(files, how, cause):
    with pytest.raises(reelfeed.UsageError, match=cause):
        load(files, **how)


def test_cameras_and_weights_reach_the_sampler():
    rows = [{"a": plain(), "b": reordered(), "lag": n / 10, "w": n} for n in range(2)]
    how = {"path": {"top": "a", "wrist": "b"}, "offsets": {"wrist": "lag"}, "weights": "w"}
    (batch,) = load(rows, batch_size=2, **how)
    assert batch.frame_index["top"].tolist() == [[0, 47]] * 2
    assert batch.frame_index["wrist"].tolist() == [[3, 50]] * 2
    copies(2, folder="set")
    for weights, drawn in (([0, 1], {2}), ([0, 1, 0], {1})):
        (batch,) = load(["set", plain()], weights=weights, batch_size=3)
        assert set(batch.file_index.tolist()) == drawn


def test_later_changes_to_the_table_do_not_reach_the_loader():
    link("0.mp4", "1.mp4")
    rows = [{"path": f"{n}.mp4"} for n in range(2)]
    frame = pandas().DataFrame(rows)
    loaders = [load(rows), load(frame)]
    rows[0]["path"] = "other.mp4"
    rows.reverse()
    frame.loc[0, "path"] = "other.mp4"
    for loader in loaders:
        meta_of(loader)[0]["path"] = "changed"
        assert [meta["path"] for meta in meta_of(loader)] == loader.files == ["0.mp4", "1.mp4"]


def test_changes_to_a_batch_do_not_reach_later_epochs():
    rows = [{"path": plain(), "action": np.ones(2), "words": {"all": ["a"]}}]
    columns = {"path": [plain()], "action": np.ones((1, 2)), "words": [{"all": ["a"]}]}
    for loader in (load(rows), load(columns)):
        for _ in range(2):
            (meta,) = meta_of(loader)
            assert (meta["action"].tolist(), meta["words"]["all"].pop()) == ([1, 1], "a")
            meta["action"] /= 2


def test_the_empty_cells_of_pandas():
    link("0.mp4", "1.mp4", "1.0.mp4")
    starts = pandas().to_timedelta([None, 0.5, 0], unit="s")
    frame = pandas().DataFrame({"id": [0, 1, None], "start": starts})
    for table in (frame, [row | {"end": pandas().NA} for row in frame.to_dict("records")]):
        loader = load(table, path="{id}.mp4", on_error="skip")
        with pytest.warns(RuntimeWarning, match="row 2: the column 'id' is empty"):
            assert clips_of(loader) == [(0, (0, 47)), (1, (15, 47))]
    assert load({"t": [1.0]}, path="{t}.mp4").files == ["1.0.mp4"]


def test_a_copy_does_not_need_the_file_of_its_table():
    link("a.mp4")
    loader = load(write("a.csv", "id;x\na;0,5\na;b;c\na;\n"), path="{id}.mp4", on_error="skip")
    Path("a.csv").unlink()
    copy = pickle.loads(pickle.dumps(loader))
    with pytest.warns(RuntimeWarning, match=r"a\.csv, line 3: there are more fields"):
        assert meta_of(copy) == [{"id": "a", "x": 0.5}, {"id": "a", "x": None}]


def test_clips_keep_their_rows_when_others_are_skipped():
    rows = [{"path": ""}, {"path": plain()}, {"path": reordered()}]
    loader = reelfeed.Loader(rows, clips=[(1, [-1])], on_error="skip", device="cpu")
    assert next(iter(loader)).frame_index.tolist() == [[47]]
    loader = reelfeed.Loader(rows, clips=[(0, [1]), (2, [5])], batch_size=2, on_error="skip")
    batch = next(iter(loader))
    assert (batch.replaced.tolist(), batch.meta) == ([1, 0], [rows[2]] * 2)
    with pytest.raises(reelfeed.UsageError, match="which rows 0 and 2 name; give its row"):
        reelfeed.Loader([rows[1], rows[2], rows[1]], clips=[(plain(), [0])])


def test_only_a_file_with_semicolons_has_decimal_commas():
    link("a.mp4")
    assert meta_of(load(write("a.csv", "path;w\na.mp4;0,5"), weights="w"))[0]["w"] == 0.5
    with pytest.raises(reelfeed.InputError, match="line 2: the column 'w' has '1,000', not a"):
        load(write("b.csv", 'path,w\na.mp4,"1,000"'), weights="w")


def test_the_sidecars_of_a_tar_file():
    video = plain().read_bytes()
    members = {"a.mp4": video, "a.json": b'{"x": [1]}', "a.txt": "café".encode(), "a.de.txt": b""}
    members |= {"b.left.mp4": video, "b.left.json": b"1", "b.right.mp4": video, "b.txt": b"both"}
    members |= {"c.mp4": video, "c.cls": b"4"}
    first = {"json": {"x": [1]}, "txt": "café", "de.txt": ""}
    loader = load(archive("0.tar", members))
    assert meta_of(loader) == [first, {"json": 1, "txt": "both"}, {"txt": "both"}, {}]
    assert not any("left out" in note for note in loader.stats().notes)
    assert meta_of(load([{"path": "0.tar/a.mp4"}])) == [first | {"path": "0.tar/a.mp4"}]
    archive("1.tar", {"a.mp4": video, "a.json": b"{"})
    with pytest.raises(reelfeed.InputError, match=r"1\.tar/a\.mp4: its \.json file is not JSON"):
        meta_of(load("1.tar"))
    with pytest.warns(RuntimeWarning, match="is not JSON"):
        assert meta_of(load("1.tar", on_error="skip")) == [{"json": None}]


def test_the_dropped_rows_of_a_manifest_are_left_out():
    rows = [{"path": str(plain()), "source": "a.mp4", "dropped": why} for why in ("black", None)]
    assert meta_of(load(write("m.jsonl", "\n".join(map(json.dumps, rows))))) == rows[1:]


def test_globs():
    link("s/a/10.mp4", "s/a/9.mp4", "s/a/.hidden.mp4", "s/b/c/1.mkv", "s/x [1].mp4", "s/x 1.mp4")
    write("s/a/notes.txt", "no list")
    assert load("s/a/*").files == load("s/?/*.mp4").files == ["s/a/9.mp4", "s/a/10.mp4"]
    assert load("s/**/1*.{mkv,mp4}").files == ["s/b/c/1.mkv", "s/a/10.mp4"]
    assert load("s/**").files == load("s").files
    assert load("s/x [1].mp4").files == ["s/x [1].mp4"]
    assert load(f"{Path.cwd()}/s/x [0-9].mp4").files == [f"{Path.cwd()}/s/x 1.mp4"]
    with pytest.raises(reelfeed.InputError, match=r"s/\*\.avi: no file matches"):
        load("s/*.avi")
    reelfeed.process("s/*/*.mp4", "out/{path}.jpg", count=1, device="cpu")
    assert sorted(map(str, Path("out").rglob("*.jpg"))) == ["out/a/10.jpg", "out/a/9.jpg"]


def test_braces_expand_as_in_bash():
    rng = random.Random(0)
    pieces = ["a", "-", "{x,y}", "{,z}", "{8..11}", "{008..010}", "{3..1}", "{9..011}", "{id}"]
    patterns = ["v" + "".join(rng.choices(pieces, k=3)) + ".mp4" for _ in range(40)]
    script = "\n".join(f"echo {pattern}" for pattern in patterns)
    expected = subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout
    assert load(patterns).files == expected.split()
    with pytest.raises(reelfeed.InputError, match="more than a million"):
        load("{0..9999}{0..9999}.tar")


def test_a_row_takes_under_200_bytes():
    code = """
import resource, reelfeed
rows = 100_000
table = {"id": [f"{n:011d}" for n in range(rows)], "t": [7] * rows, "label": ["air drums"] * rows}
how = dict(path="videos/{id}_{t:06d}.mp4", start="t", sampling="random", device="cpu")
reelfeed.Loader({name: cells[:10_000] for name, cells in table.items()}, **how)
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
loader = reelfeed.Loader(table, **how)
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / rows)
"""
    assert float(python(code)) < 200


@pytest.mark.parametrize("named", [{}, {"path": "path"}])
def test_only_the_names_of_files_may_be_in_another_encoding(named):
    link("caf\udce9.mp4")
    Path("a.csv").write_bytes(b"path,caption\ncaf\xe9.mp4,tea\n")
    how = {"sampling": "uniform", "sequence_length": 1, "device": "cpu", **named}
    assert meta_of(reelfeed.Loader("a.csv", **how))[0]["caption"] == "tea"
    Path("a.csv").write_bytes(b"path,caption\ncaf\xe9.mp4,caf\xe9\n")
    with pytest.raises(reelfeed.InputError, match=r"a\.csv, line 2: its text is not UTF-8"):
        reelfeed.Loader("a.csv", **how)
