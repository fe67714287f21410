"""Several views of a sample, the matrix that maps boxes, and buckets."""

import itertools

import numpy as np
import pytest
from clips import copies, damaged, reelfeed, short
from support import HEIGHT, WIDTH, numbers, plain, video


def load(files, **how):
    return reelfeed.Loader(files, **{"device": "cpu"} | how)


def tall():
    return video("tall.mp4", frames=3, size=(64, 192))


def square():
    return video("square.mp4", frames=3, size=(64, 64))


def test_random_views_have_their_own_frames_and_crops(device):
    how = {"sampling": "random", "sequence_length": 2, "stride": 3, "clips_per_video": 8}
    how |= {"batch_size": 8, "ops": "random_crop=100x60,random_hflip", "device": device}
    (batch,) = load(plain(), views=2, **how)
    assert batch.frames.shape == (8, 2, 2, 60, 100, 3)
    assert (batch.labels.shape, batch.timestamps.shape) == ((8,), (8, 2, 2))
    frames, index, matrices = map(np.asarray, (batch.frames, batch.frame_index, batch.transform))
    assert (index[:, 0] != index[:, 1]).any(axis=1).sum() >= 6
    assert (matrices[:, 0] != matrices[:, 1]).any(axis=(1, 2)).all()
    assert np.array_equal(frames[:, 0], np.asarray(next(iter(load(plain(), **how))).frames))

    # Each pixel of a view is the one that its matrix says.
    whole = np.asarray(reelfeed.Video(plain(), device=device)[:]).astype(int)
    y, x = np.mgrid[:60, :100] + 0.5
    for view in np.ndindex(8, 2):
        source = np.tensordot(np.linalg.inv(matrices[view]), [x, y, np.ones_like(x)], 1).astype(int)
        # Whole frames are converted in fixed point, and crops in floats.
        assert abs(whole[index[view]][:, source[1], source[0]] - frames[view]).max() <= 1


def test_the_grid_spreads_clips_in_time_and_crops_along_the_longer_side(device):
    how = {"sequence_length": 3, "stride": 2, "device": device}
    loader = load([plain(), tall()], views=(5, 3), ops="resize=32,crop=32x32", batch_size=2, **how)
    (batch,) = loader
    assert (loader.num_clips, batch.frames.shape) == (2, (2, 15, 3, 32, 32, 3))
    starts = np.floor(np.linspace(0, 43, 5) + 0.5).repeat(3)
    assert np.array_equal(batch.frame_index[0], starts[:, None] + [0, 2, 4])
    assert batch.frame_index[1].tolist() == [[0, 2, 2]] * 15
    corners = [["0+0", "9+0", "19+0"], ["0+0", "0+32", "0+64"]]
    for row, view in itertools.product(range(2), (0, 4, 14)):
        ops = f"resize=32,crop=32x32+{corners[row][view % 3]}"
        alone = reelfeed.Video(loader.files[row], ops=ops, device=device)
        assert np.array_equal(batch.frames[row][view], alone[batch.frame_index[row][view]])

    (batch,) = load(plain(), views=(2, 1), sampling="segments", sequence_length=3, device=device)
    assert [numbers(view) for view in np.asarray(batch.frames[0])] == [[4, 20, 36], [12, 28, 44]]
    (batch,) = load(plain(), views=(1, 1), **how)
    assert batch.frame_index.tolist() == [[[22, 24, 26]]]


def test_views_share_their_decoded_pictures():
    how = {"sequence_length": 4, "views": (2, 3), "ops": "crop=16x16"}
    loader = load(short(), **how)
    for _ in range(3):
        assert next(iter(loader)).frame_index[0][5].tolist() == [1, 2, 3, 4]
    loader.close()
    stats = loader.stats()
    assert (stats.frames, stats.pictures) == (3 * 24, 3 * 5)


def test_one_bad_view_replaces_the_whole_sample():
    how = {"sequence_length": 2, "views": (3, 1), "batch_size": 2, "on_error": "skip"}
    batch = next(iter(load([damaged(), plain()], **how)))
    assert (batch.file_index.tolist(), batch.replaced.tolist()) == ([1, 1], [1, 0])
    assert np.array_equal(batch.frames[0], batch.frames[1])


BUCKETS = [(24, 16), (16, 24), (16, 16), (64, 8)]


def mixed():
    return copies(7, short(), "wide") + copies(4, tall(), "tall") + copies(3, square(), "square")


def steps(loader):
    """The width and height of each batch, and its files without the padding."""
    for batch in loader:
        files = batch.file_index.tolist()
        yield batch.frames.shape[-2:-4:-1], files[: len(files) - batch.padding]


def test_all_ranks_step_through_the_same_buckets(device):
    files, sizes = mixed(), [(24, 16)] * 7 + [(16, 24)] * 4 + [(16, 16)] * 3
    how = {"sampling": "random", "buckets": BUCKETS, "shuffle": True, "device": device}
    ranks = [load(files, shard=n, shards=2, batch_size=2, **how) for n in range(2)]
    orders = set()
    for _ in range(3):
        first, second = (list(steps(rank)) for rank in ranks)
        assert [size for size, _ in first] == [size for size, _ in second]
        given = sorted((file, size) for size, chosen in first + second for file in chosen)
        assert given == list(enumerate(sizes))
        orders.add(tuple(size for size, _ in first))
    assert len(orders) > 1

    # The rest of an epoch goes to another number of ranks.
    done = [file for rank in ranks for _, some in itertools.islice(steps(rank), 2) for file in some]
    alone = load(files, batch_size=3, **how)
    alone.load_state_dict(ranks[0].state_dict())
    assert sorted(done + [file for _, some in steps(alone) for file in some]) == list(range(14))
    with pytest.raises(reelfeed.UsageError, match="other buckets"):
        load(files, **how | {"buckets": None}).load_state_dict(alone.state_dict())


def test_a_bucket_is_covered_after_the_operations_that_set_a_size(device):
    def first(ops, **how):
        return next(iter(load(plain(), ops=ops, device=device, **how)))

    for ops, same in [
        ("", "cover=24x16"),
        ("rotate=90,gamma=2", "rotate=90,cover=16x24,gamma=2"),
        ("hflip,crop=100x100", "hflip,crop=100x100,cover=16x16"),
    ]:
        assert np.array_equal(first(ops, buckets=BUCKETS).frames, first(same).frames)
    sizes = [(WIDTH // 8, HEIGHT // 8), (WIDTH, HEIGHT), (WIDTH * 2, HEIGHT * 2)]
    assert first("", buckets=sizes).frames.shape == (1, 1, HEIGHT, WIDTH, 3)
    with pytest.raises(reelfeed.UsageError, match="take the crop out of ops"):
        first("crop=100x100", buckets=BUCKETS, views=(1, 3))


def test_a_bucket_of_bad_videos_is_filled_from_the_others():
    how = {"sampling": "uniform", "sequence_length": 3, "buckets": BUCKETS, "on_error": "skip"}
    with pytest.warns(RuntimeWarning, match="2 files were skipped"):
        given = sorted(steps(load([damaged(), tall(), "missing.mp4"], **how)))
    assert given == [((16, 24), [1]), ((24, 16), [1])]
