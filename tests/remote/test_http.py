"""Videos, lists and ranges on a web server, and what goes wrong with one."""

import collections
import contextlib
import itertools
import json
import os
import pickle
import random
import shutil
import signal
import ssl
import struct
import subprocess
import sys
import tarfile
import threading
import warnings
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from launch import mpirun
from remote_support import ODD_NAMES, bytes_of, epoch_of, frames_of, noisy, reelfeed, served, tar_of
from support import (
    REELFEED,
    TIMEOUT,
    call,
    complaint,
    contents,
    ffmpeg,
    ffprobe,
    made,
    numbers,
    plain,
    read_report,
    run,
    wait_for,
)
from support import reelfeed as command

from bench.harness.web_server import FAULTS, WebServer

KINDS = {
    "tail.mp4": (),
    "front.mp4": ("-movflags", "+faststart"),
    "fragments.mp4": ("-movflags", "frag_keyframe+empty_moov"),
    "open.mp4": ("-x264-params", "open-gop=1"),
    "refresh.mp4": ("-x264-params", "intra-refresh=1"),
    "sets.mp4": ("-x264-params", "repeat-headers=1"),
    "noisy.mkv": (),
    "noisy.ts": (),
}


@pytest.mark.parametrize("name", KINDS)
def test_a_url_gives_the_frames_of_the_file(web, name):
    file = served(noisy(name, *KINDS[name]), name)
    local, remote = (reelfeed.Video(each, device="cpu") for each in (file, f"{web.url}/{name}"))
    assert vars(remote.metadata) == vars(local.metadata) | {"path": f"{web.url}/{name}"}
    assert remote.timestamps == local.timestamps
    wanted = [119, 0, 47, 48, 35, 71]
    assert numbers(np.asarray(remote[wanted])) == wanted
    assert np.array_equal(remote[wanted], local[wanted])
    assert np.array_equal(pickle.loads(pickle.dumps(remote))[60], local[60])


@pytest.mark.parametrize("name", ["tail.mp4", "front.mp4"])
def test_one_frame_of_a_gigabyte_takes_four_requests(web, name):
    ffmpeg("-stream_loop", 29, "-i", noisy(), "-c", "copy", *KINDS[name], name)
    content = Path(name).read_bytes()
    # A hole at the end of the data moves no sample.
    at = content.index(b"mdat") - 4
    (size,) = struct.unpack_from(">I", content, at)
    with Path("www", name).open("wb") as file:
        file.write(content[:at] + struct.pack(">I", size + 2**30) + content[at + 4 : at + size])
        file.truncate(at + size + 2**30)
        file.seek(0, os.SEEK_END)
        file.write(content[at + size :])
    assert numbers(frames_of(f"{web.url}/{name}", [2000])) == [2000 % 120]
    assert len(web.requests) <= 4
    header, gop = len(content) - size, size / 300
    # The first request and libavformat's buffer are 32 KiB each, and the first GOP is checked.
    assert sum(request.sent for request in web.requests) <= header + 2 * gop + (64 << 10)


def test_a_false_key_frame_in_the_table_gives_no_wrong_frame(web, monkeypatch):
    content = bytearray(noisy().read_bytes())
    at = content.rindex(b"stss") + 12 + 4 * 3
    assert struct.unpack_from(">I", content, at) == (37,)
    struct.pack_into(">I", content, at, 41)
    Path("www/a.mp4").write_bytes(content)
    with pytest.raises(reelfeed.InputError, match=r"packet 40 as a key frame.*READ_KEY_FRAMES=1"):
        frames_of(f"{web.url}/a.mp4", [46])
    monkeypatch.setenv("REELFEED_READ_KEY_FRAMES", "1")
    assert numbers(frames_of(f"{web.url}/a.mp4", [46])) == [46]


