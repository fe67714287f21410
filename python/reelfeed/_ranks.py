"""Which part of the data this process takes."""

import sys
from typing import TypeAlias

from . import _native
from ._arguments import whole

Shard: TypeAlias = tuple[int, int]
"""Its number, and how many there are."""


def process_group() -> Shard | None:
    """This process's place in torch.distributed's group. A program without one is not made to
    import PyTorch."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and hasattr(distributed, "is_initialized") and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return None


def shard_of(shard: int | None, shards: int | None, parent_group: Shard | None = None) -> Shard:
    """As given, or else as the process group says, or else as the environment does.

    `parent_group` is that of the process which spawned this one to load for it.
    """
    if shard is None and shards is None:
        shard, shards = process_group() or parent_group or (None, None)
    return _native.choose_shard(
        None if shard is None else whole("shard", shard, 31),
        None if shards is None else whole("shards", shards, 31),
    )
