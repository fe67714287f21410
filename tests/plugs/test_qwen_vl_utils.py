"""Each case runs on qwen-vl-utils as it comes, with TorchCodec, and then with reelfeed."""

import importlib

import pytest
import reelfeed
from scenery import psnr, scenery

qwen = pytest.importorskip("qwen_vl_utils")
pytest.importorskip("torchcodec")


@pytest.fixture
def enable(monkeypatch):
    module = qwen.vision_process
    for owner, name in (
        (qwen, "fetch_video"),
        (module, "fetch_video"),
        (module, "FORCE_QWENVL_VIDEO_READER"),
    ):
        monkeypatch.setattr(owner, name, getattr(owner, name))
    yield importlib.import_module("reelfeed.qwen_vl_utils").enable
    module.get_video_reader_backend.cache_clear()


def load(element, **how):
    messages = [{"role": "user", "content": [{"type": "video", **element}]}]
    how |= {"return_video_kwargs": True, "return_video_metadata": True}
    _, ((frames, metadata),), _ = qwen.process_vision_info(messages, **how)
    return frames, metadata


CASES = {
    "enlarged": ({}, {}),
    "few pixels": ({"min_pixels": 3000, "max_pixels": 20000, "fps": 5}, {"image_patch_size": 16}),
    "a part": ({"resized_height": 100, "resized_width": 90, "video_start": 0.5, "nframes": 6}, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_it_gives_the_same_frames(case, enable, device):
    element, how = CASES[case]
    element = element | {"video": f"file://{scenery()}"}
    theirs, their_metadata = load(element, **how)
    enable(device=device)
    enable(device=device)
    ours, metadata = load(element, **how)
    assert metadata.pop("video_backend") == "reelfeed"
    assert their_metadata.pop("video_backend") == "torchcodec"
    assert metadata == their_metadata
    assert (ours.dtype, ours.device.type) == (theirs.dtype, device)
    assert psnr(ours.cpu(), theirs) >= 40


def test_a_function_that_was_imported_earlier_decodes_with_reelfeed_too(enable):
    fetch_video, element = qwen.fetch_video, {"video": scenery(), "nframes": 2}
    theirs, their_rate = fetch_video(element, return_video_sample_fps=True)
    enable()
    for fetch in (fetch_video, qwen.fetch_video):
        (ours, metadata), rate = fetch(element, 14, True, True)
        assert (metadata["video_backend"], rate) == ("reelfeed", their_rate)
        assert psnr(ours, theirs) >= 40


def test_a_bad_file_is_reported_and_not_given_to_another_reader(enable, tmp_path):
    (tmp_path / "text.mp4").write_text("no video")
    enable()
    with pytest.raises(reelfeed.InputError, match=r"text\.mp4"):
        load({"video": "text.mp4"})
