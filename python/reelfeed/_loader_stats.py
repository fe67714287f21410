"""What a Loader tells of its work."""

import re
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class LoaderStats:
    batches: int
    frames: int
    waiting_seconds: float
    """For batches, after the first."""
    working_seconds: float
    """Between them, in your code."""
    batches_ahead: int
    decoders: dict[str, int]
    """Frames by "nvdec" and "cpu", those of the batches ahead included."""
    notes: list[str]
    """Why the CPU works in place of a GPU."""
    skipped: list[str]
    """One error for each file that had any."""
    pictures: int = 0
    """The decoded pictures behind `frames`; overlapping views share them."""
    decoded_pictures: int = 0
    """Those, and all others that had to be decoded for them."""
    pictures_per_clip: float = 0
    """`decoded_pictures`, for an average clip."""
    pack_command: str = ""
    """The `reelfeed pack` command for these videos, unless that would gain little."""
    network_seconds: float = 0
    """The part of `waiting_seconds` in which a planned clip's bytes had yet to arrive."""

    @property
    def bottleneck(self) -> Literal["decoding", "network", "model"]:
        """It is "model" unless over a twentieth of the time went to waiting for batches."""
        if 19 * self.waiting_seconds <= self.working_seconds:
            return "model"
        return "network" if 2 * self.network_seconds > self.waiting_seconds else "decoding"

    def __str__(self) -> str:
        seconds = self.waiting_seconds + self.working_seconds
        verdict = {
            "decoding": "The model waits for decoding",
            "network": "The model waits for the network",
            "model": "Decoding waits for the model",
        }
        text = (
            f"{verdict[self.bottleneck]}: {self.waiting_seconds:.2f} s of {seconds:.2f} s went to "
            f"waiting for {self.batches} batches; {len(self.skipped)} files were skipped"
        )
        if self.bottleneck == "decoding":
            text += f". {self.pictures_per_clip:.1f} pictures are decoded for a clip"
            if self.pack_command:
                text += f". A packed copy is cheaper to sample: {self.pack_command}"
        return text


def merged_errors(own: list[str], of_workers: set[str]) -> list[str]:
    """Workers meet the damage in a file at different frames, and only one such error is kept."""
    if not of_workers:
        return own
    by_file: dict[str, str] = {}
    for error in own + sorted(of_workers):
        by_file.setdefault(re.split(r": frame \d", error)[0], error)
    return list(by_file.values())
