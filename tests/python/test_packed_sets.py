"""A Loader on what `pack` wrote, and on files whose index it has to make."""

import ctypes
import os
import shlex
import shutil
import struct
import tarfile
from pathlib import Path

import pytest
from clips import clips_of, damaged, reelfeed
from support import REELFEED, X264, call, ffmpeg, made_once, video, wait_for

SMALL = (64, 48)
WINDOWS = {"sequence_length": 4, "stride": 2, "batch_size": 5, "device": "cpu", "threads": 1}


def small(frames):
    return video(f"set{frames}.mp4", *X264, "-g", 250, frames=frames, size=SMALL)


@pytest.fixture
def packed():
    """Makes raw/ and packed/, with two classes, a list and a tar file."""

    def make(path):
        for folder in ("a", "b"):
            Path("raw", folder).mkdir(parents=True)
        shutil.copy(small(40), "raw/a/0.mp4")
        shutil.copy(
            video("set.avi", "-c:v", "mpeg4", "-q:v", 2, frames=9, size=SMALL), "raw/a/0.avi"
        )
        gap = "setpts='PTS+if(gte(N,10),0.5/TB,0)'"
        shutil.copy(video("set.mkv", frames=20, size=SMALL, filters=gap), "raw/b/1.mkv")
        Path("raw/list.txt").write_text("b/1.mkv 5 0.2 0\na/0.avi 6\na/0.mp4 7 0 1\n")
        with tarfile.open("raw/b/s.tar", "w") as tar:
            tar.add(small(16), "k.mp4")
        report = reelfeed.pack("raw", "packed", crf=12, device="cpu", threads=1)
        assert report["pack"]["videos"] == 4
        call("tar", "cf", path, "raw", "packed")

    # Unpacking gives each file another inode and time, as a copy or a download does.
    call("tar", "xmf", made_once("packed_set.tar", make))


class Opened:
    """The names of the files that this or any process opens in some folders."""

    def __init__(self, *folders):
        libc = ctypes.CDLL(None)
        self.fd = libc.inotify_init1(os.O_NONBLOCK)
        if self.fd < 0:
            pytest.skip("no inotify")
        for folder in folders:
            assert libc.inotify_add_watch(self.fd, os.fsencode(folder), 0x20) >= 0

    def names(self):
        with open(self.fd, "rb", buffering=0) as file:
            events, names = file.read(1 << 20) or b"", []
        while events:
            end = 16 + struct.unpack_from("I", events, 12)[0]
            names.append(events[16:end].rstrip(b"\0").decode())
            events = events[end:]
        return [name for name in names if name]


def all_of(loader):
    batches = list(loader)
    times = [round(t, 3) for batch in batches for row in batch.timestamps.tolist() for t in row]
    return clips_of(batches), [n for batch in batches for n in batch.labels.tolist()], times


@pytest.mark.parametrize(("part", "options"), [("", {}), ("list.txt", {"fps": 20}), ("a", {})])
def test_a_copy_of_a_packed_set_gives_the_same_clips_and_opens_no_video_at_first(
    packed, part, options, device
):
    os.rename("packed", "moved")
    os.utime("moved/.reelfeed-index")  # As if it was copied last.
    opened = Opened("moved/a", "moved/b")
    loader = reelfeed.Loader(f"moved/{part}", **WINDOWS | options | {"device": device})
    assert set(opened.names()) <= {"s.tar"}
    assert all_of(loader) == all_of(reelfeed.Loader(f"raw/{part}", **WINDOWS | options))
    assert not [note for note in loader.stats().notes if "index" in note]


