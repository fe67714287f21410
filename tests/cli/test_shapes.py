"""Pixel aspect, fitting, transparency and interlacing."""

from pathlib import Path

import numpy as np
import pytest
import reference as ref
from PIL import Image
from support import (
    HEIGHT,
    WIDTH,
    X264,
    ffmpeg,
    ffmpeg_rgb,
    ffprobe,
    images,
    load,
    made,
    made_once,
    numbers,
    picture,
    plain,
    psnr,
    rgb,
    run,
    video,
)


def stream(name):
    entries = "stream=width,height,pix_fmt,sample_aspect_ratio,field_order"
    return ffprobe(name, entries, "-select_streams", "v")["streams"][0]


def size_of(frame):
    return frame.shape[1::-1]


def wide(stated_by="bitstream"):
    """Stored as 256x160, and shown as 384x160."""
    if stated_by == "container":
        return made("wide.mkv", "-i", plain(), "-frames:v", 1, "-c", "copy", "-aspect", "384:160")
    return video("wide.mp4", filters="setsar=3/2", frames=2)


@pytest.mark.parametrize("stated_by", ["bitstream", "container"])
def test_an_image_has_the_shown_shape_and_a_raw_frame_the_stored_pixels(stated_by, device):
    source = wide(stated_by)
    (stored,) = ref.decode(source, (WIDTH, HEIGHT), kr=0.299, kb=0.114)
    for name in ("a.png", "a.jpg"):
        run(source, "-o", name, "--frames", 0, device=device)
    assert abs(load("a.png") - ref.clamp(ref.resize(stored, 384, 160))).max() <= 0.65
    assert size_of(load("a.jpg")) == (384, 160)
    assert abs(rgb(source, "--frames", 0, device=device) - ref.clamp(stored)).max() <= 0.65


@pytest.mark.parametrize(
    ("ops", "image", "stored", "aspect"),
    [
        ("resize=80", (192, 80), (192, 80), "1:1"),
        ("resize=120x-1", (120, 50), (120, 50), "1:1"),
        ("resize=-1x52", (125, 52), (124, 52), "1:1"),
        ("resize=64x64", (64, 64), (64, 64), "1:1"),
        ("rotate=90,resize=80", (80, 192), (80, 192), "1:1"),
        ("rotate=90", (160, 384), (160, 256), "2:3"),
        ("crop=100x100", (150, 100), (100, 100), "3:2"),
    ],
)
def test_operations_keep_the_shown_shape(ops, image, stored, aspect, device):
    for name in ("a.png", "a.mp4"):
        run(wide(), "-o", name, "--frames", 0, "--ops", ops, device=device)
    assert size_of(load("a.png")) == image
    got = stream("a.mp4")
    assert ((got["width"], got["height"]), got["pix_fmt"]) == (stored, "yuv420p")
    assert got.get("sample_aspect_ratio", "1:1") == aspect


def test_python_keeps_the_shown_shape(device):
    reelfeed = pytest.importorskip("reelfeed")
    assert size_of(reelfeed.Video(wide(), device=device)[0].numpy()) == (WIDTH, HEIGHT)
    how = {"ops": "resize=80", "device": device}
    (want, _) = rgb(wide(), "--ops", "resize=80", size=(192, 80), device=device)
    assert np.array_equal(reelfeed.Video(wide(), **how)[0].numpy(), want)
    (batch,) = reelfeed.Loader([wide()], sampling="uniform", **how)
    assert tuple(batch.frames.shape[-3:]) == want.shape
    reelfeed.process(wide(), "a.png", fn=lambda frames: frames, frames=slice(1), device=device)
    assert size_of(load("a.png")) == (384, 160)


@pytest.mark.parametrize("size", [(WIDTH, HEIGHT), (192, 160)])
def test_the_aspect_changes_part_way(size, device):
    first = video("square.h264", frames=2)
    second = video(f"wide{size[0]}.h264", filters="setsar=2", size=size, frames=2)
    Path("joined.h264").write_bytes(first.read_bytes() + second.read_bytes())
    run("joined.h264", "-o", "out", device=device)
    assert [size_of(f) for f in images("out")] == [(WIDTH, HEIGHT)] * 2 + [(2 * size[0], 160)] * 2
    assert numbers(images("out")) == [0, 1, 0, 1]


