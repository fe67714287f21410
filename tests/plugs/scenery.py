"""Videos with smooth colour, on which two decoders' pixels can be compared."""

import numpy as np
from support import X264, ffmpeg, made_once


def scenery(width=320, height=240, frames=48, codec=X264, extension="mp4"):
    """Each frame differs much from its neighbours, so a wrong frame fails any comparison."""

    def make(path):
        waves = ":".join(
            f"{plane}='128+{depth}*sin(X/{across}+Y/{down}+N*{speed})'"
            for plane, depth, across, down, speed in (
                ("lum", 70, 9, 13, 0.9),
                ("cb", 20, 40, 60, 0.5),
                ("cr", 20, 70, 30, 0.7),
            )
        )
        source = f"color=s={width}x{height}:r=24,format=yuv420p,geq={waves}"
        ffmpeg("-f", "lavfi", "-i", source, "-frames:v", frames, *codec, "-g", 12, path)

    return str(made_once(f"scenery-{width}x{height}-{frames}.{extension}", make))


def psnr(ours, theirs, peak=255):
    ours, theirs = (np.asarray(array, float) for array in (ours, theirs))
    assert ours.shape == theirs.shape
    return 10 * np.log10(peak**2 / max(np.mean((ours - theirs) ** 2), 1e-12))
