import io
import os
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from clips import damaged, reelfeed, reordered
from PIL import Image
from support import HEIGHT, WIDTH, X264, ffmpeg_rgb, ffprobe, long, numbers, plain, psnr, video

OPEN_GROUPS = ("-x264-params", "open-gop=1")
QUIET_X265 = ("-c:v", "libx265", "-x265-params", "log-level=none:pools=1", "-preset", "fast")
KINDS = {
    "reordered": reordered,
    "open": lambda: video("random_open.mkv", *X264, *OPEN_GROUPS),
    "hevc": lambda: video("random_hevc.mp4", *QUIET_X265),
    "vp9": lambda: video("random_vp9.webm", "-c:v", "libvpx-vp9", "-deadline", "realtime"),
    "transport": lambda: video("random.ts"),
    "mpeg4": lambda: video("random_mpeg4.avi", "-c:v", "mpeg4", "-q:v", 3, "-bf", 2),
}


def test_indexing(device):
    frames = reelfeed.Video(plain(), device=device)
    assert (len(frames), frames.metadata.codec, frames.metadata.fps) == (48, "h264", 30)
    assert frames.device.startswith(device)
    assert frames[10].shape == (HEIGHT, WIDTH, 3)
    assert numbers([frames[10].numpy(), frames[-1].numpy(), frames[np.int64(3)].numpy()]) == [
        10,
        47,
        3,
    ]
    for key in (slice(0, 100, 4), slice(None, None, -7), slice(5, 5), slice(-3, None)):
        assert numbers(frames[key].numpy()) == list(range(48))[key]
    assert numbers(frames[[7, 3, 3, -2]].numpy()) == [7, 3, 3, 46]
    assert numbers(frames[np.array([30, 2])].numpy()) == [30, 2]
    # ffmpeg interpolates chroma another way, which shows only at the edges of the colours.
    assert psnr(frames[:].numpy(), ffmpeg_rgb(plain())) > 36
    for key in (48, -49, [0, 48]):
        with pytest.raises(IndexError, match=r"plain\.mp4: has no frame"):
            frames[key]


@pytest.mark.parametrize("kind", KINDS)
def test_any_frame_equals_that_of_a_sequential_decode(kind, device):
    frames = reelfeed.Video(KINDS[kind](), device=device)
    whole = frames[:].numpy()
    assert numbers(whole) == list(range(len(frames)))
    assert np.array_equal([frame.numpy() for frame in frames], whole)
    dice = random.Random(1)
    at = 0
    for _ in range(40):  # Small steps forward meet the decoder that was kept.
        at = (at + dice.choice((1, 1, 2, 5, 13, -9))) % len(frames)
        wanted = [at, *dice.choices(range(len(frames)), k=dice.choice((0, 0, 3)))]
        assert np.array_equal(frames[wanted].numpy(), whole[wanted])


@pytest.mark.parametrize(
    ("length", "stride", "step"), [(1, 1, 1), (10, 1, 10), (4, 3, 5), (1, 1, 47)]
)
def test_steady_steps_give_the_right_frames(length, stride, step, device):
    """On a GPU these are decoded ahead, if nothing slow is done between the requests."""
    frames = reelfeed.Video(long(), device=device)
    every = range(len(frames))
    starts = [*every[:400:step], *every[900::step], *every[100:300:step]]
    keys = [slice(start, start + length * stride, stride) for start in starts]
    clips = [frames[key] for key in keys]
    assert [numbers(clip.numpy()) for clip in clips] == [list(every[key]) for key in keys]


def test_damage_ahead_does_not_fail_the_frames_before_it(device):
    content = bytearray(long().read_bytes())
    packets = ffprobe(long(), "packet=pos,size", "-select_streams", "v")["packets"]
    at, size = int(packets[150]["pos"]), int(packets[150]["size"])
    content[at : at + size] = bytes(size)
    frames = reelfeed.Video(content, device=device)
    good = [frames[n : n + 10] for n in range(0, 150, 10)]
    for n in (150, 160, 170):
        with pytest.raises(reelfeed.InputError):
            frames[n : n + 10]
    good += [frames[n : n + 10] for n in range(180, 300, 10)]
    assert [n for clip in good for n in numbers(clip.numpy())] == [*range(150), *range(180, 300)]


def test_by_time_at_a_variable_rate(device):
    file = video("uneven.mkv", filters="setpts=(N+N*N/20)/30/TB")
    times = [float(f["pts_time"]) for f in ffprobe(file, "frame=pts_time")["frames"]]
    frames = reelfeed.Video(file, device=device)
    assert frames.timestamps == pytest.approx(times)
    asked = [times[20], times[31] - 0.002, 0]
    assert numbers(frames.at(asked).numpy()) == [20, 30, 0]
    assert frames.at(0.01).shape == (HEIGHT, WIDTH, 3)
    for time in (-0.1, frames.metadata.duration, float("nan")):
        with pytest.raises(reelfeed.FrameIndexError, match="has no frame at"):
            frames.at(time)


