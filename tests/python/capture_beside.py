"""Captures CUDA graphs while reelfeed works, and prints how many of them replayed right.

python capture_beside.py graph|compile loader|video|process|thread RUNS LONG_VIDEO VIDEO...
"""

import itertools
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import reelfeed
import torch
from support import numbers

how, beside, runs, long_video, *videos = sys.argv[1:]
held = []
right = 0


@torch.library.custom_op("test::pause", mutates_args=())
def pause(x: torch.Tensor) -> torch.Tensor:
    """Makes a capture last while sessions are made, and drops reelfeed's tensors meanwhile."""
    global captured
    if torch.cuda.is_current_stream_capturing():
        captured = True
        held.clear()
        meanwhile()
    return x + 1


pause.register_fake(torch.empty_like)


def model(x):
    return pause(2 * x) - 3


compiled = torch.compile(model, mode="reduce-overhead", dynamic=True)
sizes = itertools.count(2)  # Each size gets a graph of its own.


def capture(during=lambda: time.sleep(0.3)):
    global captured, meanwhile, right
    captured, meanwhile = False, during
    x = torch.ones(next(sizes), device="cuda")
    if how == "graph":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = model(x)
        x.fill_(5)
        graph.replay()
    else:
        for value in (3, 4, 5):  # It warms up, captures, and replays.
            torch.compiler.cudagraph_mark_step_begin()
            y = compiled(x.fill_(value))
    right += captured and bool((y == 8).all())


def beside_loader():
    options = {"sampling": "random", "sequence_length": 4, "ops": "resize=256x160"}
    batches = iter(reelfeed.Loader(videos * 100, batch_size=2, device="cuda", **options))
    held.append(next(batches))
    capture()
    for batch in itertools.islice(batches, 40):
        assert [numbers(clip) for clip in batch.frames.numpy()] == batch.frame_index.tolist()


def beside_video():
    with reelfeed.Video(long_video, device="cuda") as video:
        held.extend(video[n : n + 10] for n in range(0, 40, 10))
        capture()
        for n in range(40, 400, 10):
            assert numbers(video[n : n + 10].numpy()) == list(range(n, n + 10))


def process(fn):
    report = reelfeed.process(videos, "out", fn=fn, device="cuda", overwrite=True)
    assert report["frames"] == 48 * len(videos)


def beside_process():
    calls = itertools.count()

    def fn(frames):
        if next(calls) == 1:
            capture()
        return frames

    process(fn)


def beside_thread():
    """A whole run, from its first session to its last JPEG, falls inside the capture."""
    with ThreadPoolExecutor(1) as pool:
        capture(lambda: pool.submit(process, lambda frames: frames).result())


capture()  # The compiler's first run takes longer than any of reelfeed's work.
right = 0
for _ in range(int(runs)):
    reelfeed.empty_cache()  # So each run makes its NVDEC sessions anew.
    globals()["beside_" + beside]()
print(right)
