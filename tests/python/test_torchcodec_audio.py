"""reelfeed's AudioDecoder beside the real TorchCodec's."""

import importlib
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from clips import reelfeed
from sounds import AAC, coded, with_clicks
from support import made

torch = pytest.importorskip("torch")
theirs = pytest.importorskip("torchcodec.decoders").AudioDecoder
ours = importlib.import_module("reelfeed.torchcodec.decoders").AudioDecoder


def file_of(name):
    if not name.startswith("only."):
        return coded(name)
    codec = AAC if name == "only.m4a" else ()
    return made(name, "-i", coded("pcm.mov"), "-vn", "-ac", 2, *codec)


@pytest.mark.parametrize(
    "name", ["only.wav", "only.mp3", "only.flac", "only.ogg", "only.m4a", "opus.mkv", "aac.ts"]
)
def test_samples_and_metadata_are_torchcodecs(name):
    path = file_of(name)
    mine, real = ours(path), theirs(path)
    for field in (
        "stream_index",
        "codec",
        "sample_rate",
        "num_channels",
        "sample_format",
        "time_base",
    ):
        assert getattr(mine.metadata, field) == getattr(real.metadata, field)
    whole, expected = mine.get_all_samples(), real.get_all_samples()
    count = whole.data.shape[1]
    # TorchCodec also gives the encoder's padding at the end of an MP4.
    assert 0 <= expected.data.shape[1] - count <= (1024 if name == "only.m4a" else 0)
    assert (whole.pts_seconds, whole.sample_rate) == pytest.approx(tuple(expected)[1::2])
    torch.testing.assert_close(whole.data, expected.data[:, :count], rtol=0, atol=1e-5)

    part = mine.get_samples_played_in_range(2, 2.5)
    assert tuple(part)[1:] == pytest.approx(tuple(real.get_samples_played_in_range(2, 2.5))[1:])
    first = round((2 - whole.pts_seconds) * whole.sample_rate)
    torch.testing.assert_close(
        part.data, expected.data[:, first : first + whole.sample_rate // 2], rtol=0, atol=1e-5
    )


@pytest.mark.parametrize(("name", "channels"), [("only.wav", 1), ("pcm.mov", 2)])
def test_rates_channels_and_sources(name, channels):
    content = file_of(name).read_bytes()
    options = {"sample_rate": 16000, "num_channels": channels}
    expected = theirs(content, **options).get_all_samples().data
    for source in (
        content,
        io.BytesIO(content),
        torch.from_numpy(np.frombuffer(content, "u1").copy()),
    ):
        data = ours(source, **options).get_all_samples().data
        assert data.shape == expected.shape
        # At each end, TorchCodec's filter sees a mirror image, and ours sees silence.
        torch.testing.assert_close(data[:, 20:-20], expected[:, 20:-20], rtol=0, atol=1e-4)


@pytest.mark.parametrize("decoder", [ours, theirs], ids=["ours", "theirs"])
def test_the_ends_and_the_errors(decoder):
    sound = decoder(file_of("only.wav"))
    assert sound.get_samples_played_in_range(1, 1).data.shape == (2, 0)
    assert sound.get_samples_played_in_range(3.5, 9).duration_seconds == 0.5
    with pytest.raises(RuntimeError):
        sound.get_samples_played_in_range(9, 10)
    with pytest.raises(ValueError, match="Invalid start seconds"):
        sound.get_samples_played_in_range(2, 1)
    with pytest.raises(ValueError, match="audio stream"):
        decoder(coded("aac.mp4"), stream_index=0)
    with pytest.raises(ValueError, match="audio stream"):
        decoder(with_clicks("mute.mp4", "-an"))
    with pytest.raises(TypeError):
        decoder(7)


def test_an_open_file_may_be_removed_and_a_missing_one_is_named():
    sound = ours(shutil.copy(file_of("only.wav"), "gone.wav"))
    Path("gone.wav").unlink()
    assert sound.get_all_samples().duration_seconds == 4
    with pytest.raises(reelfeed.InputError, match=r"gone\.wav"):
        ours("gone.wav")
