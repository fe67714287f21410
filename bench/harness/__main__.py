import argparse
import datetime
import importlib.util
import json
import multiprocessing
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from . import __doc__ as description
from .contenders import PEERS, Reelfeed, WithTorch
from .measuring import Measurement
from .paths import BUILD, absolute
from .report import describe_machine, markdown, write
from .rows import ROWS
from .videos import open_video
from .workers import Workers


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.harness", description=description)
    add = parser.add_argument
    add("videos", type=absolute, help="a folder for the videos; those that it lacks are made")
    add("--footage", type=absolute, help="what to make them from, in place of a test pattern")
    add("--out", type=absolute, default="results", help="names OUT.json, OUT.md and OUT.svg")
    add("--rows", nargs="*", choices=ROWS, default=list(ROWS), help="other rows of OUT.json stay")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    add("--build", type=absolute, default=BUILD)
    add("--baseline", type=absolute, help="another build of reelfeed, which runs in turn with it")
    add("--device", choices=("cpu", "cuda"), help="by default cuda, if there is a GPU")
    add("--seconds", type=float, default=1.5, help="about how long one run takes reelfeed")
    add("--repeats", type=int, default=3)
    given = parser.parse_args()
    for build in filter(None, (given.build, given.baseline)):
        if not (build / "bin/reelfeed").exists():
            parser.error(f"{build} is no build of reelfeed: it has no bin/reelfeed")
    if given.repeats < 1 or not given.seconds > 0:
        parser.error("--repeats and --seconds must be above 0")
    return given


def earlier_results(out: Path, conditions: dict[str, str]) -> dict[str, Any]:
    results = {"format": "reelfeed-bench", "version": 1, "benchmark": "harness"}
    head: dict[str, Any] = results | {"conditions": conditions}
    if not (file := Path(f"{out}.json")).exists():
        return head | {"rows": []}
    try:
        if head.items() <= (earlier := dict(json.loads(file.read_text()))).items():
            return earlier
    except (ValueError, TypeError):
        pass
    sys.exit(f"{file} holds no results of this machine and these versions; choose another --out")


def main() -> None:
    given, began = arguments(), time.monotonic()
    conditions = describe_machine(given.build)
    device = given.device or ("cuda" if "GPU" in conditions else "cpu")
    conditions |= {"device": device, "footage": given.footage.name if given.footage else "testsrc2"}
    results = earlier_results(given.out, conditions)
    builds = {"reelfeed": Workers(Reelfeed, given.build)}
    builds |= {"baseline": Workers(Reelfeed, given.baseline)} if given.baseline else {}
    peers = {
        name: Workers(PEERS[name], given.build)
        for name in given.peers
        if importlib.util.find_spec(PEERS[name].module or "sys")
    }
    os.environ["OMP_NUM_THREADS"] = "1"  # The idle threads of NumPy and PyTorch would spin.
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"  # It prints pages about a codec that it lacks.
    if any(issubclass(workers.library, WithTorch) for workers in peers.values()):
        # They are imported once, not in each process. TorchCodec needs the second to resize.
        multiprocessing.set_forkserver_preload(["torch", "torchvision.transforms.v2"])
    given.videos.mkdir(parents=True, exist_ok=True)
    given.out.parent.mkdir(parents=True, exist_ok=True)
    failed, cores = False, len(os.sched_getaffinity(0))
    for name in given.rows:
        print(f"{time.monotonic() - began:.0f} s: {name}", file=sys.stderr, flush=True)
        try:
            video = open_video(given.videos, ROWS[name].video, given.footage)
            with tempfile.TemporaryDirectory(dir=given.videos) as scratch:
                how = (device, cores, given.seconds, Path(scratch, "out"))
                row = Measurement(name, video, builds, peers, *how).run(given.repeats)
        except (OSError, RuntimeError, ValueError) as error:
            print(f"  {name} cannot run: {error}", file=sys.stderr, flush=True)
            failed = True
            continue
        failed |= "reelfeed" not in row["frames_per_second"]
        row["baseline"] = given.baseline and str(given.baseline)
        row |= {"seconds": given.seconds, "date": datetime.date.today().isoformat()}
        rows = {old["row"]: old for old in results["rows"]} | {name: row}
        results["rows"] = [rows[each] for each in ROWS if each in rows]
        write(results, given.out, given.build)
    for workers in [*builds.values(), *peers.values()]:
        workers.close()
    print(markdown(results))
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
