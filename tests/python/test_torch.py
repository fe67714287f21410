"""reelfeed.torch in a plain loop, in PyTorch's DataLoaders, in Lightning and under Accelerate."""

import copy
import gc
import inspect
import itertools
import json
import os
import pickle
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from clips import damaged, python, reelfeed, reordered
from heap import heap_bytes
from support import call, numbers, plain

torch = pytest.importorskip("torch")

# 14 clips, so that the last of an epoch's 5 batches is partial, and 2 workers get unequal shares.
HOW = {"sampling": "random", "clips_per_video": 7, "batch_size": 3, "shuffle": True}
HOW |= {"ops": "resize=8x8", "threads": 1, "device": "cpu"}


def load(**how):
    return reelfeed.torch.Loader([plain(), reordered()], **HOW | how)


def drawn(batches):
    return [(batch["clip_index"].tolist(), batch["frame_index"].tolist()) for batch in batches]


def epoch(number, **how):
    loader = reelfeed.Loader([plain(), reordered()], **HOW | how)
    loader.set_epoch(number)
    return drawn(map(vars, loader))


def test_a_batch_is_a_dict_of_all_its_fields(device):
    rows = [{"a": plain(), "b": reordered(), "label": 4, "text": "hi"}] * 2
    how = {"path": {"top": "a", "side": "b"}, "sampling": "uniform", "sequence_length": 2}
    how |= {"batch_size": 2, "collate": "list", "audio": 8000, "device": device}
    (batch,), (plain_batch,) = reelfeed.torch.Loader(rows, **how), reelfeed.Loader(rows, **how)
    assert list(batch) == [name for name, value in vars(plain_batch).items() if value is not None]
    assert batch["frames"]["top"][1].device.type == device
    assert numbers(batch["frames"]["top"][1].cpu().numpy()) == [0, 47]
    assert batch["labels"].equal(torch.tensor([4, 4]))
    assert (batch["meta"], batch["padding"]) == (rows, 0)
    assert isinstance(batch["audio"][0], torch.Tensor)
    assert "lengths" not in next(iter(load()))
    assert inspect.signature(reelfeed.torch.Loader) == inspect.signature(reelfeed.Loader)


def test_the_frames_are_not_copied(monkeypatch):
    made, to_batch = [], reelfeed.loader.to_batch
    monkeypatch.setattr(
        reelfeed.loader, "to_batch", lambda *given: made.append(to_batch(*given)) or made[-1]
    )
    frames = next(iter(load()))["frames"]
    assert frames.data_ptr() == made[0].frames.numpy().ctypes.data


def test_the_length_is_that_of_a_whole_epoch_after_any_state():
    loader = load()
    next(iter(loader))
    other = load(batch_size=1)
    other.load_state_dict(loader.state_dict())
    assert (len(other), len(drawn(other))) == (14, 11)


def test_frames_of_a_video_go_through_default_collate():
    video = reelfeed.Video(plain(), device="cpu")
    batch = next(iter(torch.utils.data.DataLoader(video, batch_size=3, sampler=[9, 2, 30])))
    assert (type(batch), numbers(batch.numpy())) == (torch.Tensor, [9, 2, 30])
    assert torch.utils.data.default_collate([{"x": video[:2]}] * 3)["x"].shape[:2] == (3, 2)


def test_reelfeed_imports_no_framework():
    code = "import sys, reelfeed; print({'torch', 'pandas', 'pyarrow', 'numpy'} & {*sys.modules})"
    assert python(code) == "set()\n"


WORKERS = [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}]
quiet_workers = pytest.mark.filterwarnings("ignore:This DataLoader will", "ignore:'set_vital'")


def data_loader(loader, stateful=False, **workers):
    kind = torch.utils.data.DataLoader
    if stateful:
        kind = pytest.importorskip("torchdata.stateful_dataloader").StatefulDataLoader
    return kind(loader, batch_size=None, **workers)


