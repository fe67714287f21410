"""Memory, signals, forks and exits."""

import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from clips import clips_of, copies, python, reelfeed, reordered, short
from support import HEIGHT, TIMEOUT, WIDTH, has_gpu, long, numbers, plain, video


def test_memory_and_open_files_are_flat_over_100_epochs(device):
    code = """
import os, sys, reelfeed
loader = reelfeed.Loader(sys.argv[2:], sampling="random", sequence_length=2, batch_size=3,
    shuffle=True, ops="random_resized_crop=200x200", device=sys.argv[1], threads=2)
for epochs in (30, 100):
    for _ in range(epochs):
        for batch in loader:
            pass
    print(open("/proc/self/statm").read().split()[1], len(os.listdir("/proc/self/fd")))
"""
    pages, files, later_pages, later_files = map(int, python(code, device, *copies(4)).split())
    # One leaked batch an epoch would be 70 MB; each decoder at work has one file open.
    assert (later_pages - pages) * 4096 < 16e6
    assert later_files <= files + 16


@pytest.mark.alone
@pytest.mark.skipif(not has_gpu(), reason="no GPU")
def test_nvdec_keeps_a_bounded_number_of_sessions_for_many_small_sizes():
    torch = pytest.importorskip("torch")
    files = [video(f"sized_{width}.mp4", size=(width, 160)) for width in range(256, 512, 16)]
    options = {"sampling": "random", "sequence_length": 2, "ops": "resize=256x160"}
    options |= {"batch_size": 64, "shuffle": True, "device": "cuda", "decoder": "nvdec"}
    free = []
    with reelfeed.Loader(files * 200, **options) as loader:
        for _ in range(4):
            for batch in loader:
                assert numbers(batch.frames[0].numpy()) == batch.frame_index.tolist()[0]
            free.append(torch.cuda.mem_get_info()[0])
    assert free[1] - free[3] < 200e6


def test_dropped_tensors_leave_their_pages_to_the_kernel_or_to_the_next():
    code = """
import re, sys, reelfeed
def show():
    text = open("/proc/self/smaps_rollup").read()
    print(*(re.search(name + r": *(\\d+)", text)[1] for name in ("Rss", "LazyFree")))
video = reelfeed.Video(sys.argv[1], device="cpu", threads=1)
want = video[0:2].tolist()
for count in (1250, 1250, 1300):
    frames = video[[0, 1] * count]
    assert [frames[0].tolist(), frames[-1].tolist()] == want
    show()
    del frames
    show()
"""
    lines = [
        [int(kib) << 10 for kib in line.split()] for line in python(code, plain()).splitlines()
    ]
    resident, offered = zip(*lines, strict=True)
    size = 2500 * HEIGHT * WIDTH * 3
    assert [round(each / size) for each in offered] == [0, 1] * 3
    assert max(resident) < resident[0] + size / 2


@pytest.mark.alone
def test_empty_cache_frees_dropped_tensors_and_keeps_the_others(device):
    if device == "cuda":
        pytest.importorskip("torch")
    code = """
import os, sys, reelfeed
def used():
    if sys.argv[1] == "cuda":
        import torch
        return -torch.cuda.mem_get_info()[0]
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
with reelfeed.Video(sys.argv[2], device=sys.argv[1]) as video:
    kept, dropped = video[7], video[[3] * 400]
    copy = kept.numpy().copy()
before = used()
del dropped
reelfeed.empty_cache()
print(before - used(), (kept == copy).all() and (video[7] == copy).all())
"""
    freed, right = python(code, device, plain()).split()
    assert (int(freed) > 0.9 * 400 * HEIGHT * WIDTH * 3, right) == (True, "True")


def test_leaving_a_loop_and_exiting(device):
    code = """
import sys, threading, time, reelfeed
loader = reelfeed.Loader([sys.argv[2]] * 500, sequence_length=8, batch_size=8, device=sys.argv[1])
for batch in loader:
    break
video = reelfeed.Video(sys.argv[2], device=sys.argv[1])
kept = video[0], video[1], batch
for steps in (loader, (video[::9] for _ in iter(int, 1))):
    threading.Thread(target=all, args=(steps,), daemon=True).start()
time.sleep(0.1)
print("done")
"""
    assert python(code, device, long()) == "done\n"