def test_an_epoch_is_the_local_one_though_requests_fail_in_every_way(web, device, monkeypatch):
    monkeypatch.setenv("REELFEED_STALL_SECONDS", "0.3")
    monkeypatch.setenv("REELFEED_ATTEMPTS", "100")  # On a loaded machine, good answers stall too.
    for name in ODD_NAMES:
        served(noisy(), f"set/{name}")
    members = {"k0.mp4": noisy().read_bytes(), "k1.mkv": noisy("noisy.mkv").read_bytes()}
    Path("www/set/shard.tar").write_bytes(tar_of(members))
    rows = [f'"{name}",{n}\n' for n, name in enumerate([*ODD_NAMES, "shard.tar"])]
    Path("www/set/list.csv").write_text("path,label\n" + "".join(rows))
    bytes_of(f"{web.url}/set/list.csv")
    chance, met = random.Random(1), set()
    attempts, lock = collections.Counter(), threading.Lock()

    def fault(request):
        with lock:
            attempts[key := (request.target, request.headers["range"])] += 1
            # The pause doubles with each failure, so every third attempt is answered.
            return next_fault() if attempts[key] % 3 else None

    def next_fault():
        # Each in turn at first, and then each in 5% of the requests.
        number = len(met) if len(met) < len(FAULTS) else chance.randrange(20)
        met.update(FAULTS[number : number + 1])
        return FAULTS[number] if number < len(FAULTS) else None

    web.fault = fault
    options = {"device": device, "clips_per_video": 4}
    assert epoch_of(f"{web.url}/set/list.csv", **options) == epoch_of("www/set/list.csv", **options)
    assert met == set(FAULTS)
    (report,) = (each for each in reelfeed.Reader.shared().report() if each.drive == web.url)
    assert report.backend == "network"
    assert " 0 were retries" not in report.note


def test_ranges_are_read_with_their_neighbours(web):
    content = random.Random(0).randbytes(17 << 20)
    Path("www/a b.bin").write_bytes(content)
    Path("www/empty").touch()
    url = f"{web.url}/a b.bin"
    places = [(100_000 + 1000 * n, 900) for n in range(20)] + [(len(content) - 5, 5)]
    futures = reelfeed.read([(url, *place) for place in places])
    assert [bytes(np.asarray(f.result())) for f in futures] == [
        content[a : a + n] for a, n in places
    ]
    assert len(web.requests) == 2
    assert bytes_of(url) == content
    assert bytes_of(f"{web.url}/empty") == b""
    assert web.connections < len(web.requests)
    for place in ((len(content) - 1, 2), (len(content) + 9, 2)):
        with pytest.raises(reelfeed.InputError, match="reach past its end"):
            bytes_of(url, *place)


PARTIAL = b"HTTP/1.1 206 -\r\nContent-Length: 4\r\nContent-Range: bytes %s\r\n\r\nabcd"


@pytest.mark.parametrize(
    ("fault", "cause", "requests"),
    [
        ("404", r"no such object \(HTTP 404\)", 1),
        ("403", r"access is denied \(HTTP 403\)", 1),
        ("503", "after 3 attempts: the server is unavailable", 3),
        ("whole", "ignores the Range header", 3),
        (PARTIAL % b"7-10/99", "another range", 3),
        (PARTIAL % b"0-9/99", "ends after 4 of 10 bytes", 3),
        ("file://{own}", "something other than HTTP", 1),
    ],
)
def test_a_failure_names_the_object_and_the_cause(web, monkeypatch, fault, cause, requests):
    monkeypatch.setenv("REELFEED_ATTEMPTS", "3")
    own = Path(served(noisy(), "a.mp4")).resolve()
    web.fault = lambda request: fault if isinstance(fault, bytes) else fault.format(own=own)
    with pytest.raises(reelfeed.InputError, match=f"^{web.url}/a.mp4: .*{cause}"):
        frames_of(f"{web.url}/a.mp4")
    assert len(web.requests) == requests


def test_what_cannot_be_read_is_refused(web):
    with pytest.raises(reelfeed.InputError, match="folders cannot be listed"):
        epoch_of(f"{web.url}/videos/")
    with pytest.raises(reelfeed.InputError, match="storage= takes any"):
        frames_of("gs://bucket/a.mp4")


def test_an_object_that_changes_is_noticed(web):
    file = served(noisy(), "a.mp4")
    video = reelfeed.Video(f"{web.url}/a.mp4", device="cpu")
    os.utime(file, (1, 1))
    with pytest.raises(reelfeed.InputError, match="has changed since it was opened"):
        video[70]
    assert numbers(frames_of(f"{web.url}/a.mp4", [70])) == [70]


