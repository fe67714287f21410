"""Clip lists, scenes, scores, manifests, contact sheets and copies."""

import base64
import io
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
from html.parser import HTMLParser
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from film import FOUR_SCENES, RATE, SIZE, encode, four_scenes, rows_of, shot, transitions
from PIL import Image
from scipy.fft import dctn
from stopping import kill_at_its_stop, stop_before
from support import (
    REELFEED,
    X264,
    complaint,
    contents,
    copy_turned,
    ffmpeg,
    ffmpeg_rgb,
    ffprobe,
    images,
    made,
    numbers,
    plain,
    read_report,
    rgb,
    run,
    video,
)
from written_video import samples

QUICK = ("--preset", "ultrafast")


def ranges(rows):
    return [(row["first_frame"], row["stop_frame"]) for row in rows]


def sound(file):
    return np.frombuffer(ffmpeg("-i", file, "-vn", "-f", "f32le", "-").stdout, np.float32)


def test_a_list_gives_exact_clips_in_one_job(device):
    Path("in").mkdir()
    shutil.copy(plain(), "in/a.mp4")
    shutil.copy(plain(), "in/b.mp4")
    rows = "a.mp4;0,5;1\nb.mp4;0;0,1\n;;\n./a.mp4;1,4;\na.mp4;0,5;0,6\n"
    Path("in/cuts.csv").write_text(f"My cuts\nPath;Start;End\n{rows}")
    job = ("--clips", "in/cuts.csv", "-o", "out/{name}_{start}.mp4", *QUICK, "--report", "r.json")
    run(*job, device=device)
    wanted = {"a_0.5": (15, 30), "b_0": (0, 3), "a_1.4": (42, 48), "a_0.5_2": (15, 18)}
    assert {file.stem: numbers(ffmpeg_rgb(file)) for file in Path("out").glob("*.mp4")} == {
        name: list(range(*frames)) for name, frames in wanted.items()
    }
    assert [file.suffix for file in Path("out").glob(".*")] == [".journal"]

    Path("out/b_0.mp4").unlink()
    Path("in/cuts.csv").write_text("path;start;end\na.mp4;1;1,2\n" + rows.replace("0,6", "0,7"))
    run(*job, "--resume", device=device)
    assert read_report("r.json")["frames"] == 3 + 6 + 6
    assert numbers(ffmpeg_rgb("out/a_0.5_2.mp4")) == list(range(15, 21))

    Path("frames.csv").write_text("file,start_frame,end_frame\na.mp4,11,16\n")
    run("in", "--clips", "frames.csv", "-o", "frames/", "--frames", "::2", device=device)
    assert numbers(images("frames/a_11")) == [11, 13, 15]


@pytest.mark.parametrize(("rate", "container"), [(30, "mp4"), (30000 / 1001, "mkv")])
def test_times_in_milliseconds_give_the_frames_that_they_were_rounded_from(rate, container):
    ffmpeg("-f", "lavfi", "-i", f"testsrc=32x32:{rate}:d=2", *X264, f"a.{container}")
    wanted = [(n, n + 1) for n in range(59)]
    rows = [
        {"path": f"a.{container}", "start": round(first / rate, 3), "end": round(stop / rate, 3)}
        for first, stop in wanted
    ]
    Path("cuts.json").write_text(json.dumps(rows, indent=1))
    run("--clips", "cuts.json", "--manifest", "m.jsonl")
    assert ranges(rows_of("m.jsonl")) == wanted


@pytest.mark.parametrize("container", ["mov", "mkv"])
def test_a_late_clip_has_its_own_sound(container):
    tone = ("-f", "lavfi", "-i", "aevalsrc=sin(2*PI*(200*t+20*t*t)):s=8000:d=40")
    pictures = ("-f", "lavfi", "-i", "testsrc=32x32:5:d=40", "-pix_fmt", "yuv420p", "-g", 10)
    source = made(f"chirp.{container}", *tone, *pictures, "-c:a", "pcm_s16le")
    Path("cuts.csv").write_text(f"path,start,end\n{source},35,36\n")
    run("--clips", "cuts.csv", "-o", "{clip}.mov", *QUICK)
    # Matroska rounds each packet's time to a millisecond, which is 8 samples.
    heard, whole = sound("0000.mov")[:8000], sound(source)
    starts = range(35 * 8000 - 8, 35 * 8000 + 9)
    assert any(np.array_equal(heard, whole[start : start + 8000]) for start in starts)


