"""A damaged key frame is damage. It is not a start inside a GOP, and it renumbers nothing."""

import functools
import re
from pathlib import Path

import pytest
from kinds import AV1, B_FRAMES, MPEG2, MPEG4, OPEN_GOP, VP9, VPX, inside_a_group, part, x265
from support import complaint, ffmpeg, ffprobe, images, numbers, rgb, run

COUNT = 48
SOURCES = {
    "h264.mp4": B_FRAMES,
    "open.mp4": OPEN_GOP,
    "h264.mkv": B_FRAMES,
    "h264.flv": B_FRAMES,
    "h264.avi": B_FRAMES,
    "h264.ts": B_FRAMES,
    "open.m2ts": OPEN_GOP,
    "hevc.mp4": x265(),
    "hevc.mkv": x265(),
    "hevc.ts": x265(":info=0"),
    "vp8.webm": ("-c:v", "libvpx", *VPX),
    "vp9.webm": VP9,
    "vp9.mp4": VP9,
    "vp9.ivf": VP9,
    "av1.mkv": AV1,
    "av1.mp4": AV1,
    "mpeg2.ts": MPEG2,
    "mpeg2.mkv": MPEG2,
    "mpeg2.mov": MPEG2,
    "mpeg4.avi": MPEG4,
    "mpeg4.mp4": MPEG4,
    "mjpeg.avi": ("-c:v", "mjpeg", "-q:v", 3, "-pix_fmt", "yuvj420p"),
}
WITHOUT_TABLES = {
    "raw.h264": B_FRAMES,
    "raw.m2v": MPEG2,
    "mpeg2.mpg": MPEG2,
    "wmv2.wmv": ("-c:v", "wmv2", "-q:v", 2),
    "theora.ogv": ("-c:v", "libtheora", "-q:v", 8),
}


def source(name):
    return part(f"keys-{name}", *(SOURCES | WITHOUT_TABLES)[name], frames=COUNT)


@functools.cache
def payloads(name):
    return ffmpeg("-i", source(name), "-map", 0, "-c", "copy", "-f", "data", "-").stdout


def damage(name, key, how):
    """Zeroes the `payload` of the first or the second key frame, or the `start` of its packet."""
    data = bytearray(source(name).read_bytes())
    packets = ffprobe(source(name), "packet=pos,size,flags")["packets"]
    number = [i for i, packet in enumerate(packets) if "K" in packet["flags"]][key]
    first, size = (int(packets[number][field]) for field in ("pos", "size"))
    if how == "start":
        size = size * 3 // 4
    elif name.endswith("ts"):
        stride = 192 if name.endswith("m2ts") else 188
        pids = (b"\x41\0", b"\1\0", b"\x50\x11", b"\x10\x11")  # Of ffmpeg's video, TS and M2TS.
        # The transport packets keep their headers, and the first keeps the PES header.
        for at in range(first + stride - 188, int(packets[number + 1]["pos"]), stride):
            payload = at + (5 + data[at + 4] if data[at + 3] & 32 else 4)
            payload += 9 + data[payload + 8] if data[at + 1] & 64 else 0
            if data[at + 1 : at + 3] in pids:
                data[payload : at + 188] = bytes(at + 188 - payload)
        size = 0
    else:
        offset = sum(int(packet["size"]) for packet in packets[:number])
        first = data.index(payloads(name)[offset : offset + size], first)
    data[first : first + size] = bytes(size)
    Path(name).write_bytes(data)
    return name


@pytest.mark.parametrize("how", ["payload", "start"])
@pytest.mark.parametrize("key", [0, 1], ids=["first", "second"])
@pytest.mark.parametrize("name", SOURCES)
def test_a_damaged_key_frame(name, key, how, device):
    if (name, how) == ("vp9.ivf", "start"):
        pytest.skip("IVF cannot be read past a destroyed frame header")
    check_kept_frames(damage(name, key, how), 12 + 12 * key, device)


@pytest.mark.parametrize("name", WITHOUT_TABLES)
def test_a_first_key_frame_that_the_demuxer_passes_over(name, device):
    check_kept_frames(damage(name, 0, "start"), 12, device)


