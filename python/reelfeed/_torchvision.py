"""Translates torchvision's v2 transforms into operations, by their class names and attributes."""

import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._arguments import dtype_of
from .errors import UsageError

_INTERPOLATIONS = {
    "bilinear": "bilinear",
    "bicubic": "bicubic",
    "lanczos": "lanczos",
    "nearest-exact": "nearest",
    "nearest": "nearest_floor",
}
_PILLOW_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")
# These only change the type of the object that holds the pixels.
_WRAPPERS = ("Identity", "PILToTensor", "RGB", "ToImage", "ToPILImage", "ToPureTensor")


class _CannotError(Exception):
    """Says what it is about a transform that cannot be done."""


@dataclass
class _Samples:
    """At a place in the list, a sample x from 0 to 1 has the value (x - mean) / std."""

    dtype: str = "uint8"
    mean: Sequence[float] = (0, 0, 0)
    std: Sequence[float] = (1 / 255,) * 3

    @property
    def is_plain(self) -> bool:
        """Whether black and white are where torchvision's changes of colour expect them."""
        return self.dtype == "uint8" or (*self.mean, *self.std) == (0, 0, 0, 1, 1, 1)

    def levels(self, name: str, given: object, *, spread: bool = False) -> str:
        """A value for each channel as "R/G/B" from 0 to 255, or a distance between values."""
        if isinstance(given, Mapping):
            given = _for_frames(name, given)
        means = (0, 0, 0) if spread else self.mean
        channels = zip(_per_channel(name, given or 0), means, self.std, strict=True)
        levels = [round(255 * (value * std + mean), 4) for value, mean, std in channels]
        if not all(0 <= level <= 255 for level in levels):
            raise _CannotError(f"{name}={given} is beyond black or white")
        return "/".join(map(str, levels))


def _per_channel(name: str, given: Any) -> list[float]:
    values = [given] if isinstance(given, numbers.Real) else list(given)
    if len(values) not in (1, 3):
        raise _CannotError(f"{name} must have one value, or one each for R, G and B")
    return [float(values[channel % len(values)]) for channel in range(3)]


def _for_frames(name: str, by_type: Mapping[object, Any]) -> Any:
    by_name = {getattr(kind, "__name__", kind): value for kind, value in by_type.items()}
    for kind in ("Video", "Image", "Tensor", "others"):
        if kind in by_name:
            return by_name[kind]
    raise _CannotError(f"{name} has no entry for videos or images")


def _size(height_and_width: Sequence[int]) -> str:
    return f"{height_and_width[1]}x{height_and_width[0]}"


def _range(bounds: Iterable[float]) -> str:
    return "{}..{}".format(*sorted(map(float, bounds)))


def _interpolation(t: Any, choices: Iterable[str]) -> str:
    name = getattr(t.interpolation, "value", t.interpolation)
    name = _PILLOW_FILTERS[name] if name in range(len(_PILLOW_FILTERS)) else name
    if name not in choices:
        raise _CannotError(f"interpolation={name} is not one of {', '.join(choices)}")
    return str(name)


def _resampling(t: Any) -> str:
    name = _INTERPOLATIONS[_interpolation(t, _INTERPOLATIONS)]
    return f"{name}:torchvision" + ("" if t.antialias else ":no_antialias")


def _warping(t: Any, samples: _Samples) -> str:
    for name in ("center", "expand"):
        if getattr(t, name, None):
            raise _CannotError(f"{name}={getattr(t, name)} is not supported")
    return f"{_interpolation(t, ('nearest', 'bilinear'))}:fill={samples.levels('fill', t.fill)}"


def _padding_fill(t: Any, samples: _Samples) -> str:
    if t.padding_mode != "constant":
        raise _CannotError(f"padding_mode={t.padding_mode} is not supported; only constant is")
    return samples.levels("fill", t.fill)


def _border(left_top_right_bottom: Sequence[int], fill: str) -> str:
    if min(left_top_right_bottom) < 0:
        raise _CannotError("padding must not be negative")
    return f"border={'/'.join(map(str, left_top_right_bottom))}:{fill}"


def _pad(t: Any, samples: _Samples) -> str:
    widths = [t.padding] if isinstance(t.padding, int) else list(t.padding)
    return _border((4 * widths)[:4], _padding_fill(t, samples))


def _resize(t: Any, _: _Samples) -> str:
    if t.size is None:
        return f"fit={t.max_size}x{t.max_size}:{_resampling(t)}"
    if len(t.size) == 2:
        return f"resize={_size(t.size)}:{_resampling(t)}"
    return f"resize={t.size[0]}:{_resampling(t)}" + (f":max={t.max_size}" if t.max_size else "")


def _center_crop(t: Any, samples: _Samples) -> str:
    return f"crop={_size(t.size)}:torchvision:pad_if_needed:fill={samples.levels('fill', 0)}"


