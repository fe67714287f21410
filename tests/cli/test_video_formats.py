"""The pixel format, HDR metadata and fields of video output."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import (
    PQ,
    X264,
    colour_error,
    complaint,
    ffmpeg,
    ffmpeg_rgb,
    made,
    picture,
    plain,
    run,
    video,
)
from written_video import first_frame, needs, samples, stream

NOISE = "testsrc2=s=256x128:r=25:d=0.12,noise=alls=30,scale=out_range={},format={}"
DISPLAY = "G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"


def noise(pixels, colour_range="tv"):
    drawn = ("-f", "lavfi", "-i", NOISE.format(colour_range, pixels))
    return made(
        f"noise-{pixels}-{colour_range}.mkv", *drawn, "-c:v", "ffv1", "-color_range", colour_range
    )


@pytest.mark.parametrize(
    ("codec", "name", "pixels", "colour_range"),
    [
        ("ffv1", "out.mkv", "yuv422p10le", "tv"),
        ("ffv1", "out.mkv", "yuv420p", "pc"),
        ("ffv1", "out.mkv", "yuv411p", "tv"),
        ("ffv1", "out.mkv", "gbrp12le", "pc"),
        ("ffv1", "out.mkv", "bgr0", "pc"),
        ("ffv1", "out.mov", "gray16le", "pc"),
        ("libx264", "out.mp4", "yuv444p10le", "tv"),
        ("libx264", "out.mp4", "bgr0", "pc"),
        ("libx265", "out.mp4", "yuv422p12le", "pc"),
        ("libvpx-vp9", "out.webm", "yuv444p", "tv"),
        ("libaom-av1", "out.mkv", "yuv422p10le", "tv"),
        ("utvideo", "out.mkv", "yuv422p", "tv"),
        ("huffyuv", "out.mov", "bgr0", "pc"),
        ("magicyuv", "out.mkv", "yuv444p", "tv"),
        ("png", "out.mov", "gbrp16le", "pc"),
        ("qtrle", "out.mov", "bgr0", "pc"),
        ("rawvideo", "out.mkv", "yuv420p10le", "tv"),
        ("rawvideo", "out.mov", "yuv422p", "tv"),
    ],
)
def test_lossless_codec_gives_back_every_sample(codec, name, pixels, colour_range, device):
    needs(codec)
    source = noise(pixels, colour_range)
    lossless = ("--crf", 0) if codec.startswith("lib") else ()
    run(source, "-o", name, "--codec", codec, *lossless, device=device)
    # The fourth byte of bgr0 has no defined value.
    layout = {"bgr0": ("-pix_fmt", "rgb24"), "gbrp16le": ("-pix_fmt", "rgb48le")}.get(pixels, ())
    if (codec, name) == ("rawvideo", "out.mov"):
        layout = ("-pix_fmt", pixels)
    assert samples(name, *layout) == samples(source, *layout)
    if pixels.startswith("yuv"):
        assert first_frame(name).get("color_range", "tv") == colour_range


@pytest.mark.parametrize(
    ("codec", "name", "source", "written"),
    [
        ("prores", "out.mov", "yuv420p", "yuv422p10le"),
        ("prores_ks", "out.mkv", "yuv444p10le", "yuv444p12le"),  # As ProRes 4444 is decoded.
        ("dnxhr", "out.mov", "yuv420p", "yuv422p"),
        ("dnxhd", "out.mkv", "yuv422p10le", "yuv422p10le"),
        ("dnxhd", "out.mov", "yuv444p", "yuv444p10le"),
        ("v210", "out.mov", "yuv422p10le", "yuv422p10le"),
        ("cfhd", "out.mov", "yuv422p10le", "yuv422p10le"),
        ("speedhq", "out.mov", "yuv422p", "yuv422p"),
        ("huffyuv", "out.mkv", "yuv420p", "yuv422p"),
        ("png", "out.mp4", "yuv420p", "rgb24"),
        ("mjpeg", "out.mov", "yuv422p", "yuvj422p"),
        ("ffv1", "out.mov", "yuvj420p", "yuv420p10le"),  # QuickTime cannot state a full range.
    ],
)
def test_nearest_format_keeps_the_colours(codec, name, source, written):
    needs(codec.replace("dnxhr", "dnxhd"))
    convert = f"scale=out_color_matrix=bt709,format={source},setparams=colorspace=bt709"
    source = video(f"{source}.mp4", *X264, "-pix_fmt", source, frames=2, filters=convert)
    assert b"cannot keep" not in run(source, "-o", name, "--codec", codec).stderr
    assert stream(name)["pix_fmt"] == written
    assert colour_error(ffmpeg_rgb(name)) <= 7


@pytest.mark.parametrize("codec", ["vc2", "utvideo", "mjpeg"])
def test_codec_with_a_matrix_of_its_own_keeps_bt601_colours(codec):
    needs(codec)
    run(plain(), "-o", "out.mkv", "--codec", codec, "--frames", ":2")
    assert colour_error(ffmpeg_rgb("out.mkv")) <= 7


def test_container_that_would_make_the_codec_unreadable_is_refused():
    needs("qtrle")
    assert "use .mov" in complaint(run(plain(), "-o", "out.mkv", "--codec", "qtrle", status=2))


def test_what_the_codec_cannot_keep_is_reported():
    needs("utvideo")
    done = run(noise("yuv422p10le"), "-o", "out.mkv", "--codec", "utvideo")
    assert b"utvideo cannot keep the depth" in done.stderr


def test_colour_after_a_grey_image_is_never_lost():
    Path("in").mkdir()
    for number in range(5):
        image = Image.fromarray(picture(number))
        image.convert("RGB" if number == 1 else "L").save(f"in/{number}.png")
    run("in", "-o", "grey.mkv", "--codec", "ffv1", "--frames", "2:")
    assert stream("grey.mkv")["pix_fmt"] == "gray"
    run("in", "-o", "colour.mkv", "--codec", "ffv1", "--frames", ":2")
    assert (ffmpeg_rgb("colour.mkv")[1] == picture(1)).all()
    assert "has colour" in complaint(run("in", "-o", "all.mkv", "--codec", "ffv1", status=2))


def hdr10():
    needs("libx265")
    stated = f"log-level=none:master-display={DISPLAY}:max-cll=900,300"
    encode = ("-c:v", "libx265", "-x265-params", stated, "-pix_fmt", "yuv420p10le")
    return video("hdr10.mp4", *encode, frames=3, filters=PQ)


def light_levels(described):
    found = {
        key: value for side in described.get("side_data_list", []) for key, value in side.items()
    }
    keys = ("red_x", "green_y", "blue_x", "white_point_y", "max_luminance", "max_content")
    fractions = [str(found[key]).partition("/") for key in keys if key in found]
    return [int(num) / int(den or 1) for num, _, den in fractions]


@pytest.mark.parametrize(
    ("codec", "name", "in_bitstream"),
    [
        ("libx265", "out.mp4", "hevc"),
        ("libx264", "out.mkv", None),
        ("libsvtav1", "out.mkv", "obu"),
        ("libvpx-vp9", "out.webm", None),
        ("prores", "out.mov", None),
    ],
)
def test_ten_bits_stay_hdr_with_the_mastering_display(codec, name, in_bitstream, device):
    needs(codec)
    run(hdr10(), "-o", name, "--codec", codec, "--depth", 10, device=device)
    out = stream(name)
    assert out["pix_fmt"].endswith("p10le")
    assert (out["color_transfer"], out["color_primaries"]) == ("smpte2084", "bt2020")
    stated = pytest.approx([0.68, 0.69, 0.15, 0.329, 1000, 900], abs=1e-4)
    assert light_levels(out) == stated
    if in_bitstream:
        ffmpeg("-i", name, "-c", "copy", f"bare.{in_bitstream}")
        assert light_levels(first_frame(f"bare.{in_bitstream}")) == stated


@pytest.mark.parametrize("flags", [(), ("--depth", 10, "--ops", "tonemap")])
def test_tone_mapped_video_has_no_hdr_metadata(flags):
    run(hdr10(), "-o", "out.mkv", "--codec", "hevc", *flags)
    assert stream("out.mkv")["color_transfer"] == "bt709"
    assert light_levels(stream("out.mkv")) == light_levels(first_frame("out.mkv")) == []


def interlaced(scan):
    moving = f"testsrc2=s=256x128:r=50:d=0.32,scroll=h=0.02,interlace=scan={scan}:lowpass=0"
    fields = ("-flags", "+ildct+ilme", "-top", int(scan == "tff"))
    return made(f"woven-{scan}.mp4", "-f", "lavfi", "-i", moving, *X264, *fields)


def is_combed(file):
    rows = np.frombuffer(samples(file, "-pix_fmt", "gray"), np.uint8).reshape(-1, 256).astype(int)
    return abs(rows[1:] - rows[:-1]).mean() > abs(rows[2:] - rows[:-2]).mean()


@pytest.mark.parametrize(
    ("codec", "name", "scan"),
    [
        ("libx264", "out.mp4", "tff"),
        ("libx264", "out.mkv", "bff"),
        ("ffv1", "out.mkv", "bff"),
        ("prores", "out.mov", "bff"),
        ("v210", "out.mov", "tff"),
        ("mpeg2video", "out.mkv", "tff"),
    ],
)
def test_fields_are_kept_and_marked(codec, name, scan, device):
    needs(codec)
    run(interlaced(scan), "-o", name, "--codec", codec, device=device)
    assert stream(name)["field_order"][0] == scan[0]
    frame = first_frame(name)
    assert (frame["interlaced_frame"], frame["top_field_first"]) == (1, int(scan == "tff"))
    assert is_combed(name)


@pytest.mark.parametrize(
    ("codec", "flags"),
    [
        ("libx265", ()),
        ("mpeg4", ()),
        ("dnxhd", ()),
        ("libx264", ("--fps", 50)),
        ("libx264", ("--frames", "::2")),
        ("libx264", ("--ops", "resize=256x96")),
        ("libx264", ("--ops", "vflip")),
    ],
)
def test_fields_that_cannot_be_marked_are_deinterlaced(codec, flags):
    needs(codec)
    run(interlaced("tff"), "-o", "out.mkv", "--codec", codec, *flags)
    assert stream("out.mkv")["field_order"] == "progressive"
    assert not is_combed("out.mkv")


def test_sdr_after_hdr_is_never_tagged_as_hdr():
    needs("libx265")
    coded = ("-c:v", "libx265", "-x265-params", "log-level=none", "-pix_fmt", "yuv420p10le")
    hdr = video("joined_pq.ts", *coded, frames=4, filters=PQ)
    sdr = video("joined_sdr.ts", *coded, frames=4, filters="setparams=color_trc=bt709")
    Path("a.ts").write_bytes(hdr.read_bytes() + sdr.read_bytes())
    done = run("a.ts", "-o", "a.mp4", "--depth", 10, "--codec", "libx265", status=2)
    assert "frame 4: its transfer function" in complaint(done)


def test_jpeg_2000_keeps_the_colours_of_ten_bits():
    needs("jpeg2000")
    source = video("deep.mp4", *X264, "-pix_fmt", "yuv420p10le", frames=2)
    run(source, "-o", "a.mkv", "--codec", "jpeg2000")
    assert colour_error(ffmpeg_rgb("a.mkv")) < 12
