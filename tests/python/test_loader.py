"""Which clips a loader gives, and in what order."""

import itertools
import json
import pickle
from collections import Counter

import numpy as np
import pytest
from clips import clips_of, copies, damaged, reelfeed, reordered, short
from support import HEIGHT, WIDTH, X264, has_gpu, numbers, plain, video


def load(files, **how):
    return reelfeed.Loader(files, **{"device": "cpu"} | how)


def frames_of(files, **how):
    return [frames for _, frames in clips_of(load(files, **how))]


def test_every_window_once(device):
    loader = load(
        [plain(), reordered()],
        labels=[7, 9],
        sequence_length=3,
        stride=4,
        step=5,
        batch_size=4,
        device=device,
    )
    batches = list(loader)
    starts = [(0, n) for n in range(0, 40, 5)] + [(1, n) for n in range(0, 52, 5)]
    assert clips_of(batches) == [(file, (n, n + 4, n + 8)) for file, n in starts]
    assert (len(loader), loader.num_clips) == (5, 19)
    assert [batch.frames.shape[0] for batch in batches] == [4, 4, 4, 4, 3]
    assert batches[0].frames.shape == (4, 3, HEIGHT, WIDTH, 3)
    assert [batch.labels.tolist()[0] for batch in batches] == [7, 7, 9, 9, 9]
    assert np.allclose(batches[3].timestamps, np.asarray(batches[3].frame_index) / 30)
    assert loader.stats().decoders["nvdec" if device == "cuda" else "cpu"] >= 57


@pytest.mark.parametrize("how", [{}, {"prefetch": 1, "memory": 130_000}])
def test_single_frames_in_order(how, device):
    assert frames_of(reordered(), device=device, **how) == [(n,) for n in range(60)]


def test_sampling():
    assert frames_of(plain(), sampling="uniform", sequence_length=5) == [(0, 12, 24, 35, 47)]
    assert frames_of(plain(), sequence_length=None, fps=2) == [(0, 15, 30, 45)]
    assert frames_of(plain(), sequence_length=2, fps=2.5) == [(0, 12), (24, 36)]
    assert frames_of(short(), sequence_length=None, fps=60) == [(0, 0, 1, 1, 2, 2, 3, 3, 4, 4)]
    how = {"sampling": "random", "sequence_length": 2, "clips_per_video": 60, "batch_size": 60}
    assert set(frames_of(plain(), stride=45, **how)) == {(0, 45), (1, 46), (2, 47)}
    assert set(frames_of(plain(), fps=2 / 3, **how)) == {(0, 45), (1, 46), (2, 47)}


def test_own_clips():
    wanted = [(reordered(), [59, 0, -2]), (plain(), np.array([0.5, 0.0, 1.0])), (0, [1, 1, 1])]
    loader = load([], clips=wanted, batch_size=3)
    assert clips_of(loader) == [(0, (59, 0, 58)), (1, (15, 0, 30)), (0, (1, 1, 1))]
    with pytest.raises(reelfeed.InputError, match=r"plain\.mp4: has no frame 48"):
        list(load([plain()], clips=[(0, [48])]))


def test_short_videos():
    how = {"sequence_length": 4, "stride": 2}
    assert frames_of(short(), **how) == [(0, 2, 4, 4)]
    assert frames_of(short(), short_video="loop", **how) == [(0, 2, 4, 1)]
    for sampling, count in (("windows", 6), ("random", 2)):
        found = clips_of(load([short(), plain()], short_video="skip", sampling=sampling, **how))
        assert [file for file, _ in found] == [1] * count
    with pytest.raises(reelfeed.InputError, match=r"short\.mp4: is too short"):
        load([short()], short_video="error", **how)


def test_shards_follow_torchrun(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "5")
    shards = []
    for rank in range(5):
        monkeypatch.setenv("RANK", str(rank))
        shards.append(list(load(plain(), shuffle=True, seed=3, batch_size=3)))
    assert [len(batches) for batches in shards] == [4] * 5
    found = [frames[0] for batches in shards for _, frames in clips_of(batches)]
    assert found != sorted(found) == list(range(48))


AUGMENTED = {
    "sampling": "random",
    "sequence_length": 3,
    "clips_per_video": 4,
    "batch_size": 5,
    "shuffle": True,
    "ops": "random_resized_crop=64x48,random_hflip",
}


def epoch_of(loader):
    parts = [(b.file_index.numpy(), b.frame_index.numpy(), b.frames.numpy()) for b in loader]
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def same(a, b):
    return all(np.array_equal(x, y) for x, y in zip(a, b, strict=True))


