"""reelfeed.lerobot beside the real LeRobotDataset, on a data set that LeRobot writes."""

import importlib
import json
import os
import shutil

import numpy as np
import pytest
import reelfeed
from scenery import psnr

os.environ |= {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "SVT_LOG": "0"}
LeRobotDataset = pytest.importorskip("lerobot.datasets.lerobot_dataset").LeRobotDataset
torch = pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore")

Loader = importlib.import_module("reelfeed.lerobot").Loader
# The second is so tall that reelfeed would otherwise take it for BT.709.
CAMERAS = {"observation.images.top": (64, 96, 3), "observation.images.wrist": (600, 64, 3)}
TOP, WRIST = CAMERAS
DELTAS = {TOP: [-0.2, -0.1, 0], "observation.state": [0], "action": [0, 0.1, 0.2, 0.5]}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lerobot") / "set"
    features = {
        name: {"dtype": "video", "shape": shape, "names": ["height", "width", "channels"]}
        for name, shape in CAMERAS.items()
    }
    numbers = {
        "observation.state": ("float64", (3,)),
        "action": ("float32", (2,)),
        "grid": ("int32", (2, 2)),
        "done": ("bool", (1,)),
    }
    features |= {
        name: {"dtype": dtype, "shape": shape, "names": None}
        for name, (dtype, shape) in numbers.items()
    }
    # So small a limit gives one camera a file for each episode or two.
    dataset = LeRobotDataset.create("test/set", 10, features, folder, video_files_size_in_mb=0.03)
    random, moment = np.random.default_rng(0), 0
    for episode, length in enumerate((7, 4, 9)):
        for _ in range(length):
            moment += 1
            frame = {
                name: (9 * random.random(shape) - 2).astype(dtype)
                for name, (dtype, shape) in numbers.items()
            }
            for name, (height, width, _) in CAMERAS.items():
                y, x, channel = np.mgrid[:height, :width, :3]
                wave = 50 * np.sin(x / 9 + y / 13 + moment) + 50 * np.sin(y / 200 + 2 * channel)
                frame[name] = (128 + wave).astype("uint8")
            dataset.add_frame(frame | {"task": f"task {episode % 2}"})
        dataset.save_episode(parallel_encoding=False)
    dataset.finalize()
    return folder


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"delta_timestamps": DELTAS},
        {"delta_timestamps": DELTAS, "episodes": [0, 2], "return_uint8": True},
    ],
)
def test_it_gives_the_batches_of_the_real_data_set(root, how, device):
    real = LeRobotDataset("test/set", root, **how)
    rows = {int(row): place for place, row in enumerate(real.hf_dataset["index"])}
    seen = []
    with Loader(root, batch_size=6, shuffle=True, device=device, **how) as loader:
        for batch in loader:
            seen += batch["index"].tolist()
            theirs = torch.utils.data.default_collate(
                [real[rows[i]] for i in batch["index"].tolist()]
            )
            assert batch.keys() == theirs.keys()
            assert batch.pop("task") == theirs.pop("task")
            for name, value in theirs.items():
                assert (name, batch[name].dtype, batch[name].shape) == (
                    name,
                    value.dtype,
                    value.shape,
                )
                if name in CAMERAS:
                    assert psnr(batch[name].cpu(), value, 255 if "return_uint8" in how else 1) >= 40
                else:
                    assert torch.equal(batch[name], value), name
    assert seen != sorted(seen) == list(rows)


def test_it_resumes_inside_an_epoch_and_at_its_end(root):
    def make():
        return Loader(root, batch_size=8, shuffle=True, device="cpu")

    loader, states, batches = make(), [], []
    for batch in (batch for _ in range(2) for batch in loader):
        states.append(loader.state_dict())
        batches.append(batch)
    for step in (0, 2):
        resumed = make()
        resumed.load_state_dict(states[step])
        batch = next(iter(resumed))
        for name in ("index", *CAMERAS):
            assert torch.equal(batch[name], batches[step + 1][name])


def test_its_sampler_sets_the_epoch_of_every_camera(root):
    unbroken, resumed = (Loader(root, batch_size=8, shuffle=True, device="cpu") for _ in range(2))
    list(unbroken)
    resumed.sampler.set_epoch(1)
    assert resumed.batch_sampler is None  # Lightning reads it of a loader for validation.
    for ours, wanted in zip(resumed, unbroken, strict=True):
        for name in ("index", *CAMERAS):
            assert torch.equal(ours[name], wanted[name])


def test_faults_are_named(root):
    with pytest.raises(reelfeed.UsageError, match="has no episode 3"):
        Loader(root, episodes=[3])
    with pytest.raises(reelfeed.UsageError, match="no episode to load"):
        Loader(root, episodes=[])
    with pytest.raises(reelfeed.UsageError, match=r"'action' must be multiples of 1/10 s"):
        Loader(root, delta_timestamps={"action": [0.05]})
    with pytest.raises(reelfeed.UsageError, match="'acton' is no camera"):
        Loader(root, delta_timestamps={"acton": [0]})
    with pytest.raises(reelfeed.InputError, match=r"nowhere/meta/info\.json: No such file"):
        Loader("nowhere")
    copy = shutil.copytree(root, root.with_name("copy"))
    data = next(copy.glob("data/*/*.parquet"))
    parquet = importlib.import_module("pyarrow.parquet")
    parquet.write_table(parquet.read_table(data)[1:], data)
    with pytest.raises(reelfeed.InputError, match="data: episode 0 is not as meta/episodes tells"):
        Loader(copy)
    info = copy / "meta/info.json"
    info.write_text(json.dumps(json.loads(info.read_text()) | {"codebase_version": "v2.1"}))
    with pytest.raises(reelfeed.InputError, match=r"info\.json: the format is v2\.1"):
        Loader(copy)
