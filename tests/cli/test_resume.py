import json
import os
import re
import shutil
import signal
import zlib
from pathlib import Path

import pytest
from stopping import kill_at_its_stop, stop_after, stop_before, wait_until_stopped
from support import (
    PQ,
    REELFEED,
    as_version_1,
    call,
    complaint,
    contents,
    ffmpeg,
    images,
    long,
    numbers,
    plain,
    read_report,
    run,
    video,
    wait_for_a_later_file_time,
)

SMALL = ("--ops", "resize=64x40")
# The flags of a job, and where it is killed in one run after another.
JOBS = {
    "frames": (
        ("--threads", 3),
        [
            (stop_before, "*.lock", 1),
            (stop_before, "*.jpg", 1),
            (stop_after, "*.jpg", 100),
            (stop_before, "*.jpg", 600),
            (stop_after, "*.jpg", 300),
        ],
    ),
    "video.mp4": (
        ("--preset", "veryfast", "--threads", 2),
        [
            (stop_before, "*.segment", 1),
            (stop_after, "*.segment", 1),
            (stop_after, "*.segment", 3),
            (stop_before, "*.mp4", 1),
            (stop_after, "*.mp4", 1),
        ],
    ),
}


def on_one_thread(source, *flags):
    return (REELFEED, "run", source, "--device", "cpu", "--threads", 1, *flags)


def killed_after_a_segment(start, source, *flags):
    kill_at_its_stop(start(*stop_before("*.segment", 2), *on_one_thread(source, *flags)))


@pytest.mark.parametrize("output", JOBS)
def test_killed_at_each_step_and_resumed(output, start):
    flags, stops = JOBS[output]
    command = (REELFEED, "run", long(), "--device", "cpu", *SMALL, *flags, "-o")
    call(*command, f"unbroken/{output}")
    whole = contents("unbroken")
    for attempt, (stop, pattern, nth) in enumerate(stops):
        resume = ["--resume"] * (attempt > 0)
        kill_at_its_stop(start(*stop(pattern, nth), *command, f"out/{output}", *resume))
        assert contents("out").items() <= whole.items()
    call(*command, f"out/{output}", "--resume")
    assert contents("out") == whole
    assert not list(Path("out").rglob("*.work"))


def test_only_unfinished_work_is_repeated(start):
    flags = ("-o", "out", *SMALL)
    kill_at_its_stop(start(*stop_before("*.jpg", 600), *on_one_thread(long(), *flags)))
    (journal,) = Path("out").glob(".*.journal")
    records = [json.loads(line) for line in journal.read_text().splitlines()]
    done = [n for r in records if "done" in r for n in range(r["frames"][0], r["frames"][1] + 1)]
    Path(f"out/frame_{done.pop(3):04}.jpg").unlink()
    with journal.open("a") as file:
        file.write('{"done":0,"fra')
    inodes = [os.stat(f"out/frame_{n:04}.jpg").st_ino for n in done]

    assert "--resume" in complaint(run(long(), *flags, status=1))
    run(long(), *flags, "--resume", "--threads", 5, "--report", "r.json")
    assert (read_report("r.json")["resumed_frames"], read_report("r.json")["frames"]) == (
        len(done),
        1200 - len(done),
    )
    assert inodes == [os.stat(f"out/frame_{n:04}.jpg").st_ino for n in done]
    assert numbers(images("out")) == list(range(1200))
    run(long(), *flags, "--resume", "--report", "r.json")
    assert read_report("r.json")["frames"] == 0


def test_video_resumed_on_more_threads_is_the_same_file(start):
    source = (long(), *SMALL)
    run(*source, "-o", "unbroken.mp4", "--threads", 1)
    killed_after_a_segment(start, *source, "-o", "out/a.mp4")
    assert "an unfinished run" in complaint(run(*source, "-o", "out/a.mp4", status=1))
    run(*source, "-o", "out/a.mp4", "--resume", "--threads", 16, "--report", "r.json")
    assert read_report("r.json")["resumed_frames"] > 0
    assert contents("out") == {"a.mp4": Path("unbroken.mp4").read_bytes()}


