"""Looking into a written video with ffmpeg."""

import functools
import subprocess

import numpy as np
import pytest
from support import REELFEED, ffmpeg, ffprobe


@functools.cache
def _has(encoder):
    """It asks reelfeed, as that of a wheel has another FFmpeg than the system."""
    command = (REELFEED, "run", "missing.mp4", "-o", "a.mkv", "--codec", encoder, "--device", "cpu")
    error = subprocess.run(command, capture_output=True).stderr
    return b"has no video encoder" not in error and b"is not installed" not in error


def needs(*encoders):
    for encoder in encoders:
        if not _has(encoder):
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