def test_secrets_go_to_their_server_alone_and_are_written_nowhere(web, tmp_path):
    served(plain(), "a.mp4")
    url = web.url.replace("//", "//me:hunter2@") + "/a.mp4?X-Amz-Signature=hunter3"
    with WebServer(tmp_path / "www") as other:
        web.fault = lambda request: f"{other.url}/a.mp4"
        flags = ("--count", 1, "--report", "report.json", "--index-cache", "cache")
        run(
            url,
            "-o",
            "out",
            *flags,
            env=os.environ | {"REELFEED_CACHE": "cache", "REELFEED_CACHE_SIZE": "2M"},
        )
        assert {r.target for r in web.requests} == {"/a.mp4?X-Amz-Signature=hunter3"}
        assert {r.headers["authorization"] for r in web.requests} == {"Basic bWU6aHVudGVyMg=="}
        assert other.requests
        assert not any("authorization" in r.headers or "?" in r.target for r in other.requests)
        # Signed again, it is still the same input.
        run(url.replace("hunter3", "hunter4"), "-o", "out", "--count", 1, "--resume")
        with reelfeed.Loader([url], device="cpu") as loader:
            assert "hunter" not in f"{loader.files} {loader.state_dict()} {loader.stats()}"
    written = [path for path in Path().rglob("*") if path.is_file()]
    assert len(written) >= 5
    assert not [path for path in written if b"hunter" in path.read_bytes()]
    web.fault = lambda request: "403"
    assert "hunter" not in complaint(run(url, "-o", "-", status=1))
    Path("list.txt").write_text(f"{url} 1 2 3 4 5\n")
    assert "hunter" not in complaint(run("list.txt", "-o", "-", status=1))


def test_urls_that_differ_in_their_query_are_different_videos(web):
    served(plain(), "1.mp4")
    served(noisy(), "2.mp4")
    web.fault = lambda r: f"{web.url}/{r.target[-1]}.mp4" if "?" in r.target else None
    first, second = (reelfeed.Video(f"{web.url}/get?id={n}", device="cpu") for n in (1, 2))
    assert (len(first), len(second)) == (48, 120)
    assert numbers(np.asarray(first[[40]])) == [40]
    assert "id=" not in first.metadata.path


def test_a_query_or_login_is_never_mistaken_for_another_or_shown(web):
    for name in ("a.mp4", "b.mp4", "set/c.mp4"):
        served(plain(), name)
    with pytest.raises(reelfeed.InputError, match="a query, which is not stored"):
        frames_of(web.url.replace("//", "//~0123456789abcdef@") + "/a.mp4")
    assert not web.requests
    Path("www/set/list.txt").write_text("c.mp4\n")
    assert epoch_of(f"{web.url}/set/list.txt?token=1") == epoch_of("www/set/list.txt")

    epoch_of([web.url.replace("//", f"//{name}:x@") + f"/{name}.mp4" for name in "ab"])
    both = ("/a.mp4", "/b.mp4")
    logins = {r.target: r.headers["authorization"] for r in web.requests if r.target in both}
    assert logins == {"/a.mp4": "Basic YTp4", "/b.mp4": "Basic Yjp4"}

    rows = [{"path": f" {web.url}/a.mp4?Signature=hunter2", "page": "https://a.test/watch?v=1"}]
    with reelfeed.Loader(rows, url_prefix=web.url, device="cpu") as loader:
        assert next(iter(loader)).meta == [rows[0] | {"path": f"{web.url}/a.mp4"}]
    for name in (f" {web.url}/absent.mp4?Signature=hunter2", "s3://KEY:hunter2/x@bucket/a.mp4"):
        assert "hunter2" not in complaint(run(name, "-o", "-", status=1))
    assert "hunter2" not in complaint(run(plain(), "-o", f"{web.url}/?sig=hunter2", status=2))

    Path("www/set/rows.jsonl").write_text('{"path": "{..,..}/a.bin"}')
    with pytest.raises(reelfeed.InputError, match="HTTP 404"):
        epoch_of(f"{web.url}/set/rows.jsonl")
    assert not any("/../" in request.target for request in web.requests)


