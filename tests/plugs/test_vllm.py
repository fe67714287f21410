"""The backend "reelfeed" beside vLLM's own, under the loaders of several models."""

import importlib
import os
from pathlib import Path

import numpy as np
import pytest
from scenery import psnr, scenery
from support import ROOT

os.environ |= {"VLLM_NO_USAGE_STATS": "1", "VLLM_PLUGINS": "reelfeed"}
media = pytest.importorskip("vllm.multimodal.media")
tomllib = pytest.importorskip("tomllib")
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module", autouse=True)
def _started(tmp_path_factory):
    """vLLM finds the entry point that an installed reelfeed would have."""
    group = "vllm.general_plugins"
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    info = tmp_path_factory.mktemp("site") / "reelfeed-0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: reelfeed\nVersion: 0\n")
    entry = project["entry-points"][group]["reelfeed"]
    (info / "entry_points.txt").write_text(f"[{group}]\nreelfeed = {entry}\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(info.parent)
        importlib.import_module("vllm.plugins").load_general_plugins()


def load(file, **how):
    connector = media.MediaConnector({"video": how}, allowed_local_media_path=Path(file).parent)
    return connector.fetch_video(f"file://{file}").media


CASES = {
    "opencv": {"num_frames": 5},
    "opencv_dynamic": {"fps": 3},
    "qwen2_vl": {},
    "qwen3_vl": {"fps": 4, "max_frames": 6},
    "nemotron_vl": {"num_frames": -1},
}


@pytest.mark.parametrize("loader", CASES)
@pytest.mark.parametrize("other", ["opencv", "torchcodec"])
def test_it_gives_the_same_frames_and_metadata(loader, other):
    how = CASES[loader] | {"video_backend": loader}
    theirs, their_metadata = load(scenery(), backend=other, **how)
    ours, metadata = load(scenery(), backend="reelfeed", **how)
    name = their_metadata["video_backend"].replace(other, "reelfeed")
    assert metadata == their_metadata | {"video_backend": name}
    assert (type(ours), ours.dtype, ours.flags.writeable) == (np.ndarray, np.uint8, True)
    assert psnr(ours, theirs) >= 40


def test_a_bad_file_and_the_servers_limits_are_value_errors(tmp_path, monkeypatch):
    (tmp_path / "text.mp4").write_text("no video")
    with pytest.raises(ValueError, match="not a video"):
        load(tmp_path / "text.mp4", backend="reelfeed")

    decoders, charges = importlib.import_module("vllm.multimodal.video_decoders"), []
    loader = importlib.import_module("vllm.multimodal.video").VideoBackend
    with decoders.charging_sampled_frames(decoders.SampledFramesCharge(charges.append)):
        loader.load_bytes(Path(scenery()).read_bytes(), num_frames=2, backend="reelfeed")
    assert charges == [2 * 320 * 240 * 3]

    monkeypatch.setenv("VLLM_MAX_IMAGE_PIXELS", "1000")
    with pytest.raises(ValueError, match="320x240"):
        load(scenery(), backend="reelfeed")


def test_a_version_of_vllm_without_backends_still_starts(monkeypatch):
    monkeypatch.delattr("vllm.multimodal.video_decoders._BACKEND_OPTION_DEFAULTS")
    importlib.import_module("reelfeed.vllm").register()
