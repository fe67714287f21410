"""Which shard a process takes when it is not told."""

import json
import sys
from pathlib import Path

import pytest
from clips import copies, reelfeed, short
from support import call, plain

BATCH_SCRIPT = {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "4", "SLURM_PROCID": "0"}
SRUN = BATCH_SCRIPT | {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4"}


def set_all(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(
    "variables",
    [
        {"WORLD_SIZE": "2", "LOCAL_RANK": "1"},
        SRUN,
        {"OMPI_COMM_WORLD_SIZE": "2"},
        {"PMI_SIZE": "2"},
        {"RANK": "1"},
        *({name: "2"} for name in ("HOROVOD_SIZE", "MV2_COMM_WORLD_SIZE", "FLUX_JOB_SIZE")),
        *({name: "1"} for name in ("PMI_RANK", "PALS_RANKID", "LOCAL_RANK")),
    ],
    ids="+".join,
)
def test_several_processes_without_a_group_are_refused(variables, monkeypatch):
    set_all(monkeypatch, variables)
    loader = reelfeed.Loader(plain(), device="cpu")  # The group may be made after it.
    for use in (len, iter, lambda _: reelfeed.process(plain(), "out")):
        with pytest.raises(reelfeed.UsageError, match=r"unclear.*give shard and shards"):
            use(loader)
    assert len(reelfeed.Loader(plain(), shard=0, shards=1, device="cpu")) == 48


@pytest.mark.parametrize(
    ("variables", "batches"),
    [
        (BATCH_SCRIPT, 48),
        (SRUN | {"SLURM_STEP_NUM_TASKS": "1"}, 48),
        (SRUN | {"OMPI_COMM_WORLD_SIZE": "1"}, 48),
        (SRUN | {"WORLD_SIZE": "8", "RANK": "5", "LOCAL_RANK": "1"}, 6),
    ],
    ids=["sbatch", "one task", "one MPI rank", "torchrun"],
)
def test_what_is_clear_under_slurm(variables, batches, monkeypatch):
    set_all(monkeypatch, variables)
    assert len(reelfeed.Loader(plain(), device="cpu")) == batches


def test_a_group_that_is_made_after_the_loader_shares_out_the_data(monkeypatch):
    pytest.importorskip("torch")
    set_all(monkeypatch, {"GLOO_SOCKET_IFNAME": "lo"})
    copies(2, short(), "set")
    Path("train.py").write_text("""
import json, pathlib, sys, torch, reelfeed
from torch import distributed, multiprocessing, utils
class Clips(utils.data.IterableDataset):
    def __init__(self, loader):
        self.loader = loader
    def __iter__(self):
        return iter(self.loader)
def frames(batches):
    return [n for batch in batches for (n,) in batch.frame_index.tolist()]
def train(rank, loader):
    next(iter(loader))
    store = distributed.FileStore("store", 2)
    distributed.init_process_group("gloo", store=store, rank=rank, world_size=2)
    found = [len(loader), frames(loader)]
    if rank == 1:
        how = dict(batch_size=None, num_workers=1, multiprocessing_context="spawn")
        found.append(frames(utils.data.DataLoader(Clips(loader), **how)))
    found.append(reelfeed.process("set", "out/", device="cpu")["frames"])
    pathlib.Path(f"{rank}.json").write_text(json.dumps(found))
    distributed.barrier()
    distributed.destroy_process_group()
if __name__ == "__main__":
    loader = reelfeed.Loader(sys.argv[1], batch_size=8, sharding="fixed", device="cpu")
    multiprocessing.start_processes(train, (loader,), nprocs=2, start_method="fork")
""")
    call(sys.executable, "train.py", plain())
    first, second = list(range(24)), list(range(24, 48))
    found = [json.loads(Path(f"{rank}.json").read_text()) for rank in (0, 1)]
    assert found == [[3, first, 5], [3, second, second, 5]]
