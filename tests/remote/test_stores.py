"""fsspec and obstore stores, and file objects."""

import io
import os
import pickle
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from remote_support import bytes_of, epoch_of, frames_of, noisy, reelfeed, served, tar_of
from support import call, contents, numbers, plain


@pytest.fixture(params=["fsspec", "fsspec-memory", "obstore"])
def store(request, web):
    """A store with the files of "www", and what its paths start with."""
    for name in ("set/a/x y+.mp4", "set/b/動画.mp4", "top.mp4"):
        served(noisy(), name)
    Path("www/set/b/shard.tar").write_bytes(tar_of({"k0.mp4": plain().read_bytes()}))
    Path("www/list.txt").write_text("top.mp4 4\nset/a/x y+.mp4 5\n")
    Path("www/rows.jsonl").write_text('{"id": "top"}\n')
    if request.param == "obstore":
        return pytest.importorskip("obstore.store").LocalStore(Path("www").resolve()), ""
    fsspec = pytest.importorskip("fsspec")
    if request.param == "fsspec":
        return fsspec.filesystem("file"), f"{Path('www').resolve()}/"
    memory = fsspec.filesystem("memory")
    memory.pipe(
        {f"/bucket/{p.relative_to('www')}": p.read_bytes() for p in Path("www").rglob("*.*")}
    )
    return memory, "memory://bucket/"


def test_a_store_gives_what_the_files_do(store):
    storage, root = store
    video = reelfeed.Video(f"{root}top.mp4", storage=storage, device="cpu")
    assert np.array_equal(video[[99, 4]], frames_of("www/top.mp4", [99, 4]))
    assert np.array_equal(pickle.loads(pickle.dumps(video))[50], video[50])
    assert numbers(frames_of(f"{root}set/b/shard.tar/k0.mp4", [9], storage=storage)) == [9]
    assert bytes_of(f"{root}list.txt", 4, 3, storage=storage) == b"mp4"
    with pytest.raises(reelfeed.InputError, match="reach past its end"):
        bytes_of(f"{root}list.txt", 400, 3, storage=storage)
    with pytest.raises(reelfeed.InputError, match=r"absent\.mp4: there is no such object"):
        frames_of(f"{root}absent.mp4", storage=storage)
    options = {"count": 1, "device": "cpu"}
    for number, name in enumerate(("set", "list.txt")):
        reelfeed.process(root + name, f"remote{number}/{{path}}/%d.png", storage=storage, **options)
        reelfeed.process(f"www/{name}", f"local{number}/{{path}}/%d.png", **options)
        assert contents(f"remote{number}") == contents(f"local{number}")


def test_a_loader_takes_folders_lists_and_tables_in_a_store(store):
    storage, root = store
    assert epoch_of(f"{root}set", storage=storage) == epoch_of("www/set")
    listed = epoch_of("www/list.txt")
    assert epoch_of(f"{root}list.txt", storage=storage) == listed
    rows = [{"path": f"{root}top.mp4", "label": 4}, {"path": f"{root}set/a/x y+.mp4", "label": 5}]
    assert epoch_of(rows, storage=storage) == listed
    with reelfeed.Loader(
        f"{root}rows.jsonl", path="{id}.mp4", storage=storage, device="cpu"
    ) as loader:
        copy = pickle.loads(pickle.dumps(loader))
    with copy:
        assert next(iter(copy)).meta == [{"id": "top"}]


def test_an_object_that_changes_in_a_store_is_noticed(store):
    storage, root = store
    video = reelfeed.Video(f"{root}top.mp4", storage=storage, device="cpu")
    os.utime("www/top.mp4", (1, 1))
    if root.startswith("memory"):
        storage.pipe("/bucket/top.mp4", noisy().read_bytes())
    with pytest.raises(reelfeed.InputError, match="has changed since it was opened"):
        video[70]


def test_the_stores_of_the_web_work_and_show_no_query(web):
    served(noisy(), "a.mp4")
    obstore = pytest.importorskip("obstore.store")
    storage = obstore.HTTPStore(web.url, client_options={"allow_http": True})
    assert numbers(frames_of("a.mp4", [77], storage=storage)) == [77]
    pytest.importorskip("aiohttp")
    storage = pytest.importorskip("fsspec").filesystem("http")
    video = reelfeed.Video(f"{web.url}/a.mp4?token=hunter2", storage=storage, device="cpu")
    assert numbers(np.asarray(video[[77]])) == [77]
    assert web.requests[-1].target == "/a.mp4?token=hunter2"
    web.fault = lambda request: "403"
    with pytest.raises(reelfeed.InputError) as caught:
        video[100]
    assert "hunter2" not in f"{video} {caught.value}"
    with pytest.raises(reelfeed.UsageError, match="storage must be"):
        frames_of("a.mp4", storage="s3")


