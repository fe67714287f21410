"""Helpers for the layers that imitate DALI and TorchCodec."""

from collections.abc import Collection, Mapping

from .errors import UsageError


def refuse_others(
    owner: str,
    given: Mapping[str, object],
    harmless: Collection[str] = (),
    only: Mapping[str, Collection[object]] | None = None,
) -> None:
    """`harmless` arguments change no result, and those in `only` may have the values there."""
    for name, value in given.items():
        value = value.tolist() if hasattr(value, "tolist") else value
        allowed = (only or {}).get(name)
        if allowed is not None and value not in allowed:
            raise UsageError(f"{owner}: reelfeed does not support {name}={value!r}")
        if allowed is None and name not in harmless:
            raise UsageError(f"{owner}: reelfeed does not support the argument {name}")