def test_refuses_other_settings_and_an_unrelated_input():
    name = os.fsdecode(b"caf\xe9 \xc3\xa9.mp4")
    for copy in (name, "other.mp4"):
        shutil.copy(plain(), copy)
    run(name, "-o", "out", "--ops", "invert")
    run(name, "-o", "out", "--ops", "invert", "--resume")

    def refusal(*arguments):
        return run(*arguments, "-o", "out", "--resume", status=1).stderr.decode(errors="replace")

    assert "--ops was 'invert' and is now 'gray'" in refusal(name, "--ops", "gray")
    assert "--fps was not given and is now '2'" in refusal(name, "--ops", "invert", "--fps", 2)
    assert "other.mp4" in refusal("other.mp4", "--ops", "invert")
    Path("moved").mkdir()
    shutil.copy2(name, "moved")
    assert "in another folder" in refusal(f"moved/{name}", "--ops", "invert")


@pytest.mark.parametrize("output", ["{path}/%d.png", "{path}.mp4", "{path}.png"])
def test_only_added_changed_and_repaired_inputs_are_done(output):
    three, two = (video(f"tiny{n}.mp4", frames=n, size=(64, 48)) for n in (3, 2))
    selection = ("--frames", -1) * (output == "{path}.png")

    def resume(status=0):
        """The inputs that it did. The output must then hold all that a fresh run writes."""
        flags = ("in", *selection, "--keep-going", "--threads", 1, "-o")
        run(*flags, f"out/{output}", "--resume", "--report", "r.json", status=status)
        shutil.rmtree("fresh", ignore_errors=True)
        run(*flags, f"fresh/{output}", status=status)
        assert contents("fresh").items() <= contents("out").items()
        assert len(list(Path("out").glob(".*.journal"))) == 1
        return sorted({Path(task["input"]).name for task in read_report("r.json")["tasks"]})

    Path("in").mkdir()
    for name in "bcde":
        shutil.copy(three, f"in/{name}.mp4")
    Path("in/f.mp4").write_text("broken")
    assert resume(status=3) == ["b.mp4", "c.mp4", "d.mp4", "e.mp4"]
    shutil.copy(two, "in/a.mp4")
    shutil.copy(two, "in/c.mp4")
    shutil.copy(three, "in/f.mp4")
    Path("in/d.mp4").rename("d.mp4")
    Path("in/e.mp4").unlink()
    shutil.copy(two, "in/e.mov")
    assert resume() == ["a.mp4", "c.mp4", "e.mov", "f.mp4"]
    assert {name[0] for name in contents("out").keys() - contents("fresh").keys()} == {"d"}
    Path("d.mp4").rename("in/d.mp4")
    assert resume() == []
    shutil.copy(three, "in/a.avi")  # It takes the name of a.mp4, which becomes a_2.
    shutil.copy(two, "in/b.mp4")
    assert resume() == ["a.avi", "a.mp4", "b.mp4"]
    assert contents("out") == contents("fresh")


def test_jobs_that_shared_an_output_resume_as_one_and_keep_what_others_wrote():
    for name in "ab":
        shutil.copy(video("tiny2.mp4", frames=2, size=(64, 48)), f"{name}.mp4")
        run(f"{name}.mp4", "-o", "out/{name}.mp4", "--resume")
    flags = ("a.mp4", "b.mp4", "-o", "out/{name}.mp4", "--resume", "--report", "r.json")
    run(*flags)
    assert (read_report("r.json")["resumed_frames"], read_report("r.json")["frames"]) == (4, 0)
    os.utime("a.mp4", (1, 1))
    shutil.copy(plain(), "out/a.mp4")
    assert "is not as reelfeed wrote it" in complaint(run(*flags, status=1))
    assert Path("out/a.mp4").read_bytes() == plain().read_bytes()


def test_resume_replaces_no_file_for_an_input_that_is_new_or_was_another():
    Path("in").mkdir()
    tiny = video("tiny2.mp4", frames=2, size=(64, 48))
    for name in ("a.mov", "a.mp4"):
        shutil.copy(tiny, f"in/{name}")
    Path("in/bad.mp4").write_text("broken")
    flags = ("in", "-o", "out/{path}.mp4", "--keep-going")
    run(*flags, "--overwrite", status=3)
    wait_for_a_later_file_time()
    shutil.copy(tiny, "in/new.mp4")
    Path("out/new.mp4").write_text("mine")
    assert "new.mp4: exists already" in complaint(run(*flags, "--resume", status=1))
    Path("in/a.mov").unlink()
    assert "was made of a.mov" in complaint(run(*flags, "--resume", status=1))