def test_a_seed_fixes_everything(device):
    files = [plain(), reordered(), plain()]
    loader = load(files, seed=5, device=device, **AUGMENTED)
    first, second = epoch_of(loader), epoch_of(loader)
    assert not same(first[:2], second[:2])
    other = load(files, seed=5, device=device, threads=3, prefetch=7, **AUGMENTED)
    other.set_epoch(1)
    assert same(epoch_of(other), second)
    other.set_epoch(0)
    assert same(epoch_of(other), first)
    on_cpu = epoch_of(load(files, seed=5, threads=1, **AUGMENTED))
    assert same(on_cpu[:2], first[:2])
    assert np.abs(on_cpu[2].astype(int) - first[2]).max() <= 1
    assert not same(epoch_of(load(files, seed=6, **AUGMENTED))[:2], first[:2])


def test_one_draw_for_a_whole_clip(device):
    whole = reelfeed.Video(plain(), device=device)[[0, 30]].numpy()
    ops = "random_crop=254x159,random_hflip"
    (batch,) = load([plain()], clips=[(0, [0, 30])] * 100, batch_size=100, ops=ops, device=device)
    windows = {
        (x, y, way): whole[:, y : y + 159, x : x + 254][:, :, ::way].astype(int)
        for x, y, way in itertools.product(range(3), range(2), (1, -1))
    }
    draws = Counter()
    for clip in batch.frames.numpy():
        (draw,) = [key for key, window in windows.items() if np.abs(window - clip).max() <= 1]
        draws[draw] += 1
    assert len(draws) == 12


def test_resuming_inside_an_epoch():
    loader = load(copies(3), seed=2, **AUGMENTED)
    whole = [epoch_of(loader) for _ in range(3)]
    loader.set_epoch(1)
    next(iter(loader))
    state = json.loads(json.dumps(loader.state_dict()))
    assert same(epoch_of(loader), whole[2])  # A loop that was left counts as its epoch.
    resumed = load(copies(3, folder="moved"), seed=2, **AUGMENTED)
    resumed.load_state_dict(state)
    resumed = pickle.loads(pickle.dumps(resumed))
    resumed.set_epoch(1)
    assert same(epoch_of(resumed), [column[5:] for column in whole[1]])
    assert same(epoch_of(resumed), whole[2])
    with pytest.raises(reelfeed.UsageError, match="other seed: it was 2 and is now 3"):
        load(copies(3), seed=3, **AUGMENTED).load_state_dict(state)
    for wrong in ({}, state | {"version": 3}, state | {"done": [{"shards": 0}]}):
        with pytest.raises(reelfeed.UsageError, match="state"):
            resumed.load_state_dict(wrong)


def test_a_state_of_version_1_resumes_on_other_shards():
    identity = {"clips": "48", "files": "bcb7225d", "last_batch": "0", "sampling": "0 1 1 0 0 0"}
    identity |= {"seed": "1", "sharding": "0", "shuffle": "on"}
    state = {"format": "reelfeed-loader-state", "version": 1, "identity": identity, "epoch": 2}
    state["done"] = [{"shards": 2, "batch_size": 5, "batches": 4}]
    rest = []
    for shard in range(3):
        loader = load(plain(), shuffle=True, seed=1, batch_size=2, shard=shard, shards=3)
        loader.load_state_dict(state)
        assert len(loader) == 2
        rest += [frames[0] for _, frames in clips_of(loader)]
    assert rest == [13, 7, 39, 23, 21, 14, 10, 44]


def test_mixed_kinds_in_one_batch(device):
    deep = ("-c:v", "libx265", "-x265-params", "log-level=none:pools=1", "-pix_fmt", "yuv420p10le")
    files = [
        plain(),
        video("mixed_deep.mp4", *deep, "-preset", "ultrafast", frames=16, size=(320, 192)),
        video("mixed_422.mp4", *X264, "-pix_fmt", "yuv422p", frames=16, size=(128, 96)),
        video("mixed_mpeg4.avi", "-c:v", "mpeg4", "-q:v", 3, frames=16),
    ]
    how = {"sampling": "random", "sequence_length": 4, "batch_size": 4, "device": device}
    loader = load(files, ops="resize=128x96", **how)
    assert [file for file, _ in clips_of(loader)] == [0, 1, 2, 3]
    assert bool(loader.stats().notes) == (device == "cuda")
    with pytest.raises(reelfeed.UsageError, match=r"256x160, but .*mixed_deep\.mp4 .* 320x192"):
        list(load(files, **how))


def test_hybrid_gives_the_pixels_of_nvdec_on_cuda():
    if not has_gpu():
        pytest.skip("no GPU")
    how = AUGMENTED | {"clips_per_video": 40, "batch_size": 200, "device": "cuda"}
    hybrid = load(copies(20, reordered()), decoder="hybrid", **how)
    assert same(epoch_of(hybrid), epoch_of(load(hybrid.files, decoder="nvdec", **how)))
    assert min(hybrid.stats().decoders.values()) > 0


