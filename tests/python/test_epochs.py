"""Which epoch a loop gives: after a state was loaded, and in a DataLoader's workers."""

import pickle
import shutil
import sys
from pathlib import Path

import pytest
from clips import clips_of, reelfeed
from support import call, plain, video


def load(**how):
    """Six clips in three batches."""
    fixed = {"step": 8, "batch_size": 2, "shuffle": True, "ops": "resize=8x8", "device": "cpu"}
    return reelfeed.Loader(plain(), **fixed | how)


def order(batches):
    return [frames[0] for batch in batches for frames in batch.frame_index.tolist()]


def epoch(number, **how):
    loader = load(**how)
    loader.set_epoch(number)
    return order(loader)


def state_after(batches, **how):
    """In epoch 1. One more than it has ends the loop."""
    loader = load(**how)
    loader.set_epoch(1)
    loop = iter(loader)
    for _ in range(batches):
        next(loop, None)
    return loader.state_dict()


@pytest.mark.parametrize("taken", [3, 4])
@pytest.mark.parametrize("pickled", [False, True])
def test_a_state_after_the_last_batch_resumes_with_the_next_epoch(taken, pickled):
    loader = load()
    loader.load_state_dict(state_after(taken))
    if pickled:
        loader = pickle.loads(pickle.dumps(loader))
    assert (loader.epoch, len(loader)) == (2, 3)
    assert [order(loader), order(loader)] == [epoch(2), epoch(3)]


@pytest.mark.parametrize(("taken", "first"), [(0, 1), (1, 1), (3, 1), (3, 2), (4, 2)])
def test_set_epoch_after_loading_loses_and_repeats_nothing(taken, first):
    loader = load()
    loader.load_state_dict(state_after(taken))
    loader.load_state_dict(loader.state_dict())
    found = []
    for number in range(first, 4):
        loader.set_epoch(number)
        found += order(loader)
    assert found == epoch(1)[2 * taken :] + epoch(2) + epoch(3)


@pytest.mark.parametrize("how", [{"sharding": "fixed"}, {"last_batch": "drop"}])
def test_the_next_epoch_may_be_cut_otherwise(how):
    state = state_after(1, batch_size=4 if "last_batch" in how else 6, **how)
    loader = load(batch_size=1, shard=1, shards=2, **how)
    loader.load_state_dict(state)
    assert order(loader) == epoch(2, batch_size=1, shard=1, shards=2, **how)


def test_fixed_shards_cannot_be_cut_otherwise_inside_an_epoch():
    with pytest.raises(reelfeed.UsageError, match="only with mixed sharding"):
        load(sharding="fixed", shard=0, shards=2).load_state_dict(state_after(1, sharding="fixed"))


def test_zipped_loaders_stay_in_step():
    saved, resumed = [load(), load()], [load(), load()]
    list(zip(*saved, strict=False))
    for old, new in zip(saved, resumed, strict=True):
        new.load_state_dict(old.state_dict())
    assert [order(loader) for loader in resumed] == [epoch(1)] * 2


@pytest.mark.parametrize(
    ("how", "identity", "shards", "epochs"),
    [
        (
            {"sampling": "random", "clips_per_video": 2},
            {"clips": "6", "sampling": "1 2 1 0 0 0", "sharding": "0"},
            1,
            ["0:37 1:26 1:4 2:4", "1:34 0:26 2:22 0:7 2:46 1:27"],
        ),
        (
            {"step": 12, "sharding": "rotating", "shard": 1, "shards": 2},
            {"clips": "12", "sampling": "0 2 1 12 0 0", "sharding": "2"},
            2,
            ["0:0 0:36 0:24 1:0", "1:36 2:24 2:36 2:12 1:24 2:0"],
        ),
    ],
    ids=["random", "windows"],
)
def test_a_released_state_resumes_with_the_same_clips(how, identity, shards, epochs):
    """Commit f9ceba1 wrote these states, and went on from them with these files and frames."""
    # Its choice of clips depended on the number of frames, and not on the codec or the key frames.
    sources = {
        "set/cat/9.mp4": plain(),
        "set/cat/10.mp4": video("state.avi", "-c:v", "mpeg4", "-bf", 2, "-q:v", 2),
        "set/dog/deep/a.mp4": video("state.mpg", "-c:v", "mpeg2video", "-bf", 2, "-q:v", 2),
    }
    for name, source in sources.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, name)
    state = {"format": "reelfeed-loader-state", "version": 1, "epoch": 3}
    state["identity"] = identity | {"files": "1fbaea19", "last_batch": "0"}
    state["identity"] |= {"seed": "5", "shuffle": "on"}
    state["done"] = [{"batch_size": 2, "batches": 1, "shards": shards}]
    fixed = {"sequence_length": 2, "batch_size": 2, "shuffle": True, "seed": 5, "device": "cpu"}
    loader = reelfeed.Loader("set", **fixed | how)
    loader.load_state_dict(state)
    for wanted in epochs:
        assert [f"{file}:{frames[0]}" for file, frames in clips_of(loader)] == wanted.split()