def test_a_changed_video_is_noticed(packed):
    shutil.copy(small(16), "packed/a/0.mp4")
    # The same size and time, but twice the ticks a second.
    same = Path("packed/b/1.mp4")
    content, status = bytearray(same.read_bytes()), same.stat()
    at = content.index(b"mdhd") + 16
    content[at : at + 4] = (2 * int.from_bytes(content[at : at + 4], "big")).to_bytes(4, "big")
    same.write_bytes(content)
    os.utime(same, ns=(status.st_atime_ns, status.st_mtime_ns))
    loader = reelfeed.Loader("packed", **WINDOWS)
    found = all_of(loader)
    assert [note for note in loader.stats().notes if "does not match the index" in note]
    os.remove("packed/.reelfeed-index")
    assert found == all_of(reelfeed.Loader("packed", **WINDOWS))


def test_the_windows_of_a_replacement_of_equal_size_are_counted_anew(packed):
    index, target = Path("packed/.reelfeed-index"), Path("packed/a/0.mp4")
    Path("packed/a/0.avi.mp4").replace("short.mp4")
    missing = target.stat().st_size - Path("short.mp4").stat().st_size
    content = Path("short.mp4").read_bytes() + struct.pack(">I4s", missing, b"free")

    def replace():
        target.write_bytes(content.ljust(len(content) + missing - 8, b"\0"))
        return target.stat().st_ctime_ns > index.stat().st_ctime_ns

    wait_for(replace)
    options = WINDOWS | {"step": 1}
    assert reelfeed.Loader(target, **options).num_clips == 9 - 6
    os.utime(index)  # Now the times tell nothing, as on a server.
    with pytest.raises(reelfeed.InputError, match="has changed since its windows were counted"):
        list(reelfeed.Loader(target, **options))


def test_an_index_that_cannot_be_read_is_passed_over(packed):
    index = Path("packed/.reelfeed-index")
    good, wanted = index.read_bytes(), all_of(reelfeed.Loader("packed", **WINDOWS))
    cases = {
        good[:-1]: "is damaged",
        good[:-40] + bytes(8) + good[-32:]: "is damaged",
        good.replace(b"set-index 1", b"set-index 2"): "from a later release",
        good[:60] + bytes(8) + good[68:]: "indexed anew",
    }
    for content, cause in cases.items():
        index.write_bytes(content)
        loader = reelfeed.Loader("packed", **WINDOWS)
        assert all_of(loader) == wanted
        assert [note for note in loader.stats().notes if cause in note]


def test_stats_count_pictures_and_give_the_command(device):
    Path("it's").mkdir()
    # Each frame but the first is predicted from the one before, so frame 39 takes 40 pictures.
    shutil.copy(video("chain.mp4", *X264, "-g", 250, "-bf", 0, frames=40, size=SMALL), "it's/a.mp4")

    def stats(folder):
        clips = [(f"{folder}/a.mp4", [32, 39])]
        options = {"ops": "resize=24", "batch_size": 1, "device": device, "threads": 1}
        with reelfeed.Loader(folder, clips=clips, **options) as loader:
            list(loader)
        return loader.stats()

    before = stats("it's")
    assert before.pictures_per_clip == 40
    words = shlex.split(before.pack_command)
    assert words == ["reelfeed", "pack", "it's", "-o", "packed/", "--size", "256"]
    waiting = reelfeed.LoaderStats(**vars(before) | {"waiting_seconds": 1, "working_seconds": 1})
    assert "40.0 pictures are decoded for a clip" in str(waiting)
    assert before.pack_command in str(waiting)
    call(REELFEED, *words[1:], "--device", "cpu", "--threads", 1)
    after = stats("packed")
    # Frames 0, 8, 16, 24 and 32, and then 33 and 39.
    assert (after.pictures_per_clip, after.pack_command) == (7, "")


def test_a_list_in_the_set_means_the_packed_videos_also_beside_the_originals(packed, monkeypatch):
    Path("packed/avi.txt").write_text("a/0.avi\nb/1.mkv\n")
    monkeypatch.chdir("raw")
    files = reelfeed.Loader("../packed/avi.txt", **WINDOWS).files
    assert list(files) == ["../packed/a/0.avi", "../packed/b/1.mkv"]