@quiet_workers
@pytest.mark.parametrize("workers", WORKERS, ids=["none", "brief", "persistent"])
def test_a_data_loader_changes_no_batch_and_knows_its_place(workers):
    loader = load(shard=1, shards=2, device="cpu" if not workers else "auto")
    data = pickle.loads(pickle.dumps(data_loader(loader, **workers)))
    assert len(data) == 3
    assert [drawn(data), drawn(data)] == [epoch(n, shard=1, shards=2) for n in (0, 1)]
    loop = iter(data)
    data.dataset.set_epoch(5)
    first = next(loop)
    loader.load_state_dict(data.state_dict())
    assert drawn([first, *loader]) == epoch(5, shard=1, shards=2)
    assert drawn(loop) == epoch(5, shard=1, shards=2)[1:]


def test_other_data_loaders_are_left_alone():
    load()
    assert type(data_loader([1, 2])) is torch.utils.data.DataLoader


class Wrapper(torch.utils.data.IterableDataset):
    def __init__(self, loader):
        self.loader = loader
        self.state_dict, self.load_state_dict = loader.state_dict, loader.load_state_dict

    def __iter__(self):
        return iter(self.loader)


@quiet_workers
@pytest.mark.parametrize(
    ("workers", "wrap"),
    [(WORKERS[0], False), (WORKERS[2], False), (WORKERS[2], True)],
    ids=["none", "workers", "workers of another dataset"],
)
def test_a_stateful_data_loader_resumes_exactly(workers, wrap):
    def make():
        return data_loader(Wrapper(load()) if wrap else load(), stateful=True, **workers)

    data = make()
    assert drawn(data) == epoch(0)
    states = [copy.deepcopy(data.state_dict()) for _ in data] + [data.state_dict()]
    # After one batch a worker has given nothing yet, and after five, both have ended.
    for taken, resumed in ((1, make()), (4, data), (5, make())):
        resumed.load_state_dict(states[taken - 1])
        assert [drawn(resumed), drawn(resumed)] == [epoch(1)[taken:], epoch(2)]
    resumed = make()
    resumed.load_state_dict(states[-1])
    assert drawn(resumed) == epoch(2)


def fit(lightning, resume=None, callbacks=(), validates=True, around=None, **trainer):
    """The weights after training, which depend on the pixels of every batch and on their order."""

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            torch.manual_seed(0)
            self.layer = torch.nn.Linear(8 * 8 * 3, 1)

        def training_step(self, batch):
            guess = self.layer(batch["frames"].flatten(1) / 2550)
            return ((guess - batch["frame_index"]) ** 2).mean()

        def validation_step(self, batch):
            pass

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.01, momentum=0.9)

    model = Model()
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    quiet |= {"enable_checkpointing": bool(callbacks), "accelerator": "cpu"}
    loaders = load(ops="random_resized_crop=8x8,random_hflip"), load(clips_per_video=1)
    loaders = [loaders[0] if around is None else data_loader(loaders[0], **around), loaders[1]]
    loaders = loaders[: 1 + validates]
    lightning.Trainer(callbacks=list(callbacks), **quiet | trainer).fit(
        model, *loaders, ckpt_path=resume
    )
    return model.layer.weight


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("limit", "when", "steps"),
    [
        ({"max_epochs": 3}, {"every_n_train_steps": 1}, [4, 5, 7]),
        ({"max_epochs": 3}, {"save_on_train_epoch_end": True}, [5]),
        ({"max_epochs": 3}, {"save_on_train_epoch_end": False}, [5]),
        ({"max_steps": 15}, {"every_n_train_steps": 1}, [5, 7]),
        ({"max_steps": 15}, {"save_on_train_epoch_end": True}, [5]),
        ({"max_steps": 9, "validates": False, "accumulate_grad_batches": 2}, {}, [3, 6]),
        ({"max_steps": 9, "validates": False, "limit_train_batches": 3, "around": {}}, {}, [3]),
        ({"max_epochs": 2, "around": WORKERS[2]}, {"every_n_train_steps": 1}, [5, 7]),
        ({"max_epochs": 2, "around": {"stateful": True, **WORKERS[2]}}, {}, [5]),
    ],
    ids=str,
)
def test_lightning_resumes_to_the_same_weights(when, steps, limit):
    lightning = pytest.importorskip("lightning")
    saver = lightning.pytorch.callbacks.ModelCheckpoint(".", "{step}", save_top_k=-1, **when)
    unbroken = fit(lightning, callbacks=[saver], **limit)
    for step in steps:
        assert fit(lightning, f"step={step}.ckpt", **limit).equal(unbroken), step


