"""process(fn=)."""

import copy
import itertools
import re
import threading
from pathlib import Path

import numpy as np
import pytest
from clips import copies, damaged, reelfeed
from support import (
    HEIGHT,
    WIDTH,
    as_version_1,
    contents,
    ffmpeg_rgb,
    ffprobe,
    images,
    long,
    numbers,
    plain,
)


def invert(frames):
    return 255 - frames.numpy()


def test_to_video_with_sound(device):
    seen = []

    def note(frames, input, frame_index):
        if input:
            seen.append((threading.current_thread(), frames.device[:4], frame_index))
            assert numbers(frames.numpy()) == frame_index
        return invert(frames)

    report = reelfeed.process(
        long(), "out.mp4", fn=note, end=4, batch_size=7, preset="ultrafast", device=device
    )
    assert report["frames"] == 120
    assert numbers(ffmpeg_rgb("out.mp4"), inverted=True) == list(range(120))
    assert len(ffprobe("out.mp4", "stream=index")["streams"]) == 2
    assert {call[:2] for call in seen} == {(threading.main_thread(), device)}
    assert max(len(call[2]) for call in seen) == 7


def test_floats_strides_and_another_size(device):
    def enlarge(frames):
        return frames.numpy().repeat(2, 2).repeat(4, 3)[..., ::2]

    how = {"dtype": "float32", "layout": "TCHW", "ops": "resize=128x80", "device": device}
    reelfeed.process(plain(), "out.mkv", fn=enlarge, **how)
    assert numbers(ffmpeg_rgb("out.mkv", (WIDTH, HEIGHT))) == list(range(48))


def test_pixels_are_kept_exactly(device):
    reelfeed.process(
        plain(), "%02d.png", fn=lambda frames: frames, frames=slice(3, 20, 2), device=device
    )
    assert np.array_equal(images(".", "*.png"), reelfeed.Video(plain(), device=device)[3:20:2])


def test_shards_share_a_folder_and_resume():
    files, calls = copies(3), []

    def work(frames, input):
        calls.append(input)
        if input == files[2] and failing:
            raise ZeroDivisionError
        return invert(frames)

    how = {"fn": work, "device": "cpu", "shards": 2, "threads": 1, "resume": True}
    failing = True
    with pytest.raises(ZeroDivisionError):
        reelfeed.process(files, "out", shard=0, **how)
    failing = False
    calls.clear()
    assert reelfeed.process(files, "out", shard=1, **how)["frames"] == 48
    assert reelfeed.process(files, "out", shard=0, **how)["resumed_frames"] == 48
    assert set(calls) == {files[1], files[2]}
    reelfeed.process(files, "whole", fn=invert, device="cpu")
    assert contents("out") == contents("whole")
    with pytest.raises(reelfeed.OutputError, match=r"fn was 'invert on uint8.* now 'work on uint8"):
        reelfeed.process(files, "whole", fn=work, device="cpu", resume=True)
    assert (
        reelfeed.process(files, "none/{name}.mp4", shard=3, shards=4, device="cpu")["frames"] == 0
    )


SCRIPT = """
import argparse, functools, numpy as np
args = argparse.Namespace(gain=2, resume=False)
table, seen, calls = np.arange(256, dtype="uint8"), [], 0
def helper(pixels, floor=3):
    return table[pixels] // args.gain + floor
class Step:
    def __init__(self, by):
        self.by, self.count = by, 0
    def __call__(self, frames, shift):
        global calls
        calls += 1
        self.count += 1
        seen.append(calls)
        return helper(frames.numpy()) + self.by + shift
fn = functools.partial(Step(4), shift=5)
"""


