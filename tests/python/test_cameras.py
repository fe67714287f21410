"""Samples of several videos at the same times, and weights."""

import itertools
import pickle
from collections import Counter

import numpy as np
import pytest
from clips import clips_of, copies, damaged, python, reelfeed, short
from support import HEIGHT, WIDTH, X264, ffmpeg, made_once, numbers, plain, video

CAMERAS = {"top": "top", "wrist": "wrist"}


def load(files, **how):
    return reelfeed.Loader(files, **{"device": "cpu"} | how)


def slow():
    """30 frames of 128x96, at 10 a second."""
    rate = ("-r", 10, "-fps_mode", "cfr", "-video_track_timescale", 1000)
    return video("slow.mp4", *X264, *rate, frames=30, size=(128, 96), filters="setpts=N/10/TB")


def rounded():
    """plain(), with timestamps in milliseconds."""
    return made_once("rounded.mkv", lambda path: ffmpeg("-i", plain(), "-c", "copy", path))


def row(top, wrist, **cells):
    return {"top": str(top), "wrist": str(wrist), **cells}


def samples_of(batches):
    """The frames of both cameras in each sample, after checking that their pixels show them."""
    found = []
    for batch in batches:
        wanted = [[clip.tolist() for clip in batch.frame_index[camera]] for camera in CAMERAS]
        for camera, frames in zip(CAMERAS, wanted, strict=True):
            assert [numbers(np.asarray(clip)) for clip in batch.frames[camera]] == frames
        found += zip(*wanted, strict=True)
    return found


