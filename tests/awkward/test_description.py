"""What the index learns of a stream: interlacing, colour, shape, rate, and what it refuses."""

import json
import re
import struct
import zlib
from fractions import Fraction
from pathlib import Path

import fields
import numpy as np
import pytest
from kinds import (
    AV1,
    B_FRAMES,
    CASES,
    COUNT,
    MPEG2,
    MPEG4,
    RAW_FIELDS,
    VP9,
    h264,
    hevc,
    part,
    x265,
)
from support import (
    X264,
    colour_error,
    complaint,
    ffmpeg,
    ffmpeg_rgb,
    ffprobe,
    numbers,
    reelfeed,
    rgb,
)

WOVEN = ("-flags", "+ildct+ilme")
PRORES = ("-c:v", "prores", "-pix_fmt", "yuv422p10le")


def probe(path):
    return json.loads(reelfeed("probe", "--json", path).stdout)[0]


@pytest.mark.parametrize("order", ["progressive", "top_first", "bottom_first"])
@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("h264.mp4", X264),
        ("h264.ts", X264),
        ("h264.mkv", X264),
        ("mpeg2.mpg", MPEG2),
        ("mpeg4.avi", MPEG4),
        ("prores.mov", PRORES),
        ("ffv1.mkv", ("-c:v", "ffv1")),
        ("hevc.ts", None),
    ],
)
def test_field_order(name, codec, order):
    short = {"progressive": "prog", "top_first": "tff", "bottom_first": "bff"}[order]
    if codec is None:
        codec = x265("" if short == "prog" else f":interlace={short}")
    elif short != "prog":
        codec = (*codec, *WOVEN, "-top", int(short == "tff"))
    path = part(f"{short}-{name}", *codec, frames=4, filters=f"setfield={short}")
    info = probe(path)
    assert (info["interlaced"], info["field_order"]) == (short != "prog", order)


def test_probe_tells_of_single_fields():
    assert b"interlaced (top field first)" in reelfeed("probe", RAW_FIELDS.path()).stdout


@pytest.mark.parametrize("option", ["fake-interlaced=1", "pic-struct=1"])
def test_progressive_h264_that_names_fields(option):
    path = part(f"{option[:3]}.ts", *X264, "-x264-params", option, frames=4)
    assert not probe(path)["interlaced"]


@pytest.mark.parametrize(
    ("name", "codec"),
    [("h264.ts", X264), ("raw.hevc", x265()), ("mpeg2.mpg", MPEG2), ("raw.m4v", MPEG4)],
)
def test_pixel_aspect_of_the_bitstream(name, codec):
    path = part(f"aspect-{name}", *codec, frames=2, filters="setdar=16/9")
    assert probe(path)["pixel_aspect"] == pytest.approx(16 / 9 * 160 / 256)


@pytest.mark.parametrize("container", ["mkv", "mp4"])
@pytest.mark.parametrize(
    ("name", "codec"),
    [("h264", X264), ("hevc", x265()), ("vp9", VP9), ("av1", AV1), ("mpeg4", MPEG4)],
)
def test_colour_that_only_the_container_states(name, codec, container, device):
    # Video of this size with no tag is taken for BT.601.
    untagged = part(f"untagged-{name}.mkv", *codec, filters="scale=out_color_matrix=bt709")
    tags = ("-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709")
    ffmpeg("-i", untagged, "-c", "copy", *tags, path := f"tagged.{container}")
    assert probe(path)["transfer"] == "bt709"
    assert colour_error(rgb(path, "--threads", 3, device=device)) <= 8


def test_dolby_vision_5_is_refused_by_its_record():
    def with_record(profile, compatibility):
        data = bytearray(hevc().read_bytes())
        config = data.rindex(b"hvcC") - 4
        end = config + struct.unpack_from(">I", data, config)[0]
        for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"hev1"):
            box = data.rindex(name, 0, config) - 4
            struct.pack_into(">I", data, box, struct.unpack_from(">I", data, box)[0] + 32)
        record = (1, 0, profile << 9 | 0b1101, compatibility << 4)
        data[end:end] = struct.pack(">I4sBBHB19x", 32, b"dvcC", *record)
        Path("a.mp4").write_bytes(data)
        return "a.mp4"

    assert "Dolby Vision profile 5" in complaint(reelfeed("probe", with_record(5, 0), status=1))
    assert probe(with_record(8, 4))["frames"] == COUNT  # As phones record it.


def test_dolby_vision_5_is_refused_by_its_rpu():
    def with_rpu(rpu_profile):
        rpu = bytes([62 << 1, 1, 25, 8, 9, rpu_profile << 3, 0x40, 0x80])
        Path("a.hevc").write_bytes(part("raw.hevc", *x265()).read_bytes() + b"\0\0\1" + rpu)
        return "a.hevc"

    assert "Dolby Vision profile 5" in complaint(reelfeed("probe", with_rpu(0), status=1))
    assert probe(with_rpu(1))["frames"] == COUNT


@pytest.mark.parametrize("rate", ["25", "30000/1001"])
@pytest.mark.parametrize(
    ("name", "codec"), [("mpeg4", MPEG4), ("h264", B_FRAMES), ("mjpeg", ("-c:v", "mjpeg"))]
)
def test_the_rate_of_a_copied_avi(name, codec, rate):
    ffmpeg("-f", "lavfi", "-i", f"testsrc2=s=64x48:r={rate}", "-frames:v", 10, *codec, "a.mp4")
    # FFmpeg 5 doubles the rate unasked, and FFmpeg 7 would round the times to 1/600 s.
    ffmpeg("-i", "a.mp4", "-c", "copy", "-r", 2 * Fraction(rate), f"{name}.avi")
    info = probe(f"{name}.avi")
    assert (info["frames"], info["variable_rate"]) == (10, False)
    assert info["fps"] == pytest.approx(probe("a.mp4")["fps"], rel=1e-4)


