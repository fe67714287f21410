import argparse
import contextlib
import json
import os
import statistics
import sys
from typing import Any

from ..harness.paths import BUILD, absolute
from ..harness.report import describe_machine, replace_file
from . import __doc__ as description
from .running import ROWS, run
from .setting import Figure, Setting


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.ratios", description=description)
    add = parser.add_argument
    add("clips", type=absolute, help="a folder of MP4 files, wider than high, some with sound")
    add("work", type=absolute, help="a folder for the inputs; those that it lacks are made")
    add("--footage", type=absolute, help="what to make 1080p from, in place of a test pattern")
    add("--out", type=absolute, default="ratios", help="names OUT.json and OUT.md")
    add("--rows", nargs="*", choices=ROWS, default=list(ROWS))
    add("--build", type=absolute, default=BUILD)
    add("--device", choices=("cpu", "cuda"), help="by default cuda, if there is a GPU")
    add("--seconds", type=float, default=1, help="about how long a Loader is timed in a round")
    add("--repeats", type=int, default=3)
    add("--copies", type=int, default=128, help="links to each video")
    add("--batch-size", type=int, default=32, help="VideoMAE takes 4 times as many clips")
    add("--timeout", type=float, default=150, help="the seconds after which a row is ended")
    return parser.parse_args()


def figure_line(figure: Figure, rounds: list[dict[str, float]]) -> str:
    values = []
    for rates in rounds:
        with contextlib.suppress(KeyError, ValueError, ZeroDivisionError):  # A contender failed.
            values.append(figure.of_round(rates))
    goal = f"≥ {figure.least}" if figure.least else f"≤ {figure.most}" if figure.most else ""
    if not values:
        return f"{figure.title} | failed | {goal}"
    median = statistics.median(values)
    bold = "" if (figure.least or median) <= median <= (figure.most or median) else "**"
    spread = f"{min(values):.2f} to {max(values):.2f} in {len(values)}"
    return f"{figure.title} | {bold}{median:.2f}{bold} ({spread}) | {goal}"


def markdown(results: dict[str, Any]) -> str:
    conditions = "; ".join(f"{name}: {value}" for name, value in results["conditions"].items())
    table, notes = "| row | figure | median (range) | goal |\n| --- | --- | --- | --- |\n", ""
    for row in results["rows"]:
        name, rounds = row["row"], row["rounds"]
        table += "".join(f"| `{name}` | {figure_line(f, rounds)} |\n" for f in ROWS[name].figures)
        medians = (
            f"{each} {statistics.median(rates[each] for rates in rounds if each in rates):,.0f}"
            for each in rounds[0]
        )
        notes += f"- `{name}` took {row['seconds']:.0f} s. Frames/s: {'; '.join(medians)}.\n"
        notes += "".join(f"  - {who}: {error[-500:]}\n" for who, error in row["errors"].items())
    return f"{conditions}.\n\n{table}\n{notes}"


def main() -> None:
    given = arguments()
    conditions = describe_machine(given.build)
    conditions["device"] = given.device or ("cuda" if "GPU" in conditions else "cpu")
    folders = (given.work, given.clips, given.footage, given.build)
    setting = Setting(*folders, conditions["device"], given.seconds, given.copies, given.batch_size)
    results: dict[str, Any] = {"format": "reelfeed-bench", "version": 1, "benchmark": "ratios"}
    results |= {"conditions": conditions, "rows": []}
    os.environ["OMP_NUM_THREADS"] = "1"  # The idle threads of NumPy and PyTorch would spin.
    given.work.mkdir(parents=True, exist_ok=True)
    given.out.parent.mkdir(parents=True, exist_ok=True)
    for name in given.rows:
        results["rows"].append(run(name, setting, given.repeats, given.timeout))
        replace_file(given.out, "json", json.dumps(results, indent=1))
        replace_file(given.out, "md", markdown(results))
    print(markdown(results))
    sys.exit(1 if any(row["errors"] for row in results["rows"]) else 0)


if __name__ == "__main__":
    main()