def _random_crop(t: Any, samples: _Samples) -> str:
    crop = f"random_crop={_size(t.size)}"
    if t.pad_if_needed:
        crop += f":pad_if_needed:fill={_padding_fill(t, samples)}"
    if not t.padding:
        return crop
    left, right, top, bottom = t.padding
    return f"{_border((left, top, right, bottom), _padding_fill(t, samples))},{crop}"


def _random_resized_crop(t: Any, _: _Samples) -> str:
    ranges = f"scale={_range(t.scale)}:ratio={_range(t.ratio)}"
    return f"random_resized_crop={_size(t.size)}:{ranges}:{_resampling(t)}"


def _random_rotation(t: Any, samples: _Samples) -> str:
    """Unlike RandomAffine, it turns anticlockwise."""
    return f"random_affine={_range(-angle for angle in t.degrees)}:{_warping(t, samples)}"


def _random_affine(t: Any, samples: _Samples) -> str:
    parts = [_range(t.degrees), _warping(t, samples)]
    if t.translate:
        parts += [f"translate_x={t.translate[0]}", f"translate_y={t.translate[1]}"]
    shear = t.shear or ()
    ranges = {"scale": t.scale, "shear_x": shear[:2], "shear_y": shear[2:]}
    parts += [f"{name}={_range(bounds)}" for name, bounds in ranges.items() if bounds]
    return "random_affine=" + ":".join(parts)


def _random_erasing(t: Any, samples: _Samples) -> str:
    erase = f"random_erase={t.p}:scale={_range(t.scale)}:ratio={_range(t.ratio)}"
    if t.value is not None:
        return f"{erase}:fill={samples.levels('value', t.value)}"
    if samples.is_plain:
        raise _CannotError('value="random" needs a Normalize before it')
    noise = samples.levels("value", 1, spread=True)
    return f"{erase}:fill={samples.levels('value', 0)}:noise={noise}"


def _color_jitter(t: Any, _: _Samples) -> str:
    ranges = (t.brightness, t.contrast, t.saturation, t.hue)
    return "color_jitter=" + ":".join(_range(bounds) if bounds else "0" for bounds in ranges)


def _grayscale(t: Any, _: _Samples) -> str:
    if t.num_output_channels != 3:
        raise _CannotError("frames have three channels, so give num_output_channels=3")
    return "gray"


def _rand_augment(t: Any, samples: _Samples) -> str:
    amounts = f"{t.num_ops}:{t.magnitude}:bins={t.num_magnitude_bins}"
    return f"rand_augment={amounts}:{_warping(t, samples)}"


def _by_chance(chance: float, ops: str) -> str:
    """What always happens is not random, so a Video and process can do it too."""
    return ops if chance == 1 else f"random_apply={chance}({ops})"


_Rule = Callable[[Any, _Samples], str]

# These may follow Normalize, as they give the same before it.
_ON_ANY_SAMPLES: dict[str, _Rule] = {
    "CenterCrop": _center_crop,
    "GaussianBlur": lambda t, _: (
        f"random_blur={_range(t.sigma)}:kernel={t.kernel_size[0]}x{t.kernel_size[1]}"
    ),
    "Pad": _pad,
    "RandomAffine": _random_affine,
    "RandomCrop": _random_crop,
    "RandomErasing": _random_erasing,
    "RandomHorizontalFlip": lambda t, _: _by_chance(t.p, "hflip"),
    "RandomResize": lambda t, _: f"random_resize={t.min_size}:{t.max_size - 1}:{_resampling(t)}",
    "RandomResizedCrop": _random_resized_crop,
    "RandomRotation": _random_rotation,
    "RandomVerticalFlip": lambda t, _: _by_chance(t.p, "vflip"),
    "Resize": _resize,
}
_ON_PLAIN_SAMPLES: dict[str, _Rule] = {
    "ColorJitter": _color_jitter,
    "Grayscale": _grayscale,
    "RandAugment": _rand_augment,
    "RandomAdjustSharpness": lambda t, _: _by_chance(t.p, f"sharpness={t.sharpness_factor}"),
    "RandomAutocontrast": lambda t, _: _by_chance(t.p, "autocontrast"),
    "RandomEqualize": lambda t, _: _by_chance(t.p, "equalize"),
    "RandomGrayscale": lambda t, _: _by_chance(t.p, "gray"),
    "RandomInvert": lambda t, _: _by_chance(t.p, "invert"),
    "RandomPosterize": lambda t, _: _by_chance(t.p, f"posterize={t.bits}"),
    "RandomSolarize": lambda t, samples: _by_chance(
        t.p, f"solarize={round(255 * t.threshold * samples.std[0], 4)}"
    ),
}