def test_frames_after_a_change_of_shape_are_fitted(device):
    parts = (video("square.h264", frames=2), video("tall.h264", size=(256, 320), frames=2))
    Path("joined.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    got = rgb("joined.h264", device=device)[2]
    (tall,) = ref.decode(parts[1], (256, 320), kr=0.299, kb=0.114)
    assert abs(got[:, 64:192] - ref.clamp(ref.resize(tall, 128, 160))).max() <= 0.65
    assert not got[:, :64].any()
    assert not got[:, 192:].any()


@pytest.mark.parametrize("ops", ["", "invert", "resize=160"])
def test_images_of_another_shape_are_fitted(ops, device):
    Path("in").mkdir()
    for n, size in enumerate([(WIDTH, HEIGHT), (100, 200), (512, 160), (512, 320)]):
        Image.new("RGB", size, (200, 100, 50)).save(f"in/{n}.png")
    want = np.zeros((4, HEIGHT, WIDTH, 3))
    colour = (55, 155, 205) if ops == "invert" else (200, 100, 50)
    want[0] = want[1, :, 88:168] = want[2, 40:120] = want[3] = colour
    assert np.array_equal(rgb("in", "--ops", ops, device=device), want)
    run("in", "-o", "a.mp4", "--ops", ops, "--crf", 5, device=device)
    # Only the chroma along the bars is blurred. Stretched pictures would be under 12 dB.
    assert psnr(ffmpeg_rgb("a.mp4"), want) > 35


def translucent():
    """Hidden on the left, opaque on the right, and a ramp between."""
    alpha = np.tile((2 * np.arange(WIDTH) - 128).clip(0, 255), (HEIGHT, 1))
    return Image.fromarray(np.dstack([picture(5), alpha]).astype(np.uint8))


def over_black(image):
    black = Image.new("RGBA", image.size, "black")
    return np.asarray(Image.alpha_composite(black, image.convert("RGBA")))[..., :3].astype(int)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.png", "RGBA", {}),
        ("a.png", "LA", {}),
        ("a.png", "P", {}),
        ("a.png", "RGB", {"transparency": (200, 40, 60)}),
        ("a.tif", "RGBA", {}),
        ("a.webp", "RGBA", {"lossless": True, "exact": True}),
        ("a.gif", "P", {"transparency": 1}),
    ],
)
def test_transparent_images_are_composited(name, mode, options, device):
    translucent().convert(mode).save(name, **options)
    with Image.open(name) as image:
        want = over_black(image)
        assert psnr(want, np.asarray(image.convert("RGBA"))[..., :3]) < 35
    assert abs(rgb(name, device=device)[0] - want).max() <= 1


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("prores.mov", "prores_ks", "yuva444p10le"),
        ("qtrle.mov", "qtrle", "argb"),
        ("png.mov", "png", "rgba64be"),
        ("ffv1.mkv", "ffv1", "yuva420p"),
        ("vp8.webm", "libvpx", "yuva420p"),
        ("vp9.webm", "libvpx-vp9", "yuva420p"),
    ],
)
def test_transparent_video_is_composited(name, codec, pixels, device):
    def make(path):
        translucent().save("in.png")
        more = ("-b:v", "5M", "-auto-alt-ref", 0) if "vpx" in codec else ()
        source = ("-loop", 1, "-i", "in.png", "-frames:v", 3)
        ffmpeg(*source, "-c:v", codec, "-pix_fmt", pixels, *more, path)

    if "vpx" in codec and b" libvpx " not in ffmpeg("-decoders").stdout:
        pytest.skip("this ffmpeg lacks libvpx")
    source = made_once(f"alpha_{name}", make)
    run(source, "-o", "a.mp4", "--crf", 5, device=device)
    for frames in (rgb(source, device=device), ffmpeg_rgb("a.mp4")):
        assert len(frames) == 3
        assert frames[:, :, :56].max() <= 3
        assert psnr(frames, over_black(translucent())) > 30


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("palette.mov", "rawvideo", "pal8"),
        ("grey.mov", "qtrle", "gray"),
        ("palette.avi", "rawvideo", "pal8"),
        ("padded.avi", "rawvideo", "bgra"),
    ],
)
def test_a_spare_byte_is_not_transparency(name, codec, pixels):
    zero = ("-vf", "format=bgra,lutrgb=a=0") if pixels == "bgra" else ()
    source = made(name, "-i", plain(), "-frames:v", 1, *zero, "-c:v", codec, "-pix_fmt", pixels)
    assert psnr(rgb(source), ffmpeg_rgb(source)) > 40


