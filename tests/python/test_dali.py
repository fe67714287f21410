from pathlib import Path

import numpy as np
import pytest
from clips import copies, reelfeed
from support import HEIGHT, WIDTH, numbers, plain

torch = pytest.importorskip("torch")

from reelfeed import dali  # noqa: E402
from reelfeed.dali import fn, types  # noqa: E402
from reelfeed.dali.pipeline import pipeline_def  # noqa: E402
from reelfeed.dali.plugin.pytorch import DALIGenericIterator, LastBatchPolicy  # noqa: E402


@pipeline_def(prefetch_queue_depth=4, set_affinity=True)
def shard_pipeline(reader=fn.readers.video, **how):
    fixed = {"skip_vfr_check": True, "name": "VideoReader", "lazy_init": False, "device": "cpu"}
    return reader(**{"sequence_length": 8, "filenames": [plain()]} | fixed | how)


def epochs(count, policy, shards, batch_size, **how):
    """For each epoch and pipeline, the first frames of the clips of each batch."""
    pipes = [
        shard_pipeline(
            shard_id=n,
            num_shards=shards,
            batch_size=batch_size,
            num_threads=2,
            device_id=0,
            seed=n,
            **how,
        )
        for n in range(shards)
    ]
    for pipe in pipes:
        pipe.build()
    batches = DALIGenericIterator(
        pipes,
        output_map=["frames"],
        reader_name="VideoReader",
        last_batch_policy=policy,
        auto_reset=True,
    )
    found = [
        [[numbers(d["frames"][:, 0].cpu().numpy()) for d in step] for step in batches]
        for _ in range(count)
    ]
    assert len(batches) == len(found[0])
    return [[list(shard) for shard in zip(*epoch, strict=True)] for epoch in found]


@pytest.mark.parametrize("shards", [1, 2, 4, 7])
def test_shards_give_every_clip_once(shards, device):
    how = {"pad_last_batch": True, "stick_to_shard": True, "random_shuffle": False}
    how |= {"filenames": copies(3), "dtype": types.UINT8, "device": device.replace("cuda", "gpu")}
    first, second = epochs(2, LastBatchPolicy.PARTIAL, shards, 2, **how)
    clips = list(range(0, 48, 8)) * 3
    assert first == second
    for n, shard in enumerate(first):
        assert [clip for batch in shard for clip in batch] == clips[
            18 * n // shards : 18 * (n + 1) // shards
        ]
    assert dali.__version__ == reelfeed.__version__


def test_last_batch_policies_and_rotation():
    a, b = [[0, 8], [16, 16]], [[24, 32], [40, 40]]
    assert epochs(2, LastBatchPolicy.FILL, 2, 2, pad_last_batch=True) == [[a, b], [b, a]]
    assert epochs(2, LastBatchPolicy.DROP, 2, 2) == [[a[:1], b[:1]], [b[:1], a[:1]]]
    assert epochs(1, LastBatchPolicy.FILL, 1, 4) == [[[[0, 8, 16, 24], [32, 40, 0, 8]]]]
    (shuffled,) = epochs(1, LastBatchPolicy.PARTIAL, 2, 9, random_shuffle=True, sequence_length=3)
    found = shuffled[0][0] + shuffled[1][0]
    assert found != sorted(found) == list(range(0, 48, 3))


@pytest.mark.parametrize("stick", [True, False])
def test_shuffled_shards_mix_all_classes_whatever_their_seeds(stick):
    for label in "abcd":
        copies(1, folder=f"root/{label}")
    how = {"filenames": [], "file_root": "root", "sequence_length": 2, "enable_frame_num": True}
    how |= {"random_shuffle": True, "stick_to_shard": stick, "num_shards": 4, "batch_size": 24}

    def clips(pipe):
        _, labels, first = (output.as_array().ravel().tolist() for output in pipe.run())
        return list(zip(labels, first, strict=True))

    pipes = [shard_pipeline(shard_id=n, seed=n, **how) for n in range(4)]
    first, second = ([clips(pipe) for pipe in pipes] for _ in range(2))
    everything = [(label, frame) for label in range(4) for frame in range(0, 48, 2)]
    for epoch in (first, second):
        assert sorted(clip for shard in epoch for clip in shard) == everything
        assert all({label for label, _ in shard} == {0, 1, 2, 3} for shard in epoch)
    assert second[0] != first[0]
    assert sorted(second[0]) == sorted(first[0 if stick else 1])
    assert clips(shard_pipeline(shard_id=0, seed=9, **how)) != first[0]


