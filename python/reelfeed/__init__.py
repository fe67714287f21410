"""Video frames as tensors, at the speed of the hardware."""

import importlib
from types import ModuleType

from . import _native
from .errors import DeviceError, Error, FrameIndexError, InputError, OutputError, UsageError
from .loader import Batch, Loader, LoaderStats
from .packing import pack
from .processing import process
from .reading import DriveReport, Reader, read
from .tensor import Tensor
from .video import AudioStream, Metadata, Video
from .writing import write

__version__ = _native.version()

__all__ = [
    "AudioStream",
    "Batch",
    "DeviceError",
    "DriveReport",
    "Error",
    "FrameIndexError",
    "InputError",
    "Loader",
    "LoaderStats",
    "Metadata",
    "OutputError",
    "Reader",
    "Tensor",
    "UsageError",
    "Video",
    "empty_cache",
    "pack",
    "process",
    "read",
    "write",
]


def __getattr__(name: str) -> ModuleType:
    """`reelfeed.torch` is imported, and PyTorch with it, when it is first used."""
    if name == "torch":
        return importlib.import_module(f"{__name__}.torch")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def empty_cache() -> None:
    """Frees what reelfeed keeps for later use: idle NVDEC sessions, idle threads, and the memory
    of tensors that were dropped. What is in use stays, so close loaders and videos first."""
    _native.empty_cache()
