"""Segments, a user's function, max_frames, seeking by time, and collating."""

import gc
import os
import pickle
import threading
import weakref

import numpy as np
import pytest
from clips import clips_of, copies, damaged, python, reelfeed, short
from support import HEIGHT, WIDTH, numbers, plain, video


def load(files, **how):
    return reelfeed.Loader(files, **{"device": "cpu"} | how)


def frames_of(files, **how):
    return [frames for _, frames in clips_of(load(files, **how))]


def two_at_random(metadata, rng):
    return sorted(rng.sample(range(metadata.frames), 2))


def test_segments_give_their_centres_unless_shuffled(device):
    how = {"sampling": "segments", "sequence_length": 5, "device": device}
    tick = 48 / 5  # The rule of TSN's test mode.
    assert frames_of(plain(), **how) == [tuple(int(tick / 2 + tick * n) for n in range(5))]
    assert frames_of(short(), **how | {"sequence_length": 8}) == [(0, 0, 1, 2, 2, 3, 4, 4)]

    many = {"sequence_length": 16, "clips_per_video": 40, "batch_size": 40, "ops": "resize=8x8"}
    drawn = np.asarray(next(iter(load(plain(), shuffle=True, **how | many))).frame_index)
    assert [set(part) for part in drawn.T] == [{n, n + 1, n + 2} for n in range(0, 48, 3)]
    loader = load(plain(), shuffle=True, **how)
    assert clips_of(loader) != clips_of(loader)


def test_max_frames_thins_out_only_long_videos():
    how = {"sequence_length": None, "max_frames": 6}
    spread = tuple(np.linspace(0, 47, 6).round())
    assert frames_of([plain(), short()], **how) == [spread, (0, 1, 2, 3, 4)]
    assert frames_of(plain(), fps=2, **how) == [(0, 15, 30, 45)]
    assert frames_of(plain(), fps=10, **how) == [spread]
    assert frames_of(plain(), sampling=lambda *_: range(10, 21), max_frames=3) == [(10, 15, 20)]


def test_a_function_is_seeded_by_seed_epoch_and_sample(device):
    files = copies(6)
    how = {"sampling": two_at_random, "batch_size": 2, "device": device}
    loader = load(files, **how)
    first, second = clips_of(loader), clips_of(loader)
    assert len({frames for _, frames in first + second}) > 9
    assert clips_of(load(files, seed=1, **how)) != first
    assert clips_of(load(files, shard=1, shards=2, **how | {"batch_size": 1})) == first[3:]

    loader.set_epoch(1)
    next(iter(loader))
    resumed = pickle.loads(pickle.dumps(load(files, **how)))
    resumed.load_state_dict(loader.state_dict())
    assert clips_of(resumed) == second[2:]


def test_a_function_sees_only_the_listed_part(tmp_path):
    (tmp_path / "list.txt").write_text(f"{plain()} 0 0.5 1.0\n")
    seen = []
    ends = frames_of("list.txt", sampling=lambda about, _: seen.append(about) or [0, 14])
    assert ends == [(15, 29)]
    assert (seen[0].frames, seen[0].duration, seen[0].width) == (15, pytest.approx(0.5), WIDTH)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda about, _: [0, 40], "returned frame 40, but there are 5"),
        (lambda about, _: [0, about.frames - 6], "returned frame -1, but there are 5"),
        (lambda about, _: [0, 1] if about.frames > 5 else [], "returned no frames"),
        (lambda about, _: [0, 1] if about.frames > 5 else None, "returned None"),
        (lambda about, _: [0, 1] if about.frames > 5 else [0.5], "whole numbers.* 0.5"),
        (lambda about, rng: [0, rng.randrange(about.frames - 5)], r"raised ValueError.*py:\d+"),
    ],
)
def test_a_function_that_fails_makes_a_bad_sample(function, cause):
    batches = iter(load([short(), plain()], sampling=function))
    with pytest.raises(reelfeed.InputError, match=rf"short\.mp4: the sampling function .*{cause}"):
        next(batches)
    assert next(batches).file_index.tolist() == [1]
    skipping = load([short(), plain()], sampling=function, on_error="skip", batch_size=2)
    batch = next(iter(skipping))
    assert (batch.file_index.tolist(), batch.replaced.tolist()) == ([1, 1], [1, 0])


