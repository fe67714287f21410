"""The options that Loader, Video and process have in common."""

import inspect
import textwrap
from collections.abc import Callable
from typing import Annotated, Any, Literal, TypedDict, TypeVar, get_args

from ._arguments import channels, device_of, dtype_of, flag, whole
from ._torchvision import translated
from .errors import UsageError

_BEST_STREAM = -1
_FLAGS = "copy fast_decode keep_going keyframes overwrite resume shuffle strict swscale"


class DecodeOptions(TypedDict, total=False):
    """Each has its type, its default and its help. The library's options have the same names."""

    input_colorspace: Annotated[
        Literal["bt601", "bt709", "bt2020"] | None,
        None,
        "The colour matrix of the input, whatever its tags say.",
    ]
    hdr: Annotated[
        Literal["tonemap", "keep"],
        "tonemap",
        '"tonemap" turns PQ and HLG into BT.709; "keep" gives their code values.',
    ]
    device: Annotated[
        object,
        "auto",
        'Where the frames are made: "auto", "cpu", "cuda", "cuda:N", or a framework\'s own device.',
    ]
    decoder: Annotated[
        Literal["auto", "nvdec", "cpu", "hybrid"],
        "auto",
        'Who decodes on a GPU. "auto" lets spare cores help NVDEC with H.264, and "hybrid" with '
        "HEVC and VP9 too.",
    ]
    threads: Annotated[
        int | None, None, "For work on the CPU; by default this rank's share of the cores."
    ]
    strict: Annotated[
        bool, False, "Looks harder for damage, and uses the CPU where NVDEC would not report any."
    ]


_OPTIONS = {name: get_args(hint) for name, hint in DecodeOptions.__annotations__.items()}
_DEFAULTS = {name: default for name, (_, default, _) in _OPTIONS.items()}

_Entry = TypeVar("_Entry", bound=Callable[..., Any])


def takes_decode_options(entry: _Entry) -> _Entry:
    """Shows `**options` of a function or class as single keywords, in its signature and help."""
    function: Any = vars(entry)["__init__"] if isinstance(entry, type) else entry
    signature = inspect.signature(function)
    *parameters, options = signature.parameters.values()
    del function.__annotations__[options.name]
    lines = [inspect.cleandoc(entry.__doc__ or "")]
    for name, (hint, default, text) in _OPTIONS.items():
        kind = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(name, kind, default=default, annotation=hint))
        function.__annotations__[name] = hint
        lines += textwrap.wrap(f"    {name}: {text}", 96, subsequent_indent=" " * 8)
    function.__signature__ = signature.replace(parameters=parameters)
    entry.__doc__ = "\n".join(lines)
    return entry


def all_arguments(entry: str, local_names: dict[str, Any]) -> dict[str, Any]:
    """From `locals()` at the start of such a function, with the defaults of its options, and with
    `ops` as text."""
    given = {name: value for name, value in local_names.items() if name != "self"}
    options: dict[str, Any] = given.pop("options")
    for name in options:
        if name not in _OPTIONS:
            raise TypeError(f"{entry}() got an unexpected keyword argument {name!r}")
    given |= _DEFAULTS | options
    flags = {name: flag(name, given[name]) for name in _FLAGS.split() if name in given}
    return translated(given | flags)


def native_decode_options(given: dict[str, Any]) -> dict[str, Any]:
    """An option that is None by default and here is left to the library."""
    options = {
        name: given[name]
        for name, default in _DEFAULTS.items()
        if default is not None or given[name] is not None
    }
    return options | {"device": device_of(given["device"]), "stream": given["stream"]}


def frame_options(given: dict[str, Any]) -> dict[str, Any]:
    """The library's FrameOptions, from the arguments that Video and Loader share."""
    if given["stream"] != "best" and whole("stream", given["stream"]) < 0:
        raise UsageError("stream must not be negative")
    return native_decode_options(given) | {
        "ops": given["ops"],
        "dtype": dtype_of(given["dtype"]),
        "layout": given["layout"],
        "mean": channels(given["mean"]),
        "std": channels(given["std"]),
        "swscale": bool(given.get("swscale")),
        "stream": _BEST_STREAM if given["stream"] == "best" else given["stream"],
    }