def test_a_bad_row_is_named_by_its_line():
    shutil.copy(plain(), "a.mp4")
    Path("text.mp4").write_text("no video")
    causes = {
        "gone.mp4,0,1": "gone.mp4: No such file",
        "a.mp4,1,1.7": "goes past the end; the video has 1.6 s",
        "@cuts.csv,0,1": "@cuts.csv: No such file",
        "a.mp4,9,": "goes past the end",
        "a.mp4,1,0.5": "the end does not come after the start",
        "text.mp4,0,1": "text.mp4: not a video",
        "text.mp4,1,2": "text.mp4: not a video",
    }
    Path("cuts.csv").write_text("\n".join(["path,start,end", *causes, "a.mp4,1.5,1.61"]))
    job = ("--clips", "cuts.csv", *QUICK, "-o")
    assert "cuts.csv, line 6: " in complaint(run(*job, "out/{start}.mp4", status=1))
    assert not Path("out").exists()
    for folder, more in {"out": (), "scored": ("--manifest", "m.jsonl")}.items():
        done = run(*job, folder + "/{start}.mp4", "--keep-going", *more, status=3)
        lines = sorted(done.stderr.decode().splitlines())
        for number, (line, cause) in enumerate(zip(lines, causes.values(), strict=True), 2):
            assert f"cuts.csv, line {number}: " in line
            assert cause in line
        assert list(contents(folder)) == ["1.5.mp4"]
    assert ranges(rows_of("m.jsonl")) == [(45, 48)]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "a.mp4,0,1", "line 1: '0' may be a label or the start"),
        ("a.csv", "a.mp4,0:00,0:01,2", "line 1: '0:00' may be a label or the start"),
        ("a.csv", "path,start_frame,end_time\na.mp4,0,1", "'end_time' does not say so"),
        ("a.csv", "path,start_frame,end_frame\na.mp4,0.5,9", "line 2: '0.5' in the column"),
        ("a.csv", "path,first_frame,stop_frame\na.mp4,0,9", "'first_frame' is unknown"),
        ("a.jsonl", '{"path":"a.mp4","end_frame":"0:01"}', "is not a frame's number"),
        ("a.json", '[{"path":"a.mp4"}', "one whole JSON list"),
        ("a.json", '[{"path":"a.mp4"}, "a.mp4"]', "a.json, item 2: expected an object"),
        ("a.parquet", "PAR1\0", "save the table as .csv or .jsonl"),
        ("a.csv", "label,youtube_id,time_start,time_end\nrun,a,0,1", "each video's file name"),
        ("a.csv", "path,start,end\na.mp4,1", "line 2: it has only 2 of the header's 3 fields"),
    ],
)
def test_a_list_that_could_be_misread_is_refused(name, text, cause):
    shutil.copy(plain(), "a.mp4")
    Path(name).write_text(text)
    assert cause in complaint(run("--clips", name, "-o", "out/", status=1))


