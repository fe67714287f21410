"""A video stream's metadata under TorchCodec's names."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ..video import Metadata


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
    color_space: str | None
    color_transfer_characteristic: str | None
    pixel_format: str | None
    bit_rate: float | None = None
    media_type: str = "video"

    @classmethod
    def of(cls, about: Metadata, begin: float, end: float, tick: Fraction) -> "VideoStreamMetadata":
        return cls(
            about.width,
            about.height,
            about.codec,
            about.stream_index,
            about.frames,
            about.fps,
            about.duration,
            begin,
            end,
            tick,
            Fraction(about.pixel_aspect).limit_denominator(65535),
            float((180 - about.rotation) % 360 - 180) or None,
            None if about.primaries == "unknown" else about.primaries,
            None if about.colorspace == "unknown" else about.colorspace,
            None if about.transfer == "unknown" else about.transfer,
            _pixel_format(about),
        )

    def __getattr__(self, name: str) -> Any:
        plain = name.removesuffix("_from_header").removesuffix("_from_content")
        if plain == name:
            raise AttributeError(f"reelfeed.torchcodec's metadata has no {name}")
        return getattr(self, plain)


def _pixel_format(about: Metadata) -> str | None:
    """FFmpeg's name for planar YUV and grey. The index does not keep the layout of RGB."""
    if about.chroma == "rgb":
        return None
    depth = f"{about.bit_depth}le" if about.bit_depth > 8 else ""
    if about.chroma == "gray":
        return f"gray{depth}"
    jpeg = about.full_range and not depth and about.codec in ("h264", "hevc", "mjpeg")
    return f"yuv{'j' * jpeg}{about.chroma.replace(':', '')}p{depth}"
