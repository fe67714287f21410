"""A video as TorchCodec opens it, for the modules that take the place of TorchCodec."""

from typing import Any

from .errors import UsageError
from .video import Video


class PeerVideo:
    """Has TorchCodec's stream, colour matrix and conversion. `options` are those of a Video."""

    def __init__(self, source: Any, stream_index: int | None = None, **options: Any) -> None:
        options["stream"] = "best" if stream_index is None else 0
        video = Video(source, **options)
        while stream_index not in (None, video.metadata.stream_index):
            options["stream"] += 1
            if options["stream"] == video.metadata.video_streams:
                raise UsageError(f"stream {stream_index} is no video stream")
            video = Video(source, **options)
        self.metadata = video.metadata
        self._options, self._video = options, video

    def colour_options(self) -> dict[str, Any]:
        """TorchCodec takes some videos for BT.601 at any size, where reelfeed would not."""
        about = self.metadata
        assumed = not about.matrix_tagged or about.matrix == "ycgco" or about.codec == "vp8"
        if not assumed or about.matrix in ("bt601", "rgb") or self._options.get("input_colorspace"):
            return {}
        return {"input_colorspace": "bt601"}

    def video(self, **changes: Any) -> Video:
        """The Video to read from, with options that were chosen from the metadata."""
        return self._video.replace(**self.colour_options() | {"swscale": True} | changes)
