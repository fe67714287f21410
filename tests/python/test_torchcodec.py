"""Each step runs on reelfeed's layer and on the real TorchCodec."""

import importlib
import io
import json
import platform
import subprocess

import pytest
from clips import reelfeed, reordered, short
from support import X264, copy_turned, ffmpeg, numbers, plain, video

torch = pytest.importorskip("torch")
pytest.importorskip("torchcodec")

FILES = {
    "plain": reordered,
    "late": lambda: video(
        "late.mkv", *X264, "-output_ts_offset", 1, "-r", 25, filters="settb=1/25,setpts=N"
    ),
    "uneven": lambda: video("uneven.mp4", *X264, "-bf", 0, filters="setpts=(N+N*N/20)/30/TB"),
}
# `d` is a decoder, `s` the samplers, and `t` the time at which the stream begins.
STEPS = """
len(d)
[getattr(d.metadata, n) for n in "width height codec num_frames begin_stream_seconds".split()]
[d.metadata.end_stream_seconds, d.metadata.average_fps, d.metadata.duration_seconds, d.stream_index]
d[7]
d[-1]
d[5:40:9]
d[40:900]
d[3:3]
d[9:3]
d[::-1]
d[::0]
d[900]
d[-900]
d[[1, 2]]
d.get_frame_at(21)
d.get_frames_at([30, 2, 2, -3])
d.get_frames_at(torch.tensor([4, 1]))
d.get_frames_at([1, 900])
d.get_frames_at([1.5])
d.get_frames_at(torch.tensor([1.5]))
d.get_frame_at(1.5)
d._get_key_frame_indices().tolist()
[bool(V(file).cpu_fallback), V(file).cpu_fallback.status_known]
d.get_frames_in_range(-10, 900, 3)[1:]
d.get_frame_played_at(t + 0.5)
d.get_frame_played_at(d.get_frame_at(9).pts_seconds)
d.get_frame_played_at(d.get_frame_at(9).pts_seconds - 1e-6)
d.get_frame_played_at(t - 0.1)
d.get_frame_played_at(d.metadata.end_stream_seconds)
d.get_frames_played_at([t + 1.01, t, t + 0.3])
d.get_frames_played_at([t + 900])
d.get_frames_played_in_range(t + 0.21, t + 0.6)
d.get_frames_played_in_range(t + 0.2, t + 0.2)
d.get_frames_played_in_range(t + 0.21, t + 1.3, fps=7)
d.get_frames_played_in_range(t + 1, t)
d.get_frames_played_in_range(t, t + 900)
d.get_all_frames()
s.clips_at_random_indices(d, num_clips=3, num_frames_per_clip=4, num_indices_between_frames=2)
s.clips_at_regular_indices(d, num_clips=4, num_frames_per_clip=3, sampling_range_start=-20)
s.clips_at_regular_indices(d, num_clips=2, num_frames_per_clip=5, sampling_range_end=-2, **wrap)
s.clips_at_regular_indices(d, num_clips=2, num_frames_per_clip=5, sampling_range_end=900)
s.clips_at_regular_indices(d, num_frames_per_clip=900, policy="error")
s.clips_at_regular_indices(d, num_clips=0)
s.clips_at_regular_indices(d, sampling_range_start=900)
s.clips_at_regular_indices(d, policy="pad")
s.clips_at_random_timestamps(d, num_clips=3, num_frames_per_clip=3)
s.clips_at_regular_timestamps(d, seconds_between_clip_starts=0.51, sampling_range_end=900, **gap)
s.clips_at_regular_timestamps(d, seconds_between_clip_starts=1, sampling_range_start=-1)
s.clips_at_random_timestamps(d, seconds_between_frames=0)
s.clips_at_random_timestamps(d, colour=True)
V(file.read_bytes())[3]
V(torch.tensor(list(file.read_bytes()), dtype=torch.uint8), stream_index=0)[3]
V(file, output_dtype=torch.float32)[3:5]
V(file, transforms=[x.Resize((80, 128)), x.CenterCrop((78, 128))])[3]
V(file, dimension_order="NHWC")[3:5].permute(0, 3, 1, 2)
V(file, transforms=[x.RandomCrop((900, 16))])
x.Resize((1, 2, 3))
V(io.BytesIO(file.read_bytes()))[3]
V(file, dimension_order="CHW")
V(file, seek_mode="fast")
V(file, stream_index=4)
V(7)
V("missing.mp4")
V(b"not a video")
V(f"file://{file}")[3]
V(Bare(file.read_bytes()))[3]
V(io.StringIO("text"))
V(file, num_ffmpeg_threads=None)
V(file, custom_frame_mappings="{}")
V(file, custom_frame_mappings="frames")
type(d.get_frame_at(0))(d[0:2], 0, 0)
"""
ERRORS = (IndexError, TypeError, ValueError, RuntimeError)


