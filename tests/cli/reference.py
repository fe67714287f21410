"""What the pixels should be, in floating point, from ffmpeg's planes, SciPy and Pillow."""

import numpy as np
from PIL import Image
from scipy import ndimage
from support import ffmpeg


def decode(video, size, count=1, kr=0.2126, kb=0.0722):
    """Limited-range 4:2:0 with chroma on the left, as RGB that is neither clamped nor rounded."""
    width, height = size
    raw = ffmpeg("-i", video, "-fps_mode", "passthrough", "-frames:v", count, "-f", "rawvideo", "-")
    rows, columns = np.mgrid[:height, :width]
    where = [(rows - 0.5) / 2, columns / 2]
    frames = []
    for samples in np.frombuffer(raw.stdout, np.uint8).reshape(count, -1).astype(float):
        y = (samples[: width * height].reshape(height, width) - 16) / 219
        chroma = (samples[width * height :].reshape(2, height // 2, width // 2) - 128) / 224
        pb, pr = (ndimage.map_coordinates(c, where, order=1, mode="nearest") for c in chroma)
        r, b = y + 2 * (1 - kr) * pr, y + 2 * (1 - kb) * pb
        frames.append(255 * np.dstack([r, (y - kr * r - kb * b) / (1 - kr - kb), b]))
    return frames


def clamp(x):
    return np.clip(x, 0, 255)


def resize(x, width, height):
    planes = (Image.fromarray(np.float32(x[..., c])) for c in range(3))
    return np.dstack([np.asarray(p.resize((width, height), Image.BILINEAR)) for p in planes])


def blur(x, sigma):
    return ndimage.gaussian_filter(clamp(x), (sigma, sigma, 0), mode="nearest")


def sharpen(x, amount):
    return clamp(x) + amount * (clamp(x) - blur(x, 1))


def gamma(x, value):
    return 255 * (clamp(x) / 255) ** (1 / value)


def by_pillow(change):
    """Applies a function of a Pillow image to rounded RGB."""

    def apply(x):
        return np.asarray(change(Image.fromarray(np.uint8(np.rint(clamp(x))))).convert("RGB"))

    return apply
