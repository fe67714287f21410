"""`reelfeed pack`, judged by ffmpeg and by Python's tarfile."""

import io
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
from launch import mpirun
from stopping import kill_at_its_stop, stop_before
from support import (
    PQ,
    REELFEED,
    X264,
    call,
    colour_error,
    complaint,
    contents,
    copy_turned,
    ffmpeg,
    ffmpeg_rgb,
    ffprobe,
    numbers,
    psnr,
    read_report,
    reelfeed,
    video,
)
from written_video import frame_times, samples, stream, streams

SMALL = (64, 48)


def tiny(frames=2, extension="mp4"):
    codec = ("-c:v", "mpeg4", "-q:v", 2) if extension == "avi" else X264
    return video(f"tiny{frames}.{extension}", *codec, frames=frames, size=SMALL)


def pack(*arguments, device="cpu", **options):
    flags = ("--device", device, "--threads", 1, "--report", "r.json")
    return reelfeed("pack", *arguments, *flags, **options)


def put(files):
    """Copies each path, and writes each text."""
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.read_bytes() if isinstance(content, Path) else content)


def done():
    return sorted({task["input"] for task in read_report("r.json")["tasks"]})


def lengths(folder):
    """The number of frames that the sample table of each MP4 file states."""
    files = {name: data for name, data in contents(folder).items() if name.endswith(".mp4")}
    return {name: length_of(data) for name, data in files.items()}


def length_of(data):
    return int.from_bytes(data[data.index(b"stsz") + 12 :][:4], "big")


