"""The comparison with peers, at its smallest. Its rates are not judged."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import BIN

from bench.peers.contender import Contender, Setting
from bench.peers.jobs import Job, make_job
from bench.peers.others import FFmpeg, TorchCodec
from bench.peers.ours import Reelfeed
from bench.peers.race import Entry, Race, Row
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

    more = ("--resume", "--work", "first", "two-seconds")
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


def test_a_run_is_long_enough_though_short_trials_are_slow():
    def rate(kind, job, setting):
        return job.frames / (0.3 + job.frames / 1000)

    def job_of(count, seed):
        return Job("robot", [(Path(), [0])] * count, (224, 224))

    race = Race({"reelfeed": SimpleNamespace(device="cpu", rate=rate)}, 2, 2, 1)
    count, _ = race.count_for(None, job_of)
    assert 1 < 0.3 + count / 1000 < 2.1
    fixed = Job("two-seconds", [(Path(), range(10))], (224, 224))
    assert race.count_for(None, lambda count, seed: fixed)[1] == rate(None, fixed, None)


def test_a_quick_run_never_shows_a_peer_at_a_lesser_setting(tmp_path):
    runners = {"ffmpeg": Runner(FFmpeg, "cuda"), "TorchCodec": Runner(TorchCodec, "cuda")}
    race, kind = Race(runners, 16, 1, 1), Kind(tmp_path, "hevc", "4K")
    on_cpu = "16x1x1 device=cpu"
    entries = {
        "ffmpeg": Entry(on_cpu, [20], tried={"7x1x1": 3, on_cpu: 20}),
        "TorchCodec": Entry("1x14x1", [100], tried={"1x14x1": 100, "7x1x1": 10, on_cpu: 20}),
    }
    rows, job = [Row("clips", "h264", "1080p", entries, "TorchCodec")], Job("clips", [], (224, 224))
    assert race.worth_trying("ffmpeg", kind, job, rows) == []
    kept = race.worth_trying("TorchCodec", kind, job, rows)
    assert list(map(str, kept)) == ["1x7x1", "1x14x1", "7x1x1"]
    assert len(race.worth_trying("TorchCodec", kind, job, [])) == 4
    for work, stays in (("spread", False), ("jpeg", True), ("robot", True), ("first", True)):
        kept = race.worth_trying("TorchCodec", kind, Job(work, [], (224, 224)), rows)
        assert any(setting.choice == "device=cpu" for setting in kept) == stays
