"""reelfeed missync on a GPU: planted faults, PyTorch, and reelfeed itself."""

import hashlib
import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest
from checker import (
    CLEAN,
    EXAMPLES,
    HAS_PROBE,
    SOURCES,
    UNCHECKED,
    assert_finds_exactly,
    missync,
    planted,
)
from support import REELFEED, ROOT, call, has_gpu, long, media_folder, plain, run

FAULTS = EXAMPLES / "faults.cu"
VARIANTS = SOURCES / "variants.cu"
BUILDS = {
    "faults": (FAULTS, "-O2"),
    "static": (VARIANTS, "-O2"),
    "shared": (VARIANTS, "-O0", "--cudart=shared", "--default-stream=per-thread"),
}
needs_torch = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="no PyTorch")


@pytest.fixture(autouse=True)
def _needs_gpu():
    if not (has_gpu() and HAS_PROBE):
        pytest.skip("no GPU, or no CUPTI in this build")


def program(name):
    """Built once for each state of its source, so REELFEED_TEST_MEDIA can hold a prebuilt copy."""
    source, *flags = BUILDS[name]
    digest = hashlib.sha256(source.read_bytes() + repr(flags).encode()).hexdigest()[:12]
    path = media_folder() / f"missync-{name}-{digest}"
    if not path.exists():
        places = f"{ROOT}/.deps/cuda/nvidia/cu13/bin:{os.environ['PATH']}:/usr/local/cuda/bin"
        nvcc = shutil.which("nvcc", path=places) or pytest.skip("no nvcc")
        libraries = Path(nvcc).resolve().parents[1] / "lib64"
        unfinished = path.with_name(f"{os.getpid()}-{path.name}")
        call(
            nvcc,
            "-g",
            "-std=c++17",
            *flags,
            source,
            f"-Xlinker=-rpath={libraries}",
            "-o",
            unfinished,
        )
        unfinished.rename(path)
    return path


def test_example():
    assert_finds_exactly(missync("--", program("faults"), "faulty"), planted(FAULTS))
    report = missync("--", program("faults"), "fixed", status=CLEAN)
    assert report["plain_waits"]["count"] == 8 * (6 + 2 * 20)


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_variants(runtime):
    report = missync("--", program(runtime))
    marks = planted(VARIANTS)
    if b"cudaMemcpyBatchAsync" not in program(runtime).read_bytes():
        lines = VARIANTS.read_text().splitlines()  # Batches came with CUDA 13.
        marks = {at: size for at, size in marks.items() if "Batch" not in lines[at[1] - 1]}
    assert_finds_exactly(report, marks)
    assert report["processes"] == 2


def test_range_in_a_stripped_program():
    call("strip", "-o", "program", program("static"))
    report = missync("--range", "driver", "--", "./program")
    assert sorted(f["bytes"] for f in report["findings"]) == [0, 49, 200, 201, 202]
    assert {Path(f["module"]).name for f in report["findings"]} == {"program"}


@needs_torch
@pytest.mark.parametrize("twin", ["faulty", "fixed"])
def test_pytorch(twin):
    command = ("--range", "steps", "--", sys.executable, EXAMPLES / "train.py", twin)
    if twin == "fixed":
        assert missync(*command, status=CLEAN)["plain_waits"]["count"] == 2
        return
    report = missync(*command)
    assert_finds_exactly(report, planted(EXAMPLES / "train.py"))
    assert {f["count"] for f in report["findings"]} == {20}


TORCH_CALLS = """\
import torch, warnings
def step():
    x = torch.arange(100.0, device="cuda")
    y = torch.tensor([1.0, 2.0], device="cuda")
    z = x[x > 50]
    w = torch.where(x > 50, x, 0).cumsum(0)
    if w.sum() > 0: pass
    x.nonzero()
    x.cpu()
    pinned.cuda()
    pinned.cuda(non_blocking=True)
    torch.unique(x)
    str(z), y.tolist()
pinned = torch.ones(9).pin_memory()
step()
torch.cuda.set_sync_debug_mode("warn")
with warnings.catch_warnings(record=True) as seen, torch.cuda.nvtx.range("step"):
    warnings.simplefilter("always")
    step()
print(*{w.lineno for w in seen if w.filename == __file__})
"""


@needs_torch
def test_lines_agree_with_pytorchs_own_warnings():
    Path("calls.py").write_text(TORCH_CALLS)
    report = missync("--range", "step", "--", sys.executable, "calls.py")
    warned = set(map(int, report["output"].split()))
    assert len(warned) >= 6
    # unique() reads its count back, but PyTorch 2.11 gives no warning at that line.
    unique = TORCH_CALLS.splitlines().index("    torch.unique(x)") + 1
    assert {f["line"] for f in report["findings"]} == warned | {unique}, report["text"]


