"""Tensors in the hands of PyTorch, CuPy and JAX."""

import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from clips import clips_of, python, reelfeed, reordered
from support import ROOT, call, ffmpeg_rgb, has_gpu, long, numbers, plain

torch = pytest.importorskip("torch")
needs_gpu = pytest.mark.skipif(not has_gpu(), reason="no GPU")


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.bfloat16, torch.float32])
def test_no_copy(dtype, device):
    frames = reelfeed.Video(plain(), dtype=dtype, device=torch.device(device))[[5, 9]]
    tensor = torch.from_dlpack(frames)
    assert (tensor.dtype, tensor.device.type) == (dtype, device)
    assert tensor.data_ptr() == torch.from_dlpack(frames).data_ptr()
    del frames
    scale = 1 if dtype == torch.uint8 else 255
    assert numbers(scale * tensor.float().cpu().numpy()) == [5, 9]


@needs_gpu
@pytest.mark.parametrize("imported_there", [True, False])
def test_a_delayed_kernel_on_a_side_cuda_stream_reads_its_own_batch(imported_there):
    # In a process of its own, where no idle blocks of other tests can stand in for its batches.
    code = f"""
import sys, numpy, torch, reelfeed
side, copies = torch.cuda.Stream(), torch.empty((30, 2, 160, 256, 3), dtype=torch.uint8).cuda()
torch.cuda.synchronize()
loader = reelfeed.Loader(sys.argv[1], batch_size=2, device="cuda", memory=600_000)
addresses = set()
for n, batch in enumerate(loader):
    with torch.cuda.stream(side if {imported_there} else None):
        frames = torch.from_dlpack(batch.frames)
    with torch.cuda.stream(side):
        torch.cuda._sleep(100_000_000)
        copies[n].copy_(frames[:, 0])
    addresses.add(frames.data_ptr())
    del frames, batch
side.synchronize()
numpy.save("copies.npy", copies.flatten(0, 1).cpu().numpy())
print(len(addresses))
"""
    assert int(python(code, reordered())) < 30  # Or nothing was put to the test.
    assert numbers(np.load("copies.npy")) == list(range(60))


@needs_gpu
def test_frames_are_right_while_a_model_keeps_cuda_busy():
    """Our kernels then run late, while the decoders go on."""
    matrix, stop = torch.ones((4096, 4096), device="cuda"), threading.Event()

    def model():
        matrix.sum().item()  # cuBLAS warns on a thread that has not used CUDA yet.
        while not stop.is_set():
            (matrix @ matrix @ matrix @ matrix).sum().item()

    (matrix @ matrix).sum().item()
    busy = threading.Thread(target=model)
    busy.start()
    try:
        how = {"sequence_length": 60, "batch_size": 14, "device": "cuda"}
        assert len(clips_of(reelfeed.Loader([reordered()] * 28, **how))) == 28
    finally:
        stop.set()
        busy.join()


@needs_gpu
def test_stats_do_not_blame_decoding_for_a_model_that_is_slow_on_cuda():
    """The loop never waits for its own kernels, so it is the loader that holds it back."""
    # In a process of its own: with idle blocks of other tests, it would not need its own back.
    code = """
import sys, torch, reelfeed
loader = reelfeed.Loader(sys.argv[1], batch_size=2, device="cuda", memory=600_000)
torch.cuda._sleep(1)
for _ in loader:
    torch.cuda._sleep(300_000_000)
torch.cuda.synchronize()
print(loader.stats().working_seconds)
"""
    assert float(python(code, reordered())) > 0.5  # The loop's own time is far less.


@needs_gpu
def test_frames_decoded_ahead_in_vain_do_not_spoil_a_cuda_graph_capture():
    # In a process of its own, where no other test's tensors can be collected meanwhile.
    code = """
import sys, time, numpy, torch, reelfeed
video = reelfeed.Video(sys.argv[1], device="cuda")
total, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
video[:]  # Makes all of NVDEC's sessions.
ballast = [video[:48] for _ in range(80)]
kept = [video[n : n + 10] for n in range(0, 100, 10)]
del ballast  # The pool is now full, so it has to free as much as it gets back.
with torch.cuda.graph(graph):
    total += 1
    time.sleep(3)  # They are dropped after two seconds.
graph.replay()
numpy.save("kept.npy", kept[-1].numpy())
print(int(total.item()))
"""
    assert int(python(code, long())) == 1
    assert numbers(np.load("kept.npy")) == list(range(90, 100))


@needs_gpu
@pytest.mark.alone
def test_an_idle_loader_gives_its_cuda_memory_to_one_in_need():
    code = """
import sys, time, torch, reelfeed
how = dict(sampling="random", ops="resize=8000x8000", batch_size=8, prefetch=4, device="cuda")
idle = reelfeed.Loader([sys.argv[1]] * 80, **how)
next(iter(idle))
time.sleep(0.5)
rest = torch.empty(torch.cuda.mem_get_info()[0] - 10**9, dtype=torch.uint8, device="cuda")
held = []
try:
    for batch in reelfeed.Loader([sys.argv[1]] * 800, **how):
        held.append(batch)
except reelfeed.DeviceError as error:
    print(len(held) >= 4, error)
"""
    assert python(code, plain()).startswith("True a batch takes 1.54 GB, but cuda:0 has only")


@needs_gpu
@pytest.mark.parametrize(
    ("module", "take"), [("cupy", "from_dlpack({}).get()"), ("jax.numpy", "from_dlpack({})")]
)
def test_other_cuda_frameworks(module, take, monkeypatch):
    pytest.importorskip(module.split(".")[0])
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    code = f"""
import sys, numpy, reelfeed, {module} as framework
for batch in reelfeed.Loader(sys.argv[1], batch_size=7, device="cuda"):
    print(numpy.array_equal(framework.{take.format("batch.frames")}, batch.frames.numpy()))
"""
    assert python(code, plain()) == "True\n" * 7


def test_a_module_as_the_function(device):
    model = torch.nn.Conv2d(3, 3, 1).to(device)
    model.weight.data = -torch.eye(3, device=device)[..., None, None]
    model.bias.data.fill_(1)
    reelfeed.process(plain(), "out.mp4", fn=model, dtype="float32", layout="TCHW", device=device)
    assert numbers(ffmpeg_rgb("out.mp4"), inverted=True) == list(range(48))


@pytest.mark.parametrize("way", ["fork", "spawn"])
def test_data_loader_workers_share_out_the_clips(way):
    Path("train.py").write_text("""
import sys, torch, reelfeed
class Clips(torch.utils.data.IterableDataset):
    def __init__(self):
        self.loader = reelfeed.Loader(sys.argv[1], batch_size=5, shard=1, shards=2, device="cpu")
    def __iter__(self):
        return iter(self.loader)
if __name__ == "__main__":
    how = dict(batch_size=None, num_workers=2, multiprocessing_context=sys.argv[2])
    for batch in torch.utils.data.DataLoader(Clips(), **how):
        print(*batch.frame_index.numpy().flat)
""")
    printed = call(sys.executable, "train.py", plain(), way).stdout
    assert sorted(map(int, printed.split())) == list(range(24, 48))


def test_the_examples(device):
    examples = ROOT / "examples"
    printed = call(sys.executable, examples / "train_classifier.py", "--device", device).stdout
    losses = [float(line.split()[-1]) for line in printed.splitlines() if b"loss" in line]
    assert losses[-1] < losses[0] / 2
    call(sys.executable, examples / "apply_function.py", plain(), "out.mp4")
    assert len(ffmpeg_rgb("out.mp4")) == 48
