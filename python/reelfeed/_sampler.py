"""Takes the epoch from a trainer that calls `loader.sampler.set_epoch`."""

import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .loader import Loader


class Sampler:
    """Lightning's number for the epoch can be wrong after a resume, so its caller is consulted.

    With `max_steps`, the Trainer resumes from the end of an epoch by going through that end once
    more. It asks for one more batch there, and its numbers are one too high from then on. Fabric
    counts its loops from 0, also after a resume.
    """

    def __init__(self, loader: "Loader") -> None:
        self._loader = loader

    def set_epoch(self, epoch: int) -> None:
        helper = sys._getframe(1)
        caller = helper.f_back if helper.f_code.co_name == "_set_sampler_epoch" else None
        if caller and caller.f_globals["__name__"].endswith("fabric.wrappers"):
            return
        loop: Any = caller.f_locals.get("self") if caller else None
        fit: Any = getattr(getattr(loop, "trainer", None), "fit_loop", None)
        self._loader.set_epoch(fit.epoch_progress.current.completed if fit else epoch)
        if fit is not None and fit is loop and fit.restarting:
            done = fit.epoch_loop.batch_progress.current.completed
            self._loader._next_loop_is_empty = done >= fit.max_batches