def test_a_list_names_only_what_the_caller_allows(web, tmp_path, monkeypatch):
    file = Path(served(plain(), "videos/a b.mp4")).resolve()
    url = f"{web.url}/videos/{quote(file.name)}"
    Path("local.txt").write_text(f"{url}?token=1 7\n")
    Path("www/lists").mkdir()
    for prefixes in ("", f"{web.url}/vid", web.url[:-1], f"{web.url}/lists/"):
        monkeypatch.setenv("REELFEED_URL_PREFIXES", prefixes)
        with pytest.raises(reelfeed.InputError, match=r"line 1: .* only under a prefix"):
            epoch_of("local.txt")
    assert not web.requests
    for row in (url, "../videos/a b.mp4", f"{web.url}/lists/%2e%2e/videos/a.mp4", file):
        Path("www/lists/a.txt").write_text(f"{row} 7\n")
        with pytest.raises(reelfeed.InputError, match=r"only under a prefix|cannot name a local"):
            epoch_of(f"{web.url}/lists/a.txt")
    Path("www/lists/a.txt").write_text("www/videos/a b.mp4 7\n")  # It is there, locally.
    with pytest.raises(reelfeed.InputError, match="HTTP 404"):
        epoch_of(f"{web.url}/lists/a.txt")
    assert not any(request.target.startswith("/videos/") for request in web.requests)

    monkeypatch.setenv("REELFEED_URL_PREFIXES", f"s3://other/, {web.url}/videos")
    Path("www/lists/a.txt").write_text("../videos/a b.mp4 7\n")
    assert (
        epoch_of("local.txt") == epoch_of(f"{web.url}/lists/a.txt") == epoch_of("www/lists/a.txt")
    )


def test_a_table_names_only_what_the_caller_allows(web):
    served(plain(), "videos/100%.mp4")
    rows = [{"path": f"{web.url}/videos/100%25.mp4?token=hunter2", "id": "100%"}]
    for options in ({}, {"url_prefix": f"{web.url}/other/"}, {"path": web.url[:-1] + "{id}"}):
        with pytest.raises(reelfeed.InputError, match=r"row 0: [^?]* only under a prefix"):
            epoch_of(rows, **options)
    with pytest.raises(reelfeed.InputError, match="only under a prefix"):
        epoch_of([{"id": "../a"}], path=web.url + "/videos/{id}.mp4")
    assert not web.requests
    local = epoch_of("www/videos/100%.mp4")
    assert epoch_of(rows, path=web.url + "/videos/{id}.mp4") == local
    with reelfeed.Loader(rows, url_prefix=web.url, device="cpu") as loader:
        assert "hunter2" not in loader.files[0]
        assert loader.files[0].endswith("/videos/100%25.mp4")
    assert web.requests[-1].target.endswith("?token=hunter2")

    folder = Path("www/videos").resolve()
    Path("www/videos/rows.csv").write_text(f"id,file\n100%,{folder}/100%.mp4\n")
    table = f"{web.url}/videos/rows.csv?sig=1"
    assert epoch_of(table, path="{id}.mp4") == epoch_of(table, path=f"{folder}/{{id}}.mp4") == local
    with pytest.raises(reelfeed.InputError, match="cannot name a local file"):
        epoch_of(table, path="file")


@contextlib.contextmanager
def once_a_loader_waits(action):
    """Only a call that waits runs a signal's handler twice at the same instruction."""
    places = []

    def note_place(number, frame):
        places.append((frame.f_code, frame.f_lasti))
        if frame.f_code.co_name == "__next__" and places.count(places[-1]) > 1:
            action()

    before = signal.signal(signal.SIGALRM, note_place)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def test_a_loader_asks_ahead_and_for_little_and_a_slow_clip_holds_no_decoder(web):
    urls = [f"{web.url}/{Path(served(noisy(), f'{n}.mp4')).name}" for n in range(24)]
    arrive = threading.Event()
    gop = ffprobe(noisy(), "packet=pos")["packets"][84]["pos"]

    def is_for_clip(request):
        return request.headers["range"].startswith(f"bytes={gop}-")

    def fault(request):
        if request.target == "/1.mp4" and is_for_clip(request):
            arrive.wait(600)

    clips = [(url, [84, 90, 95]) for url in urls]
    web.fault = fault
    with reelfeed.Loader(clips=clips, threads=1, prefetch=3, device="cpu") as loader:
        batches = iter(loader)
        next(batches)
        # All are asked for, and the third is decoded, while the second has not come.
        wait_for(lambda: sum(map(is_for_clip, web.requests)) == len(urls))
        wait_for(lambda: loader.stats().decoders["cpu"] >= 6)
        with once_a_loader_waits(arrive.set):
            assert numbers(np.asarray(next(batches).frames)[0]) == [84, 90, 95]
        assert 0 < loader.stats().network_seconds <= loader.stats().waiting_seconds
    assert len(web.requests) <= 4 * len(urls) + 1  # One looks for the index of a packed set.
    stats = reelfeed.LoaderStats(9, 9, 1.0, 1.0, 2, {}, [], [], network_seconds=0.8)
    assert stats.bottleneck == "network"
    assert str(stats).startswith("The model waits for the network")


