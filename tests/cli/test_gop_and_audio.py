"""`--gop` and `--no-audio`."""

import numpy as np
import pytest
from support import X264, complaint, ffmpeg_rgb, ffprobe, numbers, read_report, run, video
from written_video import needs, streams

SIZE = (64, 48)


def with_cut_and_sound():
    """It has a key frame every 12, and from frame 20 on it is inverted."""
    sound = ("-f", "lavfi", "-i", "sine=d=1:r=8000")
    cut = "negate=enable='gte(n,20)'"
    return video("cut_and_sound.mp4", *X264, frames=330, size=SIZE, filters=cut, inputs=sound)


def key_frames(file):
    packets = ffprobe(file, "packet=pts,flags", "-select_streams", "v")["packets"]
    shown = sorted(packets, key=lambda packet: packet["pts"])
    return [n for n, packet in enumerate(shown) if "K" in packet["flags"]], len(shown)


@pytest.mark.parametrize(
    ("codec", "flags"),
    [
        ("libx264", ("--preset", "veryfast")),
        ("libx264", ("--preset", "veryfast", "--fps", 45)),
        ("libx265", ("--preset", "superfast", "--frames", ":60")),
        ("libvpx-vp9", ("--preset", 8, "--frames", ":60")),
        ("mpeg4", ()),
    ],
)
def test_key_frames_are_at_every_multiple_and_nowhere_else(codec, flags):
    needs(codec)
    run(with_cut_and_sound(), "-o", "a.mp4", "--gop", 35, "--codec", codec, *flags, "--threads", 1)
    keys, frames = key_frames("a.mp4")
    assert keys == list(range(0, frames, 35))


def test_segments_hold_whole_gops_and_the_sound_can_be_left_out(device):
    flags = ("--gop", 7, "--no-audio", "--preset", "ultrafast", "--report", "r.json")
    run(with_cut_and_sound(), "-o", "a.mp4", *flags, device=device)
    assert sorted(task["first_frame"] for task in read_report("r.json")["tasks"]) == [0, 231]
    assert key_frames("a.mp4") == (list(range(0, 330, 7)), 330)
    frames = ffmpeg_rgb("a.mp4", SIZE)
    assert numbers(np.concatenate([frames[:20], 255 - frames[20:]])) == list(range(330))
    assert streams(with_cut_and_sound(), "a")
    assert not streams("a.mp4", "a")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("-o", "out", "--gop", 8), "are for video output"),
        (("-o", "out", "--no-audio"), "are for video output"),
        (("-o", "a.mp4", "--gop", 0), "--gop must be from 1"),
        (("-o", "a.mkv", "--gop", 8, "--codec", "ffv1"), "are all key frames"),
    ],
)
def test_wrong_usage(flags, cause):
    assert cause in complaint(run(with_cut_and_sound(), *flags, status=2))