def test_a_function_runs_on_the_callers_thread_and_may_be_interrupted():
    threads, interrupts = set(), []

    def choose(metadata, rng):
        threads.add(threading.get_ident())
        if interrupts:
            raise interrupts.pop()
        return two_at_random(metadata, rng)

    how = {"sampling": choose, "clips_per_video": 6, "prefetch": 3}
    loader = load(plain(), **how)
    batches = iter(loader)
    interrupts.append(KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        next(batches)
    first = next(batches)
    assert loader.stats().batches_ahead >= 2
    assert clips_of([first, *batches]) == clips_of(load(plain(), **how))
    assert threads == {threading.get_ident()}


def test_a_loader_with_a_function_is_collected_forked_and_left_at_exit():
    class Owner:
        def __init__(self):
            self.loader = load(plain(), sampling=self.choose, clips_per_video=50)

        def choose(self, metadata, rng):
            return [rng.randrange(12)]

    owner = Owner()
    first = clips_of([next(iter(owner.loader))])
    if (child := os.fork()) == 0:
        try:
            owner.loader.set_epoch(0)
            os._exit(clips_of([next(iter(owner.loader))]) != first)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    gone = weakref.ref(owner)
    del owner
    gc.collect()
    assert gone() is None

    program = """
import sys, threading, reelfeed
def make():
    return reelfeed.Loader(sys.argv[1], sampling=lambda *_: [0], clips_per_video=9999, device="cpu")
def loop():
    for _ in make():
        begun.set()
begun, idle = threading.Event(), make()
next(iter(idle))
threading.Thread(target=loop, daemon=True).start()
print(begun.wait())
"""
    assert python(program, plain()) == "True\n"


def test_nearest_frames_within_a_tolerance(device):
    opened = reelfeed.Video(plain(), device=device)
    times = np.random.default_rng(0).uniform(0, 1.6, 200)
    nearest = abs(times[:, None] - np.arange(48) / 30).argmin(axis=1).tolist()
    assert [opened.index_at(time, seek="nearest") for time in times] == nearest
    assert numbers(np.asarray(opened.at(times[:3], seek="nearest"))) == nearest[:3]
    assert opened.index_at(-0.01, seek="nearest", tolerance=0.011) == 0
    for time, how in [
        (0.101, {"seek": "nearest", "tolerance": 1e-4}),
        (0.13, {"tolerance": 0.01}),
        (1.7, {"seek": "nearest"}),
        (np.nan, {"seek": "nearest", "tolerance": 9}),
    ]:
        with pytest.raises(reelfeed.FrameIndexError, match=r"plain\.mp4: has no frame"):
            opened.at(time, **how)

    how = {"seek": "nearest", "device": device}
    assert frames_of([], clips=[(plain(), times[:3])], **how) == [tuple(nearest[:3])]
    assert frames_of(plain(), sequence_length=None, fps=2.35, **how) == [(0, 13, 26, 38)]
    assert frames_of(plain(), sequence_length=None, fps=2, tolerance=0, **how) == [(0, 15, 30, 45)]
    cause = r"within the tolerance of 0.001 s of 0.130000 s; the nearest is frame 4.*clips\[1\]"
    with pytest.raises(reelfeed.InputError, match=cause):
        frames_of([plain()], clips=[(0, [0.1]), (0, [0.13])], tolerance=0.001, **how)


@pytest.mark.parametrize("layout", ["THWC", "TCHW", "CTHW"])
def test_padding_is_zeros_after_below_and_right(layout, device):
    tall = video("tall.mp4", frames=3, size=(64, 192))
    files = [tall, short()]
    how = {"layout": layout, "device": device}
    if layout != "THWC":
        how |= {"dtype": "float32", "mean": 0.5}
    loader = load(files, sequence_length=None, collate="pad", batch_size=2, shuffle=True, **how)
    to_thwc = [layout.index(axis) for axis in "THWC"]
    alone = [np.asarray(reelfeed.Video(file, **how)[:]).transpose(to_thwc) for file in files]
    for _ in range(4):  # Later batches get memory that earlier ones have filled.
        (batch,) = loader
        for row, file in enumerate(batch.file_index.tolist()):
            shape = alone[file].shape
            padded = np.pad(alone[file], [(0, n) for n in np.subtract((5, 192, WIDTH, 3), shape)])
            assert np.array_equal(np.asarray(batch.frames[row]).transpose(to_thwc), padded)
            assert (batch.lengths[row], *batch.sizes[row].tolist()) == shape[:3]
            assert batch.frame_index[row].tolist() == [0, 1, 2, *([3, 4] if file else [-1, -1])]
            assert (batch.timestamps[row][4] == -1) == (file == 0)


def test_a_list_has_a_tensor_for_each_sample(device):
    how = {"sequence_length": None, "stride": 4, "batch_size": 2, "device": device}
    (batch,) = load([plain(), short()], collate="list", **how)
    wanted = [list(range(0, 48, 4)), [0, 4]]
    assert [clip.shape for clip in batch.frames] == [(12, HEIGHT, WIDTH, 3), (2, HEIGHT, WIDTH, 3)]
    assert [numbers(np.asarray(clip)) for clip in batch.frames] == wanted
    assert [frames.tolist() for frames in batch.frame_index] == wanted
    assert batch.lengths.tolist() == [12, 2]
    with pytest.raises(reelfeed.UsageError, match='or else collate="pad"'):
        list(load([plain(), short()], **how))


def test_a_replacement_of_another_length_is_padded():
    how = {"sequence_length": None, "stride": 4, "batch_size": 2, "collate": "pad"}
    batch = next(iter(load([short(), damaged()], on_error="skip", **how)))
    assert (batch.replaced.tolist(), batch.lengths.tolist()) == ([0, 1], [2, 2])
    assert clips_of([batch]) == [(0, (0, 4))] * 2


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"sampling": "segments", "stride": 2}, "takes no stride"),
        ({"sampling": two_at_random, "fps": 2}, "stride or fps"),
        ({"sampling": two_at_random, "sequence_length": 8}, "takes no sequence_length"),
        ({"max_frames": 4}, "only for sequence_length=None"),
        ({"max_frames": 0}, "above 0"),
        ({"tolerance": -1}, "tolerance must be"),
        ({"seek": "next"}, "on_screen, nearest"),
        ({"collate": "zip"}, "stack, pad, list"),
        ({"views": 0}, "views must be"),
        ({"views": (5, 0)}, "views must be"),
        ({"views": (5, 3)}, "centred crop"),
        ({"views": (5, 1), "sampling": "uniform"}, "crops alone"),
        ({"buckets": (64, 48)}, r"list of \(width, height\)"),
        ({"buckets": [(64, 0)]}, "sides of a bucket"),
        ({"buckets": [(64, 48)] * 2}, "one size twice"),
    ],
)
def test_arguments_that_make_no_sense(how, message):
    with pytest.raises(reelfeed.UsageError, match=message):
        load(plain(), **how)
