"""reelfeed.ray on a local cluster, beside Ray's own read_videos."""

import importlib
import os
import signal
import tempfile
from pathlib import Path

import numpy as np
import pytest
import reelfeed
from scenery import psnr, scenery

# Ray then reports to nobody, and asks no other host for its own address.
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
ray = pytest.importorskip("ray")
pytest.importorskip("decord")
pytestmark = [pytest.mark.alone, pytest.mark.filterwarnings("ignore")]


@pytest.fixture(scope="module")
def read_videos():
    with tempfile.TemporaryDirectory() as folder:
        local = {"_node_ip_address": "127.0.0.1", "_temp_dir": folder, "include_dashboard": False}
        ray.init("local", num_cpus=3, num_gpus=0, object_store_memory=200 << 20, **local)
        yield importlib.import_module("reelfeed.ray").read_videos
        ray.shutdown()


def rows(dataset):
    return sorted(dataset.take_all(), key=lambda row: (row["path"], row["frame_index"]))


def test_it_gives_the_rows_of_rays_own(read_videos):
    files = [scenery(), scenery(64, 600, 30)]  # So tall that a Video takes it for BT.709.
    how = {"fps": 5, "include_paths": True, "include_timestamps": True}
    theirs = rows(ray.data.read_videos(files, **how))
    ours = rows(read_videos(files, override_num_blocks=5, **how))
    for mine, real in zip(ours, theirs, strict=True):
        assert mine.keys() == real.keys()
        assert (mine["path"], mine["frame_index"]) == (real["path"], real["frame_index"])
        assert mine["frame_timestamp"] == pytest.approx(real["frame_timestamp"], abs=1e-6)
        assert psnr(mine["frame"], real["frame"]) >= 40


def test_a_small_result_has_few_blocks_and_other_arguments_are_refused(read_videos):
    assert read_videos(scenery()).materialize().num_blocks() == 6  # Two for each CPU.
    with pytest.raises(reelfeed.UsageError, match="not support the argument shuffle"):
        read_videos(scenery(), shuffle="files")


def test_spans_of_one_video_are_read_again_after_a_worker_is_killed(read_videos, tmp_path):
    def die_once(batch):
        if 30 in batch["frame_index"] and not Path(tmp_path, "killed").exists():
            Path(tmp_path, "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return batch | {"first": np.full(len(batch["frame"]), batch["frame_index"][0])}

    frames = read_videos(scenery(), resize=(24, 32), include_paths=True, override_num_blocks=4)
    found = rows(frames.map_batches(die_once, batch_size=None))
    assert (tmp_path / "killed").exists()
    assert {row["first"] for row in found} == {0, 12, 24, 36}
    whole = reelfeed.Video(scenery(), ops="resize=32x24", device="cpu")[:]
    assert np.array_equal([row["frame"] for row in found], whole.numpy())


def test_many_files_are_shared_out_whole_and_a_bad_one_is_named(read_videos, tmp_path):
    Path("tree/deep").mkdir(parents=True)
    for number in range(9):
        Path(f"tree/deep/{number}.mp4").symlink_to(scenery(160, 120, 2))
    found = rows(read_videos("tree", include_paths=True, override_num_blocks=2))
    expected = [(f"{tmp_path}/tree/deep/{n}.mp4", frame) for n in range(9) for frame in (0, 1)]
    assert [(row["path"], row["frame_index"]) for row in found] == expected
    Path("tree/text.mp4").write_text("no video")
    with pytest.raises(Exception, match=r"text\.mp4"):
        read_videos("tree", override_num_blocks=2).take_all()
