"""CUDA graphs are captured beside reelfeed. REELFEED_TEST_CAPTURES sets the number of runs."""

import os
import sys
from pathlib import Path

import pytest
from clips import reelfeed  # noqa: F401
from support import ROOT, call, has_gpu, long, video

pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not has_gpu(), reason="no GPU")


@pytest.mark.parametrize("beside", ["loader", "video", "process", "thread"])
@pytest.mark.parametrize("how", ["graph", "compile"])
def test_cuda_graph_capture(how, beside, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests/cli"), prepend=os.pathsep)
    runs = int(os.environ.get("REELFEED_TEST_CAPTURES", 3))
    sizes = [(256, 160), (640, 352), (384, 512), (1280, 720)]
    videos = [video(f"sized_{width}.mp4", size=(width, height)) for width, height in sizes]
    script = Path(__file__).with_name("capture_beside.py")
    assert int(call(sys.executable, script, how, beside, runs, long(), *videos).stdout) == runs