def test_another_profiler_holds_cupti():
    # The first run finds the CUPTI that the probe uses.
    start = "import ctypes as c; driver = c.CDLL('libcuda.so.1'); "
    find = "driver.cuInit(0); print(open('/proc/self/maps').read())"
    maps = missync("--", sys.executable, "-c", start + find, status=CLEAN)["output"]
    cupti = next(word for word in maps.split() if "libcupti" in word)
    start += f"cupti = c.CDLL('{cupti}'); callback = c.CFUNCTYPE(None)(lambda: None); "
    for text, why in (
        (
            "cupti.cuptiSubscribe(c.byref(c.c_void_p()), callback, None); driver.cuInit(0)",
            "another profiler",
        ),
        ("driver.cuInit(0); cupti.cuptiFinalize()", "took CUPTI away"),
    ):
        assert why in missync("--", sys.executable, "-c", start + text, status=UNCHECKED)["text"]


def assert_clean_once_warm(*command, least_calls):
    flags = ("--range", "warm", "--suppressions", SOURCES / "nvidia.supp")
    report = missync(*flags, "--", *command, status=CLEAN)
    assert report["calls"] >= least_calls


def copies(file, count):
    Path("in").mkdir()
    for i in range(count):
        shutil.copy(file, f"in/{i}{Path(file).suffix}")
    return "in"


@pytest.mark.parametrize(
    "flags", [("-o", "out"), ("-o", "out/{name}/%d.png"), ("-o", "out", "--decoder", "cpu")]
)
def test_run_has_no_findings(flags):
    command = (REELFEED, "run", copies(plain(), 24), "--device", "cuda", "--threads", 4, *flags)
    assert_clean_once_warm(*command, "--ops", "resize=128,invert,blur=1", least_calls=500)


def test_run_on_images_has_no_findings():
    run(plain(), "-o", "frames", "--count", 1)
    inputs = copies(next(Path("frames").glob("*.jpg")), 2000)
    command = (REELFEED, "run", inputs, "-o", "out", "--device", "cuda", "--threads", 4)
    assert_clean_once_warm(*command, "--ops", "invert", least_calls=500)


LOADING = """\
import reelfeed, torch
def use(tensor):
    total.add_(torch.from_dlpack(tensor).sum())
def check(work):
    for _ in range(3):
        work()
    with torch.cuda.nvtx.range("warm"):
        for _ in range(2):
            work()
torch.cuda.set_stream(torch.cuda.Stream())
total = torch.zeros((), device="cuda")
"""


def assert_script_is_clean(text, least_calls):
    pytest.importorskip("reelfeed", reason="this build has no Python package")
    Path("script.py").write_text(LOADING + text)
    assert_clean_once_warm(sys.executable, "script.py", least_calls=least_calls)


@needs_torch
@pytest.mark.parametrize("decoder", ["nvdec", "hybrid"])
def test_the_loader_has_no_findings(decoder):
    text = f"""
loader = reelfeed.Loader("{copies(plain(), 24)}", device="cuda", decoder="{decoder}", shuffle=True,
    sequence_length=4, stride=2, batch_size=8, ops="resize=128,crop=96x96", dtype="float16")
def epoch():
    for batch in loader:
        use(batch.frames)
check(epoch)
"""
    assert_script_is_clean(text, least_calls=500)


@needs_torch
def test_views_augmentation_and_sound_have_no_findings():
    text = f"""
loader = reelfeed.Loader("{copies(long(), 24)}", device="cuda", sampling="random", shuffle=True,
    sequence_length=4, stride=2, batch_size=8, views=2, audio=16000, dtype="float16",
    ops="random_resized_crop=96x96,color_jitter=0.4:0.4:0.4:0.1,rand_augment=2:9")
def epoch():
    for batch in loader:
        use(batch.frames)
check(epoch)
"""
    assert_script_is_clean(text, least_calls=500)


@needs_torch
def test_video_has_no_findings():
    text = f"""
video = reelfeed.Video("{plain()}", device="cuda")
check(lambda: (use(video[0:48:2]), use(video[7])))
"""
    assert_script_is_clean(text, least_calls=50)


@needs_torch
def test_read_has_no_findings():
    Path("data").write_bytes(os.urandom(24 << 20))
    text = """
sources = [("data", offset << 20, size) for offset in range(8) for size in (5000, 16 << 20)]
outs = [torch.empty(size, dtype=torch.uint8, device="cuda") for _, _, size in sources]
def read_all():
    for future in reelfeed.read(sources, out=outs):
        use(future.result())
    for tensor in [future.result() for future in reelfeed.read(sources, device="cuda")]:
        use(tensor)
check(read_all)
"""
    assert_script_is_clean(text, least_calls=100)
