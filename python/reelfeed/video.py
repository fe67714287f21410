"""Any frames of one video."""

import functools
import numbers
import operator
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, SupportsIndex

from . import _native
from ._arguments import (
    Channels,
    Layout,
    Operations,
    Path,
    Seek,
    device_name,
    local_path,
    time_lookup,
    values,
    working_folder,
)
from ._audio_options import audio_options
from ._decode_options import DecodeOptions, all_arguments, frame_options, takes_decode_options
from ._file_objects import by_ranges
from ._shutdown import open_objects
from ._stores import absolute, located
from ._torchvision import translated
from .errors import FrameIndexError, InputError, UsageError
from .tensor import Tensor

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True)
class AudioStream:
    """An audio stream, as the file's header describes it. An unknown language is ""."""

    stream_index: int
    codec: str
    sample_rate: int
    channels: int
    language: str


@dataclass(frozen=True)
class Metadata:
    """What `reelfeed probe` tells. The count is exact, and the size is upright.

    `start_time` is the timestamp of the first frame, in seconds. All other times count from there.
    """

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
    interlaced: bool
    field_order: Literal["progressive", "top_first", "bottom_first"]
    start_time: float = 0.0
    audio_streams: tuple[AudioStream, ...] = ()
    colorspace: str = "unknown"

    @staticmethod
    def _from_native(fields: dict[str, Any]) -> "Metadata":
        audio = tuple(AudioStream(*stream) for stream in fields["audio_streams"])
        return Metadata(**{**fields, "audio_streams": audio})


@dataclass(frozen=True)
class _Stamp:
    """Tells whether a pickled Video finds the file that it was made from."""

    host: str
    size: int
    modified_ns: int

    @staticmethod
    def of(path: str) -> "_Stamp | None":
        try:
            status = os.stat(path)
        except NotADirectoryError:  # It is a member of a tar file.
            return _Stamp.of(os.path.dirname(path))
        except (OSError, ValueError):
            return None
        return _Stamp(os.uname().nodename, status.st_size, status.st_mtime_ns)

    def fits(self, other: "_Stamp") -> bool:
        """Another host may have a copy of the file, which has another time."""
        return self == other or (self.host != other.host and self.size == other.size)


