"""The probe in real processes, on a stand-in for the driver and CUPTI."""

import json
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from checker import (
    CLEAN,
    COMMAND_FAILED,
    HAS_PROBE,
    SOURCES,
    UNCHECKED,
    assert_finds_exactly,
    missync,
    planted,
)
from support import FAKE_CUDA, REELFEED, call, complaint, read_report, reelfeed, wait_for

pytestmark = pytest.mark.skipif(
    not (HAS_PROBE and FAKE_CUDA.exists()), reason="this build has no probe, or no stand-in driver"
)

# Each Python keeps its frames differently. REELFEED_TEST_PYTHONS names more, separated by colons.
PYTHONS = [sys.executable, *filter(None, os.environ.get("REELFEED_TEST_PYTHONS", "").split(":"))]
PRELUDE = """\
import ctypes, os, signal, subprocess, sys, threading, time
cuda = ctypes.CDLL("libcuda.so.1")
DEVICE, PINNED, PAGEABLE, STREAM = 0x1000, 0x2000, 0x3000, 0x10
"""


@pytest.fixture(autouse=True)
def _fake_driver(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(FAKE_CUDA), prepend=":")


def script(text, name="script.py"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(PRELUDE + text)
    return name


def check_script(text, *flags, python=sys.executable, **options):
    """Its findings must be those that it marks."""
    name = script(text)
    report = missync(*flags, "--", python, name, **options)
    assert_finds_exactly(report, planted(name))
    return report


def test_native_lines_in_threads_and_through_inlined_libraries():
    report = missync("--", FAKE_CUDA / "fake_program")
    assert_finds_exactly(report, planted(SOURCES / "fake_program.cpp"))
    copies = next(f for f in report["findings"] if f["kind"] == "pageable-copy")
    assert (copies["count"], copies["call"], copies["function"]) == (
        2000,
        "cudaMemcpyAsync",
        "upload",
    )
    assert report["plain_waits"]["count"] == 1


@pytest.mark.parametrize(
    ("strip", "function"), [("--strip-debug", "upload"), ("--strip-all", None)]
)
def test_without_debug_information(strip, function):
    call("strip", strip, "-o", "program", FAKE_CUDA / "fake_program")
    report = missync("--", "./program")
    (found,) = (f for f in report["findings"] if f["kind"] == "pageable-copy")
    assert (found["file"], found["function"], found["count"]) == (None, function, 2000)
    assert found["module"] == str(Path("program").resolve())
    assert "program+0x" in report["text"]


def test_a_program_that_was_replaced_gets_no_wrong_lines():
    shutil.copy(FAKE_CUDA / "fake_program", "program")
    report = missync("--", "sh", "-c", "./program && rm program && cp /bin/sh program")
    assert {f["file"] for f in report["findings"]} == {None}
    assert "has changed or gone" in report["text"]


@pytest.mark.parametrize("python", PYTHONS)
def test_python_lines(python):
    script(
        "class Tensor:\n"
        "    def __init__(self):\n"
        "        cuda.fake_copy(PINNED, DEVICE, 8, STREAM)\n"
        "        cuda.fake_wait_by_event(STREAM)\n"
        "def download(): cuda.fake_copy(PINNED, DEVICE, 8, STREAM)\n"
        "def wait(): cuda.fake_wait(STREAM)\n",
        "site-packages/framework.py",
    )
    report = check_script(
        """
sys.path.insert(0, os.path.abspath("site-packages"))
import framework
def größe_日本():
    for _ in range(100):
        framework.Tensor()  # ! hidden-wait 800
        framework.download(); framework.wait()
        yield
cuda.fake_init()
thread = threading.Thread(target=lambda: list(größe_日本()))
thread.start(); thread.join()
cuda.fake_copy(DEVICE, PAGEABLE, 5, STREAM)  # ! pageable-copy 5
""",
        python=python,
    )
    assert {f["python"]["function"] for f in report["findings"]} == {"größe_日本", "<module>"}
    assert report["plain_waits"]["count"] == 100


@pytest.mark.parametrize(
    ("ending", "status"),
    [("os._exit(3)", 3), ("os.kill(os.getpid(), 9)", 137), ("os.abort()", 134)],
)
def test_findings_survive_any_end(ending, status):
    text = f"cuda.fake_init()\ncuda.fake_device_wait()  # ! device-wait\n{ending}"
    report = check_script(text, status=COMMAND_FAILED)
    assert (report["outcome"], report["command_status"]) == ("command-failed", status)


def test_children_and_orphans_are_followed():
    report = check_script("""
def work():
    cuda.fake_init()
    os.closerange(3, 100)
    cuda.fake_device_wait()  # ! device-wait
if len(sys.argv) == 1:
    if os.fork() == 0:
        time.sleep(0.3)
        work()
        os._exit(0)
    subprocess.run([sys.executable, __file__, "child"], cwd="/", check=True)
    subprocess.run([sys.executable, __file__, "child"], check=True)
else:
    work()
""")
    assert (report["processes"], report["findings"][0]["count"]) == (3, 3)


def test_a_signal_reaches_the_command_and_the_report_is_written(start):
    name = script("cuda.fake_init()\ncuda.fake_device_wait()\nopen('up', 'w')\ntime.sleep(60)")
    process = start(REELFEED, "missync", "--json", "r.json", "--", sys.executable, name)
    wait_for(Path("up").exists)
    process.send_signal(signal.SIGTERM)
    assert process.wait(20) == COMMAND_FAILED
    report = read_report("r.json")
    assert (report["command_status"], len(report["findings"])) == (128 + signal.SIGTERM, 1)


RANGES = """
cuda.fake_push(b"warm")
cuda.fake_init()
cuda.fake_push(b"inner")
cuda.fake_pop()
cuda.fake_device_wait()  # ! device-wait
cuda.fake_pop()
cuda.fake_device_wait()
other, warm = cuda.fake_start(b"warmer"), None
cuda.fake_device_wait()
warm = cuda.fake_start(b"warm")
cuda.fake_end(other)
thread = threading.Thread(target=lambda: cuda.fake_device_wait())  # ! device-wait
thread.start(); thread.join()
cuda.fake_end(warm)
cuda.fake_device_wait()
"""


def test_range():
    check_script(RANGES, "--range", "warm")


def test_a_range_that_never_opens_is_no_all_clear():
    report = missync("--range", "wram", "--", sys.executable, script(RANGES), status=UNCHECKED)
    assert "inside an NVTX range named 'wram'" in report["text"]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("pass", "never attached"),
        ("os.environ['FAKE_OTHER_PROFILER'] = '1'; cuda.fake_init()", "another profiler"),
        ("cuda.fake_init(); cuda.fake_finalize()", "took CUPTI away"),
        ("cuda.fake_init(); cuda.fake_future_copy()", "cuMemcpy4D is newer"),
    ],
)
def test_never_a_false_all_clear(text, why):
    report = missync("--sarif", "r.sarif", "--", sys.executable, script(text), status=UNCHECKED)
    assert why in report["text"]
    assert "no findings" not in report["text"]
    assert report["outcome"] == "unchecked"
    assert not read_report("r.sarif")["runs"][0]["invocations"][0]["executionSuccessful"]