@pytest.mark.parametrize(
    "work",
    [
        "reelfeed.process(names, 'out/', overwrite=True, **how)",
        "reelfeed.process(names[0], 'out.mp4', fn=lambda x: x, overwrite=True, **how)",
        "reelfeed.process(names, 'out/', fn=lambda x: time.sleep(0.3) or x, resume=True, **how)",
        "list(reelfeed.Loader(names * 50, batch_size=64, **how))",
        "reelfeed.Video(pathlib.Path(names[0]), **how)[::7].numpy()",
        "reelfeed.read(names[0], device=how['device']).result()",
    ],
    ids=["process", "fn", "slow fn", "Loader", "Video", "read"],
)
def test_exit_ends_a_daemon_thread_in_silence(work, device):
    code = f"""
import atexit, pathlib, sys, threading, time
atexit.register(lambda: print(len(reelfeed.Video(names[0], **how)[:2])))
import reelfeed
names, how, begun = sys.argv[2:], dict(device=sys.argv[1], ops="resize=32x32"), threading.Event()
def work():
    while True:
        begun.set()
        {work}
threading.Thread(target=work, daemon=True).start()
begun.wait()
time.sleep(0.4)
"""
    command = [sys.executable, "-c", code, device, long()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
    assert (done.returncode, done.stdout, done.stderr) == (0, "2\n", "")


def test_exit_does_not_wait_for_a_function_that_is_stuck(device):
    code = """
import os, sys, threading, time, reelfeed
inside = threading.Event()
def stuck(frames):
    inside.set()
    while True:
        time.sleep(0.001)
class Late:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)  # The function wakes while Python is finalizing.
sys.late = Late()
how = dict(inputs=sys.argv[2], output="out/", fn=stuck, device=sys.argv[1])
threading.Thread(target=reelfeed.process, kwargs=how, daemon=True).start()
inside.wait()
"""
    assert python(code, device, plain()) == ""


@pytest.mark.parametrize(
    "work",
    [
        "next(iter(reelfeed.Loader(names[:400], sequence_length=None, batch_size=400, **how)))",
        "reelfeed.Loader(names, **how)",
        "reelfeed.process(names[:400], 'out', fn=lambda frames: frames, **how)",
    ],
    ids=["next", "indexing", "process"],
)
def test_ctrl_c_ends_a_wait_during_which_other_threads_run(work, start):
    code = f"""
import sys, threading, reelfeed
names = ["/." * (n % 150) + "/" * (n // 150) + sys.argv[1] for n in range(30000)]
how = dict(device="cpu", ops="resize=2x2", threads=1)
threading.Timer(0.5, lambda: print("waiting", flush=True)).start()
{work}
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = start(sys.executable, "-c", code, long(), **pipes)
    assert process.stdout.readline() == "waiting\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=TIMEOUT)[1].endswith("KeyboardInterrupt\n")


FORKING = """
import os, sys, reelfeed
video = reelfeed.Video(sys.argv[2], device=sys.argv[1])
loader = reelfeed.Loader(sys.argv[2], batch_size=8, device=sys.argv[1])
want = video[0].tolist(), video[1].tolist(), len(list(loader))
if os.fork() == 0:
    for step in (lambda: video[1].tolist() == want[1], lambda: len(list(loader)) == want[2]):
        try:
            print(step())
        except reelfeed.DeviceError as error:
            print(error)
else:
    assert os.wait()[1] == 0
"""


def test_a_forked_child_works_on_the_cpu():
    assert python(FORKING, "cpu", plain()) == "True\nTrue\n"


def test_a_forked_child_is_told_why_it_cannot_use_cuda():
    if not has_gpu():
        pytest.skip("no GPU")
    assert python(FORKING, "cuda", plain()).count("before this process was forked") == 2


def test_stats_say_who_waits():
    how = {"sampling": "uniform", "sequence_length": 8, "device": "cpu"}
    hurried = reelfeed.Loader([reordered()] * 30, **how)
    list(hurried)
    assert (hurried.stats().bottleneck, hurried.stats().frames) == ("decoding", 240)
    idle = reelfeed.Loader([], clips=[(plain(), [0])] * 3, device="cpu")
    asked = time.monotonic()
    for _ in idle:
        # The model stays far slower than decoding, however busy the machine is.
        time.sleep(0.4 + 40 * (time.monotonic() - asked))
        asked = time.monotonic()
    assert str(idle.stats()).startswith("Decoding waits for the model")


def test_cuda_without_a_gpu_says_why():
    if has_gpu():
        pytest.skip("there is a GPU")
    with pytest.raises(reelfeed.DeviceError, match=r"driver|no CUDA"):
        reelfeed.Video(plain(), device="cuda")
    assert reelfeed.Video(plain()).device == "cpu"
    assert reelfeed.Loader(plain()).stats().notes[0].startswith("the CPU is used: ")


def test_closed_videos_hold_no_files():
    before = len(os.listdir("/proc/self/fd"))
    videos = [reelfeed.Video(reordered(), device="cpu") for _ in range(50)]
    assert [numbers([each[0].numpy(), each[1].numpy()]) for each in videos] == [[0, 1]] * 50
    assert len(os.listdir("/proc/self/fd")) < before + 50 + 24
    for each in videos:
        each.close()
    assert len(os.listdir("/proc/self/fd")) < before + 24


def test_a_pickle_keeps_the_meaning_of_relative_paths(monkeypatch):
    copies(1, plain(), "set")
    Path("lists").mkdir()
    Path("lists/all.txt").write_text("set/0.mp4 3\n")
    copies(1, short(), "other/set")
    loaders = [reelfeed.Loader(name, device="cpu") for name in ("set", "lists/all.txt")]
    loaders.append(reelfeed.Loader(clips=[("set/0.mp4", [n]) for n in range(48)], device="cpu"))
    stored = pickle.dumps((reelfeed.Video("set/0.mp4", device="cpu"), loaders))
    monkeypatch.chdir("other")
    video, loaders = pickle.loads(stored)
    assert numbers(video[[47]].numpy()) == [47]
    for loader in loaders:
        assert (loader.files, clips_of(loader)[-1]) == (["set/0.mp4"], (0, (47,)))


def test_a_pickled_video_notices_another_file_in_its_place():
    (name,) = copies(1)
    stored = pickle.dumps(reelfeed.Video(name, device="cpu"))
    copies(1, reordered())
    with pytest.raises(reelfeed.InputError, match=r"0\.mp4: has changed"):
        pickle.loads(stored)
