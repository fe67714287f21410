"""The paths that the benchmark commands take."""

from pathlib import Path

BUILD = str(Path(__file__).parents[2] / "build")


def absolute(path: str) -> Path:
    return Path(path).resolve()
