"""The table and the chart."""

import statistics
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .jobs import WORKS
from .race import NOT_RUN, Entry, Row

CODECS = {"h264": "H.264", "hevc": "HEVC", "vp9": "VP9", "av1": "AV1"}
LEFT_OUT = Entry(absent=NOT_RUN)


def figure(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 30 else f"{rate:.1f}"


def video_of(row: Row) -> str:
    return f"{CODECS[row.codec]} {row.size}"


def ratio_of(row: Row) -> str:
    if not row.ratios:
        return ""
    median = statistics.median(row.ratios)
    shown = f"{median:.2f}" if median >= 1 else f"**{median:.2f}**"
    return f"{shown} ({min(row.ratios):.2f} to {max(row.ratios):.2f})"


def table(rows: Sequence[Row]) -> str:
    """In Markdown. A library that ran in no row is named below it, with the reason."""
    entries = {name: entry for row in rows for name, entry in row.entries.items()}
    rows = [replace(row, entries=dict.fromkeys(entries, LEFT_OUT) | row.entries) for row in rows]
    names = [name for name in entries if any(row.entries[name].rates for row in rows)]
    chooses = any(row.of_best_choice for row in rows)
    head = ["work", "video", *names, "over the fastest", *["auto over the best by hand"] * chooses]
    lines = [head, ["---"] * len(head)]
    for row in rows:
        cells = [row.entries[name].absent or figure(row.entries[name].rate) for name in names]
        choice = f"{row.of_best_choice:.2f}" if row.of_best_choice else ""
        lines.append([WORKS[row.work], video_of(row), *cells, ratio_of(row), *[choice] * chooses])
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    absent = [f"{n} ({entry.absent})" for n, entry in entries.items() if n not in names]
    return text + (f"\nNot run: {', '.join(absent)}.\n" if absent else "")


def chart(rows: Sequence[Row], title: str, file: Path) -> None:
    """Each row's ratio, with its range."""
    import matplotlib
    from matplotlib.figure import Figure

    rows = [row for row in rows if row.ratios]
    sheet = Figure(figsize=(7.5, 1.1 + 0.19 * len(rows)), layout="constrained")
    axes = sheet.subplots()
    for place, row in enumerate(rows):
        median = statistics.median(row.ratios)
        colour = "#1f6fb2" if median >= 1 else "#c4421a"
        axes.barh(place, median - 1, left=1, color=colour, height=0.7)
        axes.plot([min(row.ratios), max(row.ratios)], [place, place], color="black", linewidth=0.8)
    axes.set_yticks(range(len(rows)), [f"{WORKS[r.work]}, {video_of(r)}" for r in rows], fontsize=8)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(
        matplotlib.ticker.FixedLocator([0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20])
    )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlabel("reelfeed's rate over the fastest peer's")
    axes.set_title(title, fontsize=10)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "reelfeed"}):
        sheet.savefig(file, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