@pytest.mark.parametrize(
    ("name", "key", "offset", "size"),
    [
        ("hevc.mp4", 0, 4, 2),
        ("hevc.mp4", 1, 4, 2),
        ("h264.mp4", 1, 4, 2),
        *((name, 0, 4, 8) for name in ("h264.ts", "hevc.ts", "mpeg2.ts")),
        ("mpeg2.ts", 0, 30, 64),
        ("raw.h264", 0, 0, None),
    ],
)
def test_a_few_bytes_at_the_start_of_a_key_frame(name, key, offset, size):
    data = bytearray(source(name).read_bytes())
    packets = ffprobe(source(name), "packet=pos,size,flags")["packets"]
    packet = [packet for packet in packets if "K" in packet["flags"]][key]
    first, size = int(packet["pos"]) + offset, size or int(packet["size"])
    data[first : first + size] = bytes(size)
    Path(name).write_bytes(data)
    assert f"{name}: " in complaint(run(name, "-o", "-", status=1))
    if name.endswith("mp4"):
        check_kept_frames(name, 12 + 12 * key, "cpu")


@pytest.mark.parametrize(("key", "offset"), [(0, 4), (1, 4), (0, 0)])
def test_a_destroyed_pes_header_in_a_program_stream(key, offset):
    data = bytearray(source("mpeg2.mpg").read_bytes())
    sequence_header = [m.start() for m in re.finditer(b"\0\0\1\xb3", data)][key]
    first = data.rindex(b"\0\0\1\xe0", 0, sequence_header) + offset
    data[first : first + 8] = bytes(8)
    Path("a.mpg").write_bytes(data)
    check_kept_frames("a.mpg", 12 + 12 * key, "cpu")


@pytest.mark.parametrize("name", ["wmv2.wmv", "mpeg4.nut"])
def test_a_first_packet_that_is_flagged_as_a_key_frame_and_gives_none(name):
    ffmpeg("-i", source("h264.mp4"), "-c:v", Path(name).stem, "-g", 12, name)
    first = ffmpeg("-i", name, "-map", 0, "-c", "copy", "-f", "data", "-").stdout[:512]
    Path(name).write_bytes(Path(name).read_bytes().replace(first, bytes(512), 1))
    assert "its first key frame is damaged" in complaint(run(name, "-o", "-", status=1))


def check_kept_frames(name, next_key, device):
    assert f"{name}: " in complaint(run(name, "-o", "-", device=device, status=1))
    run(name, "-o", "out", "--keep-going", device=device, status=3)
    kept = [int(file.stem[6:]) for file in sorted(Path("out").glob("*.jpg"))]
    assert numbers(images("out")) == kept
    # A container may be unreadable up to its next cluster or page.
    assert set(kept) >= set(range(next_key + 12, COUNT))


@pytest.mark.parametrize("name", ["h264.mp4", "hevc.mkv", "mpeg2.ts"])
def test_strict_refuses_it_too(name, device):
    done = run(damage(name, 0, "payload"), "-o", "-", "--strict", device=device, status=1)
    assert "damaged" in complaint(done)
    assert done.stdout == b""


@pytest.mark.parametrize("name", [n for n in SOURCES if not n.startswith(("mjpeg", "open.mp4"))])
def test_a_stream_that_was_cut_inside_a_gop_is_whole(name):
    if name.endswith("ts"):
        inside_a_group(lambda: source(name), 4)(Path(name))
    else:
        drop = ("-bsf:v", r"noise=drop=lt(n\,4)", "-avoid_negative_ts", "make_zero")
        ffmpeg("-i", source(name), "-c", "copy", *drop, name)
    assert numbers(rgb(name, "--strict")) == list(range(12, COUNT))


@pytest.mark.parametrize("name", ["raw.h264", "raw.m2v", "mpeg2.mpg"])
def test_a_stream_that_was_cut_at_any_byte_is_whole(name):
    Path(name).write_bytes(source(name).read_bytes()[3001:])
    assert numbers(rgb(name, "--strict")) == list(range(12, COUNT))


def test_an_edit_list_may_hide_the_key_frame_of_mpeg4():
    ffmpeg("-ss", 0.5, "-i", source("mpeg4.mp4"), "-c", "copy", "a.mp4")
    assert numbers(rgb("a.mp4", "--strict")) == list(range(15, COUNT))
