import argparse
import dataclasses
import functools
import itertools
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
from pathlib import Path

from . import __doc__ as description
from .jobs import WORKS, make_job
from .others import PEERS, WithTorch
from .ours import Reelfeed
from .race import OURS, Entry, Race, Row
from .report import CODECS, chart, table
from .runner import Failure, Runner, is_installed
from .videos import SIZES, Kind


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.peers", description=description)
    add = parser.add_argument
    add("workloads", type=Path, help="a folder for the videos, which are made from its hd.mp4")
    add("--out", type=Path, default=Path("peers"), help="for OUT.md, OUT.svg and OUT.json")
    add("--resume", action="store_true", help="measure only the rows that OUT.json lacks")
    add("--device", choices=("cpu", "cuda"), help="by default the one that reelfeed chooses")
    add("--work", nargs="+", choices=WORKS, default=list(WORKS))
    add("--codecs", nargs="+", choices=("h264", "hevc", "vp9"), default=["h264", "hevc"])
    add("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    add("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    add("--seconds", type=float, default=3, help="the least that a run takes reelfeed")
    add("--quick", action="store_true", help="leave out what an earlier row found far behind")
    add("--repeats", type=int, default=3)
    add("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    return parser.parse_args()


def read(out: Path, title: str) -> list[Row]:
    document = json.loads(Path(f"{out}.json").read_text())
    if document["title"] != title:
        sys.exit(f"{out}.json was measured {document['title']}, not {title}")
    return [
        Row(**row | {"entries": {name: Entry(**entry) for name, entry in row["entries"].items()}})
        for row in document["rows"]
    ]


def place_of(row: Row) -> tuple[int, ...]:
    return list(WORKS).index(row.work), list(CODECS).index(row.codec), list(SIZES).index(row.size)


def write(rows: list[Row], title: str, out: Path) -> None:
    document = {"version": 1, "title": title, "rows": [dataclasses.asdict(row) for row in rows]}
    Path(f"{out}.json").write_text(json.dumps(document, indent=1))
    Path(f"{out}.md").write_text(f"Frames a second {title}.\n\n{table(rows)}")


def main() -> None:
    given = arguments()
    sys.path.insert(0, str(given.build.resolve() / "python"))
    os.environ["PATH"] = f"{given.build.resolve() / 'bin'}:{os.environ['PATH']}"
    os.environ["OMP_NUM_THREADS"] = "1"  # Idle threads of NumPy and PyTorch spin.
    if any(issubclass(PEERS[name], WithTorch) for name in given.peers):
        # Once, not in each process. TorchCodec imports the second when it first resizes.
        multiprocessing.set_forkserver_preload(["torch", "torchvision.transforms.v2"])
    kind_of = functools.cache(functools.partial(Kind, given.workloads.resolve()))
    import reelfeed

    device = given.device or reelfeed.Video(kind_of("h264", "256p").short).device.split(":")[0]
    cores = len(os.sched_getaffinity(0))
    title = f"on {cores} cores" + (" and a GPU" if device == "cuda" else "")
    earlier = given.resume and Path(f"{given.out}.json").exists()
    rows = read(given.out, title) if earlier else []
    libraries = {OURS: Reelfeed} | {name: PEERS[name] for name in given.peers}
    runners = {name: Runner(library, device) for name, library in libraries.items()}
    race = Race(runners, cores, given.seconds, given.repeats)
    scratch = Path(tempfile.mkdtemp(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None))
    try:
        for codec, size, work in itertools.product([*given.codecs, "av1"], given.sizes, given.work):
            done = any((row.codec, row.size, row.work) == (codec, size, work) for row in rows)
            if (work == "robot") == (codec == "av1") and not done:
                kind = kind_of(codec, size)
                job = functools.partial(make_job, work, kind, out=scratch / "frames")
                row = race.run(kind, job, rows if given.quick else [])
                print(table([row]).splitlines()[2], flush=True)
                rows = sorted([*rows, row], key=place_of)
                write(rows, title, given.out)
    except Failure as failure:
        sys.exit(f"reelfeed, {work}, {codec} {size}: {': '.join(failure.args)}")
    finally:
        shutil.rmtree(scratch)
        for runner in runners.values():
            runner.close()
    if not is_installed("matplotlib"):
        print("There is no chart, as matplotlib is not installed.", file=sys.stderr)
    elif any(row.ratios for row in rows):
        chart(rows, title, Path(f"{given.out}.svg"))


if __name__ == "__main__":
    main()