def test_faults_of_fsspecs_http_are_named_and_tried_again(web, monkeypatch):
    pytest.importorskip("aiohttp")
    storage = pytest.importorskip("fsspec").filesystem("http")
    served(noisy(), "a.mp4")
    faults = ["503", "short", "reset"]
    web.fault = lambda request: faults.pop() if faults and "range" in request.headers else None
    assert numbers(frames_of(f"{web.url}/a.mp4", [77], storage=storage)) == [77]
    assert not faults
    monkeypatch.setenv("REELFEED_ATTEMPTS", "2")
    for status, cause in (("403", "HTTP 403"), ("503", "2 attempts.*503"), ("404", "no such obj")):
        web.fault = lambda request, status=status: status
        with pytest.raises(reelfeed.InputError, match=cause):
            frames_of(f"{web.url}/{status}.mp4", storage=storage)


def test_a_store_with_one_open_file_serves_one_thread_at_a_time():
    class Slow(io.BytesIO):
        def seek(self, *place):
            reached = super().seek(*place)
            time.sleep(0.002)  # Another thread may now move the position.
            return reached

    members = {str(number): bytes([number]) * 100 for number in range(8)}
    storage = pytest.importorskip("fsspec").filesystem("tar", fo=Slow(tar_of(members)))
    reads = [reelfeed.read(name, storage=storage, device="cpu") for name in members]
    assert [np.asarray(read.result()).tobytes() for read in reads] == list(members.values())


def test_the_cells_of_an_http_template_are_escaped(web):
    ids = ["x#1", "q?y", "100%25", "p+q r&s"]
    for name in ids:
        served(plain(), f"{name}.mp4")
    rows = [{"id": name, "base": web.url, "query": "k=a%2F"} for name in ids]
    for path in (web.url + "/{id}.mp4", "{base}/{id}.mp4", web.url + "/{id}.mp4?{query}&id={id}"):
        how = {"sampling": "uniform", "url_prefix": web.url, "device": "cpu"}
        assert len(list(reelfeed.Loader(rows, path=path, **how))) == len(ids)
    assert "/x%231.mp4?k=a%2F&id=x%231" in [request.target for request in web.requests]


@pytest.mark.parametrize("url", ["s3://bucket/a.mp4", Path("s3://bucket/a.mp4")])
def test_what_must_be_local_refuses_a_url(url):
    calls = [
        lambda: reelfeed.Video(plain(), index_cache=url),
        lambda: reelfeed.Loader(plain(), index_cache=url),
        lambda: reelfeed.write(url, np.zeros((2, 16, 16, 3), "uint8")),
        lambda: reelfeed.pack(plain(), url),
        *(
            lambda name=name: reelfeed.process(plain(), **{name: url})
            for name in ("output", "index_cache", "manifest", "contact_sheet")
        ),
    ]
    for each in calls:
        with pytest.raises(reelfeed.UsageError, match="must be a local path"):
            each()
    assert not Path("s3:").exists()


def test_in_a_forked_child_fsspec_works_and_obstore_is_refused(web):
    pytest.importorskip("obstore")
    pytest.importorskip("aiohttp")
    served(noisy(), "a.mp4")
    code = """if True:
        import os, signal, sys, fsspec, obstore, reelfeed
        url = sys.argv[1]
        store = obstore.store.HTTPStore(url, client_options={"allow_http": True})
        ways = (("a.mp4", store), (f"{url}/a.mp4", fsspec.filesystem("http")))
        videos = [reelfeed.Video(name, storage=storage, device="cpu") for name, storage in ways]
        wanted = reelfeed.Video("www/a.mp4", device="cpu")[100].tolist()
        if (child := os.fork()) == 0:
            signal.alarm(120)
            try:
                videos[0][100]
            except reelfeed.InputError as error:
                os._exit("after a fork" not in str(error) or videos[1][100].tolist() != wanted)
            os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        assert all(video[100].tolist() == wanted for video in videos)
    """
    call(sys.executable, "-c", code, web.url)


def test_a_file_object_is_read_by_ranges():
    class Counted(io.BytesIO):
        count = 0

        def read(self, size=-1):
            data = super().read(min(size, 5000))  # As a raw stream may.
            self.count += len(data)
            return data

    content = noisy().read_bytes()
    file = Counted(b"header" + content)
    file.seek(6)
    video = reelfeed.Video(file, device="cpu")
    assert numbers(np.asarray(video[[100]])) == [100]
    assert file.count < len(content) / 2
    copy = pickle.loads(pickle.dumps(video))
    file.close()
    assert numbers(np.asarray(copy[[60]])) == [60]
    with pytest.raises(reelfeed.InputError, match="was closed; keep it open"):
        video[60]

    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.mp4", content)
    with zipfile.ZipFile("a.zip") as archive, archive.open("a.mp4") as member:
        assert numbers(frames_of(member, [80, 3])) == [80, 3]


def test_a_plain_file_may_be_closed_and_removed():
    Path("a.mp4").write_bytes(noisy().read_bytes())
    with Path("a.mp4").open("rb") as file:
        video = reelfeed.Video(file, device="cpu")
    Path("a.mp4").unlink()
    assert numbers(np.asarray(video[[100]])) == [100]
    with noisy().open() as text, pytest.raises((reelfeed.UsageError, UnicodeDecodeError)):
        reelfeed.Video(text)
