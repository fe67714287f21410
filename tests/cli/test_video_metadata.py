"""Closed captions, the timecode and HDR10+ in video output, as ffmpeg reads them."""

import json
import re
from pathlib import Path

import pytest
from support import PQ, X264, call, ffmpeg, ffprobe, run, video
from written_video import needs, stream

COUNT = 30
SMALL = (64, 48)
X265 = ("-c:v", "libx265", "-x265-params", "log-level=none:bframes=0:pools=1")


def with_messages(name, options, slices, unit):
    """Puts `unit(n)` before the first slice of frame n, in a stream without B-frames."""
    data = video(name, *options, frames=COUNT, size=SMALL).read_bytes()
    numbers = iter(range(COUNT))
    Path(name).write_bytes(
        re.sub(b"(?=\0\0\1" + slices + b")", lambda _: unit(next(numbers)), data)
    )
    return name


def pair(n):
    return bytes([0xFC, 0x40 + n, 0x20])


def captioned(name):
    def user_data(n):
        return b"\0\0\1\xb2" + (
            b"CC\1\xf8\x82\xff" + pair(n)[1:] + b"\xfe\x80\x80"
            if name == "dvd.vob"
            else b"GA94\3\x41\xff" + pair(n) + b"\xff"
        )

    raw = with_messages("cc.m2v", ("-c:v", "mpeg2video"), b"\1", user_data)
    ffmpeg("-fflags", "+genpts", "-i", raw, *(X264 if "h264" in name else ("-c", "copy")), name)
    return name


def captions_of(file):
    """The first field's bytes of each frame."""
    shown = ("-of", "json", "-show_entries", "packet=data", "-show_data", "-select_streams", "s")
    done = call("ffprobe", "-v", "error", *shown, "-f", "lavfi", f"movie={file}[out0+subcc]")
    found = json.loads(done.stdout)["packets"]
    frames = [bytes.fromhex("".join(row[10:50] for row in p["data"].splitlines())) for p in found]
    return [b"".join(re.findall(b"\xfc..", frame, re.DOTALL)) for frame in frames]


@pytest.mark.parametrize(
    ("source", "output", "codec"),
    [
        ("h264.mp4", "a.mp4", "h264"),
        ("h264.ts", "a.mkv", "hevc"),
        ("mpeg2.ts", "a.mov", "h264"),
        ("dvd.vob", "a.mkv", "mpeg2video"),
    ],
)
def test_closed_captions_stay_with_their_frames(source, output, codec, device):
    needs({"hevc": "libx265", "h264": "libx264"}.get(codec, codec))
    assert captions_of(captioned(source)) == [pair(n) for n in range(COUNT)]
    run(source, "-o", output, "--codec", codec, "--frames", "14:27", device=device)
    assert captions_of(output) == [pair(n) for n in range(14, 27)]


def test_captions_are_neither_dropped_nor_repeated_with_their_frames():
    source = captioned("h264.mp4")
    for fps, count in ((10, 28), (50, COUNT)):
        run(source, "-o", f"{fps}.mp4", "--fps", fps)
        assert b"".join(captions_of(f"{fps}.mp4")) == b"".join(map(pair, range(count)))
    assert b"captions are left out" in run(source, "-o", "a.mkv", "--codec", "ffv1").stderr


def test_hdr10_plus_is_kept_while_it_describes_the_picture():
    def sei(n):
        # One window, 400 nits, three maxima, the average n + 1, and nothing optional.
        bits = f"01{400:027b}0" + 3 * f"{0x1FFFF:017b}" + f"{0x1FF00 + n:017b}{0:018b}"
        body = b"\xb5\0\x3c\0\1\4\1" + int(bits + "0000", 2).to_bytes(15, "big")
        escaped = re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", body)
        return b"\0\0\1\x4e\1\4" + bytes([len(body)]) + escaped + b"\x80"

    def averages(file):
        sides = (s for f in ffprobe(file, "frame")["frames"] for s in f.get("side_data_list", []))
        return [side["average_maxrgb"] for side in sides if "average_maxrgb" in side]

    needs("libx265")
    pq = (*X265, "-pix_fmt", "yuv420p10le", "-vf", PQ)
    source = with_messages("plus.hevc", pq, b"[\0-\x2a]\1", sei)
    assert len(set(averages(source))) == COUNT
    hdr = (source, "--codec", "hevc", "--depth", 10, "--frames", "3::2", "--ops")
    run(*hdr, "hflip", "-o", "a.mp4")
    assert averages("a.mp4") == averages(source)[3::2]
    assert b"HDR10+ metadata is left out" in run(*hdr, "invert", "-o", "b.mp4").stderr
    run(source, "-o", "sdr.mp4", "--codec", "hevc")
    assert averages("b.mp4") == averages("sdr.mp4") == []


@pytest.mark.parametrize(
    ("rate", "first", "flags", "output", "wanted"),
    [
        ("25", "10:00:00:20", (), "a.mov", "10:00:00:20"),
        ("30000/1001", "00:00:59;25", ("--frames", "7:"), "a.mp4", "00:01:00;04"),
        ("30000/1001", "01:00:00;02", ("--fps", 30), "a.mp4", "01:00:00:02"),
        ("60000/1001", "01:00:00;08", ("--fps", "30000/1001"), "a.mp4", "01:00:00;04"),
        ("50", "01:02:03:40", ("--fps", 25), "a.mkv", "01:02:03:20"),
    ],
)
def test_the_timecode_is_that_of_the_first_frame(rate, first, flags, output, wanted):
    ffmpeg("-f", "lavfi", "-i", f"color=s=64x48:r={rate}:d=0.5", "-timecode", first, "in.mov")
    run("in.mov", "-o", output, *flags)
    assert {key.lower(): tag for key, tag in stream(output)["tags"].items()}["timecode"] == wanted