def test_scenes_are_scored_dropped_and_written(device):
    shutil.copy(four_scenes(), "film.mp4")
    job = ("film.mp4", "--split", "scenes", "--manifest", "lists/m.jsonl")
    run(*job, "--drop", "black,static", "-o", "out/{clip}_{start}-{end}.mp4", *QUICK, device=device)
    rows = rows_of("lists/m.jsonl")
    assert ranges(rows) == FOUR_SCENES
    assert [row["dropped"] for row in rows] == [None, "black", "static", None]
    assert sorted(contents("out")) == ["0000_0-1.2.mp4", "0003_2.6-3.6.mp4"]
    assert [row["path"] for row in rows[2:]] == ["../film.mp4", "../out/0003_2.6-3.6.mp4"]
    assert len(ffmpeg_rgb("out/0003_2.6-3.6.mp4", SIZE)) == 25

    frames = ffmpeg_rgb("film.mp4", SIZE)
    grey = [Image.fromarray(frame).convert("L") for frame in frames]
    small = np.float64([np.asarray(image.resize((32, 32), Image.BOX)) for image in grey])
    for row in (rows[0], rows[3]):
        first, stop = row["first_frame"], row["stop_frame"]
        assert (row["source_start"], row["source_end"]) == pytest.approx(
            (first / RATE, stop / RATE)
        )
        # Pillow rounds and filters otherwise, which moves a level and a few terms near the median.
        assert row["brightness"] == pytest.approx(small[first:stop].mean(), abs=1.5)
        moved = abs(np.diff(small[first:stop:5], axis=0)).mean()
        assert row["motion"] == pytest.approx(moved, rel=0.1)
        terms = dctn(small[(first + stop) // 2])[:8, :8]
        bits = int.from_bytes(np.packbits(terms > np.median(terms)).tobytes(), "big")
        assert (bits ^ int(row["hash"], 16)).bit_count() <= 6


@pytest.mark.parametrize("name", ["{name}_{start}_{end}.mp4", "{name}_{start}_{end}/%d.jpg"])
def test_clips_that_are_no_longer_wanted_are_removed(name):
    def written():
        return {file.stem if file.is_file() else file.name for file in Path("out").glob("[!.]*")}

    for copy in ("a.mp4", "b.mp4"):
        shutil.copy(four_scenes(), copy)
    job = ("--count", 1, "-o", f"out/{name}")
    run("a.mp4", "--max-length", 2, "--count", 1, "-o", f"out/{name}".replace("}_", "}-"))
    run("a.mp4", "b.mp4", "--split", "scenes", *job)
    # Those of another job stay, as do those of a video that is no input and an edited one.
    others = {clip for clip in written() if not clip.startswith("a_")}
    (edited,) = (file for file in contents("out") if file.startswith("a_1.8"))
    Path("out", edited).write_text("edited")
    told = run("a.mp4", "--split", "scenes", "--drop", "black,static", *job, "--overwrite").stderr
    assert b"removed 1 of the earlier run's files" in told
    assert written() == others | {"a_0_1.2", "a_1.8_2.6", "a_2.6_3.6"}
    run("a.mp4", "--max-length", 9, *job, "--overwrite")
    assert written() == others | {"a_0_3.6", "a_1.8_2.6"}
    shutil.copy(plain(), "a.mp4")
    run("a.mp4", "--max-length", 9, *job, "--resume")
    assert written() == others | {"a_0_1.6", "a_1.8_2.6"}


def test_thresholds_can_be_tried_without_decoding_again():
    sharp = shot(1, 10) + np.random.default_rng(0).integers(-40, 40, (48, 64, 1))
    encode("a.mp4", sharp)
    encode("b.mp4", shot(1, 10))
    job = ("a.mp4", "b.mp4", "--manifest", "m.jsonl", "--report", "r.json")
    run(*job)
    a, b = rows_of("m.jsonl")
    assert (a["path"], a["start"], a["end"], a["output"]) == ("a.mp4", 0, 0.4, None)
    assert a["sharpness"] > 3 * b["sharpness"]
    assert "m.jsonl: exists already" in complaint(run(*job, status=1))
    run(*job, "--resume", "--drop", f"blurry={2 * b['sharpness']}")
    assert [row["dropped"] for row in rows_of("m.jsonl")] == [None, "blurry"]
    assert read_report("r.json")["frames"] == 0
    encode("b.mp4", sharp)
    run(*job, "--resume", "--min-length", 0)
    assert rows_of("m.jsonl")[1]["sharpness"] == a["sharpness"]
    assert read_report("r.json")["frames"] == 10


def test_cuts_and_scores_do_not_depend_on_tasks(device):
    """The two files have the same pixels. One is a single task, and the other has several."""
    source = ("-stream_loop", 1, "-i", transitions(), "-an", "-qp", 0, "-preset", "ultrafast")
    ffmpeg(*source, "-g", 1000, "-sc_threshold", 0, "one.mp4")
    ffmpeg(*source, "-g", 29, "many.mp4")
    lengths = ("--split", "scenes", "--max-length", 1.6, "--min-length", 0.9)
    run("one.mp4", *lengths, "--manifest", "one.jsonl", "--threads", 1, device=device)
    run("many.mp4", *lengths, "--manifest", "many.jsonl", "--threads", 3, device=device)
    assert Path("one.jsonl").read_text() == Path("many.jsonl").read_text().replace("many", "one")
    rows = rows_of("one.jsonl")
    assert ranges(rows[:2]) == [(0, 40), (40, 45)]
    assert [row["dropped"] for row in rows[:2]] == [None, "short"]
    assert {200, 245, 290} < {row["first_frame"] for row in rows}


def test_a_rough_scan_hardly_changes_scores_and_never_outputs():
    source = ("-f", "lavfi", "-i", "testsrc2=s=1920x1080:d=0.32", "-pix_fmt", "yuv420p")
    coding = ("-bf", 2, "-g", 4, "-qp", 35, "-x264-params", "deblock=0,0")
    large = made("rough.mp4", *source, "-preset", "ultrafast", *coding)
    ffmpeg("-i", large, "-preset", "ultrafast", "-qp", 0, "exact.mp4")
    run(large, "exact.mp4", "--manifest", "m.jsonl", "--threads", 1)
    run(large, "--manifest", "two.jsonl", "--threads", 3, "-o", "out.mp4", "--crf", 0, *QUICK)
    rough, exact = rows_of("m.jsonl")
    assert rough["sharpness"] != exact["sharpness"]
    for score in ("brightness", "motion", "sharpness"):
        assert rough[score] == rows_of("two.jsonl")[0][score]
        assert rough[score] == pytest.approx(exact[score], rel=0.02)
    hashes = [ffmpeg("-i", name, "-f", "md5", "-").stdout for name in (large, "out.mp4")]
    assert hashes[0] == hashes[1]


def test_key_frames(device):
    run(plain(), "-o", "out/", "--keyframes", "--start", 0.1, device=device)
    assert numbers(images("out")) == [12, 24, 36]
    job = ("--split", "scenes", "--keyframes", "--manifest", "m.jsonl", "--max-length", 0.8)
    run(four_scenes(), "-o", "scenes/{name}_{clip}_%d.png", *job, device=device)
    assert sorted(int(name[:-4].split("_")[-1]) for name in contents("scenes")) == [
        0,
        20,
        40,
        60,
        80,
    ]
    assert ranges(row for row in rows_of("m.jsonl") if row["dropped"]) == [(65, 78)]


def test_a_row_without_a_key_frame_gives_no_output():
    Path("cuts.csv").write_text(f"path,start_frame,end_frame\n{plain()},1,12\n{plain()},5,30\n")
    job = ("--clips", "cuts.csv", "--keyframes", "-o")
    assert b"cuts.csv, line 2: " in run(*job, "out/{start}_%d.png").stderr
    run(*job, "scored/{start}_%d.png", "--manifest", "m.jsonl")
    assert sorted(contents("out")) == sorted(contents("scored")) == ["5_12.png", "5_24.png"]
    assert numbers(images("out", "*.png")) == [12, 24]
    rows = rows_of("m.jsonl")
    assert ranges(rows) == [(1, 12), (5, 30)]
    assert [row["dropped"] for row in rows] == ["no_key_frame", None]


@pytest.mark.parametrize(
    ("name", "coding", "output"),
    [
        ("copied.mp4", ("-bf", 3), "mkv"),
        ("copied.ts", ("-bf", 3), "mp4"),
        ("copied-open.mkv", ("-x264-params", "open-gop=1:b-adapt=0:bframes=4"), "mp4"),
    ],
)
def test_a_copy_has_the_very_pixels_and_tells_where_it_was_cut(name, coding, output):
    source = video(name, *X264, *coding, inputs=("-f", "lavfi", "-i", "sine=d=1.6"))
    Path("cuts.csv").write_text(f"path,start,end\n{source},0.5,0.7\n{source},1.3,\n")
    run("--clips", "cuts.csv", "--copy", "-o", "out/{start}." + output, "--manifest", "m.jsonl")
    rows, frames = rows_of("m.jsonl"), samples(source, "-an")
    assert [row["first_frame"] for row in rows] == [12, 36]
    assert rows[0]["stop_frame"] in (range(21, 24) if "open" in name else [24])
    for row, (first, stop) in zip(rows, ranges(rows), strict=True):
        size = len(frames) // 48
        assert samples(row["path"], "-an") == frames[first * size : stop * size]
        assert numbers(rgb(row["path"])) == list(range(first, stop))
        assert len(sound(row["path"])) / 44100 == pytest.approx((stop - first) / 30, abs=0.08)


def test_a_copy_of_mpeg_4_part_2_is_refused():
    ffmpeg("-i", plain(), "-c:v", "mpeg4", "-g", 12, "a.avi")
    Path("cuts.csv").write_text("path,start,end\na.avi,0.5,0.7\n")
    done = run("--clips", "cuts.csv", "--copy", "-o", "{clip}.mkv", status=1)
    assert "a.avi" in done.stderr.decode()
    assert "leave out --copy" in done.stderr.decode()


def test_a_copy_of_scenes_stays_within_them_and_upright():
    copy_turned(four_scenes(), "a.mp4")
    run("a.mp4", "--split", "scenes", "--copy", "-o", "out/{clip}.mp4", "--manifest", "m.jsonl")
    rows = rows_of("m.jsonl")
    assert ranges(row for row in rows if not row["dropped"]) == [(0, 20), (80, 90)]
    assert [row["dropped"] for row in rows[1:3]] == ["no_key_frame"] * 2
    turns = [
        ffprobe(file, "stream_side_data=rotation", "-select_streams", "v")
        for file in ("a.mp4", "out/0000.mp4")
    ]
    assert "rotation" in str(turns[0]["streams"])
    assert turns[0]["streams"] == turns[1]["streams"]


def test_clips_of_another_list_or_a_skipped_row_or_a_failed_job_stay():
    shutil.copy(plain(), "a.mp4")
    job = ("-o", "out/{start}.mp4", "--overwrite")
    Path("cuts.csv").write_text("path,start,end\na.mp4,0,0.2\na.mp4,0.4,0.6\na.mp4,1,1.2\n")
    run("--clips", "cuts.csv", *job)
    before = contents("out")
    Path("cuts.csv").write_text("path,start,end\na.mp4,0,0.2\na.mp4,0.4,0.6x\n")
    run("--clips", "cuts.csv", *job, "--keep-going", status=3)
    run("a.mp4", "--max-length", 9, "--ops", "crop=5000x5000", *job, status=2)
    assert contents("out").keys() == before.keys()


def test_a_copy_without_a_manifest_tells_what_it_did():
    Path("cuts.csv").write_text(f"path,start,end\n{plain()},0.5,0.7\n{plain()},0.8,1.2\n")
    line = complaint(run("--clips", "cuts.csv", "--copy", "-o", "{start}.mp4"))
    assert "cuts.csv, line 2: " in line
    assert "is copied from 0.400 to 0.800 s, in place of 0.500 to 0.700 s" in line
    assert "from 0.400 to 0.800 s" in ffprobe("0.5.mp4", "format_tags")["format"]["tags"]["comment"]
    line = complaint(run(four_scenes(), "--split", "scenes", "--copy", "-o", "out/{clip}.mp4"))
    assert "2 of 4 clips are dropped for want of a whole GOP, the first from 1.200" in line


def test_a_copy_into_matroska_is_upright_or_is_refused():
    copy_turned(plain(), "a.mov")
    done = subprocess.run([REELFEED, "run", "a.mov", "--copy", "-o", "b.mkv"], capture_output=True)
    if done.returncode == 0:
        assert run("b.mkv", "-o", "-").stdout == run("a.mov", "-o", "-").stdout
    else:
        assert "FFmpeg before 6.1 cannot keep its rotation" in complaint(done)
        assert not Path("b.mkv").exists()


def test_a_codec_that_shards_cannot_hold_names_their_flag():
    ffmpeg("-i", plain(), "-frames:v", 2, "-c:v", "libvpx", "a.webm")
    assert "use --shard-format mkv" in complaint(run("a.webm", "--copy", "-o", "%d.tar", status=2))


def test_copies_of_a_greatest_length_leave_no_frame_out():
    Path("cuts.csv").write_text(f"path,start,end\n{plain()},0.1,1.5\n{plain()},0.5,0.6\n")
    job = ("--copy", "--max-length", 1, "-o", "{clip}.mp4", "--manifest", "m.jsonl")
    run("--clips", "cuts.csv", *job)
    rows = rows_of("m.jsonl")
    assert ranges(rows) == [(0, 24), (24, 48), (12, 24)]
    assert [numbers(rgb(row["path"])) for row in rows] == [list(range(*r)) for r in ranges(rows)]


def test_a_remote_list_names_no_file_outside_the_folder():
    Path("in").mkdir()
    shutil.copy(plain(), "in/a.mp4")
    shutil.copy(plain(), "b.mp4")
    Path("cuts.csv").write_text(f"path,end\na.mp4,0.1\n{plain()},1\n../b.mp4,1\nb.mp4,1\n")
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            cuts = f"http://127.0.0.1:{server.server_port}/cuts.csv"
            done = run("in", "--clips", cuts, "-o", "out/{name}.mp4", "--keep-going", status=3)
        finally:
            server.shutdown()
    assert done.stderr.count(b"a remote list may name only files in in") == 2
    assert list(contents("out")) == ["a.mp4"]


def test_ctrl_c_ends_the_wait_for_a_silent_server(start):
    with socket.create_server(("127.0.0.1", 0)) as server:
        cuts = f"http://127.0.0.1:{server.getsockname()[1]}/cuts.csv"
        process = start(REELFEED, "run", "--clips", cuts, "--manifest", "m.jsonl")
        server.settimeout(60)
        with server.accept()[0]:
            process.send_signal(signal.SIGINT)
            assert process.wait(20) in (130, -signal.SIGINT)


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(file).read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data


def test_the_contact_sheet_is_one_file_in_which_names_stay_text(device):
    name = '<img src=x onerror="alert(1)">&amp; \'é{}.mp4'
    shutil.copy(four_scenes(), name)
    job = ("--split", "scenes", "--drop", "black", "--contact-sheet", "s.html")
    run(name, *job, device=device)
    page = Page("s.html")
    assert page.text.count(name) == 4
    assert [a["class"] for tag, a in page.tags if tag == "tr" and a] == ["kept", "dropped"] + [
        "kept"
    ] * 2
    shown = [a for tag, a in page.tags if tag == "img"]
    assert [a["alt"] for a in shown[5:10]] == [f"frame {n}" for n in (30, 34, 37, 41, 44)]
    jpegs = [base64.b64decode(a["src"].removeprefix("data:image/jpeg;base64,")) for a in shown]
    dark = [np.asarray(Image.open(io.BytesIO(jpeg))).max() < 8 for jpeg in jpegs]
    assert dark == [False] * 5 + [True] * 5 + [False] * 10


def test_a_manifest_can_be_cut_later():
    run(four_scenes(), "--split", "scenes", "--drop", "black,static", "--manifest", "m.jsonl")
    with Path("m.jsonl").open("a") as file:
        for times in ({"offset": 1}, {"start_frame": 10, "end_frame": 12}, {"start_time": 3.4}):
            print(json.dumps({"file": str(four_scenes())} | times), file=file)
    done = run("--clips", "m.jsonl", "-o", "out/{start}.mp4", *QUICK, "--keep-going", status=3)
    assert "m.jsonl, line 5: the column 'offset' is unknown" in complaint(done)
    assert {name: len(ffmpeg_rgb(f"out/{name}", SIZE)) for name in contents("out")} == {
        "0.mp4": 30,
        "2.6.mp4": 25,
        "10.mp4": 2,
        "3.4.mp4": 5,
    }


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--split scenes", "use -o or --manifest"),
        ("--split shots -o out/", "--split takes scenes"),
        ("--split scenes -o out.mp4", "there may be many clips"),
        ("--split scenes -o -", "need an output to files"),
        ("--split scenes -o out/ --frames 3:9", "only a step"),
        ("--split scenes -o out/{name}_{label}_{start}.mp4", "a clip's name can have"),
        ("--split scenes -o x/{label}/{name}_{start}.mp4", "{name}_{start}.mp4: a clip's name can"),
        ("--split scenes -o x/{name}_{start}.avi", "x/{name}_{start}.avi: the output must end"),
        ("-o out/%05d.tar.gz", "in .tar for shards"),
        ("--drop dark -o out/", "takes black, static and blurry"),
        ("--drop black=x -o out/", "expected a threshold"),
        ("--manifest m.csv", "end its name in .jsonl"),
        ("--manifest m.jsonl --ops gray", "without -o nothing is encoded"),
        ("--copy -o out.mp4 --crf 20", "--copy keeps every frame"),
        ("--copy -o out/", "--copy is for video output"),
        ("--keyframes --fps 1 -o out/", "does not combine"),
        ("--clips cuts.csv -o out/", "the only other input"),
        ("-o out.tar", "as in shards/%05d.tar"),
        ("-o out.mp4 --shard-size 1M", "are for shards"),
        ("-o out/%d.tar --quality 50", "--quality is for JPEG"),
        ("-o out.npy", "the function of reelfeed.process"),
    ],
)
def test_wrong_usage_writes_nothing(flags, cause):
    assert cause in complaint(run(plain(), *flags.split(), status=2))
    assert not os.listdir()