@pytest.mark.parametrize(("flags", "run_length"), [((), 7), (("--fast-decode",), 15)])
def test_frames_keep_their_numbers_times_and_sound(flags, run_length, device):
    sound = ("-f", "lavfi", "-i", "sine=d=3:r=8000")
    gap = "setpts='PTS+if(gte(N,40),0.5/TB,0)'"
    durations = ("-bsf:v", "setts=pts=PTS:dts=DTS:duration=512")  # FFmpeg 7 loses them in setpts.
    source = video(
        "gap.mp4",
        *X264,
        "-g",
        250,
        *durations,
        frames=70,
        size=(128, 96),
        filters=gap,
        inputs=sound,
    )
    told = pack(source, "-o", "out", "--size", 48, *flags, device=device).stdout.decode()

    assert numbers(ffmpeg_rgb("out/gap.mp4", SMALL)) == list(range(70))
    assert np.allclose(frame_times("out/gap.mp4"), frame_times(source), atol=1e-4)
    copied = ("-map", "a", "-c", "copy", "-f", "data", "-")
    assert ffmpeg("-i", "out/gap.mp4", *copied).stdout == ffmpeg("-i", source, *copied).stdout
    frames = ffprobe("out/gap.mp4", "frame=pict_type", "-select_streams", "v")["frames"]
    gop = "I" + ("B" * run_length + "P") * (32 // (run_length + 1))
    assert "".join(frame["pict_type"] for frame in frames) == 2 * gop + "IBBP"
    references = samples("out/gap.mp4")
    skipping = ffmpeg(
        "-skip_frame", "noref", "-i", "out/gap.mp4", "-vsync", 0, "-an", "-f", "rawvideo", "-"
    ).stdout
    assert len(skipping) * 70 == len(references) * (2 * (len(gop) - gop.count("B")) + 2)

    report = read_report("r.json")["pack"]
    assert report["source_bytes"] == source.stat().st_size
    assert report["packed_bytes"] == Path("out/gap.mp4").stat().st_size
    sample = report["sample"]
    assert 8 < sample["pictures_after"] < 16 < sample["pictures_before"]
    assert f"{sample['pictures_before']:.1f} before, {sample['pictures_after']:.1f} packed" in told
    assert f"{sample['psnr']:.1f} dB" in told


def test_the_psnr_is_that_of_the_sampled_frames():
    source = tiny(12)
    pack(source, "-o", "out", "--crf", 35)
    before, after = (
        np.frombuffer(samples(file), np.uint8).reshape(12, -1)[::3, : 64 * 48]
        for file in (source, "out/tiny12.mp4")
    )
    assert read_report("r.json")["pack"]["sample"]["psnr"] == pytest.approx(psnr(before, after))


def test_pictures_become_upright_square_even_sdr_and_progressive_and_are_never_enlarged(device):
    def kind(name, *flags, size=(96, 64), **options):
        return video(f"pack_{name}", *X264, *flags, frames=2, size=size, **options)

    put(
        {
            "in/odd.mkv": kind("odd.mkv", "-pix_fmt", "yuv444p", size=(65, 47)),
            "in/wide.mp4": kind("wide.mp4", "-aspect", 2),
            "in/pq.mp4": kind("pq.mp4", "-pix_fmt", "yuv420p10le", filters=PQ),
            "in/fields.mov": kind("fields.mov", "-flags", "+ildct", "-top", 1, size=SMALL),
        }
    )
    sideways = kind("sideways.mp4", filters="transpose=clock")
    copy_turned(sideways, "in/turned.mp4")
    pack("in", "-o", "out", "--size", 48, "--crf", 10, device=device)
    sizes = {"odd": (64, 46), "wide": (96, 48), "pq": (72, 48), "fields": SMALL, "turned": (72, 48)}
    for name, size in sizes.items():
        found = stream(f"out/{name}.mp4")
        assert (found["width"], found["height"], found["pix_fmt"]) == (*size, "yuv420p")
        assert (found["sample_aspect_ratio"], found["field_order"]) == ("1:1", "progressive")
        assert "side_data_list" not in found
        if name == "pq":
            assert found["color_transfer"] == "bt709"
            continue
        frames = ffmpeg_rgb(f"out/{name}.mp4", size)
        assert numbers(frames) == [0, 1]
        assert colour_error(frames) < 12


def test_the_bytes_do_not_depend_on_what_was_in_memory():
    """With AVX-512, x264's MB-tree reads past the end of rows of some widths."""
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=86x64:r=30:d=2", "a.y4m")
    for fill in ("50", "100"):
        flags = ("-o", fill, "--size", 0, "--device", "cpu", "--threads", 1)
        reelfeed("pack", "a.y4m", *flags, env=os.environ | {"MALLOC_PERTURB_": fill})
    assert contents("50") == contents("100")


def test_fps_and_no_audio():
    sound = ("-f", "lavfi", "-i", "sine=d=0.4:r=8000")
    source = video("tiny_sound.mkv", frames=12, size=SMALL, inputs=sound)
    pack(source, "-o", "out", "--fps", 10, "--no-audio")
    assert numbers(ffmpeg_rgb("out/tiny_sound.mp4", SMALL)) == [0, 3, 6, 9]
    assert not streams("out/tiny_sound.mp4", "a")
    assert read_report("r.json")["pack"]["sample"]["psnr"] > 30


def test_the_tree_is_kept_and_resume_does_only_what_has_changed():
    others = {"train.csv": b"a/b.avi,0\n", "a/b.json": b"{}", "a/empty.txt": b""}
    put({f"in/{name}": text for name, text in others.items()})
    put({"in/a/b.avi": tiny(3, "avi"), "in/a/c.v2.mp4": tiny(), "in/gone.mp4": tiny()})
    put({"in/a/bad.mp4": b"no video", "in/all.zip": b"PK", "in/.git/x": b"x"})
    Path("in/none").mkdir()
    os.symlink("..", "in/a/up")
    told = pack("in", "-o", "in/out", "--keep-going", status=3).stderr.decode()
    assert "skipped in/a/bad.mp4" in told
    assert "all.zip is an archive" in told
    assert lengths("in/out") == {"a/b.mp4": 3, "a/c.v2.mp4": 2, "gone.mp4": 2}
    assert {n: b for n, b in contents("in/out").items() if not n.endswith(".mp4")} == others
    assert Path("in/out/none").is_dir()
    assert "--resume" in complaint(pack("in", "-o", "in/out", status=1))
    assert "--size was '256'" in complaint(
        pack("in", "-o", "in/out", "--resume", "--size", 32, status=1)
    )

    # b.mp4 keeps its own name, so the packed b.avi has to move.
    put({"in/a/b.mp4": tiny(), "in/a/bad.mp4": tiny(), "in/train.csv": b"new"})
    put({"in/a/b.json": b"[1]", "in/out/a/b.json": b"edited"})
    Path("in/gone.mp4").unlink()
    told = pack("in", "-o", "in/out", "--resume").stderr.decode()
    assert done() == ["in/a/b.avi", "in/a/b.mp4", "in/a/bad.mp4"]
    assert lengths("in/out/a") == {"b.avi.mp4": 3, "b.mp4": 2, "bad.mp4": 2, "c.v2.mp4": 2}
    assert re.search("gone.mp4 has no source among the inputs", told)
    assert "b.json is not as reelfeed wrote it" in told
    assert contents("in/out").items() >= {("train.csv", b"new"), ("a/b.json", b"edited")}
    index = Path("in/out/.reelfeed-index").read_bytes()
    pack("in", "-o", "in/out", "--resume")
    assert (done(), read_report("r.json")["pack"]["copied_files"]) == ([], 0)
    assert Path("in/out/.reelfeed-index").read_bytes() == index
    assert os.fsencode(Path.cwd()) not in index


def test_a_video_whose_source_is_gone_or_broken_stays_and_one_that_moved_goes_along():
    put({"in/cat/b.avi": tiny(3, "avi"), "in/cat/b.mp4": tiny(), "in/cat/c.mp4": tiny()})
    put({"in/dog/d.mp4": tiny(3), "in/dog/d.txt": b"woof", "in/l.txt": b"in/cat/c.mp4 0"})
    assert "l.txt seems to name the original" in pack("in", "-o", "out").stderr.decode()
    Path("in/cat/b.mp4").unlink()
    Path("in/dog").rename("in/hound")
    put({"in/cat/c.mp4": b"broken", "out/.reelfeed-pack/.reelfeed-1-0.part": b"of a killed run"})
    told = pack("in", "-o", "out", "--resume", "--keep-going", status=3).stderr.decode()
    assert "out/cat/c.mp4 is from before its source changed" in told
    wanted = {"cat/b.avi.mp4": 3, "cat/b.mp4": 2, "cat/c.mp4": 2, "hound/d.mp4": 3}
    assert lengths("out") == wanted
    assert read_report("r.json")["pack"]["leftovers"] == ["cat/b.mp4"]
    assert not Path("out/dog").exists()
    assert not list(Path("out").rglob("*.part"))


def test_a_folder_holds_one_set():
    put({"raw/train/cat/a.mp4": tiny(), "raw/val/cat/b.mp4": tiny(3)})
    pack("raw/train", "-o", "out")
    before = contents("out")
    for inputs in (["raw/val"], ["raw/train", "raw/val"]):
        for flags in ((), ("--resume",), ("--overwrite",)):
            line = complaint(pack(*inputs, "-o", "out", *flags, status=1))
            assert "its cat/a.mp4 would be mixed" in line
    put({"raw/train/cat/c.mp4": tiny()})
    other = ("raw/train/cat/c.mp4", "-o", "out")
    assert "use --resume" in complaint(pack(*other, status=1))
    assert "--size was" in complaint(pack(*other, "--resume", "--size", 32, status=1))
    assert contents("out") == before

    pack(*other, "--resume")
    assert lengths("out") == {"cat/a.mp4": 2, "cat/c.mp4": 2}
    Path("raw").rename("moved")
    assert "--overwrite" in complaint(pack("moved/train", "-o", "out", "--resume", status=1))
    pack("moved/train", "-o", "out", "--overwrite")


def test_other_flags_replace_all_of_a_set_or_none():
    put({"raw/a.mp4": tiny(), "raw/b.mp4": tiny(3), "notes.csv": b"x"})
    with tarfile.open("raw/notes.tar", "w") as tar:
        tar.add("notes.csv")
    pack("raw", "-o", "out")
    line = complaint(pack("raw/a.mp4", "-o", "out", "--size", 32, "--overwrite", status=1))
    assert "its b.mp4 would be mixed" in line
    put({"raw/0.mp4": b"no video"})
    pack("raw", "-o", "out", "--crf", 30, "--overwrite", status=1)
    os.remove("raw/0.mp4")
    pack("raw", "-o", "out", "--resume")
    Path("raw").rename("moved")
    pack("moved", "-o", "out", "--overwrite")


def test_nothing_is_removed_for_a_lookalike_and_no_folder_of_the_user():
    def add(folder, label):
        put({f"in/{folder}/v.mp4": tiny(), f"in/{folder}/label.txt": label})
        for file in Path("in", folder).iterdir():
            os.utime(file, (1e9, 1e9))

    add("a", b"3")
    Path("out/logs/first").mkdir(parents=True)
    pack("in", "-o", "out")
    add("b", b"3")
    pack("in/b", "-o", "out", "--resume")
    assert contents("out").keys() == {"a/v.mp4", "a/label.txt", "b/v.mp4", "b/label.txt"}
    assert Path("out/logs/first").exists()
    shutil.rmtree("in")
    add("c", b"7")
    pack("in", "-o", "out", "--resume")
    assert Path("out/a/label.txt").read_bytes() == b"3"


def test_nothing_is_written_among_the_sources():
    put({"t/raw/c/a.avi": tiny(3, "avi"), "t/raw/l.csv": b"1", "t/raw/raw/l.csv": b"2"})
    Path("linked").mkdir()
    os.symlink("../t/raw/c", "linked/c")
    before = contents("t")
    for output in ("t", "linked"):
        line = complaint(pack("t/raw", "-o", output, "--overwrite", status=2))
        assert "among their sources" in line
    assert contents("t") == before
    pack("t/raw/*/*.avi", "-o", "out")
    assert lengths("out") == {"c/a.mp4": 3}


def test_several_inputs_keep_their_own_folders():
    put({"raw/train/x/a.mp4": tiny(), "raw/val/x/a.mp4": tiny(3), "raw/more/b.mp4": tiny()})
    put({"raw/lists/l.txt": b"../more/b.mp4 0 0 0.03\n../more/b.mp4 1 0.03 0.06\n"})
    put({"absolute.txt": os.fsencode(Path("raw/more/b.mp4").resolve())})
    Path("raw/frames/x/v.1").mkdir(parents=True)
    ffmpeg("-i", tiny(3), "raw/frames/x/v.1/%d.png")
    inputs = ("raw/train", "raw/val/", "raw/lists/l.txt", "raw/frames", "absolute.txt")
    assert "absolute.txt is not copied" in pack(*inputs, "-o", "out").stderr.decode()
    wanted = {"train/x/a.mp4": 2, "val/x/a.mp4": 3, "more/b.mp4": 2, "frames/x/v.1.mp4": 3}
    assert lengths("out") == wanted
    assert contents("out").keys() - wanted.keys() == {"lists/l.txt"}


def write_tar(name, members):
    Path(name).parent.mkdir(exist_ok=True)
    with tarfile.open(name, "w") as tar:
        for member, content in members:
            data = content.read_bytes() if isinstance(content, Path) else content
            info = tarfile.TarInfo(member)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))