class Bare:
    """The least that TorchCodec asks of a file."""

    def __init__(self, content):
        file = io.BytesIO(content)
        self.read = lambda size: file.read(size)
        self.seek = lambda offset, whence: file.seek(offset, whence)


def summary(result):
    if isinstance(result, torch.Tensor):
        frames = result.reshape(-1, *result.shape[-3:]).permute(0, 2, 3, 1).cpu()
        scale = 255 if result.is_floating_point() else 1
        return result.shape, result.dtype, numbers(scale * frames.numpy())
    if hasattr(result, "pts_seconds"):
        times = [
            torch.as_tensor(t, dtype=torch.float64)
            for t in (result.pts_seconds, result.duration_seconds)
        ]
        return (
            type(result).__name__,
            summary(result.data),
            [t.round(decimals=9).tolist() for t in times],
        )
    return (
        [round(x, 9) if isinstance(x, float) else x for x in result]
        if isinstance(result, list)
        else result
    )


def outcomes(package, file, device):
    decoders, samplers, transforms = (
        importlib.import_module(f"{package}.{name}")
        for name in ("decoders", "samplers", "transforms")
    )
    decoder = decoders.VideoDecoder(file, device=device)
    names = {"d": decoder, "s": samplers, "x": transforms, "V": decoders.VideoDecoder}
    names |= {"t": decoder.metadata.begin_stream_seconds, "file": file, "torch": torch}
    names |= {"wrap": {"policy": "wrap"}, "io": io, "Bare": Bare}
    names |= {"gap": {"num_frames_per_clip": 3, "seconds_between_frames": 0.23}}
    found = {}
    for step in STEPS.strip().splitlines():
        torch.manual_seed(1)
        try:
            found[step] = summary(eval(step, names))
        except ERRORS as error:
            found[step] = next(kind for kind in ERRORS if isinstance(error, kind))
    return found


@pytest.mark.parametrize("kind", FILES)
def test_it_agrees_with_the_real_one(kind, device):
    real = outcomes("torchcodec", FILES[kind](), "cpu")
    assert sum(outcome in ERRORS for outcome in real.values()) < len(real) / 2
    ours = outcomes("reelfeed.torchcodec", FILES[kind](), device)
    assert {step: (ours[step], real[step]) for step in real if ours[step] != real[step]} == {}


@pytest.mark.parametrize("how", [{"output_dtype": torch.int8}, {"colour": 1}])
def test_what_is_not_supported_is_named(how):
    decoders = importlib.import_module("reelfeed.torchcodec.decoders")
    with pytest.raises(reelfeed.UsageError, match=f"not support .*{next(iter(how))}"):
        decoders.VideoDecoder(reordered(), **how)


@pytest.mark.parametrize("kind", ["CenterCrop", "RandomCrop"])
def test_a_crop_lies_where_the_real_one_does(kind):
    crops = []
    for package in ("torchcodec", "reelfeed.torchcodec"):
        decoder = importlib.import_module(f"{package}.decoders").VideoDecoder
        crop = importlib.import_module(f"{package}.transforms").__dict__[kind]((157, 249))
        torch.manual_seed(3)
        whole, part = (decoder(reordered(), transforms=steps)[0].int() for steps in ([], [crop]))
        errors = {
            (x, y): (whole[:, y : y + 157, x : x + 249] - part).abs().sum()
            for x in range(8)
            for y in range(4)
        }
        crops.append(min(errors, key=errors.get))
    assert crops[0] == crops[1]


def both(file, device="cpu", **how):
    return (
        importlib.import_module(f"{package}.decoders").VideoDecoder(file, device=place, **how)
        for package, place in (("torchcodec", "cpu"), ("reelfeed.torchcodec", device))
    )


@pytest.mark.parametrize("default", [0, 1])
def test_it_picks_the_same_stream(default):
    marks = (f"-disposition:{default}", "default", f"-disposition:{1 - default}", 0)
    ffmpeg("-i", short(), "-i", plain(), "-map", 0, "-map", 1, "-c", "copy", *marks, "two.mkv")
    for how in ({}, {"stream_index": 1 - default}):
        real, ours = both("two.mkv", **how)
        assert real.stream_index == how.get("stream_index", default)
        assert (ours.stream_index, len(ours)) == (real.stream_index, len(real))


