import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import BIN, ROOT, call, complaint, has_gpu, reelfeed

QUICK = ("--seconds", 0.02, "--axis", "size=136x72")


def kernels(*flags, device="cpu", **options):
    return reelfeed("bench", "kernels", "--device", device, *flags, **options)


def test_every_kernel_passes_its_check(device):
    flags = ("--axis", "type=u8,f16,bf16,f32", "--axis", "batch=3", "--plot", "p.svg")
    text = kernels(*QUICK, *flags, "--json", "k.json", "--explain", device=device).stdout.decode()
    results = json.loads(Path("k.json").read_text())
    assert [row["op"] for row in results["rows"]] == [
        *("invert", "invert-jpeg", *["to-rgb"] * 4, *["resize"] * 4, "halve-rgba", "spin")
    ]
    row = results["rows"][2]
    time = row["gpu_time" if device == "cuda" else "cpu_time"]
    assert row["bandwidth"] == pytest.approx(3 * 136 * 72 * 4.5 / time / 1e3)
    assert results["metrics"]["bandwidth"]["formula"] in text
    labels = [node.text for node in ElementTree.parse("p.svg").iter() if node.text]
    assert "to-rgb 136x72 bf16, batch 3, block auto" in labels
    assert reelfeed("bench", "plot", "k.json").stdout == Path("p.svg").read_bytes()


@pytest.mark.alone
def test_a_kernel_of_known_duration(device):
    # The kernel itself watches a clock, so this checks the harness and not the machine's speed.
    flags = ("--axis", "op=spin", "--format", "json", "--samples", 3)
    # Other processes can make it longer, but never shorter. Few samples may fit in one time slice.
    for _ in range(100):
        (row,) = json.loads(kernels(*flags, device=device).stdout)["rows"]
        if (time := row["gpu_time" if device == "cuda" else "cpu_time"]) <= 1020:
            break
    assert time == pytest.approx(1000, rel=0.02)


def test_columns_and_formats():
    flags = (*QUICK, "--axis", "op=invert", "--samples", 3, "--seconds", 60)[2:]
    flags += ("--columns", "stop,op,cpu_noise")
    (row,) = csv.DictReader(kernels(*flags, "--format", "csv").stdout.decode().splitlines())
    assert list(row.items()) == [
        ("stop", "sample limit"),
        ("op", "invert"),
        ("cpu_noise", "too few samples"),
    ]
    lines = kernels(*flags, "--format", "markdown").stdout.decode().splitlines()
    assert lines[-2:] == ["| --: | --: | --: |", "| sample limit | invert | too few samples |"]
    for command, valid in (("decode", "sessions, rate"), ("io", "start_seconds, drive")):
        assert valid in complaint(reelfeed("bench", command, ".", "--columns", "op", status=2))


@pytest.mark.parametrize(
    ("flags", "valid"),
    [
        (("--axis", "colour=red"), "op, size, type, batch, block"),
        (("--axis", "op=blur"), "invert, invert-jpeg, to-rgb"),
        (("--axis", "type=u16"), "u8, f16, bf16, f32"),
        (("--axis", "size=big"), "WxH"),
        (("--axis", "block=32x4"), "auto, on the CPU"),
        (("--columns", "op,speed"), "samples, stop, cpu_time"),
        (("--format", "xml"), "table,markdown,csv,json"),
    ],
)
def test_an_unknown_name_lists_the_valid_ones(flags, valid):
    assert valid in complaint(kernels(*flags, status=2))


def results(name, **intervals):
    """In version 1 of the format."""
    rows = [
        {"op": op, "size": "8x8", "type": "u8", "batch": 1.0, "block": None, "cpu_time": 999}
        | {"gpu_time": time, "low": low, "high": high}
        for op, (low, time, high) in intervals.items()
    ]
    head = {"format": "reelfeed-bench", "version": 1, "benchmark": "kernels"}
    Path(name).write_text(json.dumps(head | {"conditions": {"device": "gpu"}, "rows": rows}))
    return name


def test_compare():
    few = ("too few samples", 5, "too few samples")
    a = results(
        "a.json", up=(9, 10, 11), noisy=(5, 10, 15), tiny=(99.9, 100, 100.1), few=few, gone=few
    )
    b = results("b.json", up=(7, 8, 8.9), noisy=(14, 20, 30), tiny=(100.4, 100.5, 101), few=few)

    def verdicts(*arguments, status):
        done = reelfeed("bench", "compare", *arguments, "--format", "json", status=status)
        return [row["verdict"] for row in json.loads(done.stdout)["rows"]]

    assert verdicts(a, b, status=0) == ["faster", "same", "same", "too few samples", "only before"]
    assert verdicts(b, a, status=5)[::4] == ["slower", "only after"]
    assert verdicts(a, b, "--threshold", 0, status=5)[2] == "slower"
    other = results("c.json", other=(1, 2, 3))
    assert "no row" in complaint(reelfeed("bench", "compare", a, other, status=1))
    Path("d.json").write_text("[")
    assert "d.json: holds no results" in complaint(
        reelfeed("bench", "compare", a, "d.json", status=1)
    )


@pytest.mark.parametrize(
    "content", ["[", "[]", '{"benchmark": "decode"}', '{"benchmark": "kernels", "rows": [1]}']
)
def test_plot_names_a_file_that_it_cannot_draw(content):
    Path("r.json").write_text(content)
    assert "r.json: holds no results" in complaint(reelfeed("bench", "plot", "r.json", status=1))


def test_the_page_of_metrics_is_current():
    assert reelfeed("bench", "metrics").stdout == (ROOT / "docs/metrics.md").read_bytes()


def test_the_example_for_cuda():
    if not has_gpu():
        pytest.skip("no GPU")
    assert call(BIN / "benchmark_kernel").stdout.count(b"\nscale ") == 3
