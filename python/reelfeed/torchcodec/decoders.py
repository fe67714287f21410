"""`VideoDecoder`."""

import bisect
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import torch

from .._arguments import choice, values
from .._compatibility import refuse_others
from .._peer_video import PeerVideo
from ..errors import Error, FrameIndexError, InputError, UsageError
from .audio import AudioDecoder as AudioDecoder
from .audio import AudioStreamMetadata as AudioStreamMetadata
from .frames import Frame, FrameBatch
from .mappings import mapped_frames
from .metadata import VideoStreamMetadata
from .sources import as_source
from .transforms import as_ops


@dataclass
class CpuFallbackStatus:
    """It is true if a decoder for a GPU works on the CPU, which is known after the first frame."""

    status_known: bool = False
    reason: str = ""

    def __bool__(self) -> bool:
        return bool(self.reason)

    def __str__(self) -> str:
        known = f"the CPU decodes: {self.reason}" if self else "no fallback to the CPU"
        return known if self.status_known else "unknown until a frame has been decoded"


class VideoDecoder:
    """Seeking is always exact, and reelfeed picks the number of threads."""

    def __init__(
        self,
        source: Any,
        *,
        stream_index: int | None = None,
        dimension_order: str = "NCHW",
        num_ffmpeg_threads: int = 1,
        device: str | torch.device | None = None,
        seek_mode: str = "exact",
        transforms: Sequence[Any] | None = None,
        output_dtype: torch.dtype | str = torch.uint8,
        custom_frame_mappings: Any = None,
        **others: object,
    ) -> None:
        dtypes = {"output_dtype": (torch.uint8, torch.float32, "auto")}
        given = others | {"output_dtype": output_dtype}
        refuse_others("VideoDecoder", given, only=dtypes)
        approximate = choice("seek_mode", seek_mode, ("exact", "approximate")) == 1
        if approximate and custom_frame_mappings is not None:
            raise UsageError('custom_frame_mappings cannot be given with seek_mode="approximate"')
        if num_ffmpeg_threads is None:
            raise UsageError("num_ffmpeg_threads must be a whole number")
        self._channels_first = choice("dimension_order", dimension_order, ("NCHW", "NHWC")) == 0
        source = as_source(source, by_ranges=True)
        try:
            # TorchCodec gives HDR video's code values.
            opened = PeerVideo(
                source, stream_index, device=device or torch.get_default_device(), hdr="keep"
            )
        except InputError as error:
            if str(error).endswith("has no video stream"):  # TorchCodec raises a ValueError.
                raise UsageError(str(error)) from None
            raise
        about = opened.metadata
        floats = output_dtype == torch.float32 or (output_dtype == "auto" and about.bit_depth > 8)
        self._video = opened.video(
            ops=as_ops(transforms or (), about.width, about.height),
            dtype="float32" if floats else "uint8",
        )
        self._ticks = self._video._video.ticks()
        self._tick = Fraction(*self._video._video.time_base())
        # AVI has no timestamps, and FFmpeg delays its frames by the few that are reordered.
        is_delayed = about.container == "avi" and self._seconds(self._ticks[0]) * about.fps < 4.5
        self._origin = self._ticks[0] if is_delayed else 0
        self._frames: Sequence[int] = range(about.frames)
        end = self._ticks[-1]
        if custom_frame_mappings is not None:
            self._frames, end = mapped_frames(custom_frame_mappings, self._ticks[:-1])
            seconds = self._seconds(end - self._ticks[self._frames[0]])
            count = len(self._frames)
            about = replace(about, frames=count, duration=seconds, fps=count / seconds)
        self._times = [
            self._seconds(tick - self._origin)
            for tick in (*(self._ticks[n] for n in self._frames), end)
        ]
        self._has_decoded = False
        self.stream_index = about.stream_index
        self.metadata = VideoStreamMetadata.of(about, self._times[0], self._times[-1], self._tick)

    @property
    def cpu_fallback(self) -> CpuFallbackStatus:
        on_gpu = self._video.device != "cpu"
        notes = self._video._video.notes() if on_gpu and self._has_decoded else []
        return CpuFallbackStatus(self._has_decoded or not on_gpu, "; ".join(notes))

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, key: int | slice) -> torch.Tensor:
        if isinstance(key, slice):
            return self.get_frames_in_range(key.start, key.stop, key.step).data
        if not isinstance(key, numbers.Integral):
            raise TypeError(f"a VideoDecoder takes an int or a slice, not {type(key)}")
        return self.get_frame_at(int(key)).data

    def get_frame_at(self, index: int) -> Frame:
        batch = self.get_frames_at([index if type(index) is float else int(index)])
        return Frame(batch.data[0], batch.pts_seconds.item(), batch.duration_seconds.item())

    def get_frames_at(self, indices: Any) -> FrameBatch:
        # As in TorchCodec, a tensor's fractions are cut off, and a list's are an error.
        given = values(indices.long() if isinstance(indices, torch.Tensor) else indices)
        if not all(isinstance(index, numbers.Integral) for index in given):
            raise Error("indices must be whole numbers; get_frames_played_at() takes seconds")
        if outside := [index for index in given if not -len(self) <= index < len(self)]:
            path = self._video.metadata.path
            raise FrameIndexError(f"{path}: has no frame {outside[0]}; it has {len(self)}")
        frames = [self._frames[index] for index in given]
        data = torch.from_dlpack(self._video[frames])
        self._has_decoded = True
        spans = [self._ticks[n : n + 2] for n in frames]
        return FrameBatch(
            data.permute(0, 3, 1, 2) if self._channels_first else data,
            _as_tensor([self._seconds(start - self._origin) for start, _ in spans]),
            _as_tensor([self._seconds(end - start) for start, end in spans]),
        )

    def get_frames_in_range(self, start: int, stop: int, step: int = 1) -> FrameBatch:
        frames = range(len(self))[start:stop:step]
        if frames.step < 0 or frames.stop < frames.start:
            raise Error(f"the frames from {start} to {stop} in steps of {step} go backwards")
        return self.get_frames_at(frames)

    def get_frame_played_at(self, seconds: float) -> Frame:
        return self.get_frame_at(self._played_at(seconds, FrameIndexError))

    def get_frames_played_at(self, seconds: Any) -> FrameBatch:
        return self.get_frames_at([self._played_at(float(t), Error) for t in values(seconds)])

    def get_frames_played_in_range(
        self, start_seconds: float, stop_seconds: float, fps: float | None = None
    ) -> FrameBatch:
        first = self._played_at(start_seconds, UsageError)
        if not start_seconds <= stop_seconds <= self._times[-1]:
            raise UsageError(f"stop_seconds must be from {start_seconds} to {self._times[-1]}")
        if start_seconds == stop_seconds:
            return self.get_frames_at([])
        if fps is None:
            return self.get_frames_at(range(first, bisect.bisect_left(self._times, stop_seconds)))
        if fps <= 0:
            raise Error("fps must be above 0")
        count = math.floor((stop_seconds - start_seconds) * fps + 0.5)
        times = [start_seconds + i * (1 / fps) for i in range(count)]
        data = self.get_frames_played_at(times).data
        return FrameBatch(data, _as_tensor(times), _as_tensor([1 / fps] * count))

    def get_all_frames(self, fps: float | None = None) -> FrameBatch:
        return self.get_frames_played_in_range(self._times[0], self._times[-1], fps)

    def _get_key_frame_indices(self) -> torch.Tensor:
        """TorchCodec's tutorials use this, despite its name."""
        keys = set(self._video.key_frames)
        return torch.tensor([i for i, n in enumerate(self._frames) if n in keys], device="cpu")

    def _seconds(self, ticks: int) -> float:
        return ticks * self._tick.numerator / self._tick.denominator

    def _played_at(self, seconds: float, error: type[Error]) -> int:
        begin, end = self._times[0], self._times[-1]
        if not begin <= seconds < end:
            raise error(f"{self._video.metadata.path}: {seconds} s is not from {begin} up to {end}")
        return bisect.bisect_right(self._times, seconds) - 1


def _as_tensor(times: list[float]) -> torch.Tensor:
    return torch.tensor(times, dtype=torch.float64, device="cpu")
