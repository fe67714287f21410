"""Bad requests and bad files get one line and the right status, and nothing is lost."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image
from support import (
    FAKE_CUDA,
    LONG_JOB,
    REELFEED,
    call,
    complaint,
    contents,
    ffmpeg,
    ffprobe,
    images,
    long,
    numbers,
    on_small_disk,
    picture,
    plain,
    read_report,
    rgb,
    run,
)

SHORT_JOB = "the job is too short to repay starting a GPU"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "No such file"),
        (Path.touch, "is empty"),
        (lambda path: path.write_text("Some words.\n" * 500), "not a video"),
        (lambda path: path.write_text(f"ffconcat version 1.0\nfile {plain()}\n"), "not a video"),
        (lambda path: ffmpeg("-f", "lavfi", "-i", "sine=d=1", path), "no video stream"),
        (lambda path: path.write_bytes(plain().read_bytes()[:9000]), "header is missing"),
        (Path.mkdir, "no videos or images"),
        (os.mkfifo, "is a pipe"),
    ],
)
def test_unusable_input(make, cause):
    make(Path("in.mp4"))
    line = complaint(run("in.mp4", "-o", "out", status=1))
    assert "in.mp4: " in line
    assert cause in line
    assert not Path("out").exists()


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_cut_file(name):
    ffmpeg("-i", plain(), "-c", "copy", "-r", 30, "-movflags", "+faststart", name)
    os.truncate(name, os.path.getsize(name) * 2 // 3)
    assert f"{name}: the file is cut short" in complaint(run(name, "-o", "out", status=1))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--ops", "invert,sepia"), "unknown operation 'sepia'; the operations are invert, gray"),
        (("--ops", "resize=0x5"), "expected resize=WxH"),
        (("--ops", "resize=30000x30000"), "over the limit"),
        (("--ops", "blur"), "expected blur=SIGMA"),
        (("--ops", "rotate=45"), "a multiple of 90"),
        (("--ops", "crop=100x100+200+0"), "plain.mp4: crop=100x100+200+0 reaches outside"),
        (("--ops", "resize=64x64,crop=65x64"), "which is 64x64"),
        (("--frames", "100:"), "no frame is selected; it has 48 frames"),
        (("--frames", "0:9:0"), "step"),
        (("--fps", 2, "--count", 3), "only one of"),
        (("--start", 2, "--end", 1), "--end must come after"),
        (("--quality", 101), "from 1 to 100"),
        (("--crf", 20), "for video output"),
        (("--decoder", "nvdec"), "needs --device cuda"),
        (("--overwrite", "--resume"), "excludes"),
        (("--no-such-flag",), "--no-such-flag"),
        (("--fps", "30/0"), "such as 25 or 30000/1001"),
        (("--fps", "30fps"), "such as 25 or 30000/1001"),
    ],
)
def test_wrong_usage(flags, cause):
    assert cause in complaint(run(plain(), "-o", "out", *flags, status=2))
    assert not Path("out").exists()


def test_outputs_that_cannot_take_the_frames():
    assert "48 frames" in complaint(run(plain(), "-o", "one.jpg", status=2))
    assert "must end in" in complaint(run(plain(), "-o", "out.avi", status=2))
    assert "{name}.mp4" in complaint(run(plain(), plain(), "-o", "out.mp4", status=2))
    assert os.listdir() == []


def test_without_a_gpu_cuda_fails_and_auto_uses_the_cpu():
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    line = complaint(run(plain(), "-o", "out", device="cuda", env=hidden, status=1))
    assert "NVIDIA driver" in line or "no CUDA" in line
    run(plain(), "-o", "out", *LONG_JOB, "--report", "r.json", device="auto", env=hidden)
    assert read_report("r.json")["decoders"][0]["reason"] in line


@pytest.mark.parametrize(("flags", "copies"), [((), 1), ((), 3), ((*LONG_JOB, "--count", 2), 1)])
def test_auto_starts_no_gpu_for_a_short_job(flags, copies):
    inputs = [shutil.copy(plain(), f"{n}.mp4") for n in range(copies)]
    run(*inputs, "-o", "out", *flags, "--report", "r.json", device="auto")
    uses = read_report("r.json")["decoders"]
    assert {(use["decoder"], use["reason"]) for use in uses} == {("cpu", SHORT_JOB)}


@pytest.mark.parametrize("door", ["command", "python"])
def test_a_short_job_does_not_even_load_the_driver(door):
    if not (FAKE_CUDA / "libcuda.so.1").exists():
        pytest.skip("this build has no stand-in for the driver")
    libraries = f"{FAKE_CUDA}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    traced = {**os.environ, "LD_LIBRARY_PATH": libraries, "LD_DEBUG": "files"}
    loading = f"calling init: {FAKE_CUDA}/libcuda.so.1".encode()

    def trace(device, status):
        if door == "command":
            return run(plain(), "-o", device, device=device, env=traced, status=status).stderr
        pytest.importorskip("reelfeed", reason="this build has no Python package")
        code = f"import reelfeed; reelfeed.process({str(plain())!r}, 'out', device={device!r})"
        return call(sys.executable, "-c", code, env=traced, status=status).stderr

    assert loading in trace("cuda", 1)
    assert loading not in trace("auto", 0)


def test_auto_counts_all_inputs_towards_a_long_job():
    inputs = [shutil.copy(plain(), f"{n}.mp4") for n in range(4)]
    run(*inputs, "-o", "out", *LONG_JOB, "--count", 12, "--report", "r.json", device="auto")
    assert SHORT_JOB not in {use["reason"] for use in read_report("r.json")["decoders"]}


def test_existing_outputs_stay_unless_overwritten():
    Path("out").mkdir()
    for name in ("frame_0030.jpg", "frame_9999.jpg", "notes.txt"):
        Path("out", name).write_text("mine")
    before = contents("out")
    assert "out/frame_0030.jpg: exists already" in complaint(run(plain(), "-o", "out", status=1))
    assert sorted(os.listdir("out")) == sorted(before)
    run(plain(), "-o", "out", "--frames", ":30")
    assert contents("out").items() >= before.items()
    run(plain(), "-o", "out", "--overwrite")
    assert numbers(images("out", "frame_00*")) == list(range(48))
    assert contents("out")["frame_9999.jpg"] == contents("out")["notes.txt"] == b"mine"


def test_a_report_replaces_only_a_report():
    Path("r.json").write_text("mine")
    assert "r.json: exists" in complaint(run(plain(), "-o", "a", "--report", "r.json", status=1))
    assert Path("r.json").read_text() == "mine"
    for folder, count in (("a", 2), ("b", 3)):
        run(plain(), "-o", folder, "--count", count, "--report", "new.json")
        assert read_report("new.json")["frames"] == count


def test_an_output_that_is_an_input_is_refused():
    shutil.copy(plain(), "a.mp4")
    Path("link.mp4").symlink_to("a.mp4")
    run("a.mp4", "-o", "frames")
    before = contents(".")
    for flags in (
        ("a.mp4", "-o", "link.mp4"),
        ("frames", "-o", "frames/"),
        ("a.mp4", "-o", "x", "--report", "a.mp4"),
    ):
        assert "both an input and an output" in complaint(run(*flags, "--overwrite", status=2))
    assert contents(".") == before


def test_unwritable_folder():
    Path("file").touch()
    assert "file/out: the folder cannot be made" in complaint(
        run(plain(), "-o", "file/out", status=1)
    )
    assert "/proc: cannot be written" in complaint(run(plain(), "-o", "/proc", status=1))


@pytest.mark.parametrize("output", ["frames", "video.mp4"])
def test_full_disk_is_an_error_and_can_be_resumed(output):
    flags = "--device cpu --threads 2 --ops invert" + (
        " --preset ultrafast" * output.endswith("mp4")
    )
    run(long(), "-o", f"unbroken/{output}", *flags.split()[2:])
    command = shlex.join((str(REELFEED), "run", str(long()))) + f" -o disk/{output} {flags}"
    script = (
        f"{command}; echo $?; cp -r disk full; mount -o remount,size=99m disk; "
        f"{command} --resume --report r.json && cp -r disk resumed"
    )
    size = sum(map(len, contents("unbroken").values())) * 4 // 5
    done = on_small_disk(Path("disk"), size, script)
    if not done:
        pytest.skip("this user may not mount a small disk")
    assert done.stdout == b"1\n"
    assert "No space left on device; free some space, then use --resume" in complaint(done)
    assert contents("full").items() < contents("unbroken").items()
    assert contents("resumed") == contents("unbroken")
    assert read_report("r.json")["resumed_frames"] > 0


def damaged(name, source):
    """Overwrites the middle of the packet after the third key frame, which all its group needs."""
    packet = ffprobe(source, "packet=pos,size")["packets"][25]
    data = bytearray(source.read_bytes())
    first, size = int(packet["pos"]), int(packet["size"])
    data[first + size // 4 : first + size] = b"\xff" * (size - size // 4)
    Path(name).write_bytes(data)
    return name


@pytest.mark.parametrize("threads", [1, 16])
def test_damage_is_never_passed_off_as_good(threads, device):
    run(plain(), "-o", "good", device=device)
    name = damaged("bad.mp4", plain())
    line = complaint(run(name, "-o", "stopped", "--threads", threads, device=device, status=1))
    assert "bad.mp4: " in line
    assert "damaged" in line
    assert contents("stopped").items() < contents("good").items()

    done = run(name, "-o", "out", "--keep-going", "--threads", threads, device=device, status=3)
    assert "left out" in complaint(done)
    assert contents("out").items() < contents("good").items()
    assert set(numbers(images("out"))) >= {*range(24), *range(36, 48)}


def test_keep_going_lists_what_it_skipped(device):
    Path("in").mkdir()
    for number in range(6):
        Image.fromarray(picture(number)).save(f"in/{number}.jpg")
    os.truncate("in/2.jpg", os.path.getsize("in/2.jpg") // 2)
    whole = Path("in/4.jpg").read_bytes()
    # nvJPEG does not notice data that is missing before the end marker.
    Path("in/4.jpg").write_bytes(whole[: len(whole) // 2] + whole[-2:] if device == "cpu" else b"?")
    Path("empty.mp4").touch()
    inputs = ("in", "gone.mp4", "empty.mp4", plain())
    done = run(*inputs, "-o", "out", "--keep-going", "--report", "r.json", device=device, status=3)
    skipped = sorted(line.split(":")[0] for line in read_report("r.json")["skipped"])
    assert skipped == ["empty.mp4", "gone.mp4", "in/2.jpg", "in/4.jpg"]
    assert done.stderr.count(b"reelfeed: skipped ") == 4
    assert numbers(images("out/in")) == [0, 1, 3, 5]
    assert numbers(rgb(*inputs, "--keep-going", device=device, status=3)) == [
        0,
        1,
        3,
        5,
        *range(48),
    ]


@pytest.mark.parametrize("name", ["a.mkv", "a.flv", "a.ts"])
def test_damage_that_a_demuxer_would_step_over(name):
    ffmpeg("-i", plain(), "-c", "copy", name)
    data = bytearray(Path(name).read_bytes())
    packets = ffprobe(name, "packet=pos")["packets"]
    first, end = int(packets[26]["pos"]), int(packets[29]["pos"])
    data[first:end] = bytes(end - first)
    Path(name).write_bytes(data)
    assert re.search(
        f"{name}: damaged (before|after) byte", complaint(run(name, "-o", "out", status=1))
    )


def test_keep_going_past_a_bad_first_image_but_not_with_nothing_left():
    run(plain(), "-o", "in", "--frames", ":4")
    Path("in/frame_0000.jpg").write_text("?")
    run("in", "-o", "out", "--keep-going", status=3)
    assert numbers(images("out")) == [1, 2, 3]
    assert "in is left unfinished" in complaint(run("in", "-o", "a.mp4", "--keep-going", status=1))
    assert "not a JPEG" in complaint(run("in/frame_0000.jpg", "-o", "b", "--keep-going", status=1))


def test_folders_that_could_be_taken_two_ways():
    run(plain(), "-o", "in", "--frames", ":4")
    shutil.copy(plain(), "in/preview.mp4")
    assert "4 images, but also preview.mp4" in complaint(run("in", "-o", "out", status=1))
    Path("in/frame_0000.jpg").unlink()
    assert "become its inputs" in complaint(run("in", "-o", "in/{name}_small.mp4", status=2))


def test_report_goes_through_a_link_and_never_over_an_output():
    Path("link").symlink_to("target.json")
    run(plain(), "-o", "out", "--report", "link")
    assert Path("link").is_symlink()
    assert read_report("target.json")["frames"] == 48
    flags = ("-o", "out", "--overwrite", "--report", "out/frame_0001.jpg")
    assert "named like an output" in complaint(run(plain(), *flags, status=2))