@pytest.mark.parametrize(
    ("name", "known", "unknown"),
    [
        ("a.avi", b"FMP4", b"QQQ7"),
        ("a.mov", b"mp4v", b"qqq7"),
        ("a.mkv", b"V_MPEG4/ISO/ASP", b"V_SOMETHING/NEW"),
    ],
)
def test_an_unknown_codec_is_named_by_its_tag(name, known, unknown):
    data = part(f"known-{name}", *MPEG4, frames=2).read_bytes()
    # Else FFmpeg would know the codec by its descriptor or its start codes.
    data = data.replace(b"esds", b"free").replace(b"\0\0\1\xb6", b"abcd")
    Path(name).write_bytes(data.replace(known, unknown))
    assert unknown.decode() in complaint(reelfeed("probe", name, status=1))


def test_film_grain_sei_is_not_applied(device):
    """NVDEC cannot apply it, and a frame must not depend on its decoder."""
    bits = "000000" + "0010" + "100" + f"{0:08b}{2:03b}{0:08b}{255:08b}"
    body = fields.padded(bits + fields.code(399, 15, 15, 1) + "1")
    sei = b"\0\0\1" + fields.unit(6, bytes([19, len(body)]) + body + b"\x80")
    clean = part("one_slice.h264", *X264, "-threads", 1)
    data = re.sub(b"\0\0\1[\x65\x41\x01]", lambda m: sei + m[0], clean.read_bytes())
    Path("grain.h264").write_bytes(data)
    assert not np.array_equal(ffmpeg_rgb("grain.h264"), ffmpeg_rgb(clean))
    assert np.array_equal(rgb("grain.h264", device=device), rgb(clean, device=device))


@pytest.mark.parametrize("container", ["hevc", "mp4", "mkv", "ts"])
def test_hevc_that_drops_the_pictures_before_an_idr(container, device):
    data = bytearray(part(f"closed.{container}", *x265(":open-gop=0")).read_bytes())
    lead = b"\0\0\1" if container in ("hevc", "ts") else b"\0\0.."
    for idr in list(re.finditer(lead + b"[\x26\x28]\x01[\xac-\xaf]", data, re.DOTALL))[1:]:
        data[idr.end() - 1] |= 64  # no_output_of_prior_pics_flag
    Path(path := f"dropping.{container}").write_bytes(data)
    want = numbers(ffmpeg_rgb(path))
    assert len(want) < COUNT
    assert probe(path)["frames"] == len(want)
    assert numbers(rgb(path, "--threads", 3, device=device)) == want
    assert numbers(rgb(path, "--frames", "9::5", device=device)) == want[9::5]


def test_the_resized_av1_case_changes_its_size_between_key_frames():
    (case,) = (case for case in CASES if case.name == "resized_av1.mkv")
    frames = ffprobe(case.path(), "frame=width,key_frame")["frames"]
    assert frames[1]["width"] < frames[0]["width"]
    assert not frames[1]["key_frame"]


def test_an_index_cache_of_version_1_is_made_anew():
    package = pytest.importorskip("reelfeed", reason="this build has no Python package")

    def frames():
        loader = package.Loader([h264()], sequence_length=COUNT, index_cache="cache", device="cpu")
        return numbers(next(iter(loader)).frames.numpy()[0])

    def varint(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)

    frames()
    (entry,) = Path("cache").rglob("*.index")
    status = h264().stat()
    key = f"{h264()}\n0 0 {status.st_size} {status.st_mtime_ns}".encode()
    # As release f9ceba1 wrote an index of three frames.
    body = b"".join(varint(2 * value) for value in (len(key), *key)) + bytes.fromhex(
        "0200000000000008d001646c68000000020000020000000000000000800ad00500100000000404040000808080"
        "f007000000023c0202040290030000010001000006000200020202040204040000040408000204060000"
    )
    entry.write_bytes(b"reelfeed-index 1\n%08x" % zlib.crc32(body) + body)
    assert frames() == list(range(COUNT))
    assert entry.read_bytes().startswith(b"reelfeed-index 5\n")


@pytest.mark.parametrize("name", ["square.mp4", "square.mkv"])
def test_a_container_that_states_square_pixels_overrides_the_bitstream(name):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=128x96:d=0.1,setsar=2", *X264, "wide.mp4")
    ffmpeg("-i", "wide.mp4", "-c", "copy", "-aspect", "4:3", name)
    reelfeed("run", name, "-o", "a.png", "--frames", ":1", "--device", "cpu")
    assert ffprobe("a.png", "stream=width")["streams"][0]["width"] == 128


def test_the_rate_of_an_avi_whose_sound_begins_first():
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=128x96:r=30000/1001:d=1.6", *MPEG4, "-bf", 0, "a.mkv")
    copy = ("-c:v", "copy", "-r", "60000/1001")
    ffmpeg("-i", "a.mkv", "-f", "lavfi", "-i", "sine=d=1.6", *copy, "a.avi")
    described = json.loads(reelfeed("probe", "a.avi", "--json").stdout)
    assert described[0]["fps"] == pytest.approx(30000 / 1001)
