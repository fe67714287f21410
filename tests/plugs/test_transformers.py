"""Each processor runs as it comes, with TorchCodec, and then with reelfeed."""

import importlib

import pytest
from scenery import psnr, scenery

transformers = pytest.importorskip("transformers")
pytest.importorskip("torchcodec")

from reelfeed._deferred_clip import DeferredClip  # noqa: E402


@pytest.fixture
def enable(monkeypatch):
    base = transformers.BaseVideoProcessor
    for name in ("preprocess", "fetch_videos"):
        monkeypatch.setattr(base, name, getattr(base, name))
    return importlib.import_module("reelfeed.transformers").enable


@pytest.fixture
def decoded_sizes(monkeypatch):
    sizes, decode = [], DeferredClip.decode

    def noting(*arguments):
        frames = decode(*arguments)
        sizes.append((*frames.shape[-2:], frames.element_size()))
        return frames

    monkeypatch.setattr(DeferredClip, "decode", noting)
    return sizes


QWEN = {"size": {"shortest_edge": 3136, "longest_edge": 20000}, "cap_pixels_per_frame": False}
SMALL = {"size": {"height": 64, "width": 64}}
# The processor, its arguments, and the height, width and sample bytes of the two decoded videos.
CASES = {
    "Qwen2VLVideoProcessor": (QWEN, [(112, 140, 4), (168, 112, 4)]),
    "VideoMAEVideoProcessor": ({}, [(224, 298, 4), (336, 224, 4)]),
    "LlavaOnevisionVideoProcessor": (SMALL | {"do_normalize": False}, [(64, 64, 4)] * 2),
    # It has a normalisation of its own.
    "VivitVideoProcessor": ({}, [(256, 341, 1), (384, 256, 1)]),
    # It also returns the videos' own sizes, which a fused resize would change.
    "Sam2VideoVideoProcessor": (SMALL, [(240, 320, 1), (192, 128, 1)]),
}


@pytest.mark.parametrize("name", CASES)
def test_a_processor_gives_the_same_result(name, enable, decoded_sizes, device):
    settings, sizes = CASES[name]
    processor = getattr(transformers, name)(**settings)
    normalises = processor.do_normalize
    videos = [scenery(), scenery(128, 192, 30)]
    how = {"do_sample_frames": True, "num_frames": 4, "return_metadata": True}
    how |= {"return_tensors": "pt"}
    theirs = processor(videos=videos, **how)
    enable(device=device)
    ours = processor(videos=videos, **how)
    assert decoded_sizes == sizes
    assert ours.keys() == theirs.keys()
    for mine, real in zip(ours.pop("video_metadata"), theirs.pop("video_metadata"), strict=True):
        assert (mine.video_backend, real.video_backend) == ("reelfeed", "torchcodec")
        assert mine.frames_indices.tolist() == real.frames_indices.tolist()
        for field in ("total_num_frames", "fps", "width", "height", "duration"):
            assert mine[field] == pytest.approx(real[field])
    white = 255 * processor.rescale_factor / (max(processor.image_std) if normalises else 1)
    for key, real in theirs.items():
        if key.startswith("pixel"):
            assert ours[key].dtype == real.dtype
            assert psnr(ours[key].cpu(), real, peak=white) >= 40
        else:
            assert ours[key].tolist() == real.tolist()


def test_load_video_has_the_backend_and_arrays_are_left_alone(enable, decoded_sizes):
    enable()
    load = transformers.video_utils.load_video
    (ours, _), (theirs, _) = (load(scenery(), fps=3, backend=b) for b in ("reelfeed", "torchcodec"))
    assert psnr(ours, theirs) >= 40
    result = transformers.VideoMAEVideoProcessor()(videos=ours, return_tensors="pt")
    assert result["pixel_values"].shape == (1, 6, 3, 224, 224)
    assert decoded_sizes == [(240, 320, 1)]
