"""A picture whose reference never came is an error. Valid ways to leave pictures out are not."""

import re
from pathlib import Path

import numpy as np
import pytest
from fields import code, padded, unit
from kinds import B_FRAMES, OPEN_GOP, part, x265
from support import X264, complaint, ffmpeg, ffmpeg_rgb, numbers, rgb, run

SOURCES = {
    "p.h264": (*X264, "-bf", 0, "-refs", 3),
    "b.h264": (*B_FRAMES, "-refs", 3),
    "open.h264": OPEN_GOP,
    "temporal.h264": (*B_FRAMES, "-x264-params", "direct=temporal:weightp=0"),
    "b.hevc": x265(),
    "layers.hevc": x265(":temporal-layers=1"),
}
SIDE = 64


def units_of(name):
    data = part(f"references-{name}", *SOURCES[name]).read_bytes()
    return [nal.rstrip(b"\0") for nal in data.split(b"\0\0\1")[1:]]


def write(name, units):
    Path(name).write_bytes(b"".join(b"\0\0\0\1" + nal for nal in units))
    return name


def slices(name, units, reference):
    """The places of the slices, other than those of IDR and CRA pictures, of one kind."""
    if name.endswith("h264"):
        return [i for i, u in enumerate(units) if u[0] & 31 == 1 and (u[0] > 31) == reference]
    return [i for i, u in enumerate(units) if u[0] >> 1 < 10 and (u[0] >> 1 & 1) == reference]


@pytest.mark.parametrize("threads", [1, 8])
@pytest.mark.parametrize("lost", [0, 1, 2])
@pytest.mark.parametrize("name", SOURCES)
def test_a_lost_reference_picture(name, lost, threads, device):
    units = units_of(name)
    del units[slices(name, units, True)[lost]]
    done = run(write(name, units), "-o", "-", "--threads", threads, device=device, status=1)
    assert "a reference picture is missing" in complaint(done)


@pytest.mark.parametrize("name", [name for name in SOURCES if name != "p.h264"])
def test_pictures_that_nothing_refers_to_may_be_dropped(name, device):
    units = units_of(name)
    whole = rgb(write(name, units), device=device)
    dropped = slices(name, units, False)
    frames = rgb(write(name, [u for i, u in enumerate(units) if i not in dropped]), device=device)
    assert len(frames) == len(whole) - len(dropped) < len(whole)
    assert np.array_equal(frames, whole[numbers(frames)])


def test_the_leading_pictures_of_a_lost_cra_picture(device):
    units = units_of("b.hevc")
    units.remove(next(u for u in units if u[0] >> 1 == 21))
    done = run(write("a.hevc", units), "-o", "-", "--frames", "9:11", device=device, status=1)
    assert "a reference picture is missing" in complaint(done)


def test_a_lost_slice_of_hevc():
    data = part("references-slices.hevc", *x265(":slices=2:ctu=16:pools=2")).read_bytes()
    second = [m.start() for m in re.finditer(b"\0\0\1\2\1[\0-\x7f]", data)][1]
    Path("a.hevc").write_bytes(data[:second] + data[data.index(b"\0\0\1", second + 3) :])
    assert "is damaged" in complaint(run("a.hevc", "-o", "-", status=1))