def test_an_overwrite_that_is_killed_and_resumed_leaves_no_dropped_clip():
    job = (four_scenes(), "--split", "scenes", "-o", "out/{clip}.mp4", "--preset", "ultrafast")
    run(*job)
    assert len(list(Path("out").glob("*.mp4"))) == 4
    job += ("--drop", "black=8,static=0.3")
    command = (*stop_before("*.mp4"), REELFEED, "run", *job, "--device", "cpu", "--overwrite")
    kill_at_its_stop(subprocess.Popen([str(word) for word in command]))
    run(*job, "--resume")
    assert len(list(Path("out").glob("*.mp4"))) == 2


@pytest.mark.parametrize("how", [("--preset", "ultrafast"), ("--copy",)])
@pytest.mark.parametrize("kind", ["mp4", "mkv"])
def test_the_first_and_last_clip_take_no_sound_from_beyond_the_picture(how, kind):
    inputs = ("-itsoffset", 5, "-f", "lavfi", "-i", "testsrc=s=64x48:r=10:d=3")
    inputs += ("-f", "lavfi", "-i", "sine=d=15")
    ffmpeg(*inputs, "-g", 10, "-preset", "ultrafast", "-c:a", "aac", "in.mkv")
    run("in.mkv", "--max-length", 1, "-o", f"out/{{clip}}.{kind}", *how)
    lengths = [
        float(ffprobe(f, "format=duration")["format"]["duration"])
        for f in sorted(Path("out").glob(f"*.{kind}"))
    ]
    assert lengths == pytest.approx([1, 1, 1], abs=0.15)


def test_a_video_that_cannot_be_written_keeps_its_earlier_clips():
    job = (four_scenes(), "-o", "out/{clip}.mp4", "--preset", "ultrafast", "--overwrite")
    run(*job, "--max-length", 1)
    before = sorted(Path("out").glob("*.mp4"))
    run(*job, "--max-length", 2, "--ops", "crop=100x100", status=2)
    assert sorted(Path("out").glob("*.mp4")) == before
    run(*job, "--max-length", 2)
    assert len(list(Path("out").glob("*.mp4"))) == 2 < len(before)
