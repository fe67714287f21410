"""Sound from a web server."""

import numpy as np
import pytest
from remote_support import noisy, reelfeed, served
from support import ffmpeg


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_a_range_of_sound_is_one_request(web, name):
    tone = ("-f", "lavfi", "-i", "sine=d=12:b=3", "-aac_coder", "fast")
    ffmpeg("-stream_loop", 2, "-i", noisy(), *tone, "-c:v", "copy", name)
    served(name, name)
    url = f"{web.url}/{name}"
    local, remote = (reelfeed.Video(each, device="cpu") for each in (name, url))
    assert np.array_equal(remote.audio(0, 0.1), local.audio(0, 0.1))
    before = len(web.requests)
    assert np.array_equal(remote.audio(6, 8), local.audio(6, 8))
    assert len(web.requests) - before <= 1

    def epoch(source):
        options = {"sequence_length": 2, "stride": 9, "step": 70, "batch_size": 2}
        with reelfeed.Loader([source], audio=8000, device="cpu", **options) as loader:
            return np.concatenate([batch.audio.numpy() for batch in loader])

    expected = epoch(name)
    assert expected.any(axis=1).tolist() == [True] * 6
    assert np.array_equal(epoch(url), expected)
