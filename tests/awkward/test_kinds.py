"""Each awkward kind gives the right frames, in order and at random."""

import json

import pytest
from kinds import CASES
from support import read_report, reelfeed, rgb

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)

# No NVDEC takes these, or reelfeed does not use it for them.
ALWAYS_ON_THE_CPU = ("mpeg", "jpeg", "prores", "wmv", "gif", "odd", "tiny", "422", "rgb", "grey")
# It depends on the card.
PERHAPS_ON_THE_CPU = ("av1", "h264_10_bits", "h264_444", "12_bits", "8k")


@each_case
def test_run_and_probe(case, device):
    path, stream = case.path(), ("--stream", case.stream)
    (info,) = json.loads(reelfeed("probe", "--json", path, *stream).stdout)
    assert (info["frames"], info["width"], info["height"]) == (len(case.numbers), *case.size)

    flags = (*stream, "--hdr", "keep")
    options = {"size": case.size, "device": device}
    assert not case.fault(rgb(path, *flags, "--threads", 3, "--report", "r.json", **options))
    if device == "cuda" and not any(w in case.name for w in ALWAYS_ON_THE_CPU + PERHAPS_ON_THE_CPU):
        uses = read_report("r.json")["decoders"]
        assert [use["reason"] for use in uses if use["decoder"] != "nvdec"] == []
    if picks := list(range(len(case.numbers)))[9::5]:
        assert not case.fault(rgb(path, *flags, "--frames", "9::5", **options), picks)
