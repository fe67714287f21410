"""Starting reelfeed under MPI."""

import atexit
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from stopping import wait_until_stopped
from support import BIN, wait_for

# Two launchers that share a session folder can fail, as one removes it while the other starts.
SESSIONS = tempfile.mkdtemp(prefix="reelfeed-mpi-")
atexit.register(shutil.rmtree, SESSIONS, ignore_errors=True)
os.environ.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    OMPI_MCA_orte_tmpdir_base=SESSIONS,
    OMPI_MCA_odls_base_sigkill_timeout="0",  # Else each job that fails takes two seconds more.
    # The same for Open MPI 5.
    PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
    PRTE_MCA_prte_tmpdir_base=SESSIONS,
)


def mpirun(ranks, *flags, kind="openmpi"):
    program = shutil.which(f"mpirun.{kind}") or (kind == "openmpi" and shutil.which("mpirun"))
    if not program or not (BIN.parent / f"lib/reelfeed/libreelfeed_{kind}.so").exists():
        pytest.skip(f"no {kind}, or no plug-in for it")
    return (program, "-np", ranks, *flags)


def before_each_rank(script):
    """Runs shell commands in each rank's own process, with its number in $rank."""
    return ("sh", "-c", f'rank=${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}}; {script}; exec "$@"', "sh")


NOTING_PIDS = before_each_rank("ln -s $$ pid$rank")


def pid_of(rank):
    wait_for(Path(f"pid{rank}").is_symlink)
    return int(os.readlink(f"pid{rank}"))


def wait_for_stops(*ranks):
    """A rank on one thread that has stopped in a task leaves all other tasks to the others."""
    for rank in ranks:
        wait_until_stopped(pid_of(rank))


def wake(*ranks):
    for rank in ranks:
        os.kill(pid_of(rank), signal.SIGCONT)
