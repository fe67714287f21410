"""reelfeed.write, checked with ffmpeg and ffprobe."""

import os
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from clips import reelfeed
from heap import heap_bytes
from PIL import Image
from sounds import CLICK_FRAMES, FPS, FRAMES, click_times, click_track, ffmpeg_sound
from support import call, colour_error, ffmpeg_rgb, ffprobe, numbers, picture

SIZE = (64, 48)
QUICK = {"preset": "ultrafast", "threads": 1}
NOISE = np.random.default_rng(0).integers(0, 256, (5, 48, 64, 3), np.uint8)


def pictures(count, size=SIZE):
    return np.stack([picture(n, size) for n in range(count)])


def read_back(frames, **options):
    reelfeed.write("out.mp4", frames, crf=0, overwrite=True, **QUICK, **options)
    return reelfeed.Video("out.mp4", device="cpu")[:].numpy()


@pytest.mark.parametrize(("size", "matrix"), [((128, 96), "smpte170m"), ((128, 600), "bt709")])
def test_frames_colours_and_tags(size, matrix):
    reelfeed.write(Path("new/{a} 100%d.MP4"), pictures(7, size), 29.97, crf=10, gop=3, threads=1)
    (path,) = Path("new").iterdir()
    assert path.name == "{a} 100%d.MP4"
    decoded = ffmpeg_rgb(path.resolve(), size)
    assert numbers(decoded) == list(range(7))
    assert colour_error(decoded) <= 7
    expected = {
        "codec_name": "h264",
        "pix_fmt": "yuv420p",
        "color_space": matrix,
        "color_range": "tv",
        "color_primaries": "bt709",
        "color_transfer": "bt709",
        "r_frame_rate": "30000/1001",
    }
    (stream,) = ffprobe(path, "stream=" + ",".join(expected))["streams"]
    assert expected.items() <= stream.items()
    assert reelfeed.Video(path).key_frames == [0, 3, 6]


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {"crf": 0}), ("a.mkv", {"codec": "ffv1"})])
def test_lossless_gives_every_sample_back(name, options):
    reelfeed.write(name, NOISE, threads=1, **options)
    assert np.array_equal(ffmpeg_rgb(name, SIZE), NOISE)


def test_every_form_of_the_frames_gives_the_same_video():
    def reusing():
        frame = np.empty_like(NOISE[0])
        for frame[:] in NOISE:
            yield frame

    for frames, layout in [
        (NOISE / 255, "THWC"),
        ((NOISE / 255).astype(np.float16), "THWC"),
        ((NOISE / np.float32(255)).transpose(0, 3, 1, 2), "TCHW"),
        (np.ascontiguousarray(NOISE.transpose(3, 0, 1, 2)), "CTHW"),
        (NOISE[::-1, :, ::-1, ::-1].copy()[::-1, :, ::-1, ::-1], "THWC"),
        (list(NOISE.transpose(0, 3, 1, 2)), "CTHW"),
        ([NOISE[:2], NOISE[2:2], NOISE[2], NOISE[3:]], "THWC"),
        ([Image.fromarray(frame).convert("RGBA") for frame in NOISE], "THWC"),
        (map(Image.fromarray, NOISE), "TCHW"),
        (reusing(), "THWC"),
    ]:
        assert np.array_equal(read_back(frames, layout=layout), NOISE)
    Path("out.mp4").rename("in.mp4")
    assert np.array_equal(read_back(reelfeed.Video("in.mp4")), NOISE)
    assert np.array_equal(read_back(NOISE[..., :1]), NOISE[..., [0, 0, 0]])
    grey = map(Image.fromarray, NOISE[..., 0] / np.float32(255))
    assert np.array_equal(read_back(grey), NOISE[..., [0, 0, 0]])
    assert np.array_equal(read_back(NOISE[0] / 255 * 1.2 - 0.1)[0] == 255, NOISE[0] >= 234)