def read_tar(name):
    with tarfile.open(name) as tar:
        members = [(member.name, tar.extractfile(member).read()) for member in tar]
    return [(name, length_of(data) if name.endswith(".mp4") else data) for name, data in members]


def test_a_tar_file_stays_one_with_its_other_members():
    long = "é" * 70 + "/k1"
    good = [("k0.avi", tiny(3, "avi")), ("k0.cls", b"7"), (f"{long}.mp4", tiny()), ("k1.txt", b"")]
    write_tar("in/0.tar", good)
    write_tar("in/1.tar", [("k2.mp4", b"broken"), ("k3.mp4", tiny())])
    flags = ("in", "-o", "out", "--keep-going", "--resume")
    pack(*flags, status=3)
    wanted = [("k0.mp4", 3), ("k0.cls", b"7"), (f"{long}.mp4", 2), ("k1.txt", b"")]
    assert (read_tar("out/0.tar"), read_tar("out/1.tar")) == (wanted, [("k3.mp4", 2)])
    pack(*flags, status=3)
    assert done() == []
    write_tar("in/1.tar", [("k2.mp4", tiny(3)), ("k3.mp4", tiny())])
    pack(*flags)
    assert done() == ["in/1.tar/k2.mp4", "in/1.tar/k3.mp4"]
    assert read_tar("out/1.tar") == [("k2.mp4", 3), ("k3.mp4", 2)]
    assert not list(Path("out").rglob("*.mp4"))
    pack(*flags)
    assert (done(), read_report("r.json")["pack"]["videos"]) == ([], 4)
    assert "0.tar: exists already" in complaint(pack("in", "-o", "out", status=1))