def test_another_injected_tool_is_not_displaced():
    environment = os.environ | {"CUDA_INJECTION64_PATH": "tool.so"}
    done = reelfeed("missync", "--", "touch", "ran", status=UNCHECKED, env=environment)
    assert "another profiler" in complaint(done)
    assert not Path("ran").exists()


def test_a_missing_command():
    done = reelfeed("missync", "--", "./absent", status=UNCHECKED)
    assert "./absent: cannot be started: No such file" in complaint(done)


def test_the_command_gets_its_words_and_streams(tmp_path):
    words = ["[1,2]", "", "--", "--json", "run", "a b"]
    name = script("import json; cuda.fake_init(); print(json.dumps([*sys.argv[1:], input()]))")
    (tmp_path / "tmp").mkdir()
    options = {"input": b"typed", "env": os.environ | {"TMPDIR": "tmp"}}
    report = missync("--", sys.executable, name, *words, status=CLEAN, **options)
    assert json.loads(report["output"]) == [*words, "typed"]
    assert not os.listdir("tmp")


def test_a_baseline_lasts_while_lines_move():
    wait = "cuda.fake_device_wait()\n"
    missync("--", sys.executable, script("cuda.fake_init()\n" + wait))
    os.rename("report.json", "known.json")
    command = ("--baseline", "known.json", "--", sys.executable)
    missync(*command, script("\n\ncuda.fake_init()\n" + wait), status=CLEAN)
    report = missync(*command, script("cuda.fake_init()\n" + 2 * wait))
    assert {f["line"]: f["state"] for f in report["findings"]} == {5: "baseline", 6: "new"}
    report = missync(*command, script("cuda.fake_init()\nx = " + wait))
    assert report["findings"][0]["state"] == "new"


def test_a_recording_is_judged_as_its_run_was():
    live = missync("--record", "events.json", "--", FAKE_CUDA / "fake_program")
    assert missync("--replay", "events.json") == live
