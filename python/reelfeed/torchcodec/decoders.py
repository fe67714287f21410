"""`VideoDecoder`."""

import bisect
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import torch

from .._arguments import choice, values
from .._compatibility import refuse_others
from ..errors import Error, FrameIndexError, UsageError
from ..video import Video
from .frames import Frame, FrameBatch
from .transforms import as_ops


@dataclass
class VideoStreamMetadata:
    """All of it comes from the packets. The `_from_header` names give the same."""

    width: int
    height: int
    codec: str
    stream_index: int
    num_frames: int
    average_fps: float
    duration_seconds: float
    begin_stream_seconds: float
    end_stream_seconds: float
    time_base: Fraction
    pixel_aspect_ratio: Fraction
    rotation: float | None
    color_primaries: str | None
    color_transfer_characteristic: str | None
    media_type: str = "video"

    def __getattr__(self, name: str) -> Any:
        plain = name.removesuffix("_from_header").removesuffix("_from_content")
        if plain == name:
            raise AttributeError(f"reelfeed.torchcodec's metadata has no {name}")
        return getattr(self, plain)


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
        **others: object,
    ) -> None:
        only: dict[str, Any] = {"custom_frame_mappings": (None,)}
        only["output_dtype"] = (torch.uint8, torch.float32, "auto")
        refuse_others("VideoDecoder", others | {"output_dtype": output_dtype}, only=only)
        choice("seek_mode", seek_mode, ("exact", "approximate"))
        self._channels_first = choice("dimension_order", dimension_order, ("NCHW", "NHWC")) == 0
        if isinstance(source, torch.Tensor):
            source = bytes(source.tolist())
        elif hasattr(source, "read"):
            source.seek(0)
            source = source.read()
        elif not isinstance(source, bytes | str) and not hasattr(source, "__fspath__"):
            raise TypeError(f"a source is a path, bytes, a tensor or a file, not {type(source)}")
        # TorchCodec gives HDR video's code values.
        options: dict[str, Any] = {"device": device or torch.get_default_device(), "hdr": "keep"}
        options["dtype"] = "float32" if output_dtype == torch.float32 else "uint8"
        options["stream"] = "best" if stream_index is None else 0
        video = Video(source, **options)
        while stream_index not in (None, video.metadata.stream_index):
            options["stream"] += 1
            if options["stream"] == video.metadata.video_streams:
                raise UsageError(f"stream {stream_index} is no video stream")
            video = Video(source, **options)
        about = video.metadata
        changes: dict[str, Any] = {}
        if transforms:
            changes["ops"] = as_ops(transforms, about.width, about.height)
        if output_dtype == "auto" and about.bit_depth > 8:
            changes["dtype"] = "float32"
        # TorchCodec takes these for BT.601, at any size.
        assumed = not about.matrix_tagged or about.matrix == "ycgco" or about.codec == "vp8"
        if assumed and about.matrix not in ("bt601", "rgb"):
            changes["input_colorspace"] = "bt601"
        if changes:
            video = Video(source, **options | changes)
        self._video = video
        tick = Fraction(*video._video.time_base())
        self._times = [n * tick.numerator / tick.denominator for n in video._video.ticks()]
        self.stream_index = about.stream_index
        self.metadata = VideoStreamMetadata(
            about.width,
            about.height,
            about.codec,
            about.stream_index,
            about.frames,
            about.fps,
            about.duration,
            self._times[0],
            self._times[-1],
            tick,
            Fraction(about.pixel_aspect).limit_denominator(65535),
            float((180 - about.rotation) % 360 - 180) or None,
            None if about.primaries == "unknown" else about.primaries,
            None if about.transfer == "unknown" else about.transfer,
        )

    def __len__(self) -> int:
        return len(self._video)

    def __getitem__(self, key: int | slice) -> torch.Tensor:
        if isinstance(key, slice):
            return self.get_frames_in_range(key.start, key.stop, key.step).data
        if not isinstance(key, numbers.Integral):
            raise TypeError(f"a VideoDecoder takes an int or a slice, not {type(key)}")
        return self.get_frame_at(int(key)).data

    def get_frame_at(self, index: int) -> Frame:
        batch = self.get_frames_at([int(index)])
        return Frame(batch.data[0], batch.pts_seconds.item(), batch.duration_seconds.item())

    def get_frames_at(self, indices: Any) -> FrameBatch:
        frames = [int(index) for index in values(indices)]
        data = torch.from_dlpack(self._video[frames])
        spans = [self._times[n : n + 2] for n in (frame % len(self) for frame in frames)]
        return FrameBatch(
            data.permute(0, 3, 1, 2) if self._channels_first else data,
            _seconds([start for start, _ in spans]),
            _seconds([end - start for start, end in spans]),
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
        return FrameBatch(data, _seconds(times), _seconds([1 / fps] * count))

    def get_all_frames(self, fps: float | None = None) -> FrameBatch:
        return self.get_frames_played_in_range(self._times[0], self._times[-1], fps)

    def _played_at(self, seconds: float, error: type[Error]) -> int:
        begin, end = self._times[0], self._times[-1]
        if not begin <= seconds < end:
            raise error(f"{self._video.metadata.path}: {seconds} s is not from {begin} up to {end}")
        return bisect.bisect_right(self._times, seconds) - 1


def _seconds(times: list[float]) -> torch.Tensor:
    return torch.tensor(times, dtype=torch.float64, device="cpu")
