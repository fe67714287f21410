"""Any frames of one video."""

import functools
import numbers
import operator
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, SupportsIndex

from . import _native
from ._arguments import Channels, Path, device_name, frame_options, values
from ._shutdown import open_objects
from .errors import FrameIndexError, UsageError
from .tensor import Tensor


@dataclass(frozen=True)
class Metadata:
    """What `reelfeed probe` tells. The count is exact, and the size is upright."""

    path: str
    container: str
    codec: str
    frames: int
    width: int
    height: int
    fps: float
    duration: float
    variable_rate: bool
    bit_depth: int
    chroma: str
    matrix: str
    matrix_tagged: bool
    full_range: bool
    rotation: int
    mirrored: bool
    pixel_aspect: float
    start_points: int
    primaries: str
    transfer: str
    video_streams: int
    stream_index: int


class Video:
    """The frames of a file, or of its content as bytes or a file object, as RGB tensors.

    `video[10]` is one frame, and `video[0:100:4]` and `video[[7, 3, 3]]` are several. Threads may
    share a Video, and it can be pickled. docs/loading.md describes the arguments.
    """

    def __init__(
        self,
        source: Path | bytes | bytearray | memoryview | BinaryIO,
        *,
        ops: str = "",
        dtype: object = "uint8",
        layout: str = "THWC",
        mean: Channels = None,
        std: Channels = None,
        input_colorspace: str | None = None,
        device: object = "auto",
        decoder: str = "auto",
        threads: int | None = None,
        stream: int = 0,
        strict: bool = False,
    ) -> None:
        self._arguments = {name: value for name, value in locals().items() if name != "self"}
        options = frame_options(self._arguments)
        if isinstance(source, str | os.PathLike):
            self._video = _native.Video.open(source, options)
        else:
            content = source.read() if hasattr(source, "read") else source
            if not isinstance(content, bytes | bytearray | memoryview):
                raise UsageError(f"a video is a path, bytes or a binary file, not {type(source)}")
            self._arguments["source"] = content = bytes(content)
            self._video = _native.Video.from_bytes(content, options)
        self.metadata = Metadata(**self._video.info())
        open_objects.add(self)

    @property
    def device(self) -> str:
        return device_name(self._video.device())

    @functools.cached_property
    def timestamps(self) -> list[float]:
        """When each frame appears, in seconds from the first."""
        ticks, (numerator, denominator) = self._video.ticks(), self._video.time_base()
        return [(tick - ticks[0]) * numerator / denominator for tick in ticks[:-1]]

    def __len__(self) -> int:
        return self.metadata.frames

    def __getitem__(self, key: SupportsIndex | slice | Iterable[int]) -> Tensor:
        if isinstance(key, slice):
            return Tensor(self._video.read(list(range(len(self))[key])))
        if isinstance(key, tuple):
            raise TypeError("a Video has one dimension; for several frames, pass a list")
        plain: Any = key.tolist() if hasattr(key, "tolist") else key
        if isinstance(plain, Iterable):
            return Tensor(self._video.read([self._number(frame) for frame in plain]))
        clip = self._video.read([self._number(plain)])
        shape = clip.shape
        del shape[self._arguments["layout"].index("T")]
        return Tensor(clip.view(0, shape))

    def __iter__(self) -> Iterator[Tensor]:
        return (self[frame] for frame in range(len(self)))

    def index_at(self, seconds: float) -> int:
        """The number of the frame on screen this long after the first appears."""
        try:
            return self._video.frame_at(float(seconds))
        except UsageError as error:
            raise FrameIndexError(str(error)) from None

    def at(self, seconds: float | Iterable[float]) -> Tensor:
        """The frame on screen at one time, or those at several."""
        plain: Any = seconds.tolist() if hasattr(seconds, "tolist") else seconds
        if isinstance(plain, numbers.Real):
            return self[self.index_at(float(plain))]
        return self[[self.index_at(time) for time in values(plain)]]

    def close(self) -> None:
        """Gives up what reading in order keeps for a moment. Reading may go on."""
        self._video.stop()

    def __enter__(self) -> "Video":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Video, **self._arguments), ()

    def __repr__(self) -> str:
        about = self.metadata
        return f"<reelfeed.Video {about.path}: {about.frames} frames, {about.width}x{about.height}>"

    def _number(self, key: SupportsIndex) -> int:
        if isinstance(key, bool):
            raise TypeError("frames are chosen by number, not by a mask")
        frame = operator.index(key)
        if not -len(self) <= frame < len(self):
            raise FrameIndexError(f"{self.metadata.path}: has no frame {frame}; it has {len(self)}")
        return frame % len(self)
