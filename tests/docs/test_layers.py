"""scripts/check-layers, on the real tables and small checkouts."""

import shutil
from pathlib import Path

import pytest
from support import ROOT, call

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="no git")
TABLES = (ROOT / "docs/architecture.md").read_text()


def check(file, text, status, tables=TABLES):
    call("git", "init")
    for name, content in (("docs/architecture.md", tables), (file, text)):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content + "\n")
    return call(ROOT / "scripts/check-layers", ".", status=status).stderr.decode()


@pytest.mark.parametrize(
    "header", ['"core/a.hpp"', '"sink/a.hpp"', '"reelfeed/a.hpp"', "<sys/a.h>"]
)
def test_allowed(header):
    assert check("src/run/a.cpp", f"#include {header}", 0) == ""


@pytest.mark.parametrize(
    ("file", "header", "why"),
    [
        ("src/plan/a.cpp", '"io/a.hpp"', "plan/ may not use io/"),
        ("src/core/a.hpp", "<gpu/a.hpp>", "core/ may not use gpu/"),
        ("src/ops/a.cu", '"src/media/a.hpp"', "ops/ may not use media/"),
        ("src/run/a.cpp", '"loader/a.hpp"', "run/ may not use loader/"),
        ("src/core/a.cpp", '"../io/a.hpp"', "must be named from the top"),
        ("cli/a.cpp", '"run/a.hpp"', "cli/ may not use run/"),
        ("python/native/a.cpp", '"core/a.hpp"', "python/ may not use core/"),
        ("include/reelfeed/a.hpp", "<libavutil/frame.h>", "a public header may not use"),
        ("include/reelfeed/a.hpp", "<cuda.h>", "a public header may not use"),
        ("src/new/a.cpp", "<vector>", "its folder has no row"),
    ],
)
def test_refused(file, header, why):
    said = check(file, f"#include {header}", 1)
    assert said.startswith(f"{file}:1: ")
    assert why in said


def test_the_tables_cannot_allow_a_cycle():
    tables = "| `core/` | | io |\n| `io/` | | core |"
    assert "io/ does not stand above core/" in check("src/io/a.cpp", "", 1, tables)
