"""Runs the samples of the manual and of --help, on small inputs under the names that they use."""

import os
import re
import shutil
from pathlib import Path

import pytest
from launch import mpirun
from manual import all_commands, blocks, examples_of, unknown_flags
from support import BIN, REELFEED, call, has_gpu, made_once, plain, reelfeed, run

# What a command or a Python sample may need, and whether that is here.
NEEDS = [
    (r"#SBATCH", "it needs Slurm", False),
    (r"scripts/|pip install", "it installs and builds, which has been done", False),
    (r"missync", "it needs a GPU, and a CUDA program of the reader's", False),
    (r'exec_cuda_only|exec_full|block=\d|^[^#]*"cuda"', "it needs a GPU", has_gpu()),
]
# Beside other tests, the driver refuses these their sessions as "out of memory".
MANY_SESSIONS = r"reelfeed compare|bench decode|exec_full"

# Shortens the measurements. Ten samples are too noisy to tell whether a kernel got slower.
BRIEFLY = "--seconds 0.05 --repeats 1"
COMPARED = "--axis op=invert --samples 10 --seconds 60"  # Gets its samples on a busy machine too.
WRAPPER = f"""#!/bin/sh
case "$*" in
  'bench decode'* | 'bench io'*--tuned-only* | 'bench io'*--depth*)
    exec '{REELFEED}' "$@" {BRIEFLY} ;;
  'bench io'*) exec '{REELFEED}' "$@" {BRIEFLY} --depth 4 --size 1M ;;
  'bench kernels --json new.json') exec '{REELFEED}' "$@" {COMPARED} ;;
  'bench kernels'*) exec '{REELFEED}' "$@" --samples 10 --seconds 0.01 ;;
  'bench compare'*) '{REELFEED}' "$@" || [ $? = 5 ] ;;
  *) exec '{REELFEED}' "$@" ;;
esac
"""


def lack_of(text):
    found = (why for sign, why, here in NEEDS if not here and re.search(sign, text, re.MULTILINE))
    return next(found, None)


def prepared(text):
    """Makes the files that a sample takes for granted, and moves its drives into this folder."""
    Path("shared/bin").mkdir(parents=True)
    Path("shared/bin/reelfeed").write_text(WRAPPER)
    Path("shared/bin/reelfeed").chmod(0o755)
    labelled = ("train/jump/a", "train/run/a", "val/run/a")
    for name in ("talk", "videos/a", "videos/b", "shared/videos/a", *labelled):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(plain(), f"{name}.mp4")
    Path("hosts.txt").write_text("localhost slots=3\n")
    for name in ("model.bin", "ssd0/data/a", "ssd1/data/b"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(os.urandom(2 << 20) if name.split("/")[0] in text else b"")
    if re.search(r"exec_\w+$", text, re.MULTILINE):
        run(plain(), "-o", "frames", "--count", 4)
    if "old.json" in text:
        measure = ("bench", "kernels", *COMPARED.split(), "--json")
        results = made_once("kernels.json", lambda path: reelfeed(*measure, path))
        for name in ("old.json", "new.json"):
            shutil.copy(results, name)
    return re.sub(r"(?<=[ '\"])/(shared|ssd\d)/", r"./\1/", text)


def run_script(script, **options):
    environment = {**os.environ, "PATH": f"{Path.cwd()}/shared/bin:{BIN}:{os.environ['PATH']}"}
    return call("bash", "-exo", "pipefail", "-c", prepared(script), env=environment, **options)


def shell_cases():
    """For each sample, the commands that can run here; and each of the others by itself."""
    for sample in (*blocks("sh"), *map(examples_of, all_commands())):
        commands = sample.commands()
        if runnable := [command for command in commands if not lack_of(command)]:
            script = "\n".join(runnable)
            crowds = has_gpu() and re.search(MANY_SESSIONS, script)
            yield pytest.param(script, id=sample.origin, marks=pytest.mark.alone if crowds else ())
        for number, command in enumerate(commands, 1):
            if lack_of(command):
                yield pytest.param(command, id=f"{sample.origin}-command-{number}")


@pytest.mark.parametrize("script", list(shell_cases()))
def test_shell(script):
    assert not unknown_flags(script)
    if why := lack_of(script):
        pytest.skip(f"only its flags were checked: {why}")
    if "mpirun" in script:
        mpirun(1)
    run_script(script)


@pytest.mark.parametrize("sample", list(blocks("python")), ids=lambda sample: sample.origin)
def test_python(sample):
    code = compile(prepared(sample.text), sample.origin, "exec")
    if why := lack_of(sample.text):
        pytest.skip(f"only its syntax was checked: {why}")
    pytest.importorskip("reelfeed", reason="this build has no Python package")
    if "torch" in sample.text:
        pytest.importorskip("torch")
    given = []
    exec(code, {"model": lambda frames, *labels: given.append(frames.shape) or frames})
    assert bool(given) == bool(re.search(r"model[(,]", sample.text))


@pytest.mark.parametrize("words", list(all_commands()), ids="-".join)
def test_every_help_has_an_example_of_its_own_command(words):
    assert " ".join(words) in examples_of(words).text


def test_a_wrong_sample_is_noticed():
    assert unknown_flags("reelfeed missync --rang a -- reelfeed run --op b") == ["--rang", "--op"]
    run_script("reelfeed run talk.mp4 -o out --ops blurr\ntrue", status=2)