def test_a_run_decodes_other_videos_while_one_has_not_come(web, start):
    urls = [f"{web.url}/{Path(served(noisy(), name)).name}" for name in ("a.mp4", "b.mp4")]
    arrive = threading.Event()
    gop = ffprobe(noisy(), "packet=pos")["packets"][84]["pos"]

    def fault(request):
        if request.target == "/a.mp4" and request.headers["range"].startswith(f"bytes={gop}-"):
            arrive.wait(600)

    web.fault = fault
    flags = ("--frames", "90:91", "--threads", 1, "--device", "cpu")
    process = start(REELFEED, "run", *urls, "-o", "out/{name}/%d.png", *flags)
    wait_for(lambda: list(Path("out").glob("b*/*.png")))
    assert not list(Path("out").glob("a*/*.png"))
    arrive.set()
    assert process.wait() == 0
    first, second = contents("out").values()
    assert first == second


def test_ranks_under_mpi_read_a_signed_url(web):
    file = served(noisy(), "a.mp4")
    url = web.url.replace("//", "//me:hunter2@") + "/a.mp4?X-Amz-Signature=hunter3"
    flags = ("--device", "cpu", "--threads", 1, "--frames", "::10")
    call(*mpirun(3), REELFEED, "run", url, "-o", "ranks", "--report", "r.json", *flags)
    command("run", file, "-o", "alone", *flags)
    assert contents("ranks") == contents("alone")
    assert 0 not in {task["rank"] for task in read_report("r.json")["tasks"]}
    assert all("hunter3" in r.target and "authorization" in r.headers for r in web.requests)


def test_shards_of_a_signed_pattern_are_read_in_place(web):
    for n in range(3):
        members = {
            f"k{k}.{kind}": content
            for k in range(3)
            for kind, content in (("mp4", noisy().read_bytes()), ("cls", b"%d" % n))
        }
        Path(f"www/s-{n}.tar").write_bytes(tar_of(members))
    options = {"sampling": "uniform", "sequence_length": 1}
    assert epoch_of(web.url + "/s-{0..2}.tar?sig=1", **options) == epoch_of(
        "www/s-{0..2}.tar", **options
    )
    assert all(request.target.endswith(".tar?sig=1") for request in web.requests)
    assert sum(request.sent for request in web.requests) < 9 * noisy().stat().st_size / 2


def test_sidecars_are_fetched_before_their_batch_is_taken(web):
    members = {}
    for k in range(6):
        members |= {f"k{k}.json": b" " * 20_000 + b"%d" % k, f"k{k}.txt": b"a" * 20_000}
        members[f"k{k}.mp4"] = noisy().read_bytes()
    Path("www/a.tar").write_bytes(tar_of(members))
    with tarfile.open("www/a.tar") as tar:
        last = tar.getmember("k5.txt")
    end = last.offset_data + last.size - 1
    with reelfeed.Loader(f"{web.url}/a.tar", sampling="random", device="cpu") as loader:
        batches = iter(loader)
        # The listing has read around the video's header, but not the middle of the text.
        wait_for(lambda: any(r.offset < end - 10_000 < r.offset + r.sent for r in web.requests))
        assert [batch.meta[0]["json"] for batch in batches] == list(range(6))