@takes_decode_options
class Video:
    """The frames of a file, or of its content as bytes or a file object, as RGB tensors.

    `video[10]` is one frame, and `video[0:100:4]` and `video[[7, 3, 3]]` are several. Threads may
    share a Video, and it can be pickled.

    Args:
        source: A path, a URL, the bytes of a file, or a binary file object, which must stay open
            unless it is a plain file. A path may also name a member of a tar file, as in
            "a.tar/k0.mp4", or a folder or pattern of images.
        ops: Operations on each frame, such as "resize=256,crop=224x224", or torchvision v2
            transforms.
        dtype: "uint8", "float16", "bfloat16", "float32", or a framework's own type. Floats run
            from 0 to 1.
        layout: The order of the time, height, width and channel axes.
        mean: Is subtracted from floats: one number, or one each for R, G and B.
        std: Divides them after that.
        stream: Which of the file's video streams, from 0, or the one that FFmpeg finds "best".
        index_cache: A folder that keeps the index of a named file for later runs.
        storage: An fsspec file system or an obstore store that the path is in.
        swscale: On an x86 CPU, FFmpeg's libswscale turns YUV into RGB, before `ops`. That is less
            exact and slower with a resize, but gives the pixels of TorchCodec.
    """

    def __init__(
        self,
        source: Path | bytes | bytearray | memoryview | BinaryIO,
        *,
        ops: Operations = "",
        dtype: object = "uint8",
        layout: Layout = "THWC",
        mean: Channels = None,
        std: Channels = None,
        stream: int | Literal["best"] = 0,
        index_cache: Path | None = None,
        storage: object = None,
        swscale: bool = False,
        **options: "Unpack[DecodeOptions]",
    ) -> None:
        self._arguments = all_arguments("Video", locals())
        native = frame_options(self._arguments)
        self._stamp: _Stamp | None = None
        self._file = by_ranges(source)
        if self._file:
            self._arguments["source"] = None
            self._video = _native.Video.open(self._file.url, native, "")
        elif isinstance(source, str | os.PathLike):
            name = located(source, storage)
            if storage is None:
                self._arguments["source"] = absolute(working_folder(), name)
            self._stamp = _Stamp.of(name)
            cache = local_path("index_cache", index_cache)
            cache = cache and os.path.join(working_folder(), cache)
            self._arguments["index_cache"] = cache
            self._video = _native.Video.open(name, native, cache)
        else:
            content = source.read() if hasattr(source, "read") else source
            if not isinstance(content, bytes | bytearray | memoryview):
                raise UsageError(f"a video is a path, bytes or a binary file, not {type(source)}")
            self._arguments["source"] = content = bytes(content)
            self._video = _native.Video.from_bytes(content, native)
        self.metadata = Metadata._from_native(self._video.info())
        open_objects.add(self)

    @property
    def device(self) -> str:
        return device_name(self._video.device())

    @functools.cached_property
    def timestamps(self) -> list[float]:
        """When each frame appears, in seconds from the first."""
        ticks, (numerator, denominator) = self._video.ticks(), self._video.time_base()
        return [(tick - ticks[0]) * numerator / denominator for tick in ticks[:-1]]

    @functools.cached_property
    def key_frames(self) -> list[int]:
        """The numbers of the frames at which decoding can start, which are the quickest to read."""
        return self._video.key_frames()

    def replace(self, **changes: Any) -> "Video":
        """The same video with other arguments, such as `ops`. It is not indexed again."""
        for name in changes:
            if name not in self._arguments or name in (
                "source",
                "stream",
                "index_cache",
                "storage",
            ):
                raise UsageError(f"replace() cannot change {name!r}")
        other = object.__new__(type(self))
        other._arguments = translated(self._arguments | changes)
        other._video = self._video.replace(frame_options(other._arguments))
        other._stamp, other._file, other.metadata = self._stamp, self._file, self.metadata
        open_objects.add(other)
        return other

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

    def index_at(
        self, seconds: float, *, seek: Seek = "on_screen", tolerance: float | None = None
    ) -> int:
        """The number of the frame that `at` gives for this time."""
        lookup = time_lookup(seek, tolerance)
        try:
            return self._video.frame_at(float(seconds), *lookup)
        except UsageError as error:
            raise FrameIndexError(str(error)) from None

    def at(
        self,
        seconds: float | Iterable[float],
        *,
        seek: Seek = "on_screen",
        tolerance: float | None = None,
    ) -> Tensor:
        """The frame at one time, or those at several.

        Args:
            seconds: Since the first frame appears.
            seek: Takes the frame "on_screen" then, or the one whose timestamp is "nearest".
            tolerance: Raises FrameIndexError if that timestamp is further off, in seconds.
        """
        index_at = functools.partial(self.index_at, seek=seek, tolerance=tolerance)
        plain: Any = seconds.tolist() if hasattr(seconds, "tolist") else seconds
        if isinstance(plain, numbers.Real):
            return self[index_at(float(plain))]
        return self[[index_at(time) for time in values(plain)]]

    def audio(
        self,
        start: float = 0.0,
        end: float | None = None,
        rate: int = 16000,
        *,
        channels: int | None = None,
        stream: int = 0,
    ) -> Tensor:
        """The sound of a range of time, as float32 on the host. Where there is none, it is silence.

        Args:
            start: In seconds from the first frame, as `timestamps` are.
            end: Likewise. By default, the end of the last frame.
            rate: Samples a second. There are `round((end - start) * rate)` samples.
            channels: Gives the shape (channels, samples). By default it is mono, (samples,).
            stream: Which of `metadata.audio_streams`.
        """
        until = self.metadata.duration if end is None else float(end)
        options = audio_options(rate, channels, stream)
        return Tensor(self._video.audio(float(start), until, *options))

    def scenes(
        self, *, min_length: float = 0, max_length: float | None = None
    ) -> list[tuple[int, int]]:
        """The first frame of each scene, and the frame after its last. It decodes the whole video.

        Args:
            min_length: Scenes that last fewer seconds are left out.
            max_length: Scenes that last more seconds are divided into equal parts.
        """
        if not all(isinstance(length, numbers.Real) for length in (min_length, max_length or 0)):
            raise UsageError("min_length and max_length must be numbers of seconds")
        return self._video.scenes(min_length, max_length)

    def close(self) -> None:
        """Closes the file, and frees the decoder kept for reading in order. Reading may go on."""
        self._video.stop()

    def __enter__(self) -> "Video":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        content = {"source": self._file.content()} if self._file else {}
        return _reopen, (self._arguments | content, self._stamp)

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


def _reopen(arguments: dict[str, Any], stamp: _Stamp | None) -> Video:
    video = Video(**arguments)
    if stamp and video._stamp and not stamp.fits(video._stamp):
        raise InputError(
            f"{arguments['source']}: has changed since this Video was opened; open it again"
        )
    return video
