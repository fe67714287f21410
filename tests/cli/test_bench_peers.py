"""The comparison with peers, at its smallest. Its rates are not judged."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import BIN

from bench.peers.contender import Contender, Setting
from bench.peers.jobs import make_job
from bench.peers.ours import Reelfeed
from bench.peers.runner import Failure, Runner
from bench.peers.videos import Kind

pytest.importorskip("reelfeed", reason="this build has no Python package")


class OneLate(Reelfeed):
    def open(self, file, job):
        read = super().open(file, job)
        return lambda frames: read([frame + 1 for frame in frames])


def test_times_what_can_run_marks_the_rest_and_refuses_wrong_frames(tmp_path):
    row = ("--work", "first", "--codecs", "h264", "--sizes", "256p", "--device", "cpu")
    brief = ("--seconds", "0.01", "--repeats", "1", "--peers", "ffmpeg", "PyNvVideoCodec")
    places = (tmp_path, "--out", tmp_path / "out", "--build", BIN.parent)
    command = (sys.executable, "-m", "bench.peers", *places, *row, *brief)
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True, timeout=300)

    (found,) = json.loads(Path("out.json").read_text())["rows"]
    rates = {name: entry["rates"] for name, entry in found["entries"].items()}
    assert found["ratios"] == [rates["reelfeed"][0] / rates["ffmpeg"][0]]
    assert rates["PyNvVideoCodec"] == []
    table = Path("out.md").read_text()
    assert "| work | video | reelfeed | ffmpeg | over the fastest |" in table
    assert "Not run: PyNvVideoCodec (" in table

    more = ("--update", "--work", "two-seconds")
    subprocess.run((*command, *more), cwd=Path(__file__).parents[2], check=True, timeout=300)
    added, kept = json.loads(Path("out.json").read_text())["rows"]
    assert (added["work"], kept) == ("two-seconds", found)

    kind, late = Kind(tmp_path, "h264", "256p"), Runner(OneLate, "cpu")
    with pytest.raises(Failure, match="frame 0 is not ffmpeg's"):
        late.rate(kind, make_job("first", kind, 1, 0, tmp_path), Setting())
    late.close()


def test_a_peer_that_is_out_of_time_is_credited_with_the_calls_that_it_made(tmp_path):
    job = make_job("one-video", Kind(tmp_path, "h264", "256p"), 3, 0, tmp_path).for_a_peer(0)
    outcome = Contender.run(Reelfeed("cpu", Setting()), job)
    assert (outcome.requests, outcome.frames, outcome.left_out) == (1, 10, 290)