def _converted(samples: _Samples, dtype: object, scale: bool) -> _Samples:
    if isinstance(dtype, Mapping):
        dtype = _for_frames("dtype", dtype)
    if dtype is None:
        return samples
    try:
        name = dtype_of(dtype).name
    except UsageError as error:
        raise _CannotError(error) from None
    if name == "uint8" and samples.dtype != "uint8":
        if not (scale and samples.is_plain):
            raise _CannotError("only floats from 0 to 1 can become uint8, with scale=True")
        return _Samples()
    scales = scale and samples.dtype == "uint8" and name != "uint8"
    return _Samples(name, samples.mean, (1, 1, 1) if scales else samples.std)


def _normalized(t: Any, samples: _Samples) -> _Samples:
    if samples.dtype == "uint8":
        raise _CannotError("it needs floats, so put ToDtype(torch.float32, scale=True) before it")
    mean, std = _per_channel("mean", t.mean), _per_channel("std", t.std)
    return _Samples(
        samples.dtype,
        [samples.mean[c] + mean[c] * samples.std[c] for c in range(3)],
        [samples.std[c] * std[c] for c in range(3)],
    )


_CONVERSIONS: dict[str, Callable[[Any, _Samples], _Samples]] = {
    "ConvertImageDtype": lambda t, samples: _converted(samples, t.dtype, True),
    "Normalize": _normalized,
    "ToDtype": lambda t, samples: _converted(samples, t.dtype, t.scale),
    "ToTensor": lambda _, samples: _converted(samples, "float32", True),
}


class _Translator:
    def __init__(self) -> None:
        self.samples = _Samples()

    def ops_of(self, given: Any) -> str:
        kind = type(given)
        if isinstance(given, str):
            return given
        is_container = kind.__module__ == "torch.nn.modules.container"
        if is_container or isinstance(given, list | tuple):
            return ",".join(filter(None, map(self.ops_of, given)))
        try:
            return self._transform(given)
        except _CannotError as reason:
            name = getattr(given, "__name__", kind.__name__)
            raise UsageError(f"ops cannot do {name}: {reason}") from None

    def _transform(self, t: Any) -> str:
        # A subclass may do anything, so only torchvision's own classes count.
        name, module = type(t).__name__, type(t).__module__
        if module == "torchvision.transforms.transforms":
            raise _CannotError("it is of version 1; import it from torchvision.transforms.v2")
        if not module.startswith("torchvision.transforms.v2."):
            raise _CannotError("it is neither text nor a class of torchvision.transforms.v2")
        if name == "Compose":
            return self.ops_of(t.transforms)
        if name == "RandomApply":
            return _by_chance(t.p, self._optional(t.transforms))
        if name == "RandomChoice":
            choices = ",".join(f"random_apply=1({self._optional(one)})" for one in t.transforms)
            return f"random_choice={':'.join(map(str, t.p))}({choices})"
        if name in _CONVERSIONS:
            self.samples = _CONVERSIONS[name](t, self.samples)
        if name in _CONVERSIONS or name in _WRAPPERS:
            return ""
        if name in _ON_PLAIN_SAMPLES and not self.samples.is_plain:
            raise _CannotError("it must come before Normalize, and before ToDtype without scale")
        if rule := _ON_ANY_SAMPLES.get(name) or _ON_PLAIN_SAMPLES.get(name):
            return rule(t, self.samples)
        if name == "UniformTemporalSubsample":
            raise _CannotError('a Loader does that with sampling="uniform"')
        known = ", ".join(sorted([*_ON_ANY_SAMPLES, *_ON_PLAIN_SAMPLES, *_CONVERSIONS]))
        raise _CannotError(f"apply it to the tensors afterwards; ops can do {known}")

    def _optional(self, given: Any) -> str:
        before = self.samples
        ops = self.ops_of(given)
        if self.samples != before:
            raise _CannotError("the type and the normalisation must be the same for all clips")
        return ops


def translated(given: dict[str, Any]) -> dict[str, Any]:
    """The arguments with `ops` as text, and the `dtype`, `mean` and `std` of its transforms."""
    if isinstance(given.get("ops", ""), str):
        return given
    translator = _Translator()
    arguments = given | {"ops": translator.ops_of(given["ops"])}
    samples = translator.samples
    if samples.dtype == "uint8":
        return arguments
    if dtype_of(given["dtype"]).name not in ("uint8", samples.dtype):
        raise UsageError(f"dtype is {given['dtype']}, but the transforms give {samples.dtype}")
    arguments["dtype"] = samples.dtype
    if samples.is_plain:
        return arguments
    if given["mean"] is not None or given["std"] is not None:
        raise UsageError("the transforms already scale the samples, so leave out mean and std")
    return arguments | {"mean": samples.mean, "std": samples.std}