def test_windows_of_many_files_are_those_of_each_alone():
    """Above 1,000 files, plain MP4 files are counted by their sample tables."""
    Path("many").mkdir()
    shutil.copy(small(16), "many/plain.mp4")
    ffmpeg("-ss", 0.3, "-i", small(40), "-c", "copy", "many/edited.mp4")
    Path("many/broken.mp4").write_bytes(small(16).read_bytes()[:500])
    options = WINDOWS | {"step": 1, "fps": 20, "on_error": "skip"}
    plain, edited = (
        reelfeed.Loader(f"many/{name}.mp4", **options).num_clips for name in ("plain", "edited")
    )
    for number in range(1000):
        os.link("many/plain.mp4", f"many/{number}.mp4")
    loader = reelfeed.Loader("many", **options)
    assert loader.num_clips == 1001 * plain + edited
    assert len(loader.stats().skipped) == 1
    assert len(clips_of([next(iter(loader))])) == 5


def test_a_bad_clip_does_not_have_its_file_indexed_again():
    """An index that is made or read anew opens its file in the cache."""
    options = WINDOWS | {"on_error": "skip", "index_cache": "cache"}
    loader = reelfeed.Loader([damaged()], **options)
    opened = Opened(*Path("cache").iterdir())
    with pytest.warns(RuntimeWarning, match="skipped"):
        assert any(any(batch.replaced.tolist()) for batch in list(loader))
    assert opened.names() == []


UNEVEN = "settb=1/1000,setpts='(N+floor(N/4))/29.97/TB'"
TIMED_SOURCES = {
    "ntsc.mkv": ("setpts=N*1001/30000/TB", "30000/1001", X264),
    "uneven.mkv": (UNEVEN, "1000", X264),
    "twins.mkv": ("setpts='(N-eq(N,30))*1001/30000/TB'", "30000/1001", X264),
    "uneven.mp4": (UNEVEN, "1000", X264),
    "even.avi": ("null", "30", ("-c:v", "mpeg4")),
    "ntsc.avi": ("settb=1001/30000,setpts=N", "30000/1001", ("-c:v", "mpeg4")),
    "film.mpg": ("settb=1001/24000,setpts=N", "24000/1001", ("-c:v", "mpeg2video")),
}


@pytest.mark.parametrize("name", TIMED_SOURCES)
def test_times_give_the_same_frames_as_in_the_source(name):
    filters, rate, codec = TIMED_SOURCES[name]
    source = video(f"timed-{name}", *codec, "-r", rate, frames=41, size=SMALL, filters=filters)
    Path("raw").mkdir()
    shutil.copy(source, f"raw/{name}")
    with reelfeed.Video(source, device="cpu") as original:
        ends = [*original.timestamps[1:], original.metadata.duration]
    rows = [(round(a, 3), round(b, 3)) for a, b in zip(ends[:20], ends[21:], strict=True)]
    Path("raw/list.txt").write_text(
        "".join(f"{name} 0 {a} {b}\n" for a, b in [*rows, (0, ends[-1])])
    )
    reelfeed.pack("raw", "packed", device="cpu", threads=1)
    reelfeed.pack("packed", "twice", device="cpu", threads=1)

    def frames(folder, **options):
        with reelfeed.Loader(f"{folder}/list.txt", device="cpu", **options) as loader:
            return [batch.frame_index.tolist() for batch in loader]

    assert frames("raw", sequence_length=None)[-1] == [list(range(41))]
    for options in ({"sequence_length": None}, {"sequence_length": 5, "fps": 15, "step": 1}):
        assert frames("packed", **options) == frames("raw", **options)
    with reelfeed.Video(next(Path("twice").glob("*.mp4")), device="cpu") as copy:
        assert copy.metadata.duration == pytest.approx(ends[-1], abs=1e-9)
        times = [time - early for time in ends[:-1] for early in (2e-4, 4e-4, 8e-4, 2e-3)]
        original = reelfeed.Video(source, device="cpu")
        assert list(map(copy.index_at, times)) == list(map(original.index_at, times))