def fit_several(lightning, loaders, mode, resume=None, when=None, **trainer):
    """What each step had from each loader."""
    seen = []

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.zeros(()))

        def training_step(self, batch):
            seen.append([part and str(drawn([part])) for part in batch])
            return self.weight**2

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters())

    saver = lightning.pytorch.callbacks.ModelCheckpoint(".", "{step}", save_top_k=-1, **when or {})
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    quiet |= {"enable_checkpointing": when is not None, "accelerator": "cpu"}
    combined = lightning.pytorch.utilities.CombinedLoader(loaders, mode)
    lightning.Trainer(callbacks=[] if when is None else saver, **quiet | trainer).fit(
        Model(), combined, ckpt_path=resume
    )
    return seen


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("mode", "limit", "when", "steps"),
    [
        ("max_size_cycle", {"max_epochs": 2}, {"every_n_train_steps": 1}, [3, 5, 7, 8]),
        ("max_size_cycle", {"max_steps": 10}, {}, [5]),
        ("max_size", {"max_epochs": 2}, {"every_n_train_steps": 1}, [2, 8]),
    ],
    ids=str,
)
def test_lightning_resumes_loaders_of_different_lengths(mode, limit, when, steps):
    lightning = pytest.importorskip("lightning")

    def run(**how):
        shorter = [load(clips_per_video=3, seed=1), data_loader(load(clips_per_video=3, seed=2))]
        return fit_several(lightning, [load(), *shorter], mode, **limit | how)

    unbroken = run(when=when)
    assert [step[0] for step in unbroken] == [str([batch]) for batch in epoch(0) + epoch(1)]
    batches = [batch for step in unbroken for batch in step if batch]
    assert len(set(batches)) == len(batches) == (30 if mode == "max_size_cycle" else 18)
    for step in steps:
        assert run(resume=f"step={step}.ckpt") == unbroken[step:], step


@pytest.mark.filterwarnings("ignore")
def test_lightning_beside_a_loader_without_a_length():
    lightning = pytest.importorskip("lightning")

    def run(**how):
        endless = itertools.repeat(None)
        return fit_several(lightning, [load(), endless], "max_size_cycle", max_steps=7, **how)

    seen = [step[0] for step in run(when={"every_n_train_steps": 3})]
    assert seen == [str([batch]) for batch in epoch(0) + epoch(1)[:2]]
    with pytest.raises(reelfeed.UsageError, match=r"no length.*limit_train_batches"):
        run(resume="step=3.ckpt")


TRAINER = """
import json, sys, accelerate, torch, transformers, reelfeed.torch
def load(workers=None):
    loader = reelfeed.torch.Loader(sys.argv[2:], **json.loads(sys.argv[1]))
    if workers is None:
        return loader
    return torch.utils.data.DataLoader(loader, batch_size=None, num_workers=workers)
class Model(torch.nn.Linear):
    def forward(self, frame_index, **rest):
        self.seen.append(frame_index.tolist())
        return {"loss": self.weight.sum()}
def train(data, checkpoint=None):
    class Trainer(transformers.Trainer):
        def get_train_dataloader(self):
            return self.accelerator.prepare(data)
    model = Model(1, 1)
    model.seen = []
    how = dict(num_train_epochs=3, save_steps=1, use_cpu=True, disable_tqdm=True)
    Trainer(model, transformers.TrainingArguments(".", **how)).train(checkpoint)
    return model.seen
unbroken = train(load())
for workers, step in (None, 7), (0, 5), (2, 8):
    assert train(load(workers), f"checkpoint-{step}") == unbroken[step:], (workers, step)

# Batches are not decoded in order to be dropped, nor skipped again after a loaded state.
first, second = load(), load()
assert next(iter(accelerate.skip_first_batches(first, 2)))["frame_index"].tolist() == unbroken[2]
assert first.stats().batches == 1 and not hasattr(first, "dataset")
second.load_state_dict(first.state_dict())
rest = accelerate.skip_first_batches(second, 3)
assert [batch["frame_index"].tolist() for batch in rest] == unbroken[3:5]
"""


def test_hugging_faces_trainer_resumes_with_the_same_batches():
    pytest.importorskip("accelerate")
    pytest.importorskip("transformers")
    call(sys.executable, "-c", TRAINER, json.dumps(HOW), plain(), reordered())