def coded(frame_num, grey=None, takes=(), marks=(), idr=False):
    """An I-frame of one grey, or a P-frame that copies the first of its list. `takes` modifies
    that list, and `marks` are memory management control operations."""
    bits = code(0, 5 if grey is None else 7, 0) + f"{frame_num:04b}" + (code(0) if idr else "")
    if grey is None:
        bits += "0" + ("1" + code(*takes, 3) if takes else "0")
    bits += "00" if idr else "1" + code(*marks, 0) if marks else "0"
    bits += code(0, 1)
    blocks = (SIDE // 16) ** 2
    if grey is None:
        return unit(0x41, padded(bits + code(blocks) + "1"))
    samples = bytes([grey]) * 256 + b"\x80" * 128
    payload = b"".join(padded((bits if i == 0 else "") + code(25)) + samples for i in range(blocks))
    return unit(0x65 if idr else 0x41, payload + b"\x80")


def stream(pictures, gaps=False):
    """With room for three reference frames. Its IDR has the grey 40."""
    size = code(SIDE // 16 - 1, SIDE // 16 - 1)
    sequence = f"{77:08b}{30:016b}" + code(0, 0, 2, 3) + f"{gaps:d}" + size + "11001"
    settings = code(0, 0) + "00" + code(0, 0, 0) + "000" + code(0, 0, 0) + "1001"
    sets = [unit(0x67, padded(sequence)), unit(0x68, padded(settings))]
    return write("a.h264", [*sets, coded(0, 40, idr=True), *pictures])


KEEP_THE_IDR = (4, 1, 3, 0, 0)  # Allows one long-term frame, and makes the last frame that one.
FILLER = [coded(n % 16, 100) for n in range(2, 20)]
VALID = {
    "long_term": ([coded(1, 80, marks=KEEP_THE_IDR), *FILLER, coded(4, takes=(2, 0))], 40),
    "older_frame": ([coded(1, 80), coded(2, 120), coded(3, takes=(0, 2))], 40),
    "released_frame": ([coded(1, 80), coded(2, 120, marks=(1, 0)), coded(3, takes=(0, 2))], 40),
    "reset": ([coded(1, 80), coded(2, 120, marks=(5,)), coded(1)], 120),
    "wrapped": ([coded(1, 80), *FILLER[:14], coded(0, 160), coded(1, takes=(0, 1))], 100),
    "dropped_layer": ([coded(2, 80), coded(4, takes=(0, 1))], 80),
}
LACKING = {
    "long_term": [coded(1, 80), *FILLER, coded(4, takes=(2, 0))],
    "released_frame": [coded(1, 80), coded(2, 120, marks=(1, 1)), coded(3, takes=(0, 2))],
    "outside_the_window": [coded(1, 80), *FILLER[:2], coded(4, takes=(0, 3))],
    "dropped_layer": [coded(2, 80), coded(4, takes=(0, 0))],
    "gap": [coded(1, 80), coded(3)],
}


@pytest.mark.parametrize("name", VALID)
def test_valid_h264_reference_management(name, device):
    pictures, grey = VALID[name]
    path = stream(pictures, gaps=name == "dropped_layer")
    frames = rgb(path, size=(SIDE, SIDE), device=device).astype(int)
    assert abs(frames - ffmpeg_rgb(path, (SIDE, SIDE))).max() <= 1
    assert abs(frames[-1] - (grey - 16) * 255 / 219).max() <= 1


@pytest.mark.parametrize("name", LACKING)
def test_h264_that_names_a_frame_that_is_gone(name, device):
    path = stream(LACKING[name], gaps=name == "dropped_layer")
    assert "a reference picture is missing" in complaint(
        run(path, "-o", "-", device=device, status=1)
    )


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv422p10le", "gray"])
@pytest.mark.parametrize("kind", [1, 2, 3], ids=["md5", "crc", "checksum"])
def test_strict_checks_picture_hashes(kind, pixels, device):
    name = f"hash{kind}-{pixels}.hevc"
    size = (250, 154)  # The hash covers the margins that are cropped too.
    source = part(name, *x265(f":hash={kind}"), "-pix_fmt", pixels, frames=6, size=size)
    assert numbers(rgb(source, "--strict", size=size, device=device)) == list(range(6))
    data = bytearray(source.read_bytes())
    data[[m.end() for m in re.finditer(b"\0\0\1\x50\1\x84", data)][3] + 2] ^= 0x55
    Path(name).write_bytes(data)
    ffmpeg("-i", name, "-c", "copy", "-use_editlist", 0, "a.mp4")
    for path in (name, "a.mp4"):
        assert len(rgb(path, size=size, device=device)) == 6
        assert "is damaged" in complaint(run(path, "-o", "-", "--strict", device=device, status=1))