def test_resume_never_replaces_a_file_that_the_job_did_not_claim():
    Path("out").mkdir()
    Path("out/frame_0003.jpg").write_text("mine")
    assert "exists already" in complaint(run(plain(), "-o", "out", "--resume", status=1))
    assert contents("out") == {"frame_0003.jpg": b"mine"}


def test_journal_of_version_1_opens_and_a_later_one_is_refused():
    shutil.copy(plain(), "a.mp4")
    run("a.mp4", "-o", "out", "--frames", ":24")
    (journal,) = Path("out").glob(".*.journal")
    stamp = f"a.mp4 {os.path.getsize('a.mp4')} {os.stat('a.mp4').st_mtime_ns}\n"
    settings = {"--frames": ":24:1", "--quality": "90", "--rate": "30"}
    source = os.path.abspath("a.mp4")
    key = "".join(f"{flag}={value}\n" for flag, value in settings.items()) + source + "\n"
    assert (
        journal.name
        == f".reelfeed-{zlib.crc32(b'frame_%04d.jpg'):08x}-{zlib.crc32(key.encode()):08x}.journal"
    )
    job = {"settings": settings, "inputs": [[source, f"{zlib.crc32(stamp.encode()):08x}"]]}
    claim = {
        "folder": "",
        "name": "frame_%04d.jpg",
        "numbered": True,
        "frames": [[0, 23]],
        "threads": 1,
    }
    records = [
        {
            "format": "reelfeed-journal",
            "version": 1,
            "job": job,
            "overwrite": False,
            "started_ns": 0,
        },
        {"begin": 0, "claim": claim},
        {"done": 0, "frames": [12, 23]},
    ]
    flags = ("a.mp4", "-o", "out", "--frames", ":24", "--resume", "--report", "r.json")
    journal.write_text("".join(json.dumps(record) + "\n" for record in records))
    run(*flags)
    assert (read_report("r.json")["resumed_frames"], read_report("r.json")["frames"]) == (12, 12)
    journal.write_text(json.dumps({**records[0], "version": 3}) + "\n")
    assert "from a later release" in complaint(run(*flags, status=1))
    for line in ("nonsense", json.dumps({**records[1], "begin": 1e40})):
        journal.write_text(f"{json.dumps(records[0])}\n{line}\n")
        assert "line 2 of this journal is damaged" in complaint(run(*flags, status=1))


def test_resume_does_not_take_another_jobs_files_for_its_own():
    run(plain(), "-o", "out", "--ops", "invert")
    for file in Path("out").glob("*.jpg"):
        file.unlink()
    run(plain(), "-o", "out", "--ops", "gray")
    assert "cannot resume" in complaint(
        run(plain(), "-o", "out", "--ops", "invert", "--resume", status=1)
    )


def test_resume_keeps_a_file_that_appeared_after_the_run_stopped(start):
    process = start(*stop_before("*.segment"), *on_one_thread(long(), "-o", "out/a.mp4"))
    wait_until_stopped(process.pid)
    process.terminate()
    process.send_signal(signal.SIGCONT)
    assert process.wait() == -signal.SIGTERM
    wait_for_a_later_file_time()
    Path("out/a.mp4").write_text("mine")
    assert "not as reelfeed wrote it" in complaint(
        run(long(), "-o", "out/a.mp4", "--resume", status=1)
    )
    assert contents("out") == {"a.mp4": b"mine"}


def test_a_refused_run_leaves_the_job_resumable():
    flags = (plain(), plain(), "-o", "out")
    run(*flags)
    shutil.rmtree("out/plain")
    run(*flags, status=1)
    run(*flags, "--resume", "--report", "r.json")
    assert read_report("r.json")["frames"] == read_report("r.json")["resumed_frames"] == 48


def zero_the_middle(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 600] = bytes(600)
    file.write_bytes(data)


