"""Starting reelfeed under MPI."""

import os
import shutil
from pathlib import Path

import pytest
from support import BIN

os.environ.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
)


def mpirun(ranks, *flags, kind="openmpi"):
    program = shutil.which(f"mpirun.{kind}") or (kind == "openmpi" and shutil.which("mpirun"))
    if not program or not (BIN.parent / f"lib/reelfeed/libreelfeed_{kind}.so").exists():
        pytest.skip(f"no {kind}, or no plug-in for it")
    return (program, "-np", ranks, *flags)


def before_each_rank(script):
    """Runs shell commands in each rank's own process, with its number in $rank."""
    return ("sh", "-c", f'rank=$OMPI_COMM_WORLD_RANK; {script}; exec "$@"', "sh")


NOTING_PIDS = before_each_rank("echo $$ >pid$rank")


def pid_of(rank):
    return int(Path(f"pid{rank}").read_text())
