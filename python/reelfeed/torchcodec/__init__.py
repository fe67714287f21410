"""TorchCodec's video decoder over reelfeed's Video: put `reelfeed.` before it in the imports."""

from .. import __version__
from . import decoders, samplers, transforms
from .frames import AudioSamples, Frame, FrameBatch

__all__ = [
    "AudioSamples",
    "Frame",
    "FrameBatch",
    "__version__",
    "decoders",
    "samplers",
    "transforms",
]
