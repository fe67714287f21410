"""Prints the F1 of reelfeed and of PySceneDetect's detectors on a film that film.py made.

    python bench/scenes/score.py film.mp4

A cut is right if it lies in a transition or within two frames of it, and is the first that does.
"""

import importlib
import json
import sys
from collections import Counter
from pathlib import Path

import reelfeed


def report(name: str, cuts: list[int], truth: list[tuple[str, int, int]]) -> None:
    missed = Counter(
        kind for kind, first, last in truth if not any(first - 2 <= c <= last + 2 for c in cuts)
    )
    right = len(truth) - missed.total()
    f1 = 2 * right / (len(cuts) + len(truth))
    print(f"{name:20} F1 {f1:.3f}, {len(cuts) - right} false, missed {dict(missed)}")


def main() -> None:
    film = sys.argv[1]
    truth = json.loads(Path(film).with_suffix(".json").read_text())
    report("reelfeed", [first for first, _ in reelfeed.Video(film).scenes()[1:]], truth)
    peer = importlib.import_module("scenedetect")
    for kind in ("Adaptive", "Content", "Hash", "Histogram", "Threshold"):
        scenes = peer.detect(film, getattr(peer, f"{kind}Detector")())
        report(f"{kind}Detector", [start.frame_num for start, _ in scenes[1:]], truth)


if __name__ == "__main__":
    main()