def test_a_set_is_packed_from_a_server_and_loaded_from_one_by_its_index(web):
    for name in ("a b.mp4", "x/100%.mkv"):
        served(noisy() if name.endswith("mp4") else noisy("noisy.mkv"), f"set/{name}")
    Path("www/set/list.txt").write_text("a b.mp4 1\nx/100%.mkv 2\n")
    how = ("--device", "cpu", "--size", 64)
    command("pack", f"{web.url}/set/list.txt", "-o", "www/packed", *how)
    command("pack", "www/set/list.txt", "-o", "local", *how)
    assert Path("www/packed/list.txt").read_bytes() == Path("local/list.txt").read_bytes()
    for name in ("a b.mp4", "x/100%.mp4"):
        # Two encodes by x264 can differ slightly, and the digits of a wrong frame by far more.
        assert np.allclose(frames_of(f"www/packed/{name}"), frames_of(f"local/{name}"), atol=40)
    mixed = command("pack", f"{web.url}/set/a b.mp4", plain(), "-o", "out", *how, status=2)
    assert "must all be local" in complaint(mixed)

    # The list still has the name from before packing, which only the index can resolve.
    options = {"sampling": "windows", "sequence_length": 50}
    assert epoch_of(f"{web.url}/packed/list.txt", **options) == epoch_of(
        "www/packed/list.txt", **options
    )
    served(plain(), "packed/a b.mp4")
    with reelfeed.Loader(f"{web.url}/packed/a b.mp4", sampling="uniform", device="cpu") as loader:
        (batch,) = loader
        assert numbers(np.asarray(batch.frames)[0]) == batch.frame_index.tolist()[0]
        assert "does not match the index" in str(loader.stats().notes)


def test_the_indexes_of_several_sets_are_read_at_the_same_time(web):
    command("pack", plain(), "-o", "www/a", "--device", "cpu", "--size", 64)
    for name in "bc":
        shutil.copytree("www/a", f"www/{name}")
    together, asked, met = threading.Barrier(2), itertools.count(), []

    def meet(request):
        is_table = request.target.endswith("-index") and request.headers["range"] != "bytes=0-0"
        if is_table and next(asked) in (1, 2):  # A Loader opens its first video alone.
            met.append(together.wait(20))

    web.fault = meet
    names = [str(file.relative_to("www")) for file in sorted(Path("www").glob("*/*.mp4"))]
    options = {"sampling": "uniform", "batch_size": 3}
    assert epoch_of([f"{web.url}/{name}" for name in names], **options) == epoch_of(
        [f"www/{name}" for name in names], **options
    )
    assert sorted(met) == [0, 1]


def test_a_server_that_throttles_gets_fewer_requests_at_once(web):
    names = [served(plain(), f"{n}.mp4") for n in range(200)]
    seen = collections.Counter()

    def throttle(request):
        seen[request.target] += 1
        return "503" if seen[request.target] <= 2 else None

    web.fault = throttle
    assert len(epoch_of([f"{web.url}/{Path(name).name}" for name in names], batch_size=200)) == 1
    (server,) = (each for each in reelfeed.Reader.shared().report() if each.drive == web.url)
    assert server.depth <= 32


def test_sound_comes_in_few_requests(web):
    sine = ("-f", "lavfi", "-i", "sine=d=4")
    file = served(made("sounding.mp4", "-i", noisy(), *sine, "-c:v", "copy"), "a.mp4")
    local, remote = (reelfeed.Video(each, device="cpu") for each in (file, f"{web.url}/a.mp4"))
    web.requests.clear()
    assert np.array_equal(remote.audio(1, 3.5), local.audio(1, 3.5))
    assert len(web.requests) <= 4
    options = {"sampling": "random", "sequence_length": 20, "audio": 8000, "device": "cpu"}
    sounds = [
        next(iter(reelfeed.Loader(each, **options))).audio for each in (file, f"{web.url}/a.mp4")
    ]
    assert np.asarray(sounds[0]).any()
    assert np.array_equal(*sounds)


def test_a_replaced_object_is_indexed_again_where_errors_are_skipped(web):
    served(noisy(), "a.mp4")
    options = {"sampling": "uniform", "sequence_length": 3, "on_error": "skip", "device": "cpu"}
    with reelfeed.Loader(f"{web.url}/a.mp4", **options) as loader, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        served(plain(), "a.mp4")
        (batch,) = loader
        assert max(numbers(np.asarray(batch.frames)[0])) < 48
        assert "has changed" in loader.stats().skipped[0]