DAMAGE = [
    Path.unlink,
    lambda file: os.truncate(file, 0),
    lambda file: os.truncate(file, file.stat().st_size // 2),
    lambda file: os.truncate(file, file.stat().st_size - 1),
    lambda file: file.write_bytes(bytes(file.stat().st_size)),
    zero_the_middle,
]


@pytest.mark.parametrize("output", ["", "%d.png", "{name}.mp4", "{name}.mkv"])
def test_what_is_not_whole_is_made_again(output, device):
    for number in range(len(DAMAGE) + 1):
        shutil.copy(plain(), f"{number}.mp4")
    flags = (*sorted(Path().glob("*.mp4")), "-o", f"out/{output}", "--frames", "2:9:3")
    run(*flags, device=device)

    def found():
        """Each Matroska file gets a random identifier."""
        files = contents("out").items()
        return {n: (len(b), b[1000:]) if n.endswith(".mkv") else b for n, b in files}

    whole = found()
    wait_for_a_later_file_time()
    for number, damage in enumerate(DAMAGE):
        damage(Path("out", max(name for name in whole if name.startswith(str(number)))))
    run(*flags, "--resume", "--report", "r.json", device=device)
    assert found() == whole
    assert read_report("r.json")["frames"] == len(DAMAGE) * (3 if "{" in output else 1)
    run(*flags, "--resume", "--report", "r.json", device=device)
    assert read_report("r.json")["frames"] == 0


def test_a_damaged_segment_is_made_again(start):
    flags = (long(), "--preset", "ultrafast", "--threads", 1)
    run(*flags, "-o", "unbroken.mp4")
    killed_after_a_segment(start, *flags[:3], "-o", "out/a.mp4")
    zero_the_middle(next(Path("out").glob(".*.work/0-0.segment")))
    run(*flags, "-o", "out/a.mp4", "--resume")
    assert contents("out") == {"a.mp4": Path("unbroken.mp4").read_bytes()}


@pytest.mark.parametrize(("lines", "zeros"), [(0, 0), (0, 900), (1, 0), (2, 900)])
def test_a_journal_that_lost_its_end_with_the_power(lines, zeros):
    flags = (plain(), "-o", "out", "--frames", ":4")
    run(*flags)
    whole = contents("out")
    (journal,) = Path("out").glob(".*.journal")
    kept = journal.read_bytes().splitlines(keepends=True)[:lines]
    journal.write_bytes(b"".join(kept) + (bytes(zeros) + b'd":true}\n') * (zeros > 0))
    os.truncate("out/frame_0002.jpg", 0)
    run(*flags, "--resume")
    assert contents("out") == whole


def test_resume_keeps_a_frame_that_was_retouched():
    flags = (plain(), "-o", "out", "--frames", ":4")
    run(*flags)
    wait_for_a_later_file_time()
    ffmpeg("-i", plain(), "-frames:v", 1, "-update", 1, "out/frame_0002.jpg")
    before = contents("out")
    for _ in range(2):
        assert "0002.jpg: exists already, and is not as" in complaint(
            run(*flags, "--resume", status=1)
        )
    assert contents("out") == before


def test_a_copy_of_the_output_resumes_and_has_no_absolute_path():
    Path("secret").mkdir()
    flags = (Path(shutil.copy(plain(), "secret/a.mp4")).resolve(), "--frames", ":4", "-o")
    run(*flags, "out")
    assert not [file for file in Path("out").iterdir() if b"secret" in file.read_bytes()]
    shutil.copytree("out", "copy", copy_function=shutil.copy)
    run(*flags, "copy", "--resume", "--report", "r.json")
    assert read_report("r.json")["frames"] == 0


@pytest.mark.parametrize("output", ["", "{name}.mp4"])
def test_version_1_keeps_only_what_no_new_default_changes(output):
    tagged = {
        "pq": ("-vf", PQ),
        "wide": ("-aspect", "2"),
        "fields": ("-flags", "+ildct", "-top", 1),
    }
    sources = [plain(), *(video(f"v1_{k}.mp4", *v, frames=4) for k, v in tagged.items())]
    sources.append(video("v1_alpha.mov", "-c:v", "png", "-pix_fmt", "rgba", frames=4))
    flags = (*sources, "-o", f"out/{output}", "--frames", ":4", "--report", "r.json")
    run(*flags)
    whole = contents("out")
    as_version_1("out", *sources)
    run(*flags, "--resume")
    report = read_report("r.json")
    assert {task["input"] for task in report["tasks"]} == set(map(str, sources[1:]))
    assert (report["resumed_frames"], contents("out")) == (4, whole)
    (journal,) = Path("out").glob(".*.journal")
    assert str(plain().parent) not in journal.read_text()
    run(*flags, "--resume")
    assert read_report("r.json")["frames"] == 0


@pytest.mark.parametrize("flags", [("--fps", 10), ("--crf", 0), ("--ops", "resize=102x-1")])
def test_version_1_video_is_made_again_for_flags_whose_meaning_changed(flags):
    flags = (video("v1_flat.mp4", frames=6, size=(256, 128)), "-o", "out/a.mp4", *flags)
    run(*flags)
    as_version_1("out", flags[0])
    run(*flags, "--resume", "--report", "r.json")
    assert read_report("r.json")["resumed_frames"] == 0


def frames_kept_from_version_1(source, output):
    flags = (source, "-o", f"of_{Path(source).name}/{output}")
    run(*flags)
    as_version_1(f"of_{Path(source).name}", source)
    run(*flags, "--resume", "--report", "r.json")
    return read_report("r.json")["resumed_frames"]


def test_version_1_numbered_a_stream_that_starts_inside_a_gop_differently():
    whole = video("v1_mpeg4.avi", "-c:v", "mpeg4", "-bf", 2, frames=24)
    ffmpeg("-i", whole, "-ss", 0.1, "-c", "copy", "-copyinkf", "mid.avi")
    assert frames_kept_from_version_1("mid.avi", "") == 0


@pytest.mark.parametrize(("codec", "output"), [("mpeg4", "a.mp4"), ("mpeg2video", "")])
def test_version_1_had_one_span_for_mpeg_so_its_output_is_made_again(codec, output):
    source = video(f"v1_{codec}.mkv", "-c:v", codec, "-bf", 2, frames=24)
    assert frames_kept_from_version_1(source, output) == 0
    run(source, "-o", f"fresh/{output}")
    assert contents(f"of_{source.name}") == contents("fresh")


def test_version_1_applied_film_grain():
    ffmpeg("-i", video("v1_six.mp4", frames=6), "-c", "copy", "clean.h264")
    # One SEI NAL unit with two messages: a filler payload, then film grain characteristics.
    sei = bytes.fromhex("00000106 0301ff 130a00a00200ff00c804020a 80")
    grainy = re.sub(b"(?=\0\0\1\x65)", lambda _: sei, Path("clean.h264").read_bytes())
    Path("grain.h264").write_bytes(grainy)
    assert frames_kept_from_version_1("clean.h264", "") == 6
    assert frames_kept_from_version_1("grain.h264", "") == 0


def test_version_1_stretched_a_video_whose_size_changes():
    ffmpeg("-i", video("v1_six.mp4", frames=6), "-c", "copy", "a.h264")
    ffmpeg("-i", video("v1_flat.mp4", frames=6, size=(256, 128)), "-c", "copy", "b.h264")
    Path("both.h264").write_bytes(Path("a.h264").read_bytes() + Path("b.h264").read_bytes())
    ffmpeg("-i", "both.h264", "-c", "copy", "both.mp4")
    assert frames_kept_from_version_1("a.h264", "a.mp4") == 6
    for source in ("both.h264", "both.mp4"):
        assert frames_kept_from_version_1(source, "a.mp4") == 0


def test_version_1_did_not_see_subfolders_or_check_its_frames():
    Path("in/0").mkdir(parents=True)
    sources = [shutil.copy(plain(), f"in/{name}.mp4") for name in "ab"]
    flags = ("in", "--frames", ":2", "--report", "r.json", "-o")
    run(*flags, "out")
    zero_the_middle(Path("out/b/frame_0001.jpg"))
    as_version_1("out", *sources)
    shutil.copy(plain(), "in/0/a.mp4")
    run(*flags, "whole")
    run(*flags, "out", "--resume")
    assert (read_report("r.json")["resumed_frames"], contents("out")) == (3, contents("whole"))
    assert len(list(Path("out").glob(".*"))) == 1