def test_torch_tensors(device):
    torch = pytest.importorskip("torch")
    frames = torch.from_numpy(NOISE).to(device).permute(0, 3, 1, 2) / 255
    assert np.array_equal(read_back(frames.requires_grad_(), layout="TCHW"), NOISE)
    # bfloat16 has 8 bits of precision, so it rounds by up to half a level.
    assert abs(read_back(frames.bfloat16(), layout="TCHW").astype(int) - NOISE).max() <= 1


def test_odd_sizes_and_ten_bits():
    with pytest.warns(UserWarning, match=r"a\.mp4 is 4:4:4"):
        reelfeed.write("a.mp4", pictures(2, (129, 97)), crf=10, depth=10, **QUICK)
    about = reelfeed.Video("a.mp4").metadata
    assert (about.width, about.height, about.bit_depth) == (129, 97, 10)
    assert colour_error(ffmpeg_rgb("a.mp4", (129, 97))) <= 7


@pytest.mark.parametrize(
    ("name", "rate", "codec"),
    [
        ("a.mp4", None, "aac"),
        ("a.mkv", 44100, "aac"),
        ("a.mov", 8000, "aac"),
        ("a.webm", 48000, "opus"),
    ],
)
def test_sound_is_in_step_with_the_frames(name, rate, codec):
    frames = np.zeros((FRAMES, 16, 16, 3), np.uint8)
    reelfeed.write(name, frames, FPS, click_track(rate or 16000), audio_rate=rate, threads=1)
    video = reelfeed.Video(name)
    assert (len(video), video.metadata.audio_streams[0].codec) == (FRAMES, codec)
    times = [video.timestamps[frame] for frame in CLICK_FRAMES]
    np.testing.assert_allclose(click_times(video.audio(), 16000), times, rtol=0, atol=1e-3)
    if name == "a.mp4":
        np.testing.assert_allclose(click_times(ffmpeg_sound(name), 48000), times, rtol=0, atol=1e-4)


def test_sound_beside_a_lossless_codec_is_exact_in_each_shape():
    sound = np.random.default_rng(1).integers(-30000, 30000, (2, 9000), np.int16)
    for given in (sound, sound.T / 32768):
        reelfeed.write("a.mkv", NOISE, audio=given, codec="ffv1", threads=1, overwrite=True)
        assert np.array_equal(ffmpeg_sound("a.mkv").reshape(-1, 2).T * 32768, sound)


def test_an_iterator_is_not_kept_in_memory():
    marks = []

    def frames():
        for number in range(300):
            if number in (50, 299):
                marks.append(heap_bytes())
            yield np.full((96, 128, 3), number / 300)

    reelfeed.write("a.mp4", frames(), **QUICK)
    assert len(reelfeed.Video("a.mp4")) == 300
    assert marks[1] - marks[0] < 250 * 96 * 128  # Even as 4:2:0 they would take 1.5 times that.


def test_a_failure_leaves_nothing_and_keeps_the_old_file():
    def failing():
        yield NOISE
        assert [path.name for path in Path().iterdir()] == ["old.mp4"]
        raise KeyError("the model failed")

    Path("old.mp4").write_bytes(b"old")
    with pytest.raises(reelfeed.OutputError, match=r"old\.mp4: exists already"):
        reelfeed.write("old.mp4", failing())
    for name in ("old.mp4", "new.mp4"):
        with pytest.raises(KeyError, match="the model failed"):
            reelfeed.write(name, failing(), overwrite=True, **QUICK)
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("old.mp4", b"old")]


def test_a_process_that_is_killed_leaves_nothing():
    reelfeed.write("in.mp4", NOISE, **QUICK)
    code = """if True:
        import os, reelfeed
        def frames():
            yield from [reelfeed.Video("in.mp4", device="cpu")[:]] * 4
            os.kill(os.getpid(), 9)
        reelfeed.write("out/a.mp4", frames(), preset="ultrafast", threads=1)
    """
    call(sys.executable, "-c", code, status=-signal.SIGKILL)
    assert not list(Path("out").iterdir())


