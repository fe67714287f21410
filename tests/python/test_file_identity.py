"""A name that comes to mean another file never gives that file's frames."""

import os
import shutil
from pathlib import Path

import pytest
from clips import python, reelfeed
from support import X264, load, numbers, video

CHANGED = r"a\.\w+: the file has changed since it was opened"
# Packets by their place in the file, by a demuxer that seeks, and by one that reads from the top.
KINDS = {"mp4": X264, "ts": X264, "avi": ("-c:v", "mpeg4", "-q:v", 3)}


def original(extension):
    return video(f"identity.{extension}", *KINDS[extension])


def other(extension):
    return video(f"identity_negated.{extension}", *KINDS[extension], filters="negate")


def shown(frames, number):
    return numbers([frames[number].numpy()])[0]


@pytest.mark.parametrize("extension", KINDS)
def test_a_video_keeps_its_file_when_the_name_is_reused_or_removed(extension, device):
    name = shutil.copy(original(extension), f"a.{extension}")
    frames = reelfeed.Video(name, device=device)
    os.replace(shutil.copy(other(extension), "b"), name)
    assert shown(frames, 20) == 20
    os.remove(name)
    assert shown(frames, 5) == 5


@pytest.mark.parametrize("extension", KINDS)
def test_a_file_that_is_written_over_in_place_is_an_error(extension, device):
    name = shutil.copy(original(extension), f"a.{extension}")
    os.utime(name, (1, 1))
    frames = reelfeed.Video(name, device=device)
    Path(name).write_bytes(other(extension).read_bytes())
    with pytest.raises(reelfeed.InputError, match=CHANGED):
        frames[20]


def test_a_small_file_is_known_by_its_bytes():
    content = video("identity_small.mp4", frames=4).read_bytes()
    Path("a.mp4").write_bytes(content)
    os.utime("a.mp4", (1, 1))
    loader = reelfeed.Loader("a.mp4", batch_size=4, device="cpu")
    Path("a.mp4").write_bytes(content)
    assert numbers(next(iter(loader)).frames.numpy()[:, 0]) == [0, 1, 2, 3]
    loader.close()
    Path("a.mp4").write_bytes(content.replace(b"x264", b"y264"))
    os.utime("a.mp4", (2, 2))
    with pytest.raises(reelfeed.InputError, match=CHANGED):
        next(iter(loader))


def test_a_copy_with_the_same_size_and_time_is_another_file_and_a_new_link_is_not():
    raw = ("-c:v", "rawvideo")
    shutil.copy(video("identity_raw.avi", *raw, frames=4), "a.avi")
    os.utime("a.avi", (1, 1))
    frames = reelfeed.Video("a.avi")
    frames.close()
    os.link("a.avi", "link.avi")
    assert shown(frames, 3) == 3
    shutil.copy(video("identity_raw_negated.avi", *raw, frames=4, filters="negate"), "b.avi")
    os.utime("b.avi", (1, 1))
    assert os.path.getsize("b.avi") == os.path.getsize("a.avi")
    os.replace("b.avi", "a.avi")
    with pytest.raises(reelfeed.InputError, match=CHANGED):
        frames[1]


@pytest.mark.parametrize("how", [{}, {"sampling": "uniform"}, {"index_cache": "cache"}])
def test_relative_names_keep_their_meaning_in_another_working_folder(how, device):
    Path("other").mkdir()
    names = [f"{n}.ts" for n in range(3)]
    for name in names:
        shutil.copy(original("ts"), name)
        shutil.copy(other("ts"), f"other/{name}")
    frames = reelfeed.Video(names[0], device=device)
    frames.close()
    loader = reelfeed.Loader(names, sequence_length=48, batch_size=3, device=device, **how)
    os.chdir("other")
    assert shown(frames, 20) == 20
    assert [numbers(clip) for clip in next(iter(loader)).frames.numpy()] == [list(range(48))] * 3
    assert not Path("cache").exists()


def test_a_loader_reports_a_file_that_was_replaced_after_it_was_indexed(device):
    loader = reelfeed.Loader([shutil.copy(original("ts"), "a.ts")], device=device)
    os.replace(shutil.copy(other("ts"), "b"), "a.ts")
    with pytest.raises(reelfeed.InputError, match=CHANGED):
        next(iter(loader))


def test_an_index_cache_notices_a_copy_with_the_same_size_and_time():
    def first_frame():
        loader = reelfeed.Loader(["a.avi"], index_cache="cache")
        return next(iter(loader)).frames.numpy()[0]

    for name, filters in (("identity_raw.avi", "null"), ("identity_raw_negated.avi", "negate")):
        shutil.copy(video(name, "-c:v", "rawvideo", frames=4, filters=filters), "b.avi")
        os.utime("b.avi", (1, 1))
        os.replace("b.avi", "a.avi")
        assert numbers(first_frame(), inverted=filters == "negate") == [0]


def test_process_stops_at_a_file_that_is_replaced_under_it(device):
    source = video("identity_long.ts", frames=240)
    negated = video("identity_long_negated.ts", frames=240, filters="negate")
    shutil.copy(source, "a.ts")

    def replace(frames):
        os.replace(shutil.copy(negated, "b"), "a.ts")
        return frames

    with pytest.raises(reelfeed.InputError, match=CHANGED):
        reelfeed.process(
            "a.ts", "out/", fn=replace, frames=slice(0, None, 24), threads=1, device=device
        )
    for file in Path("out").glob("*.jpg"):
        assert numbers([load(file)]) == [int(file.stem[-4:])]


def test_many_videos_leave_the_program_its_file_descriptors():
    code = """
import resource, sys, reelfeed
resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
videos = [reelfeed.Video(sys.argv[1], device="cpu") for _ in range(200)]
files = [open(sys.argv[1]) for _ in range(80)]
print(videos[-1][3].shape)
"""
    assert python(code, original("mp4")) == "(160, 256, 3)\n"
