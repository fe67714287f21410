"""process(fn=)."""

import itertools
import threading
from pathlib import Path

import numpy as np
import pytest
from clips import copies, damaged, reelfeed
from support import HEIGHT, WIDTH, contents, ffmpeg_rgb, ffprobe, images, long, numbers, plain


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
    ],
)
def test_wrong_results(fn, message):
    with pytest.raises(reelfeed.UsageError, match=message):
        reelfeed.process(plain(), "out", fn=fn, keep_going=True, device="cpu")
    assert not contents("out")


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
