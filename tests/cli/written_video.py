"""Looking into a written video with ffmpeg."""

import functools

import numpy as np
import pytest
from support import call, ffmpeg, ffprobe


@functools.cache
def _encoders():
    return call("ffmpeg", "-v", "error", "-encoders").stdout.decode().split()


def needs(*encoders):
    for encoder in encoders:
        if encoder not in _encoders():
            pytest.skip(f"this FFmpeg has no {encoder}")


def streams(file, kind="v"):
    return ffprobe(file, "stream", "-select_streams", kind)["streams"]


def stream(file, kind="v"):
    return streams(file, kind)[0]


def first_frame(file):
    return ffprobe(file, "frame", "-select_streams", "v", "-read_intervals", "%+#8")["frames"][0]


def samples(file, *arguments):
    """Of all frames, in the pixel format that the decoder gives unless `arguments` name one."""
    raw = ("-fps_mode", "passthrough", "-c:v", "rawvideo", "-f", "rawvideo", "-")
    return ffmpeg("-i", file, *arguments, *raw).stdout


def frame_times(file):
    frames = ffprobe(file, "frame=pts_time", "-select_streams", "v")["frames"]
    return np.array([float(frame["pts_time"]) for frame in frames])