@pytest.mark.parametrize(
    ("policy", "pad", "sizes"),
    [("FILL", False, (3, 9)), ("PARTIAL", True, (3, 7)), ("DROP", False, (2, 6))],
)
def test_lengths_are_those_of_dali_2_4(policy, pad, sizes):
    """For 20 clips in three shards."""
    how = {"step": 2, "sequence_length": 10, "num_shards": 3, "pad_last_batch": pad}
    batches = DALIGenericIterator(
        shard_pipeline(batch_size=3, **how),
        ["frames"],
        reader_name="VideoReader",
        last_batch_policy=LastBatchPolicy[policy],
    )
    assert (len(batches), batches.size) == sizes


def test_labels_numbers_times_and_resizing(device):
    Path("list.txt").write_text(f"{plain()} 5 10 30\n")
    how = {
        "filenames": [],
        "file_list": "list.txt",
        "file_list_frame_num": True,
        "stride": 2,
        "step": 3,
    }
    how |= {"enable_frame_num": True, "enable_timestamps": True, "dtype": types.FLOAT}
    pipe = shard_pipeline(
        fn.readers.video_resize,
        resize_x=128,
        batch_size=2,
        device=device.replace("cuda", "gpu"),
        **how,
    )
    batches = DALIGenericIterator(
        pipe, ["frames", "labels", "first", "times"], reader_name="VideoReader"
    )
    ((batch,),) = batches
    assert batch["frames"].shape == (2, 8, HEIGHT // 2, WIDTH // 2, 3)
    assert numbers(batch["frames"][1].cpu().numpy()) == list(range(13, 29, 2))
    assert (batch["labels"].tolist(), batch["first"].tolist()) == ([[5], [5]], [[10], [13]])
    assert (batch["labels"].dtype, batch["labels"].device.type) == (torch.int32, device)
    assert batch["times"][0, 1].item() == pytest.approx(12 / 30)
    with pytest.raises(StopIteration):
        next(batches)
    assert pipe.run()[1].as_cpu().as_array().tolist() == [[5], [5]]


def result_of(chain):
    @pipeline_def(batch_size=1, seed=1)
    def graph():
        frames, labels = fn.readers.video(
            filenames=[plain()], labels=[1], sequence_length=1, device="cpu"
        )
        return eval(chain, {"fn": fn, "np": np, "v": frames, "labels": labels})

    return graph().run()[0].as_array()


@pytest.mark.parametrize(
    "chain",
    [
        "fn.resize(v, size=A([32, 48]))",
        "fn.crop(v, crop=A([32, 48]))",
        "fn.random_resized_crop(v, size=A([32, 48]), random_area=A([0.5, 1.0]))",
    ],
)
def test_arrays_serve_as_lists(chain):
    frames = result_of(chain.replace("A", "np.array"))
    assert frames.shape == (1, 1, 32, 48, 3)
    assert np.array_equal(frames, result_of(chain.replace("A", "list")))


def test_arithmetic_on_frames_is_numpys():
    for chain in ("v / 255", "(v - 127.5) / 64", "2 * (v / 255) + -1"):
        frames = result_of(chain)
        assert frames.dtype == np.float32
        # Floats are made from levels that have not been rounded to bytes.
        levels = result_of("v").astype(float)
        assert (eval(chain, {"v": levels - 1}) < frames).all()
        assert (frames < eval(chain, {"v": levels + 1})).all()
    for chain in ("v * 2", "v / 0", "1 - v", "v + v", "np.ones(3) * v", "labels - 1.0"):
        with pytest.raises(reelfeed.UsageError, match="arithmetic is only that of frames"):
            result_of(chain)


@pytest.mark.parametrize(
    "how",
    [
        {"pad_sequences": True},
        {"image_type": types.YCbCr},
        {"interleave_size": 2},
        {"enable_checkpointing": True},
        {"interp_type": types.INTERP_GAUSSIAN, "reader": fn.readers.video_resize, "size": 8},
        {"roi_start": (0, 0), "reader": fn.readers.video_resize, "size": 8},
    ],
)
def test_what_is_not_supported_is_named(how):
    with pytest.raises(reelfeed.UsageError, match=f"not support .*{next(iter(how))}"):
        shard_pipeline(batch_size=1, **how)
