"""Random arguments of operators. They are drawn once for each clip, from the pipeline's seed."""

from collections.abc import Sequence

from ..._compatibility import refuse_others
from ..graph import RandomNode

_HARMLESS = ("bytes_per_sample_hint", "device", "name", "preserve", "seed")


def uniform(*, range: Sequence[float] = (-1.0, 1.0), **others: object) -> RandomNode:
    refuse_others("fn.random.uniform", others, _HARMLESS)
    return RandomNode("uniform", tuple(range))


def coin_flip(*, probability: float = 0.5, **others: object) -> RandomNode:
    refuse_others("fn.random.coin_flip", others, (*_HARMLESS, "dtype"))
    return RandomNode("coin_flip", (probability,))
