"""The arguments that say what sound becomes."""

from ._arguments import whole
from .errors import UsageError


def audio_options(rate: object, channels: object, stream: object) -> tuple[int, int, int]:
    """The fields of the library's AudioOptions, in which 0 channels stand for None."""
    if isinstance(rate, float) and rate.is_integer():
        rate = int(rate)
    if channels == 0:
        raise UsageError("sound has 1 to 64 channels, not 0")
    return (
        whole("the rate of sound", rate, 31),
        0 if channels is None else whole("the number of channels", channels, 31),
        whole("the audio stream", stream, 31),
    )