def with_rounded_times(**how):
    shutil.copy(plain(), "a.mp4")
    Path("l.txt").write_text("a.mp4 0 0.067 0.333\na.mp4 1 0.4667 0.7333\na.mp4 2 1 0\n")
    return reelfeed.Loader("l.txt", **{"sequence_length": 4, "device": "cpu"} | how)


def test_a_row_keeps_the_frames_whose_times_it_has_rounded():
    rows = clips_of(with_rounded_times(sequence_length=None, batch_size=1))
    assert [(frames[0], frames[-1]) for _, frames in rows] == [(2, 9), (14, 21), (30, 47)]


@pytest.mark.parametrize(
    ("how", "sampling", "epochs"),
    [
        ({}, "0 4 1 0 0 0", ["2:38 2:34 1:15 2:30", "0:3 2:38 2:34 2:30 2:42 1:15"]),
        (
            {"sampling": "random", "clips_per_video": 2},
            "1 4 1 0 0 0",
            ["2:32 1:17 0:5 1:17", "0:4 2:36 1:17 1:17 2:40 0:5"],
        ),
    ],
    ids=["windows", "random"],
)
def test_a_released_state_keeps_its_clips_where_times_are_rounded(how, sampling, epochs):
    """Commit f9ceba1 wrote these states, and its rows had two frames fewer."""
    state = {"format": "reelfeed-loader-state", "version": 1, "epoch": 0}
    state["identity"] = {"clips": "6", "files": "bc30c389", "last_batch": "0", "seed": "5"}
    state["identity"] |= {"sampling": sampling, "sharding": "0", "shuffle": "on"}
    state["done"] = [{"batch_size": 2, "batches": 1, "shards": 1}]
    loader, later = (with_rounded_times(batch_size=2, shuffle=True, seed=5, **how) for _ in "ab")
    fresh, own_state = clips_of(pickle.loads(pickle.dumps(loader))), loader.state_dict()

    with pytest.raises(reelfeed.UsageError, match="other seed"):
        loader.load_state_dict(state | {"identity": state["identity"] | {"seed": "6"}})
    assert loader.state_dict() == own_state

    loader.load_state_dict(state)
    later.load_state_dict(loader.state_dict())
    for resumed in (pickle.loads(pickle.dumps(loader)), loader, later):
        for wanted in epochs:
            assert [f"{file}:{frames[0]}" for file, frames in clips_of(resumed)] == wanted.split()
    loader.load_state_dict(own_state)
    assert clips_of(loader) == fresh


