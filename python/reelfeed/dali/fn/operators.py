"""The operators on frames. Each adds to the one pass that the Loader makes over them."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ..._compatibility import refuse_others
from ...errors import UsageError
from .. import types
from ..graph import Channels, DataNode, RandomNode

DTYPES = {types.UINT8: "uint8", types.FLOAT16: "float16", types.FLOAT: "float32"}

_HARMLESS = ("bytes_per_sample_hint", "minibatch_size", "name", "preserve", "temp_buffer_hint")
_FILTERS = {
    types.INTERP_NN: "nearest",
    types.INTERP_LINEAR: "bilinear",
    types.INTERP_TRIANGULAR: "bilinear",
    types.INTERP_CUBIC: "bicubic",
    types.INTERP_LANCZOS3: "lanczos",
}
_LAYOUTS = ("FHWC", "FCHW", "CFHW")


def resize(
    frames: DataNode,
    /,
    *,
    resize_x: float = 0,
    resize_y: float = 0,
    resize_shorter: float | RandomNode = 0,
    resize_longer: float = 0,
    size: Sequence[float] | float | None = None,
    mode: str = "default",
    **others: Any,
) -> DataNode:
    """`size` is (height, width)."""
    owner = "fn.resize"
    how, changes = _resampling(owner, frames, others)
    refuse_others(owner, {"mode": mode}, only={"mode": ("default", "stretch", "not_larger")})
    _refuse_random(
        owner, resize_x=resize_x, resize_y=resize_y, resize_longer=resize_longer, size=size
    )
    ways = (resize_x or resize_y, resize_shorter, resize_longer, size is not None)
    if sum(map(bool, ways)) != 1:
        raise UsageError(
            f"{owner} takes one of resize_x and resize_y, resize_shorter, resize_longer, and size"
        )
    if size is not None:
        resize_y, resize_x = _pair(owner, "size", size)
    width, height = _round(resize_x or resize_longer), _round(resize_y or resize_longer)
    if isinstance(resize_shorter, RandomNode):
        least, most = resize_shorter.take(owner, "resize_shorter", "uniform")
        op = f"random_resize={_round(least)}:{_round(most)}"
    elif resize_shorter:
        op = f"resize={_round(resize_shorter)}"
    elif resize_longer or (mode == "not_larger" and width and height):
        op = f"fit={width}x{height}"
    elif mode == "stretch" and not (width and height):
        raise UsageError(f'{owner}: reelfeed needs both sides with mode="stretch"')
    else:
        op = f"resize={width or -1}x{height or -1}"
    return frames.then(op + how, **changes)


def random_resized_crop(
    frames: DataNode,
    /,
    *,
    size: Sequence[int] | int,
    random_area: Sequence[float] = (0.08, 1.0),
    random_aspect_ratio: Sequence[float] = (3 / 4, 4 / 3),
    **others: Any,
) -> DataNode:
    for name in ("num_attempts", "seed"):
        others.pop(name, None)
    owner = "fn.random_resized_crop"
    how, changes = _resampling(owner, frames, others)
    height, width = _pair(owner, "size", size)
    scale = ":scale={}..{}".format(*_pair(owner, "random_area", random_area))
    ratio = ":ratio={}..{}".format(*_pair(owner, "random_aspect_ratio", random_aspect_ratio))
    op = f"random_resized_crop={_round(width)}x{_round(height)}"
    return frames.then(op + scale + ratio + how, **changes)


def crop(
    frames: DataNode, /, *, dtype: types.DALIDataType | None = None, **others: Any
) -> DataNode:
    return frames.then(*_crop("fn.crop", frames, others), **_as_type("fn.crop", frames, dtype))


def crop_mirror_normalize(
    frames: DataNode,
    /,
    *,
    mirror: int | RandomNode = 0,
    mean: Sequence[float] | float = 0.0,
    std: Sequence[float] | float = 1.0,
    scale: float = 1.0,
    shift: float = 0.0,
    dtype: types.DALIDataType = types.FLOAT,
    output_layout: str = "CHW",
    **others: Any,
) -> DataNode:
    owner = "fn.crop_mirror_normalize"
    ops = [*_crop(owner, frames, others), *_flip(owner, "mirror", mirror, "hflip")]
    so_far = frames.processing
    factors = [scale / each for each in _channels(owner, "std", std)]
    means = _channels(owner, "mean", mean)
    gain = tuple(so_far.gain[c] * factors[c] for c in range(3))
    offset = tuple((so_far.offset[c] - means[c]) * factors[c] + shift for c in range(3))
    normalised = frames.then(*ops, gain=gain, offset=offset)
    layout = output_layout or so_far.layout  # DALI too refuses its default for sequences.
    refuse_others(owner, {"output_layout": layout}, only={"output_layout": _LAYOUTS})
    return normalised.then(layout=layout, **_as_type(owner, normalised, dtype))


def flip(
    frames: DataNode,
    /,
    *,
    horizontal: int | RandomNode = 1,
    vertical: int | RandomNode = 0,
    **others: Any,
) -> DataNode:
    _check("fn.flip", frames, others, {"depthwise": (0,)})
    across = _flip("fn.flip", "horizontal", horizontal, "hflip")
    return frames.then(*across, *_flip("fn.flip", "vertical", vertical, "vflip"))


def transpose(frames: DataNode, /, *, perm: Sequence[int], **others: Any) -> DataNode:
    _check("fn.transpose", frames, {})
    axes = frames.processing.layout
    layout = "".join(axes[axis] for axis in perm) if sorted(perm) == [0, 1, 2, 3] else ""
    if layout not in _LAYOUTS:
        raise UsageError(f"fn.transpose: perm={perm} of {axes} gives none of {', '.join(_LAYOUTS)}")
    _check(
        "fn.transpose", frames, others, {"output_layout": (layout,), "transpose_layout": (True,)}
    )
    return frames.then(layout=layout)


def _check(
    owner: str,
    frames: DataNode,
    others: Mapping[str, object],
    only: Mapping[str, Collection[object]] | None = None,
) -> None:
    if not isinstance(frames, DataNode) or frames.output != "frames":
        raise UsageError(f"{owner}: reelfeed applies it only to the frames of a video reader")
    device = (None, "gpu" if frames.reader.on_gpu else "cpu")
    refuse_others(owner, others, _HARMLESS, {"device": device, **(only or {})})


def _refuse_random(owner: str, **given: object) -> None:
    for name, value in given.items():
        if isinstance(value, RandomNode):
            raise UsageError(f"{owner}: reelfeed does not support a random {name}")


def _round(length: float) -> int:
    return math.floor(length + 0.5)


def _numbers(owner: str, name: str, given: Any) -> list[float]:
    """Of a number, a sequence or an array."""
    _refuse_random(owner, **{name: given})
    plain = given.flatten().tolist() if hasattr(given, "flatten") else given
    return list(plain) if isinstance(plain, Sequence) else [plain]


def _pair(owner: str, name: str, given: Any) -> list[float]:
    numbers = _numbers(owner, name, given)
    if len(numbers) not in (1, 2):
        raise UsageError(f"{owner}: {name} must be one number or two")
    return [numbers[0], numbers[-1]]


def _channels(owner: str, name: str, given: Any) -> Channels:
    numbers = _numbers(owner, name, given)
    if len(numbers) not in (1, 3) or (name == "std" and not all(numbers)):
        raise UsageError(f"{owner}: {name} must be one number or three, and std cannot be 0")
    red, green, blue = numbers * (3 // len(numbers))
    return red, green, blue


def _as_type(owner: str, frames: DataNode, dtype: types.DALIDataType | None) -> dict[str, str]:
    if dtype is None:
        return {}
    levels = (frames.processing.gain, frames.processing.offset) == ((1, 1, 1), (0, 0, 0))
    allowed = DTYPES if levels else (types.FLOAT16, types.FLOAT)
    refuse_others(owner, {"dtype": dtype}, only={"dtype": allowed})
    return {"dtype": DTYPES[dtype]}


def _resampling(owner: str, frames: DataNode, given: dict[str, Any]) -> tuple[str, dict[str, str]]:
    """The options of a resize in `ops`, and the change of type."""
    dtype = given.pop("dtype", None)
    filters = dict.fromkeys(("interp_type", "min_filter", "mag_filter"), _FILTERS)
    _check(
        owner,
        frames,
        given,
        {**filters, "antialias": (True, False), "subpixel_scale": (True, False)},
    )
    usual = given.get("interp_type", types.INTERP_LINEAR)
    smaller, larger = (_FILTERS[given.get(name, usual)] for name in ("min_filter", "mag_filter"))
    if smaller != larger:
        raise UsageError(f"{owner}: reelfeed needs one filter for min_filter and mag_filter")
    plain = not given.get("antialias", True) and smaller != "nearest"
    return f":{smaller}{':no_antialias' * plain}", _as_type(owner, frames, dtype)


def _flip(owner: str, name: str, given: int | RandomNode, op: str) -> list[str]:
    if isinstance(given, RandomNode):
        return [f"random_{op}={given.take(owner, name, 'coin_flip')[0]}"]
    return [op] if given else []


def _crop(owner: str, frames: DataNode, given: dict[str, Any]) -> list[str]:
    """Takes the arguments of a crop out of `given`, and checks the others."""
    sides = {name: given.pop(name, 0) for name in ("crop", "crop_h", "crop_w")}
    places = {name: given.pop(name, 0.5) for name in ("crop_pos_x", "crop_pos_y")}
    truncates = given.get("rounding") == "truncate"
    only = {
        "rounding": ("round", "truncate"),
        "out_of_bounds_policy": ("error",),
        "pad_output": (False,),
    }
    _check(owner, frames, given, only)
    _refuse_random(owner, **sides)
    height, width = _pair(owner, "crop", 0 if sides["crop"] is None else sides["crop"])
    if not height and not width:
        height, width = sides["crop_h"], sides["crop_w"]
    if not height and not width:
        return []
    if not height or not width:
        raise UsageError(f"{owner}: reelfeed needs both sides of a crop")
    size = f"{int(width)}x{int(height)}"
    x, y = places.values()
    if isinstance(x, RandomNode) and isinstance(y, RandomNode):
        if all(place.take(owner, name, "uniform") == (0, 1) for name, place in places.items()):
            return [f"random_crop={size}"]
    elif x == y == 0.5:
        # A centred crop of reelfeed rounds its corner down, so one of the mirror image rounds up.
        flips = [] if truncates else ["hflip", "vflip"]
        return [*flips, f"crop={size}", *flips]
    elif x in (0, 1) and y in (0, 1):
        flips = ["hflip"] * (x == 1) + ["vflip"] * (y == 1)
        return [*flips, f"crop={size}+0+0", *flips]
    raise UsageError(
        f"{owner}: reelfeed supports crop_pos_x and crop_pos_y only in the centre, in a corner, or "
        "both from fn.random.uniform(range=(0, 1))"
    )
