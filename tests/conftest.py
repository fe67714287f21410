import gc
import os
import shutil
import signal
import subprocess
import sys

import pytest
from support import BIN, has_gpu, media_folder

# The package as it was built, for the tests and for the programs that they start.
PACKAGE = str(BIN.parent / "python")
sys.path.insert(0, PACKAGE)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (PACKAGE, os.environ.get("PYTHONPATH"))))
# The workers of a parallel run inherit this, so that each test video is made only once.
os.environ["REELFEED_TEST_MEDIA"] = str(media_folder())
# With every core taken by a test, PyTorch's threads would mostly spin.
os.environ["OMP_NUM_THREADS"] = "1"
# A script's background job ignores Ctrl-C, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """Tests share one GPU, so the one that finds it full is seldom the one that filled it."""
    report = (yield).get_result()
    if "out of memory" in report.longreprtext and shutil.which("nvidia-smi"):
        state = subprocess.run(["nvidia-smi"], capture_output=True, text=True, timeout=60)
        report.sections.append(("the GPU just after", state.stdout + state.stderr))


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not has_gpu():
        pytest.skip("no GPU")
    return request.param


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _garbage_is_collected():
    """Otherwise a loader goes on working, or an unclosed file warns, during some later test."""
    yield
    gc.collect()
    gc.freeze()  # The next collection then looks at new objects only.


@pytest.fixture
def start():
    """Starts processes that end with the test."""
    started = []

    def start_process(*command, **options):
        started.append(subprocess.Popen(list(map(str, command)), **options))
        return started[-1]

    yield start_process
    for process in started:
        process.terminate()
        try:
            process.communicate(timeout=20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()
