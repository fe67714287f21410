"""What the tests of URLs share."""

import io
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from support import X264, made, video

reelfeed = pytest.importorskip("reelfeed", reason="this build has no Python package")

ODD_NAMES = ("a b.mp4", "a+b.mp4", "100%.mp4", "a%20day.mp4", "vidéo 動画.mp4", "a?b#c&d=e~(1).mp4")


def served(source, name):
    Path("www", name).parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(source, Path("www", name))


def noisy(name="noisy.mp4", *arguments):
    """120 frames with B-frames, in several times the bytes of an opening's first request."""
    usual = (*X264, "-preset", "ultrafast", "-g", 12, "-bf", 2, "-crf", 28, "-threads", 1)
    if name != "noisy.mp4" and "-x264-params" not in arguments:
        return made(name, "-i", noisy(), "-c", "copy", *arguments)
    return video(name, *usual, *arguments, frames=120, filters="noise=alls=12:allf=t")


def tar_of(members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as tar:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return content.getvalue()


def frames_of(source, which=slice(None), **options):
    return np.asarray(reelfeed.Video(source, device="cpu", **options)[which])


def epoch_of(inputs, device="cpu", **options):
    """The labels, frame numbers and pixels of each batch."""
    usual = {"sampling": "random", "sequence_length": 3, "batch_size": 2, "shuffle": True}
    with reelfeed.Loader(inputs, device=device, **usual | options) as loader:
        return [
            (
                batch.labels.tolist(),
                batch.frame_index.tolist(),
                np.asarray(batch.frames.cpu()).tobytes(),
            )
            for batch in loader
        ]


def bytes_of(*source, **options):
    return bytes(
        np.asarray(reelfeed.read(source[0] if len(source) == 1 else source, **options).result())
    )
