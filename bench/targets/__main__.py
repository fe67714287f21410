"""Measures reelfeed against its yardsticks, in one run. docs/performance.md has the method."""

import argparse
from collections.abc import Callable
from pathlib import Path

import encoding
import extraction
import ranks
from measuring import Bench


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 bench/targets", description=__doc__)
    parser.add_argument("workloads", type=Path, help="a folder with hd.mp4, long.mp4 and frames/")
    parser.add_argument(
        "rows", nargs="+", choices=("gpu", "cpu", "jpeg", "video", "mpi", "mpi-gpu", "master")
    )
    parser.add_argument(
        "--bin", type=Path, default=Path(__file__).resolve().parents[2] / "build/bin"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--ceiling", type=Path, help="the bare NVDEC program, for the gpu row")
    parser.add_argument("--stb", type=Path, help="the stb program, for the jpeg row")
    parser.add_argument("--preset", default="veryfast", help="for the video row")
    parser.add_argument("--workers", type=int, default=12, help="for the mpi and master rows")
    parser.add_argument("--frames", type=int, default=0, help="shortens the mpi and video rows")
    given = parser.parse_args()
    for row, option in (("gpu", "ceiling"), ("jpeg", "stb")):
        if row in given.rows and not getattr(given, option):
            parser.error(f"the {row} row needs --{option}")

    bench = Bench(given.bin, given.workloads, given.repeats)
    rows: dict[str, Callable[[], None]] = {
        "gpu": lambda: extraction.gpu(bench, given.ceiling),
        "cpu": lambda: extraction.cpu(bench),
        "jpeg": lambda: extraction.jpeg(bench, given.stb),
        "video": lambda: encoding.video(bench, given.preset, given.frames),
        "mpi": lambda: ranks.on_cpu(bench, given.workers, given.frames),
        "mpi-gpu": lambda: ranks.on_gpu(bench),
        "master": lambda: ranks.master_limit(bench, given.workers),
    }
    for row in given.rows:
        rows[row]()


main()
