"""What Loader, Video and process take alike."""

import inspect
import re

import pytest
from clips import reelfeed
from support import has_gpu, plain


def test_a_number_is_a_gpu():
    if has_gpu():
        assert reelfeed.process(plain(), "out", device=0, count=1)["device"].startswith("cuda:0")
    else:
        with pytest.raises(reelfeed.DeviceError):
            reelfeed.process(plain(), "out", device=0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda file: reelfeed.Video(file).at("01"), "expected numbers, not '01'"),
        (lambda file: reelfeed.Loader(file, memory="1G"), "memory must be a whole number"),
        (lambda file: reelfeed.process(file, "out", frames="0:4"), "frames must be a slice"),
        (lambda file: reelfeed.process(file, "out", frames=range(0)), "no frame is selected"),
        (lambda file: reelfeed.process(file, "out", dtype="float32"), "but there is no fn"),
    ],
)
def test_wrong_arguments(call, message):
    with pytest.raises(reelfeed.UsageError, match=message):
        call(plain())


@pytest.mark.parametrize("entry", [reelfeed.Loader, reelfeed.Video, reelfeed.process])
def test_help_explains_each_argument(entry):
    explained = re.findall(r"^    (\w+): ", inspect.getdoc(entry), re.MULTILINE)
    assert explained == list(inspect.signature(entry).parameters)


@pytest.mark.parametrize("entry", [reelfeed.Loader, reelfeed.Video, reelfeed.process])
def test_the_decode_options_are_keywords_like_any_other(entry):
    arguments = (plain(), "out") if entry is reelfeed.process else (plain(),)
    assert inspect.signature(entry).parameters["hdr"].default == "tonemap"
    with pytest.raises(TypeError, match="unexpected keyword argument 'stritc'"):
        entry(*arguments, stritc=True)
    for name in ("input_colorspace", "hdr", "device", "decoder", "threads"):
        with pytest.raises(reelfeed.UsageError, match=name.replace("_", ".")):
            entry(*arguments, **{name: "wrong"})


def test_a_loader_describes_itself():
    loader = reelfeed.Loader([plain()] * 2, sequence_length=8, shard=1, shards=2, device="cpu")
    assert repr(loader) == (
        "<reelfeed.Loader: 12 clips of 2 files, sampling='windows', sequence_length=8, "
        "batch_size=1, shuffle=False, shard 1 of 2, epoch 0, on cpu>"
    )
