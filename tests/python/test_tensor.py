"""A Tensor gives NumPy's answer, or raises."""

import operator
from collections import Counter

import numpy as np
import pytest
from clips import reelfeed
from support import plain

LABELS = [2, 0, 2]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.fixture
def batch():
    how = {"sampling": "uniform", "sequence_length": 2, "batch_size": 3, "ops": "resize=4x4"}
    return next(iter(reelfeed.Loader([plain()] * 3, labels=LABELS, device="cpu", **how)))


@pytest.mark.parametrize("compare", COMPARISONS)
def test_comparisons_go_by_element(batch, compare):
    labels = np.array(LABELS)
    for other in (2, 0.5, np.int64(0), [2, 1, 3], np.array([1, 0, 2]), batch.file_index):
        for ours, theirs in ((batch.labels, labels), (batch.labels[1], labels[1])):
            assert np.array_equal(compare(ours, other), compare(theirs, np.asarray(other)))
            assert np.array_equal(compare(other, ours), compare(np.asarray(other), theirs))
    with pytest.raises(ValueError, match="broadcast"):
        compare(batch.labels, [1, 2])


def test_single_numbers(batch):
    assert [bool(label) for label in batch.labels] == [True, False, True]
    assert not batch.replaced[:1]
    assert (int(batch.labels[0]), float(batch.timestamps[0][1])) == (2, 47 / 30)
    assert ["abc"[label] for label in batch.labels] == ["c", "a", "c"]
    assert Counter(batch.labels) == {2: 2, 0: 1}
    assert (sorted(batch.labels), max(batch.labels)) == ([0, 2, 2], 2)
    assert batch.labels[0] not in (None, "2")


def test_membership(batch):
    assert [value in batch.labels for value in (0, 1, batch.labels[2])] == [True, False, True]
    assert [row in batch.frame_index for row in ([0, 47], [0, 46], 47)] == [True, False, True]


@pytest.mark.parametrize("ask", [bool, int, float, hash, operator.index, lambda t: t[True]])
def test_what_has_no_answer_raises(batch, ask):
    with pytest.raises(TypeError):
        ask(batch.labels)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "bfloat16", "float32"])
def test_frames_compare_by_value(dtype, device):
    video = reelfeed.Video(plain(), dtype=dtype, device=device)
    assert np.array_equal(video[3], video[3])
    assert not np.array_equal(video[3], video[4])
    assert (video[3] == video[3]).all()
    exact = reelfeed.Video(plain(), dtype="float32", device=device)[3].numpy()
    scale = 255 if dtype == "uint8" else 1
    assert np.abs(np.asarray(video[3]) / scale - exact).max() <= 2**-8  # bfloat16 has 8 bits.
    assert float(video[3][0][0][0]) == video[3].tolist()[0][0][0]
