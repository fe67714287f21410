"""What TorchCodec's decoders take as a source."""

import io
import os
from typing import Any

import torch


def as_source(source: Any, *, by_ranges: bool) -> Any:
    """A name, bytes or, if `by_ranges`, perhaps a file object that stands at its start."""
    if isinstance(source, torch.Tensor):
        return source.numpy(force=True).tobytes()
    if isinstance(source, str):
        return source.removeprefix("file://")
    if isinstance(source, bytes | os.PathLike):
        return source
    if isinstance(source, io.TextIOBase):
        raise TypeError('the file is open as text; open it with "rb"')
    if not hasattr(source, "read") or not hasattr(source, "seek"):
        raise TypeError(f"a source is a path, bytes, a tensor or a file, not {type(source)}")
    source.seek(0, os.SEEK_SET)
    if by_ranges and hasattr(source, "tell"):
        return source
    # TorchCodec asks no more of a file than read(size) and seek(offset, whence).
    return b"".join(iter(lambda: source.read(1 << 20), b""))