def test_resume_knows_the_function_by_its_code_and_values():
    def process(fn, **how):
        return reelfeed.process(plain(), "out", fn=fn, count=1, device="cpu", resume=True, **how)

    def loaded(old="", new=""):
        scope = {"__name__": "__main__"}
        exec(SCRIPT.replace(old, new), scope)
        return scope["fn"]

    used = loaded()
    process(used)
    for same in (used, loaded("resume=False", "resume=True"), loaded("class", "# Note.\nclass")):
        assert process(same)["resumed_frames"] == 1
    changes = "+ floor,- floor;floor=3,floor=1;gain=2,gain=3;Step(4),Step(0);=5,=6;(256,(1,257"
    for change in changes.split(";"):
        with pytest.raises(reelfeed.OutputError, match="cannot resume, since fn was") as refusal:
            process(loaded(*change.split(",", 1)))
    old = re.search(r"fn_version (\w+)", str(refusal.value))[1]
    assert process(loaded("gain=2", "gain=3"), fn_version=old)["resumed_frames"] == 1

    (journal,) = Path("out").glob(".*.journal")
    journal.write_text(journal.read_text().replace(f", fn_version {old}", ""))
    as_version_1("out", plain())
    assert process(used)["resumed_frames"] == 1


def test_resume_knows_a_module_by_its_weights():
    torch = pytest.importorskip("torch")
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 3, 1), torch.nn.Sigmoid())
    how = {"dtype": "float32", "layout": "TCHW", "count": 1, "device": "cpu", "resume": True}
    reelfeed.process(plain(), "out", fn=model, **how)
    assert reelfeed.process(plain(), "out", fn=copy.deepcopy(model), **how)["resumed_frames"] == 1
    model[0].bias.data[1] += 1
    with pytest.raises(reelfeed.OutputError, match="cannot resume, since fn was"):
        reelfeed.process(plain(), "out", fn=model, **how)


def test_keep_going_passes_only_good_frames():
    report = reelfeed.process(damaged(), "out", fn=invert, keep_going=True, device="cpu")
    written = [int(file.stem[6:]) for file in sorted(Path("out").glob("*.jpg"))]
    assert numbers(images("out"), inverted=True) == written
    assert 12 <= len(written) < 48
    assert report["skipped"]


@pytest.mark.parametrize(
    ("fn", "message"),
    [
        (lambda frames: None, "must return a tensor, not NoneType"),
        (lambda frames: frames[0], r"returned \(160, 256, 3\)"),
        (lambda frames: frames.numpy().astype("int32"), "must return uint8"),
        (lambda frames: frames.numpy() / 255, "and returned float64"),
        (lambda frames: frames.numpy().astype("f4"), "are not from 0 to 1"),
        (lambda frames: frames.numpy().astype("f2")[:, ::-1, ::-1], "are not from 0 to 1"),
    ],
)
def test_wrong_results(fn, message):
    with pytest.raises(reelfeed.UsageError, match=message):
        reelfeed.process(plain(), "out", fn=fn, keep_going=True, device="cpu")
    assert not contents("out")


@pytest.mark.parametrize("name", ["overwrite", "resume", "keep_going", "strict"])
def test_text_is_no_flag(name):
    with pytest.raises(reelfeed.UsageError, match=f"{name} must be True or False, not 'no'"):
        reelfeed.process(plain(), "out", **{name: "no"})


def test_a_function_may_reuse_its_output_or_broadcast_it(device):
    kept = np.empty((4, HEIGHT, WIDTH, 3), np.uint8)

    def into_kept(frames):
        return np.subtract(255, frames.numpy()[:, ::-1], out=kept[: len(frames)])[:, ::-1]

    reelfeed.process(long(), "kept", fn=into_kept, batch_size=4, end=8, threads=4, device=device)
    assert numbers(images("kept"), inverted=True) == list(range(240))
    grey = np.float32(0.2)
    reelfeed.process(
        plain(), "%d.png", fn=lambda x: np.broadcast_to(grey, x.shape), count=2, device=device
    )
    assert np.unique(images(".", "*.png")).tolist() == [51]


def test_the_least_memory_takes_one_input_at_a_time(device):
    seen = []

    def note(frames, input):
        seen.append(input)
        return frames

    names = copies(3, folder="set")
    how = {"batch_size": 4, "threads": 4, "ops": "resize=16x16", "device": device}
    assert reelfeed.process("set", "out/", fn=note, memory=1, **how)["frames"] == 3 * 48
    assert [name for name, _ in itertools.groupby(seen)] == names
