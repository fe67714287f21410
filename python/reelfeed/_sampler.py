"""Takes the epoch from a trainer that calls `loader.sampler.set_epoch`."""

import math
import sys
from typing import TYPE_CHECKING, Any

from .errors import UsageError

if TYPE_CHECKING:
    from .loader import Loader

# Each of Lightning's epochs has this many of a cycled loader's to itself. It does not depend on the
# loaders' lengths, which may change during a run. It is prime, so rotating shards visit every part.
_MOST_CYCLES = 1_000_000_007


class Sampler:
    """Lightning's number for the epoch can be wrong after a resume, so its caller is consulted.

    With `max_steps`, the Trainer resumes from the end of an epoch by going through that end once
    more. It asks for one more batch there, and its numbers are one too high from then on. Fabric
    counts its loops from 0, also after a resume.
    """

    def __init__(self, *loaders: "Loader") -> None:
        self._loaders = loaders

    def set_epoch(self, epoch: int) -> None:
        helper = sys._getframe(1)
        caller = helper.f_back if helper.f_code.co_name == "_set_sampler_epoch" else None
        if caller and caller.f_globals["__name__"].endswith("fabric.wrappers"):
            return
        loop: Any = caller.f_locals.get("self") if caller else None
        fit: Any = getattr(getattr(loop, "trainer", None), "fit_loop", None)
        for loader in self._loaders:
            if fit is not None and fit is loop:
                self._begin_training_epoch(loader, fit, len(helper.f_locals["dataloader"]))
            else:
                loader.set_epoch(fit.epoch_progress.current.completed if fit else epoch)

    @staticmethod
    def _begin_training_epoch(loader: "Loader", fit: Any, length: int) -> None:
        """Beside longer loaders, this one may end early or run through several of its epochs."""
        combined = fit._combined_loader
        epoch = fit.epoch_progress.current.completed
        batches = fit.epoch_loop.batch_progress.current
        if math.isinf(fit.max_batches):  # Lightning has fetched a batch ahead.
            if fit.restarting or getattr(fit, "is_resuming", False):
                raise UsageError(
                    "Lightning cannot resume this loader beside one that has no length, as it then "
                    "fetches a batch ahead; give that one a __len__, or give the Trainer a whole "
                    "number as limit_train_batches"
                )
            if epoch == 0:  # It goes on with the loop that gave that batch.
                return
        is_cycled = combined._mode == "max_size_cycle" and length < fit.max_batches
        is_inside = fit.restarting and 0 < batches.processed < fit.max_batches
        if is_inside and len(combined.flattened) > 1 and loader.epoch >= epoch:
            # Only the state that Lightning has loaded tells how far this loader had come.
            loader._next_loop_is_empty = not is_cycled and loader.epoch > epoch
            return
        loader.set_epoch(epoch * _MOST_CYCLES if is_cycled else epoch)
        loader._next_loop_is_empty = fit.restarting and batches.completed >= fit.max_batches