@pytest.mark.parametrize("kind", ["reordered", "transport"])
def test_from_bytes(kind, device):
    content = KINDS[kind]().read_bytes()
    for source in (content, bytearray(content), io.BytesIO(content)):
        assert numbers(reelfeed.Video(source, device=device)[[40, 1]].numpy()) == [40, 1]


@pytest.mark.parametrize(
    ("layout", "axes"), [("THWC", (0, 1, 2, 3)), ("TCHW", (0, 3, 1, 2)), ("CTHW", (3, 0, 1, 2))]
)
def test_types_and_layouts(layout, axes, device):
    mean, std = np.array([0.4, 0.5, 0.6]), np.array([0.2, 0.25, 0.3])

    def read(**how):
        return reelfeed.Video(plain(), ops="resize=77x50", device=device, **how)[[3, 20]]

    exact = read(dtype="float32").numpy().transpose(axes)
    assert np.abs(read(layout=layout).numpy() - 255 * exact).max() <= 0.501
    shape = np.array((1, 1, 1, 3))[list(axes)]
    want = (exact - mean.reshape(shape)) / std.reshape(shape)
    normal = {"layout": layout, "mean": mean, "std": std}
    single = read(dtype=np.float32, **normal).numpy()
    assert np.abs(single - want).max() < 1e-5
    assert np.array_equal(read(dtype="fp16", **normal).numpy(), single.astype(np.float16))
    brain = np.frombuffer(read(dtype="bfloat16", **normal).__reduce__()[1][0], np.uint16)
    widened = (brain.astype(np.uint32) << 16).view(np.float32).reshape(single.shape)
    assert np.all(np.abs(widened - single) <= np.abs(single) * 2.0**-8)


def test_resizing_matches_pillow(device):
    whole = reelfeed.Video(plain(), device=device)[5].numpy()
    for ops, size in (("resize=100x-1", (100, 63)), ("resize=-1x40", (64, 40))):
        got = reelfeed.Video(plain(), ops=ops, device=device)[5].numpy()
        want = np.asarray(Image.fromarray(whole).resize(size, Image.BILINEAR))
        assert np.abs(got.astype(int) - want).max() <= 2  # Pillow rounds after each direction.


def test_threads_share_one_and_it_pickles(device):
    frames = reelfeed.Video(reordered(), device=device)
    with ThreadPoolExecutor(4) as pool:
        assert numbers(pool.map(lambda n: frames[n].numpy(), range(60))) == list(range(60))
    copy = pickle.loads(pickle.dumps(frames))
    assert np.array_equal(pickle.loads(pickle.dumps(copy[7])), frames[7])


def test_damage_fails_only_the_frames_that_it_touches(device):
    frames = reelfeed.Video(damaged(), device=device)
    assert numbers(frames[n].numpy() for n in range(12)) == list(range(12))
    for key in (30, slice(None)):
        with pytest.raises(reelfeed.InputError, match=r"damaged\.mp4: .*damaged"):
            frames[key]
    assert numbers(frames[[3]].numpy()) == [3]


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"ops": "random_hflip"}, "only a Loader"),
        ({"ops": "crop=999x1"}, r"plain\.mp4: crop=999x1 reaches outside"),
        ({"dtype": "int8"}, "dtype int8: expected one of uint8"),
        ({"layout": "HWC"}, "layout HWC: expected one of THWC"),
        ({"mean": 0.5}, "need a dtype of float"),
        ({"dtype": "float32", "std": (1, 2)}, "std must be one number"),
        ({"dtype": "float32", "std": 0}, "std must be above 0"),
        ({"device": "tpu"}, "device tpu: expected one of"),
    ],
)
def test_wrong_arguments(how, message):
    with pytest.raises(reelfeed.UsageError, match=message):
        reelfeed.Video(plain(), **{"device": "cpu"} | how)


def test_names_need_not_be_utf8():
    name = os.fsdecode(b"caf\xe9.mp4")
    with pytest.raises(reelfeed.InputError, match=f"{name}: No such file"):
        reelfeed.Video(name, device="cpu")
    os.symlink(plain(), name)
    assert reelfeed.Video(name, device="cpu").metadata.path == name


def test_replace_shares_the_open_file_and_key_frames_are_those_of_ffprobe():
    Path("a.mp4").write_bytes(plain().read_bytes())
    first = reelfeed.Video("a.mp4", device="cpu")
    flags = [packet["flags"] for packet in ffprobe("a.mp4", "packet=flags")["packets"]]
    assert first.key_frames == [n for n, flag in enumerate(flags) if flag[0] == "K"]
    Path("a.mp4").unlink()
    second = first.replace(ops="hflip", layout="TCHW")
    expected = np.asarray(first[20])[:, ::-1].transpose(2, 0, 1).astype(int)
    first.close()
    # A flip takes the general pass, which rounds in floats.
    assert abs(np.asarray(second[20]) - expected).max() <= 1
    pickle.dumps(second)
    with pytest.raises(reelfeed.UsageError, match="cannot change 'stream'"):
        first.replace(stream=1)