def test_a_released_state_keeps_its_steps_of_fps():
    """Commit f9ceba1 gave the second order. It allowed less rounding before a frame."""
    ntsc = ("-c:v", "libx264", "-r", "30000/1001")
    for name in ("a.mp4", "a.mkv"):
        shutil.copy(video(f"ntsc-{name}", *ntsc, filters="settb=1001/30000,setpts=N"), name)
    Path("l.txt").write_text("a.mp4 0 0.5 1.5\na.mkv 0 0.1 0.501\n")
    loader = reelfeed.Loader("l.txt", sequence_length=1, fps=10, batch_size=1, device="cpu")
    state = {"format": "reelfeed-loader-state", "version": 1, "epoch": 0, "done": []}
    state["identity"] = {"clips": "15", "files": "ef555905", "last_batch": "0", "seed": "0"}
    state["identity"] |= {"sampling": "0 1 1 0 10 0", "sharding": "0", "shuffle": "off"}
    assert order(loader) == [15, 18, *range(20, 42, 3), 3, 6, 9, 12]
    loader.load_state_dict(state)
    assert order(loader) == [15, 17, *range(20, 42, 3), 3, 6, 9, 12, 14]


@pytest.mark.filterwarnings("ignore")
def test_lightning_resumes_from_any_checkpoint():
    lightning = pytest.importorskip("lightning.pytorch")
    torch = pytest.importorskip("torch")

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight, self.seen = torch.nn.Parameter(torch.zeros(())), []

        def training_step(self, batch):
            self.seen += order([batch])
            return self.weight**2

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters())

    def fit(checkpoint=None, **when):
        model, saver = Model(), lightning.callbacks.ModelCheckpoint(".", "{step}", **when)
        trainer = lightning.Trainer(max_epochs=3, callbacks=saver, logger=False, accelerator="cpu")
        trainer.fit(model, load(), ckpt_path=checkpoint)
        return model.seen

    whole = epoch(0) + epoch(1) + epoch(2)
    for when, steps in (({}, [3, 6]), ({"every_n_train_steps": 1}, [3, 4])):
        assert fit(save_top_k=-1, enable_version_counter=False, **when) == whole
        for step in steps:
            assert fit(f"step={step}.ckpt", save_top_k=0) == whole[2 * step :]


def test_a_loop_takes_the_epoch_that_is_set_before_its_first_batch():
    loader = load()
    loop = iter(loader)
    loader.sampler.set_epoch(4)  # As Lightning does.
    assert order(loop) == epoch(4)


WORKERS = """
import sys, pytest, torch, reelfeed
how = dict(step=4, batch_size=2, shuffle=True, ops="resize=8x8", device="cpu")
class Clips(torch.utils.data.IterableDataset):
    def __init__(self, loader):
        self.loader = loader
    def __iter__(self):
        yield from reelfeed.Loader(sys.argv[1], **how) if self.loader is None else self.loader
def batches(loop):
    return sorted(batch.frame_index.tolist() for batch in loop)
def epoch(number):
    alone = reelfeed.Loader(sys.argv[1], **how)
    alone.set_epoch(number)
    return batches(alone)
def workers(loader):
    return torch.utils.data.DataLoader(Clips(loader), batch_size=None, num_workers=2,
        multiprocessing_context=sys.argv[2], persistent_workers=sys.argv[3] == "persistent")
if __name__ == "__main__":
    loader = reelfeed.Loader(sys.argv[1], **how)
    data = workers(loader)
    for number in (0, 1):
        torch.manual_seed(0)
        assert (batches(data), loader.epoch) == (epoch(number), number)
    with pytest.raises(reelfeed.UsageError, match="its place is unknown"):
        loader.state_dict()
    next(iter(data))
    loader.set_epoch(7)
    assert loader.state_dict()["epoch"] == 7
    assert [batches(data), batches(data), batches(loader)] == [epoch(7), epoch(8), epoch(9)]
    loader.set_epoch(10)
    loop = iter(loader)
    taken = [next(loop), next(loop)]
    loader.load_state_dict(loader.state_dict())
    assert [batches([*taken, *data]), batches(data)] == [epoch(10), epoch(11)]
    if sys.argv[2] == "fork":
        with pytest.raises(reelfeed.UsageError, match="every worker the same clips"):
            batches(workers(None))
"""


@pytest.mark.parametrize(
    ("way", "life"), [("fork", "brief"), ("fork", "persistent"), ("spawn", "persistent")]
)
def test_workers_follow_the_loader_through_its_epochs(way, life):
    pytest.importorskip("torch")
    Path("train.py").write_text(WORKERS)
    call(sys.executable, "train.py", plain(), way, life)
