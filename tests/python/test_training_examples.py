"""The training examples run, and their models learn from what they are given."""

import importlib.util
import re
import runpy
import sys

import pytest
from clips import reelfeed
from support import ROOT, call, reserved_port

pytest.importorskip("torch")
EXAMPLES = ROOT / "examples"


# Without the sound, or with captions of other samples, that loss would stay above ln 2 = 0.69.
@pytest.mark.parametrize(
    ("name", "last_loss"),
    [
        ("contrastive", 0.3),
        ("sound_and_captions", 0.3),
        ("text_to_video", 0.2),
        ("robot_policy", 0.1),
    ],
)
def test_an_example_learns(name, last_loss, capsys, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    loader = runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")["loader"]
    loader.close()
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", capsys.readouterr().out)]
    assert isinstance(loader, reelfeed.torch.Loader)
    assert losses[0] > last_loss > min(losses[-3:])


def test_fine_tuning_on_two_ranks(monkeypatch):
    if not importlib.util.find_spec("lightning"):  # To import it here too would take seconds.
        pytest.skip("Lightning is missing")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with reserved_port() as port:
        monkeypatch.setenv("MASTER_PORT", str(port))
        printed = call(sys.executable, EXAMPLES / "finetune_lightning.py").stdout.decode()
    assert re.findall(r"accuracy (\S+)", printed)[-1] == "1.00"