def test_a_file_that_appears_meanwhile_is_kept():
    def frames():
        yield NOISE
        Path("--crf 1.mp4").write_bytes(b"other")

    with pytest.raises(reelfeed.OutputError, match=r"/--crf 1\.mp4: exists already; use overwrite"):
        reelfeed.write("--crf 1.mp4", frames(), **QUICK)
    assert [path.read_bytes() for path in Path().iterdir()] == [b"other"]


def test_ctrl_c_ends_one_long_tensor():
    endless = np.lib.stride_tricks.as_strided(NOISE, (10**9, 48, 64, 3), (0, *NOISE.strides[1:]))

    def frames():
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        yield endless

    with pytest.raises(KeyboardInterrupt):
        reelfeed.write("a.mp4", frames(), **QUICK)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"path": "a.gif"}, r"a\.gif: the name of a video must end in"),
        ({"frames": []}, "no frame"),
        ({"frames": "in.mp4"}, "a tensor or an iterable, not str"),
        ({"frames": [None]}, "a frame must be a tensor"),
        ({"frames": NOISE.transpose(0, 3, 1, 2)}, r"\(5, 3, 48, 64\) are not THWC"),
        ({"frames": NOISE[None]}, r"\(1, 5, 48, 64, 3\) are not THWC"),
        ({"frames": NOISE[:, :0]}, "a side that is not from 1"),
        ({"frames": NOISE.astype(np.int32)}, "must be uint8"),
        ({"frames": NOISE.astype(np.int64)}, "must be uint8"),
        ({"frames": [Image.new("I", SIZE)]}, "must be uint8.* mode I; divide"),
        ({"frames": [Image.new("I;16", SIZE)]}, "must be uint8.* mode I;16; divide"),
        ({"frames": [Image.new("F", SIZE, 200.0)]}, "frame 0 are not from 0 to 1"),
        ({"frames": NOISE * 1.0}, "frame 0 are not from 0 to 1"),
        ({"frames": NOISE / 127.5 - 1}, "frame 0 are not from 0 to 1"),
        ({"frames": [NOISE, NOISE[:, :40]]}, "frame 5 is 64x40, and those before it are 64x48"),
        ({"fps": 0}, "fps must be"),
        ({"crf": 60}, "does not take crf 60"),
        ({"path": "a.webm", "codec": "h264"}, "cannot hold h264; use .*another codec"),
        ({"codec": "mpeg4", "preset": None, "depth": 10}, "leave depth out, or use another codec"),
        ({"frames": np.zeros((1, 2, 16400, 3)), "codec": "mpeg4", "preset": None}, "another codec"),
        ({"audio": np.zeros(44100)}, "give its audio_rate"),
        ({"audio": np.zeros((9, 100))}, r"shape \(9, 100\)"),
        ({"audio": np.full(100, 3000.0)}, "from -1 to 1"),
        ({"audio": np.full(100, np.nan)}, "sample 0 is nan"),
    ],
)
def test_wrong_arguments_are_refused(arguments, message):
    with pytest.raises(reelfeed.UsageError, match=message):
        reelfeed.write(**{"path": "a.mp4", "frames": NOISE, **QUICK, **arguments})
    assert not list(Path().iterdir())


def test_each_of_three_channels_is_kept():
    sound = 0.3 * np.sin(2 * np.pi * np.outer([500, 700, 900], np.arange(16000) / 16000))
    reelfeed.write("a.mp4", pictures(8), audio=sound, **QUICK)
    levels = ffmpeg_sound("a.mp4").reshape(-1, 6).std(axis=0)
    np.testing.assert_allclose(levels, [*sound.std(axis=1), 0, 0, 0], rtol=0, atol=0.02)
