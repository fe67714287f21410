"""The same kinds through Video and Loader."""

import numpy as np
import pytest
from kinds import CASES

reelfeed = pytest.importorskip("reelfeed", reason="this build has no Python package")


def on_host(tensor):
    return np.asarray(tensor.cpu())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_video(case, device):
    video = reelfeed.Video(case.path(), stream=case.stream, hdr="keep", device=device)
    assert not case.fault(on_host(video[:]))
    assert not case.fault([on_host(video[i]) for i in case.picks()], case.picks())


@pytest.mark.parametrize("shuffle", [False, True])
def test_loader_mixes_all_kinds(shuffle, device):
    cases = [case for case in CASES if case.stream == 0 and case.size[0] < 2000]
    loader = reelfeed.Loader(
        [case.path() for case in cases],
        sequence_length=2,
        stride=2,
        step=9,
        batch_size=16,
        shuffle=shuffle,
        ops="resize=128x80",
        hdr="keep",
        device=device,
    )
    seen = set()
    for batch in loader:
        rows = (on_host(part) for part in (batch.frames, batch.file_index, batch.frame_index))
        for clip, file, picks in zip(*rows, strict=True):
            case = cases[file]
            assert not case.fault(clip, list(picks), resized=True), case.name
            seen.add(file)
    assert len(seen) == len(cases)
