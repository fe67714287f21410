"""Describes the machine, and writes the results as JSON, Markdown and a chart."""

import contextlib
import importlib.metadata
import json
import os
import re
import statistics
import sys
from pathlib import Path
from typing import Any

from .measuring import ratios
from .videos import output_of

PACKAGES = "torchcodec PyNvVideoCodec decord opencv-python opencv-python-headless torch"


def first_line(*command: object) -> str:
    try:
        return output_of(*command).decode().partition("\n")[0]
    except (OSError, RuntimeError):
        return ""


def describe_machine(build: Path) -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    conditions = {
        "GPU": first_line("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"),
        "CPU": f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else 'unknown kind'}",
        "reelfeed": first_line(build / "bin/reelfeed", "--version").removeprefix("reelfeed "),
        "revision": first_line("git", "-C", build, "describe", "--always", "--dirty"),
        "ffmpeg": " ".join(first_line("ffmpeg", "-version").split()[2:3]),
    }
    for package in PACKAGES.split():
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            conditions[package] = importlib.metadata.version(package)
    return {name: value for name, value in conditions.items() if value}


def rate_text(rates: list[float] | None) -> str:
    return f"{statistics.median(rates):,.0f}" if rates else "failed"


def ratio_text(rates: dict[str, list[float]], other: str, digits: int) -> str:
    median, low, high = ratios(rates, other)
    if median is None:
        return ""
    bold = "**" if median < 1 else ""
    return f"{bold}{median:.{digits}f}{bold} ({low:.{digits}f} to {high:.{digits}f})"


def markdown(results: dict[str, Any]) -> str:
    peers = "| row | work | reelfeed, frames/s | fastest peer | its frames/s | ratio |\n"
    peers += "| --- | --- | --: | --- | --: | --- |\n"
    baseline = ""
    for row in results["rows"]:
        rates = row["frames_per_second"]
        name, ours = f"`{row['row']}`", rate_text(rates.get("reelfeed"))
        peer = f"{row['peer']} | {rate_text(rates['peer'])}" if row["peer"] else "none ran | "
        peers += f"| {name} | {row['title']} | {ours} | {peer} | {ratio_text(rates, 'peer', 2)} |\n"
        if row["baseline"]:
            old, ratio = rate_text(rates.get("baseline")), ratio_text(rates, "baseline", 3)
            baseline += f"| {name} | {ours} | {old} | {ratio} |\n"
    conditions = "; ".join(f"{name}: {value}" for name, value in results["conditions"].items())
    head = "\n| row | reelfeed | baseline | ratio |\n| --- | --: | --: | --- |\n"
    return f"{conditions}.\n\n{peers}{baseline and head + baseline}"


def replace_file(out: Path, extension: str, text: str) -> None:
    """The file is replaced whole, so a run that is cut short leaves its finished rows."""
    partial = Path(f"{out}.partial")
    partial.write_text(text)
    partial.replace(f"{out}.{extension}")


def write(results: dict[str, Any], out: Path, build: Path) -> None:
    replace_file(out, "json", json.dumps(results, indent=1))
    replace_file(out, "md", markdown(results))
    try:
        replace_file(
            out, "svg", output_of(build / "bin/reelfeed", "bench", "plot", f"{out}.json").decode()
        )
    except (OSError, RuntimeError) as error:
        print(f"There is no chart: {error}", file=sys.stderr)