@pytest.mark.parametrize(
    ("width", "stride", "helped"), [(656, 4, True), (656, 1, False), (640, 1, True)]
)
def test_spare_cores_help_cuda_unasked_only_with_scattered_or_small_frames(width, stride, helped):
    if not has_gpu():
        pytest.skip("no GPU")
    how = {"sequence_length": 3, "stride": stride, "batch_size": 1000, "device": "cuda"}
    how |= {"ops": "resize=64x48"}
    loader = load(copies(60, video(f"{width}x480.mp4", size=(width, 480))), threads=16, **how)
    assert same(epoch_of(loader), epoch_of(load(loader.files, decoder="nvdec", **how)))
    assert (loader.stats().decoders["cpu"] > 0) == helped


def test_a_bad_file_raises_and_loading_can_go_on(device):
    files = [plain(), "missing.mp4", damaged(), plain()]
    batches = iter(load(files, sampling="uniform", sequence_length=4, device=device))
    assert next(batches).file_index.tolist() == [0]
    for message in (r"missing\.mp4: No such file", r"damaged\.mp4: .*damaged"):
        with pytest.raises(reelfeed.InputError, match=message):
            next(batches)
    assert clips_of(batches) == [(3, (0, 16, 31, 47))]


@pytest.mark.parametrize("sampling", ["windows", "uniform"])
def test_skipping_keeps_the_counts_equal(sampling, device):
    files = ["missing.mp4", damaged(), *copies(4)]
    how = {"sampling": sampling, "sequence_length": 6, "batch_size": 3, "on_error": "skip"}
    loader = load(files, shard=0, shards=2, device=device, **how)
    other = load(files, shard=0, shards=2, threads=1, **how)
    with pytest.warns(RuntimeWarning, match="2 files were skipped"):
        first, second = clips_of(loader), clips_of(other)
    assert first == second
    assert len(first) == loader.num_clips // 2
    assert [error.split(":")[0] for error in loader.stats().skipped] == [
        "damaged.mp4",
        "missing.mp4",
    ]


def test_all_bad_is_an_error_even_when_skipping():
    with pytest.raises(reelfeed.InputError, match=r"in a row were bad.*missing\.mp4"):
        list(load(["missing.mp4"], sampling="random", on_error="skip"))


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"labels": [1, 2]}, "2 labels for 1 files"),
        ({"labels": ["cat"]}, "labels cannot be"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"batch_size": 49, "last_batch": "drop"}, "no batch of 49"),
        ({"shard": 2, "shards": 2}, "no shard 2 of 2"),
        ({"shard": 0}, "both shard and shards"),
        ({"sampling": "all"}, "expected one of windows, random, uniform"),
        ({"sampling": "random", "step": 2}, "step is only for windows"),
        ({"clips": [(1, [0])]}, "of file 1, but there are 1"),
        ({"ops": "random_resized_crop=8x8:2"}, "expected random_resized_crop"),
        (
            {"batch_size": 10**6, "sequence_length": 8000, "last_batch": "fill"},
            r"256x160 takes 983040\.00 GB, but the host has",
        ),
    ],
)
def test_wrong_arguments(how, message):
    with pytest.raises(reelfeed.UsageError, match=message):
        load([plain()], **how)


def test_held_batches_are_never_overwritten(device):
    loader = load(reordered(), batch_size=4, device=device)
    rows = [batch.frames[1] for _ in range(3) for batch in loader]
    assert [numbers(row.numpy())[0] for row in rows] == list(range(1, 60, 4)) * 3


def test_own_clips_find_their_files_in_a_folder_and_say_which_they_are():
    wanted = [("set/2.mp4", [1]), (short(), [2]), ("./set/0.mp4", [3])]
    copies(3, folder="set")
    (batch,) = load("set", clips=wanted, batch_size=3, shuffle=True)
    found = dict(zip(batch.clip_index.tolist(), clips_of([batch]), strict=True))
    assert found == {0: (2, (1,)), 1: (3, (2,)), 2: (0, (3,))}


@pytest.mark.filterwarnings("ignore:1 files were skipped")
def test_stand_ins_are_marked_and_need_fit_only_their_own_batch():
    (first, second) = load([damaged(), reordered()], sequence_length=None, on_error="skip")
    assert clips_of([first]) == clips_of([second])
    assert (first.replaced.tolist(), second.replaced.tolist()) == ([1], [0])
    other = video("mixed_422.mp4", *X264, "-pix_fmt", "yuv422p", frames=16, size=(128, 96))
    for seed in range(4):
        how = {"sampling": "uniform", "batch_size": 2, "on_error": "skip", "seed": seed}
        batches = load(["missing.mp4", plain(), other, other], **how)
        assert [batch.file_index.tolist() for batch in batches] == [[1, 1], [2, 3]]


def test_a_loop_does_not_run_on_under_another():
    loader = load(plain())
    outer = iter(loader)
    next(iter(loader))
    with pytest.raises(reelfeed.UsageError, match="another loop"):
        next(outer)
