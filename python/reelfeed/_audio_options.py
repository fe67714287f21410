"""The arguments that say what sound becomes."""

from typing import Any

from ._arguments import whole
from .errors import UsageError


def audio_options(rate: object, channels: object, stream: object) -> tuple[int, int, int]:
    """The fields of the library's AudioOptions, in which 0 channels stand for None."""
    if isinstance(rate, bool):
        raise UsageError(f"sound needs a rate in samples a second, such as 16000, not {rate}")
    if isinstance(rate, float) and rate.is_integer():
        rate = int(rate)
    if channels == 0:
        raise UsageError("sound has 1 to 64 channels, not 0")
    return (
        whole("the rate of sound", rate, 31),
        0 if channels is None else whole("the number of channels", channels, 31),
        whole("the audio stream", stream, 31),
    )


def loader_audio_options(given: dict[str, Any]) -> dict[str, Any]:
    """The two fields of LoaderOptions, from a Loader's arguments."""
    duration = given["audio_duration"]
    if given["audio"] is None:
        for name, default in (
            ("audio_channels", None),
            ("audio_stream", 0),
            ("audio_duration", None),
        ):
            if given[name] != default:
                raise UsageError(f"{name} needs audio, the rate of the sound, such as audio=16000")
        return {"audio": None, "audio_duration": 0}
    if duration == 0:
        raise UsageError("audio_duration must be above 0, or None")
    options = audio_options(given["audio"], given["audio_channels"], given["audio_stream"])
    return {"audio": options, "audio_duration": duration or 0}