def test_ranks_do_not_count_other_clips_after_a_passing_fault(web, monkeypatch):
    monkeypatch.setenv("REELFEED_ATTEMPTS", "1")
    served(plain(), "a.mp4")
    served(plain(), "b.mp4")
    web.fault = lambda request: "503" if "b.mp4" in request.target else None
    options = {"sequence_length": 4, "on_error": "skip", "device": "cpu"}
    good, failing, missing = (f"{web.url}/{name}.mp4" for name in "abc")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert len(reelfeed.Loader([good, failing], **options)) == 12
        assert len(reelfeed.Loader([good, missing], shard=0, shards=2, **options)) == 6
        with pytest.raises(reelfeed.InputError, match=r"b\.mp4: .*503.*other ranks"):
            reelfeed.Loader([good, failing], shard=0, shards=2, **options)


def test_a_url_that_is_taken_for_a_file_or_a_flag_is_not_printed(web):
    url = f"{web.url}/a.mp4?X-Amz-Signature=hunter3"
    Path("list.txt").write_text(f"1 {url}\n")
    for given in (Path(url), "list.txt"):
        with pytest.raises(reelfeed.InputError, match="a URL must be text") as caught:
            reelfeed.Loader(given, device="cpu")
        assert "hunter" not in str(caught.value)
    assert "hunter" not in complaint(run(plain(), f"--clipz={url}", "-o", "out", status=2))


@pytest.mark.parametrize("flag", ["--report", "--index-cache", "--manifest", "--contact-sheet"])
def test_a_url_for_something_to_be_written_is_refused(flag):
    url = "s3://bucket/a." + ("html" if flag == "--contact-sheet" else "jsonl")
    assert "must be a local path" in complaint(run(plain(), "-o", "out", flag, url, status=2))
    assert not Path("s3:").exists()


def test_a_remote_tar_file_of_images_is_read_in_place(web):
    run(plain(), "-o", "frames", "--frames", ":3")
    members = {path.name: path.read_bytes() for path in sorted(Path("frames").glob("*.jpg"))}
    members |= {name.replace(".jpg", ".cls"): b"0" for name in members}
    Path("www/a.tar").write_bytes(tar_of(members))
    (batch,) = reelfeed.Loader(f"{web.url}/a.tar", sequence_length=1, batch_size=3, device="cpu")
    assert numbers(np.asarray(batch.frames)[:, 0]) == [0, 1, 2]
    assert not any(request.target.endswith(".jpg") for request in web.requests)


def test_bench_io_measures_a_server(web):
    served(noisy(), "a.mp4")
    web.delay_seconds, count = 0.02, itertools.count()
    web.fault = lambda request: "503" if next(count) in range(3, 30, 3) else None
    flags = (
        "--depth",
        "1,4",
        "--size",
        "16K",
        "--seconds",
        0.05,
        "--repeats",
        1,
        "--format",
        "json",
    )
    results = json.loads(command("bench", "io", f"{web.url}/a.mp4?sig=hunter2", *flags).stdout)
    assert "hunter2" not in str(results)
    tuned, one, four = results["rows"]
    assert (tuned["setting"], one["depth"], four["depth"], one["request_kib"]) == (
        "tuned",
        1,
        4,
        16,
    )
    assert one["latency_p50"] > 19
    assert one["bandwidth"] == pytest.approx(one["request_rate"] * 16384 / 1e6)
    assert all(word in str(results["findings"]) for word in ("advice", "requests failed"))
    assert "HTTP 404" in complaint(command("bench", "io", f"{web.url}/b.mp4", status=1))