BT2020 = ("-colorspace", "bt2020nc", "-color_primaries", "bt2020")
TAGS = {
    "untagged": (),
    "full": ("-colorspace", "smpte170m", "-color_range", "pc", "-pix_fmt", "yuvj420p"),
    "bt709": ("-colorspace", "bt709"),
    "pq": (*BT2020, "-color_trc", "smpte2084", "-pix_fmt", "yuv420p10le"),
    "hlg": (*BT2020, "-color_trc", "arib-std-b67"),
}


@pytest.mark.parametrize("kind", TAGS)
def test_it_gives_the_same_colours(kind, device):
    file = video(f"tall-{kind}.mp4", *X264, *TAGS[kind], frames=2, size=(256, 720))
    real, ours = both(file, device, output_dtype="auto")
    for name in ("color_primaries", "color_space", "color_transfer_characteristic", "pixel_format"):
        assert getattr(ours.metadata, name) == getattr(real.metadata, name)
    theirs, mine = (decoder[0][:, 120, 32::64].cpu() for decoder in (real, ours))
    assert mine.dtype == theirs.dtype
    scale = 255 if mine.is_floating_point() else 1
    # swscale's fast conversion is off by up to 3 levels, and a wrong matrix by 12 or more.
    assert scale * (mine.float() - theirs.float()).abs().max() <= 4


@pytest.mark.skipif(platform.machine() != "x86_64", reason="libswscale converts only on x86")
@pytest.mark.parametrize(
    ("pixels", "size", "dtype"),
    [
        ("yuv420p", "96x64", "uint8"),
        ("yuvj420p", "70x38", "uint8"),
        ("yuv422p", "70x37", "uint8"),
        ("yuv420p10le", "96x64", "uint8"),
        ("yuv420p10le", "70x38", "float32"),
    ],
)
def test_it_gives_the_same_pixels_at_sharp_edges_of_colour(pixels, size, dtype, capfd):
    source = ("-f", "lavfi", "-i", f"testsrc=s={size}", "-frames:v", 2, "-pix_fmt", pixels)
    ffmpeg(*source, "-c:v", "libx264", "-colorspace", "bt709", "flat.mp4")
    copy_turned("flat.mp4", "turned.mp4")
    crop = importlib.import_module("torchcodec.transforms").CenterCrop((21, 30))
    for file, steps in (("flat.mp4", []), ("flat.mp4", [crop]), ("turned.mp4", [])):
        real, ours = both(file, transforms=steps, output_dtype=getattr(torch, dtype))
        torch.testing.assert_close(ours[:], real[:], rtol=0, atol=1e-6)
    planar = reelfeed.Video("flat.mp4", swscale=True, layout="TCHW", dtype=dtype, device="cpu")
    real, _ = both("flat.mp4", output_dtype=getattr(torch, dtype))
    torch.testing.assert_close(torch.from_dlpack(planar[:]), real[:], rtol=0, atol=1e-6)
    assert capfd.readouterr().err == ""


def test_frame_mappings_say_which_frames_there_are():
    file = FILES["uneven"]()
    listing = subprocess.check_output(
        ["ffprobe", "-v", "error", "-show_frames", "-of", "json", file]
    )
    frames = json.loads(listing)["frames"]
    for part in (frames, frames[::2]):
        real, ours = both(file, custom_frame_mappings=json.dumps({"frames": part}))
        assert len(ours) == len(part)
        assert summary(ours.get_frames_at([7, 20])) == summary(real.get_frames_at([7, 20]))
    wrong = io.StringIO(json.dumps({"frames": [{"pts": 1, "duration": 1}]}))
    with pytest.raises(reelfeed.UsageError, match="no frame with pts 1"):
        type(ours)(file, custom_frame_mappings=wrong)


def test_a_file_without_video_is_a_value_error():
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.1", "sound.mp4")
    for package in ("torchcodec", "reelfeed.torchcodec"):
        with pytest.raises(ValueError, match="video stream"):
            importlib.import_module(f"{package}.decoders").VideoDecoder("sound.mp4")


def test_an_avi_with_b_frames_begins_at_zero():
    file = video("b_frames.avi", "-c:v", "mpeg4", "-q:v", 2, "-bf", 2)
    ours, theirs = (
        importlib.import_module(f"{package}.decoders").VideoDecoder(file)
        for package in ("reelfeed.torchcodec", "torchcodec")
    )
    for name in ("begin_stream_seconds", "end_stream_seconds"):
        assert getattr(ours.metadata, name) == pytest.approx(getattr(theirs.metadata, name))
    second = ours.get_frames_played_in_range(0, 1)
    assert len(second) == len(theirs.get_frames_played_in_range(0, 1))
    assert summary(second.data)[2] == list(range(30))
    assert second.pts_seconds.tolist() == pytest.approx([n / 30 for n in range(30)])