def interlaced(scan="tff"):
    """Upright stripes that move, so that the rows of each field are equal and the fields differ."""
    stripes = f"nullsrc=s={WIDTH}x{HEIGHT}:r=50:d=0.16,format=yuv420p"
    stripes += ",geq=128+80*sin((X+9*N)/6):128+30*sin((X+5*N)/7):128"
    weave = ("-vf", f"interlace={scan}:lowpass=0", "-flags", "+ildct+ilme")
    return made(f"{scan}.mp4", "-f", "lavfi", "-i", stripes, *weave, *X264, "-crf", 2)


def comb(frames):
    """About 50 for woven fields."""
    return abs(np.diff(np.int16(frames), axis=-3)).mean()


@pytest.mark.parametrize("scan", ["tff", "bff"])
def test_deinterlacing_keeps_the_first_field(scan, device):
    source = interlaced(scan)
    assert comb(rgb(source, device=device)) > 30
    raw = ffmpeg("-i", source, "-f", "rawvideo", "-").stdout
    planes = np.frombuffer(raw, np.uint8).reshape(4, -1, WIDTH)
    run(source, "-o", "a.mkv", "--codec", "ffv1", "--ops", "deinterlace", device=device)
    got = np.frombuffer(ffmpeg("-i", "a.mkv", "-f", "rawvideo", "-").stdout, np.uint8)
    luma, first = got.reshape(planes.shape)[:, :HEIGHT], int(scan == "bff")
    field = planes[:, first:HEIGHT:2].astype(float)
    assert np.array_equal(luma[:, first::2], field)
    assert (
        abs(luma[:, first + 1 : -1 : 2][:, :79] - (field[:, 1:] + field[:, :-1]) / 2).max() <= 0.5
    )
    assert stream("a.mkv")["field_order"] == "progressive"
    assert comb(rgb(source, "--ops", "deinterlace", device=device)) < 1


def test_deinterlacing_leaves_progressive_video_alone(device):
    got = rgb(plain(), "--ops", "deinterlace", device=device)
    assert np.array_equal(got, rgb(plain(), device=device))


@pytest.mark.parametrize(
    "ops", ["", "hflip,invert", "saturation=0.5", "crop=128x96+0+2", "resize=128x160"]
)
def test_fields_that_survive_stay_marked_and_apart(ops, device):
    run(interlaced(), "-o", "a.mp4", "--ops", ops, "--crf", 2, device=device)
    got = stream("a.mp4")
    assert got["field_order"] in ("tt", "tb")
    raw = ffmpeg("-i", "a.mp4", "-f", "rawvideo", "-").stdout
    planes = np.frombuffer(raw, np.uint8).reshape(4, -1)
    luma, blue, _ = np.split(planes, np.array([4, 5]) * planes.shape[1] // 6, axis=1)
    for plane, width, least in ((luma, got["width"], 30), (blue, got["width"] // 2, 5)):
        rows = plane.reshape(4, -1, width, 1)
        assert comb(rows) > least
        assert max(comb(rows[:, 0::2]), comb(rows[:, 1::2])) < 1


@pytest.mark.parametrize("ops", ["resize=120", "vflip", "crop=128x96+0+1", "rotate=90", "blur=0.3"])
def test_fields_that_would_mix_are_deinterlaced(ops, device):
    run(interlaced(), "-o", "a.mp4", "--ops", ops, "--crf", 2, device=device)
    got = stream("a.mp4")
    assert got["field_order"] == "progressive"
    frames = ffmpeg_rgb("a.mp4", (got["width"], got["height"]))
    assert comb(frames.swapaxes(1, 2) if "rotate" in ops else frames) < 1
    assert frames.std() > 50


def test_a_function_gets_whole_frames_for_a_video(device):
    reelfeed = pytest.importorskip("reelfeed")
    reelfeed.process(interlaced(), "a.mp4", fn=lambda frames: frames, crf=2, device=device)
    assert stream("a.mp4")["field_order"] == "progressive"
    assert comb(ffmpeg_rgb("a.mp4")) < 1
    assert comb(reelfeed.Video(interlaced(), ops="deinterlace", device=device)[:].numpy()) < 1