def test_ranks_make_the_same_set():
    put({"in/a.mp4": tiny(12), "in/x/b.avi": tiny(3, "avi"), "in/x/b.txt": b"text"})
    pack("in", "-o", "alone")
    flags = ("in", "-o", "ranks", "--device", "cpu", "--threads", 1)
    told = call(*mpirun(2), REELFEED, "pack", *flags).stdout.decode()
    assert told.count("packed;") == 1
    assert lengths("ranks") == lengths("alone")
    assert contents("ranks").keys() == contents("alone").keys()
    assert Path("ranks/.reelfeed-index").exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("-o", "a.mp4"), "is a folder"),
        (("-o", "out/{path}"), "is a folder"),
        (("-o", "in"), "among their sources"),
        (("-o", "out", "--size", 255), "even number"),
        (("-o", "out", "--crf", 0), "from 1 to 51"),
        (("-o", "out", "--rate", 10), "for inputs that are images"),
    ],
)
def test_wrong_usage(flags, cause):
    Path("in").mkdir()
    shutil.copy(tiny(), "in/a.mov")
    assert cause in complaint(pack("in", *flags, status=2))
    assert os.listdir() == ["in"]


@pytest.mark.parametrize("stranger", [False, True])
def test_a_killed_overwrite_is_resumed_with_other_inputs(stranger):
    source = video("brief.mp4", frames=4)
    Path("in").mkdir()
    for name in "abcdef":
        shutil.copy(source, f"in/{name}.mp4")
    with tarfile.open("in/z.tar", "w") as tar:
        tar.add(source, "0.mp4")
    job = ("pack", "in", "-o", "out", "--device", "cpu", "--threads", 1)
    reelfeed(*job)
    command = (*stop_before("*.mp4"), REELFEED, *job, "--overwrite")
    kill_at_its_stop(subprocess.Popen([str(word) for word in command]))
    shutil.copy(source, "in/new.mp4")
    if stranger:
        Path("out/new.mp4").write_text("not reelfeed's")
        assert "exists already" in complaint(reelfeed(*job, "--resume", status=1))
        assert Path("out/new.mp4").read_text() == "not reelfeed's"
    else:
        reelfeed(*job, "--resume")
        assert [numbers(ffmpeg_rgb(f)) for f in Path("out").glob("*.mp4")] == [[0, 1, 2, 3]] * 7
