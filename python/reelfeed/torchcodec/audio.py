"""`AudioDecoder`."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import torch

from .. import _native
from .._audio_options import audio_options
from ..errors import Error, UsageError
from ..tensor import Tensor
from .frames import AudioSamples
from .sources import as_source


@dataclass
class AudioStreamMetadata:
    """The times come from the packets. The `_from_header` names give the same."""

    stream_index: int
    codec: str
    sample_rate: int
    num_channels: int
    sample_format: str
    bit_rate: float
    time_base: Fraction
    begin_stream_seconds: float
    duration_seconds: float
    media_type: str = "audio"

    @property
    def begin_stream_seconds_from_header(self) -> float:
        return self.begin_stream_seconds

    @property
    def duration_seconds_from_header(self) -> float:
        return self.duration_seconds


class AudioDecoder:
    """One audio stream of an audio file or a video. Times are on the file's own clock."""

    def __init__(
        self,
        source: Any,
        *,
        stream_index: int | None = None,
        sample_rate: int | None = None,
        num_channels: int | None = None,
    ) -> None:
        source = as_source(source, by_ranges=False)
        opened = _native.AudioFile.from_bytes if type(source) is bytes else _native.AudioFile.open
        self._file = opened(source, stream_index)
        index, codec, rate, channels, kind, bit_rate, tick, start, end = self._file.info()
        self.stream_index = index
        self.metadata = AudioStreamMetadata(
            index, codec, rate, channels, kind, bit_rate, Fraction(*tick), start, end - start
        )
        self._rate, self._channels, _ = audio_options(
            rate if sample_rate is None else sample_rate,
            channels if num_channels is None else num_channels,
            0,
        )

    def get_all_samples(self) -> AudioSamples:
        return self.get_samples_played_in_range()

    def get_samples_played_in_range(
        self, start_seconds: float = 0.0, stop_seconds: float | None = None
    ) -> AudioSamples:
        """The samples from the start up to the stop, as far as the stream has them."""
        stop = math.inf if stop_seconds is None else stop_seconds
        if not start_seconds <= stop:
            raise UsageError(f"Invalid start seconds: {start_seconds} is after the stop, {stop}")
        begin = self.metadata.begin_stream_seconds
        end = begin + self.metadata.duration_seconds
        if start_seconds == stop:
            return AudioSamples(torch.empty(self._channels, 0), float(stop), 0.0, self._rate)
        if start_seconds >= end or stop <= begin:
            raise Error(
                f"there are no samples from {start_seconds} to {stop} s; the stream has them from "
                f"{begin} to {end} s"
            )
        start = max(start_seconds, begin)
        first, last = (self._sample_at(time) for time in (start, min(stop, end)))
        data = self._file.read(first, last - first, self._rate, self._channels)
        seconds = (last - first) / self._rate
        return AudioSamples(torch.from_dlpack(Tensor(data)), float(start), seconds, self._rate)

    def _sample_at(self, seconds: float) -> int:
        """A time half way between two samples gives the later, however it was rounded."""
        return math.floor(seconds * self._rate + 0.5 + 1e-6)