def test_tls_is_verified(web, tmp_path, monkeypatch):
    subject = ("-subj", "/CN=tests", "-addext", "subjectAltName=IP:127.0.0.1")
    key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key")
    call("openssl", "req", "-x509", *key, *subject, "-out", "certificate")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("certificate", "key")
    served(plain(), "a.mp4")
    with WebServer(tmp_path / "www", tls=context) as server:
        with pytest.raises(reelfeed.InputError, match="certificate is not trusted"):
            frames_of(f"{server.url}/a.mp4")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate"))
        assert numbers(frames_of(f"{server.url}/a.mp4", [5])) == [5]
        with pytest.raises(reelfeed.InputError, match="certificate is not trusted"):
            frames_of(f"{server.url.replace('127.0.0.1', 'localhost')}/a.mp4")
        server.fault = lambda request: f"{web.url}/a.mp4"
        with pytest.raises(reelfeed.InputError, match="from HTTPS to plain HTTP"):
            frames_of(f"{server.url}/a.mp4")
    assert not web.requests


PYTHON = (sys.executable, "-c")


@pytest.mark.parametrize(
    ("command", "answered"),
    [
        ((REELFEED, "run", "--device", "cpu", "-o", "out"), 0),
        ((REELFEED, "run", "--device", "cpu", "-o", "out"), 4),
        ((*PYTHON, "import reelfeed, sys; reelfeed.Video(sys.argv[1], device='cpu')"), 0),
        ((*PYTHON, "import reelfeed, sys; list(reelfeed.Loader(sys.argv[1], device='cpu'))"), 4),
        ((*PYTHON, "import reelfeed, sys; reelfeed.Loader(sys.argv[1] + '.json')"), 0),
    ],
)
def test_ctrl_c_ends_a_stall(web, start, monkeypatch, command, answered):
    served(noisy(), "a.mp4")
    served(noisy(), "a.mp4.json")
    web.fault = lambda request: "stall" if len(web.requests) > answered else None
    process = start(*command, f"{web.url}/a.mp4", stderr=subprocess.PIPE)
    wait_for(lambda: len(web.requests) > answered)
    process.send_signal(signal.SIGINT)
    assert process.wait(TIMEOUT) == -signal.SIGINT


def test_a_forked_child_reads_beside_its_parent(web):
    served(noisy(), "a.mp4")
    code = """if True:
        import os, sys, threading, reelfeed
        video = reelfeed.Video(sys.argv[1], device="cpu")
        wanted = reelfeed.Video(sys.argv[2], device="cpu")[100].tolist()
        def read_on():
            while True:
                reelfeed.read((sys.argv[1], 50_000, 10)).result()
        threading.Thread(target=read_on, daemon=True).start()
        for _ in range(5):
            if (child := os.fork()) == 0:
                os._exit(video[100].tolist() != wanted)
            assert os.waitpid(child, 0)[1] == 0
    """
    call(sys.executable, "-c", code, f"{web.url}/a.mp4?sig=1", "www/a.mp4")
    assert all(request.target.endswith("?sig=1") for request in web.requests)


def test_the_disk_cache_is_shared_bounded_and_checked(web, monkeypatch):
    monkeypatch.setenv("REELFEED_CACHE", "cache")
    monkeypatch.setenv("REELFEED_CACHE_SIZE", "4M")
    file, url = served(noisy(), "a.mp4"), f"{web.url}/a.mp4"
    wanted = run(file, "-o", "-").stdout

    def fetched():
        web.requests.clear()
        assert run(url, "-o", "-").stdout == wanted
        return sum(request.sent for request in web.requests)

    size = Path(file).stat().st_size
    assert fetched() >= size
    assert fetched() < 10
    (blocks,) = Path("cache").iterdir()
    content = bytearray(blocks.read_bytes())
    content[content.index(Path(file).read_bytes()[70_000:70_100])] ^= 1
    blocks.write_bytes(content)
    assert 1 << 16 <= fetched() < size
    os.utime(file, (1, 1))
    assert fetched() >= size

    large = random.Random(0).randbytes(9 << 20)
    Path("www/large").write_bytes(large)
    monkeypatch.setenv("REELFEED_CACHE", str(Path("cache").resolve()))
    futures = reelfeed.read(
        [(f"{web.url}/large", at, 1 << 20) for at in (0, 5, 8 << 20, 3 << 20)] * 3
    )
    assert bytes_of(f"{web.url}/large") == bytes_of(f"{web.url}/large") == large
    assert bytes(np.asarray(futures[-3].result())) == large[5 : 5 + (1 << 20)]
    assert sum(map(len, contents("cache").values())) <= 4 << 20