def test_cameras_of_other_sizes_and_rates_give_the_same_times(device):
    rows = [row(plain(), slow(), lag=lag) for lag in (0.0, 1.2)]
    how = {"path": CAMERAS, "offsets": {"wrist": "lag"}, "device": device}
    how |= {"sequence_length": 2, "stride": 4, "step": 7, "batch_size": 7}
    clips = [[n, n + 4] for n in range(0, 44, 7)]
    batches = list(load(rows, **how))
    assert samples_of(batches) == [(c, [n // 3 + lag for n in c]) for lag in (0, 12) for c in clips]
    shapes = {camera: frames.shape for camera, frames in batches[0].frames.items()}
    assert shapes == {"top": (7, 2, HEIGHT, WIDTH, 3), "wrist": (7, 2, 96, 128, 3)}
    assert np.allclose(batches[1].timestamps["wrist"][1], [1.4, 1.5])
    nearest = samples_of(load(rows[:1], seek="nearest", **how))
    assert nearest == [(c, [round(n / 3) for n in c]) for c in clips]

    # A first camera that is slower than `fps` does not slow the others.
    how = {"path": CAMERAS, "fps": 30, "sequence_length": 4, "device": device}
    assert samples_of([next(iter(load([row(slow(), plain())], **how)))]) == [
        ([0, 0, 0, 1], [0, 1, 2, 3])
    ]


def test_episodes_that_share_their_files():
    rows = [
        row(plain(), slow(), end=0.3, a=0.0, b=0.0),
        row(plain(), slow(), end=0.2, a=1.0, b=2.5),
    ]
    how = {"path": CAMERAS, "offsets": {"top": "a", "wrist": "b"}}
    exact = {"seek": "nearest", "tolerance": 1e-4}
    assert samples_of(load(rows, step=3, **how | exact)) == [
        ([top], [wrist]) for top, wrist in [(0, 0), (3, 1), (6, 2), (30, 25), (33, 26)]
    ]
    own = load(rows, clips=[(1, [0.1, 0.0])], **how | exact)
    assert samples_of(own) == [([33, 30], [26, 25])]
    in_frames = load([rows[1] | {"end": 4}], list_unit="frames", sequence_length=None, **how)
    assert samples_of(in_frames) == [([30, 31, 32, 33], [25, 25, 25, 26])]


def test_rounded_timestamps_do_not_shift_a_camera():
    how = {"path": CAMERAS, "sequence_length": None}
    for pair in itertools.permutations([plain(), rounded()]):
        (batch,) = load([row(*pair)], ops="crop=8x8", **how)
        assert batch.frame_index["wrist"].tolist() == [list(range(48))]
    with pytest.raises(reelfeed.InputError, match="camera 'wrist'"):
        list(load([row(rounded(), plain())], offsets={"wrist": 1 / 30 - 1e-5}, **how))


def test_frames_and_times_of_clips_count_from_the_offset():
    how = {"path": CAMERAS, "offsets": {"top": 0.5, "wrist": 1.0}}
    loader = load([row(plain(), plain())], clips=[(0, [0, 3]), (0, [0.0, 0.1])], **how)
    assert samples_of(loader) == [([15, 18], [30, 33])] * 2


@pytest.mark.parametrize(
    ("bad", "how", "cause"),
    [
        (lambda: row(plain(), short()), {}, r"camera 'wrist': .*short\.mp4: has no frame at 0\.8"),
        (lambda: row(short(), plain(), end=1.0), {}, r"camera 'top': .*short\.mp4: ends at 0\.167"),
        (lambda: row(short(), plain(), end=30), {"list_unit": "frames"}, "camera 'top': .*ends at"),
        (lambda: row(plain(), slow()), {"tolerance": 0.01}, "camera 'wrist': .*tolerance of 0.01"),
        (lambda: row(plain(), damaged()), {}, r"damaged\.mp4"),
        (lambda: row(plain(), "missing.mp4"), {}, r"missing\.mp4: No such file"),
    ],
)
def test_a_bad_camera_names_its_row_or_is_skipped(bad, how, cause):
    rows = [row(plain(), plain()), bad()]
    how = how | {"path": CAMERAS, "sampling": "uniform", "sequence_length": 3, "batch_size": 2}
    with pytest.raises(reelfeed.InputError, match=f"^row 1: .*{cause}"):
        list(load(rows, **how))
    with pytest.warns(RuntimeWarning, match=f"row 1: .*{cause}"):
        assert samples_of(load(rows, on_error="skip", **how)) == [([0, 24, 47], [0, 24, 47])] * 2


def test_cameras_share_their_views_random_operations_and_state(device):
    rows = [row(plain(), rounded())] * 4
    how = {"path": CAMERAS, "sampling": "random", "sequence_length": 2, "views": 2}
    how |= {"ops": "random_crop=32x32", "shuffle": True, "batch_size": 2, "device": device}
    loader = load(rows, **how)
    batches = iter(loader)
    next(batches)
    resumed = load(rows, **how)
    resumed.load_state_dict(state := loader.state_dict())
    last, again = next(batches), pickle.loads(pickle.dumps(next(iter(resumed))))
    assert last.frames["top"].shape == (2, 2, 2, 32, 32, 3)
    assert np.array_equal(last.frames["top"], last.frames["wrist"])
    assert np.array_equal(last.frames["wrist"], again.frames["wrist"])
    with pytest.raises(reelfeed.UsageError, match="other cameras"):
        load(rows, offsets={"wrist": 0.1}, **how).load_state_dict(state)


def test_each_camera_may_have_its_own_operations(device):
    how = {"path": CAMERAS, "sampling": "uniform", "device": device}
    ops = {"wrist": "random_crop=60x40,resize=30x20", "top": "random_crop=60x40,invert"}
    (batch,) = load([row(plain(), plain())], ops=ops, **how)
    for camera, own in ops.items():
        (alone,) = load(plain(), ops=own, sampling="uniform", device=device)
        assert np.array_equal(batch.frames[camera], alone.frames)
    halved = np.diag([0.5, 0.5, 1]) @ np.asarray(batch.transform["top"])
    assert np.array_equal(batch.transform["wrist"], halved)
    with pytest.raises(reelfeed.UsageError, match="exactly the cameras of path: top, wrist"):
        load([row(plain(), plain())], ops={"top": "", "side": ""}, **how)
    with pytest.raises(reelfeed.UsageError, match="path names none"):
        load(plain(), ops=ops)


def test_cameras_are_listed_and_padded():
    rows = [row(short(), slow()), row(plain(), slow())]
    how = {"path": CAMERAS, "sequence_length": None, "stride": 24, "batch_size": 2}
    assert samples_of(load(rows, collate="list", **how)) == [([0], [0]), ([0, 24], [0, 8])]
    (batch,) = load(rows, collate="pad", **how)
    assert batch.frame_index["wrist"].tolist() == [[0, -1], [0, 8]]
    assert (batch.lengths.tolist(), batch.sizes["wrist"].tolist()) == ([1, 2], [[96, 128]] * 2)


def test_weights_are_seeded_sharded_and_resumed():
    files, weights = copies(8), [6, 0, 1, 1, 0.5, 0.5, 3, 4]
    how = {"sampling": "random", "shuffle": True, "weights": weights, "batch_size": 4}
    how |= {"clips_per_video": 2, "ops": "crop=8x8"}

    def epoch(batches):
        pairs = (zip(b.file_index.tolist(), b.frame_index.tolist(), strict=True) for b in batches)
        return [(file, frame) for pair in pairs for file, (frame,) in pair]

    loader = load(files, **how)
    first, second = epoch(loader), epoch(loader)
    for drawn in (first, second):
        times = Counter(file for file, _ in drawn)
        assert [times[0], times[1], times[2], times[4] + times[5], times[7]] == [6, 0, 1, 1, 4]
        assert len({frame for file, frame in drawn if file == 0}) > 3
    assert first != second
    ranks = [load(files, shard=n, shards=2, **how) for n in range(2)]
    begun = [epoch([next(iter(rank))]) for rank in ranks]
    assert begun == [first[:4], first[8:12]]
    loader.load_state_dict(state := ranks[0].state_dict())
    assert epoch(loader) == first[4:8] + first[12:]
    with pytest.raises(reelfeed.UsageError, match="other weights"):
        load(files, **how | {"weights": [1] * 8}).load_state_dict(state)


def test_a_weight_of_0_is_never_drawn_even_as_a_replacement():
    files = [*copies(2, short()), "missing.mp4"]
    how = {"sampling": "random", "clips_per_video": 6, "batch_size": 18, "on_error": "skip"}
    batch = next(iter(load(files, weights=[0, 1, 2], **how)))
    assert ({file for file, _ in clips_of([batch])}, sum(batch.replaced.tolist())) == ({1}, 12)
    with pytest.raises(reelfeed.UsageError, match="weight"):
        load(files, weights=[0, 0, 0], **how)


def test_memory_stays_flat_over_epochs():
    tiny = video("tiny.mp4", frames=3, size=(32, 32))
    program = """
import gc, sys, warnings, reelfeed
warnings.simplefilter("ignore")
rows = [{"a": sys.argv[1], "b": name, "w": 1.5} for name in (sys.argv[1],) * 3 + ("missing.mp4",)]
loader = reelfeed.Loader(
    rows, path={"a": "a", "b": "b"}, weights="w", views=2, collate="pad", buckets=[(16, 16)],
    sampling=lambda about, rng: range(rng.randint(1, 3)), ops="random_hflip", batch_size=4,
    shuffle=True, on_error="skip", device="cpu", threads=1)
for epochs in (40, 160):
    for _ in range(epochs):
        assert len(list(loader)) == 1
    loader.close()
    gc.collect()
    print(open("/proc/self/statm").read().split()[1], len(gc.get_objects()))
"""
    pages, objects, pages_after, objects_after = map(int, python(program, tiny).split())
    # One batch that stayed in each epoch would be over 1000 pages.
    assert (pages_after - pages < 500, objects_after - objects < 50) == (True, True)


@pytest.mark.parametrize(
    ("size", "ops"),
    [
        ((320, 180), "random_resized_crop=32x32,random_hflip"),
        ((426, 240), "random_resized_crop=32x32:0.5,random_vflip"),
        ((426, 240), "random_resize=64:80,random_crop=48x48,random_hflip"),
    ],
)
def test_cameras_of_one_shape_show_the_same_part_of_the_scene(size, ops):
    sizes = {"top": (640, 360), "wrist": size}
    paths = [video(f"camera_{w}x{h}.mp4", frames=1, size=(w, h)) for w, h in sizes.values()]
    how = {"sampling": "random", "batch_size": 100, "ops": ops}
    (batch,) = load([row(*paths)] * 100, path=CAMERAS, **how)
    # The corners of each result, in shares of its source's sides.
    corners = np.array([[0, 32], [0, 32], [1, 1]])
    top, wrist = (
        (np.linalg.inv(np.asarray(batch.transform[name])) @ corners)[:, :2].swapaxes(1, 2) / sides
        for name, sides in sizes.items()
    )
    np.testing.assert_allclose(top, wrist, rtol=0, atol=0.015)
    assert top[:, 0, 0].std() > 0.1
    (alone,) = load([paths[0]] * 100, **how)
    assert alone.transform.tolist() == batch.transform["top"].tolist()


def test_cameras_of_other_shapes_keep_their_own_windows_and_the_same_flips():
    paths = [video(f"camera_{w}x{h}.mp4", frames=1, size=(w, h)) for w, h in ((320, 180), (96, 96))]
    ops = "random_resized_crop=32x32:0.5,random_hflip"
    (batch,) = load([row(*paths)] * 100, path=CAMERAS, sampling="random", batch_size=100, ops=ops)
    top, wrist = (np.asarray(batch.transform[name]) for name in CAMERAS)
    assert np.array_equal(top[:, 0, 0] < 0, wrist[:, 0, 0] < 0)
    shapes = abs(wrist[:, 1, 1] / wrist[:, 0, 0])
    assert 0.73 < shapes.min() < shapes.max() < 1.37


def test_cameras_of_other_sizes_lose_the_same_part_to_erasing():
    paths = [
        video(f"camera_{w}x{h}.mp4", frames=1, size=(w, h)) for w, h in ((640, 360), (320, 180))
    ]
    how = {"path": CAMERAS, "sampling": "random", "batch_size": 20}
    ops = "contrast=0,random_erase=1,resize=64x36:nearest"
    (batch,) = load([row(*paths)] * 20, ops=ops, **how)
    top, wrist = (np.asarray(batch.frames[name])[..., 0] == 0 for name in CAMERAS)
    assert (top & wrist).sum() > 0.9 * (top | wrist).sum() > 0
