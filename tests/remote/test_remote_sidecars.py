"""The metadata of a tar file or a list on a web server."""

import json
from pathlib import Path

from remote_support import reelfeed, tar_of
from support import plain


def test_sidecars_come_with_one_request_each(web):
    # They are too long to have come with the headers.
    expected = [{"json": [k] * 20_000, "txt": f"clip {k}" * 9_000} for k in range(3)]
    members = {}
    for k, meta in enumerate(expected):
        members[f"{k}.json"] = json.dumps(meta["json"]).encode()
        members |= {f"{k}.mp4": plain().read_bytes(), f"{k}.txt": meta["txt"].encode()}
    Path("www/a.tar").write_bytes(tar_of(members))
    loader = reelfeed.Loader(f"{web.url}/a.tar", sampling="uniform", batch_size=3, device="cpu")
    before = len(web.requests)
    assert loader._records.meta(loader._here(), [0, 1, 2]) == expected
    assert 1 <= len(web.requests) - before <= 6
    assert next(iter(loader)).meta == expected


def test_a_row_that_begins_with_a_hash_counts_if_the_server_has_its_video(web):
    for name in ("#fyp.mp4", "b.mp4"):
        Path("www", name).write_bytes(plain().read_bytes())
    Path("www/list.csv").write_text("path,label\n#fyp.mp4,1\n#b.mp4,2\nb.mp4,3\n")
    (batch,) = reelfeed.Loader(
        f"{web.url}/list.csv", sampling="uniform", batch_size=3, device="cpu"
    )
    assert batch.labels.tolist() == [1, 3]