@quiet_workers
@pytest.mark.parametrize("workers", WORKERS, ids=["none", "brief", "persistent"])
def test_skipped_files_are_known_outside_the_workers(workers):
    bad = [damaged(), *(f"missing{n}.mp4" for n in range(3))]
    loader = reelfeed.torch.Loader([*bad, *[plain()] * 2], **HOW, on_error="skip")
    data = data_loader(loader, **workers)
    with pytest.warns(RuntimeWarning, match="4 files were skipped") as warned:
        list(itertools.islice(data, len(data)))  # As a trainer does, it asks for no more.
    assert sum("skipped" in str(each.message) for each in warned) == 1
    list(data)
    assert sorted(error.split(":")[0] for error in loader.stats().skipped) == bad
    assert load().stats().skipped == []


ACCELERATE = """
import json, os, sys, accelerate, torch, reelfeed.torch
def load():
    return reelfeed.torch.Loader(sys.argv[2:], **json.loads(sys.argv[1]))
def drawn(batch):
    return batch["clip_index"].tolist(), batch["frame_index"].tolist()
def rank(number):
    os.environ.update(RANK=str(number), LOCAL_RANK=str(number), WORLD_SIZE="2")
    os.environ.update(LOCAL_WORLD_SIZE="2", GLOO_SOCKET_IFNAME="lo")
    torch.distributed.init_process_group("gloo", "file://" + os.path.abspath("group"),
                                         rank=number, world_size=2)
    accelerator = accelerate.Accelerator(cpu=True)
    # The ranks never exchange a batch, so each can try another way.
    around = torch.utils.data.DataLoader(early, batch_size=None, num_workers=1)
    loader = accelerator.prepare(around if number else early)
    accelerator.register_for_checkpointing(loader)
    first = [drawn(batch) for batch in loader]
    second = [drawn(next(iter(loader)))]
    accelerator.save_state("saved")
    accelerator.wait_for_everyone()
    early.set_epoch(9)
    accelerator.load_state("saved")
    second += map(drawn, loader)
    with open(f"{number}.json", "w") as file:
        json.dump([first, second], file)
early = load()  # Before the ranks are known.
torch.multiprocessing.start_processes(rank, nprocs=2, start_method="fork")
"""


def test_accelerate_on_two_ranks():
    pytest.importorskip("accelerate")
    call(sys.executable, "-c", ACCELERATE, json.dumps(HOW), plain(), reordered())
    for rank in range(2):
        expected = [epoch(number, shard=rank, shards=2) for number in (0, 1)]
        assert Path(f"{rank}.json").read_text() == json.dumps(expected)


@pytest.mark.filterwarnings("ignore:.*files were skipped")
def test_memory_stays_flat_with_every_feature_on():
    reelfeed.write("a.mp4", torch.rand(3, 16, 16, 3), audio=torch.rand(6000), threads=1)
    Path("a.txt").write_text("a caption" * 1000)
    with tarfile.open("a.tar", "w") as tar:
        tar.add("a.mp4")
        tar.add("a.txt")
    rows = [{"a": "a.tar/a.mp4", "b": f"{b}.mp4", "w": 2.0, "label": "x"} for b in ("a", "a", "no")]
    how = {"path": {"a": "a", "b": "b"}, "offsets": {"b": 0.01}, "weights": "w", "views": 2}
    how |= {"collate": "pad", "buckets": [(8, 8)], "sampling": "segments", "sequence_length": 2}
    how |= {"seek": "nearest", "audio": 8000, "ops": "color_jitter=0.4,rand_augment=2:9"}
    how |= {"batch_size": 3, "shuffle": True, "on_error": "skip", "device": "cpu", "threads": 1}
    loader = reelfeed.torch.Loader(rows, **how)
    epochs, marks = int(os.environ.get("REELFEED_TEST_EPOCHS", "100")) // 5, []
    for _ in range(6):
        for _ in range(epochs):
            (batch,) = loader
            loader.load_state_dict(loader.state_dict())
        assert len(batch["meta"][0]["txt"]) == 9000
        loader.close()
        gc.collect()
        marks.append((heap_bytes(), sys.getallocatedblocks()))
    # Buffers grow in rare steps, and a leak in every part of the run.
    assert (np.diff(marks, axis=0).min(axis=0) < (1000 * epochs, 5 * epochs)).all(), marks
