"""MP4 and MOV files with several edits, as an editor saves them without encoding."""

from pathlib import Path

import numpy as np
import pytest
from clips import reelfeed
from sounds import CLICK_FRAMES, CODECS, FPS, click_times, click_track, with_clicks, with_edits
from support import as_version_1, ffprobe, read_report
from support import reelfeed as command

RATE = 16000
CUTS = {
    "shortened": [(0.105, 0.71), (1.247, 1.62), (1.99, 2.4), (3.283, 4)],
    "reordered": [(3.21, 3.95), (1.11, 2.33), (0, 0.5)],
    "repeated": [(1.215, 1.9), (1.181, 1.9), (1.3, 1.9)],
    "split": [(0, 1.27), (1.27, 2.04), (2.04, 4)],
}

NVDEC_SIZE = ("-s", "192x144")
OPEN_GOPS = {
    "h264": ("-preset", "medium", "-x264-params", "open-gop=1:scenecut=0:b-adapt=0"),
    "hevc": (
        *NVDEC_SIZE,
        "-c:v",
        "libx265",
        "-x265-params",
        "log-level=0:b-adapt=0:bframes=3:pools=1",
    ),
    "mpeg4": ("-c:v", "mpeg4", "-bf", 2, "-g", 14),
}

PAUSES = {
    "between": [(1, 1.6), 0.5, (2, 2.6)],
    "everywhere": [0.3, (2.5, 3), 0.01, (0, 0.5), 1, 0.5, (0.5, 1.21), 0.7],
    "longer than the track": [(0, 4), 6, (0, 1)],
}
PAUSED_CODECS = {f"{name}.mp4": flags for name, flags in OPEN_GOPS.items()} | {
    "closed.mp4": ("-bf", 2),
    "mjpeg.mov": ("-c:v", "mjpeg"),
    "counted.mov": ("-c:v", "msmpeg4", "-g", 12),
}


def source_of(name):
    return with_clicks(f"edited-{name}", *CODECS[name.partition(".")[0]], "-bf", 2)


def click_frames(video, source):
    """The frames of `video` whose pictures are those that have clicks in `source`."""
    marked = reelfeed.Video(source, device="cpu")[list(CLICK_FRAMES)].numpy()
    frames = video[:].numpy()
    return [n for n, frame in enumerate(frames) if any(np.array_equal(frame, m) for m in marked)]


def assert_clicks_at(path, frames, tolerance=1e-3):
    video = reelfeed.Video(path, device="cpu")
    found = click_times(video.audio().numpy(), RATE)
    np.testing.assert_allclose(found, [video.timestamps[n] for n in frames], rtol=0, atol=tolerance)


@pytest.mark.parametrize("codec", OPEN_GOPS)
@pytest.mark.parametrize("cuts", ["shortened", "reordered", "repeated"])
def test_edits_of_open_gops_give_the_frames_of_the_source(codec, cuts, device):
    """ffmpeg is no yardstick here: its HEVC decoder meets duplicate POCs and drops frames."""
    source = with_clicks(f"open-{codec}.mp4", *CODECS["aac"], *OPEN_GOPS[codec])
    path = with_edits(source, "a.mp4", CUTS[cuts], CUTS[cuts])
    whole = reelfeed.Video(source, device=device)[:].numpy()
    expected = whole[[n for a, b in CUTS[cuts] for n in range(len(whole)) if a <= n / FPS < b]]
    video = reelfeed.Video(path, device=device)
    np.testing.assert_array_equal(video[:].numpy(), expected)
    np.testing.assert_array_equal(video[1::3].numpy(), expected[1::3])
    for n in np.random.default_rng(0).permutation(len(expected)):
        np.testing.assert_array_equal(video[int(n)].numpy(), expected[n])


@pytest.mark.parametrize("name", ["aac.mp4", "opus.mp4", "mp3.mp4", "pcm.mov"])
@pytest.mark.parametrize("cuts", CUTS)
def test_clicks_are_at_their_frames_in_every_edit(name, cuts):
    path = with_edits(source_of(name), name, CUTS[cuts], CUTS[cuts])
    video = reelfeed.Video(path, device="cpu")
    frames = click_frames(video, source_of(name))
    assert len(frames) == sum(a <= n / FPS < b for a, b in CUTS[cuts] for n in CLICK_FRAMES)
    assert_clicks_at(path, frames)
    whole = video.audio().numpy()
    for first in np.random.default_rng(0).integers(0, len(whole) - 3200, 16):
        part = video.audio(first / RATE, first / RATE + 0.2).numpy()
        np.testing.assert_allclose(part, whole[first : first + 3200], rtol=0, atol=1e-5)


def test_sound_follows_pictures_that_alone_are_split():
    source = source_of("aac.mp4")
    path = with_edits(source, "a.mp4", CUTS["split"], None)
    assert_clicks_at(path, click_frames(reelfeed.Video(path, device="cpu"), source))


def test_sound_stays_with_its_frames_after_a_pause_in_both_tracks():
    source, edits = source_of("aac.mp4"), [(1, 1.6), 0.5, (2, 2.6)]
    path = with_edits(source, "a.mp4", edits, edits)
    frames = click_frames(reelfeed.Video(path, device="cpu"), source)
    assert len(frames) == sum(1 <= n / FPS < 1.6 or 2 <= n / FPS < 2.6 for n in CLICK_FRAMES)
    assert_clicks_at(path, frames)


@pytest.mark.parametrize("codec", PAUSED_CODECS)
@pytest.mark.parametrize("pauses", PAUSES)
def test_a_pause_has_no_frames(codec, pauses, device):
    source = with_clicks(f"paused-{codec}", *CODECS["aac"], *PAUSED_CODECS[codec])
    path = with_edits(source, f"a{source.suffix}", PAUSES[pauses], None)
    whole = reelfeed.Video(source, device=device)[:].numpy()
    shown, times, start = [], [], 0
    for edit in PAUSES[pauses]:
        a, b = edit if isinstance(edit, tuple) else (-edit, 0)
        frames = [n for n in range(len(whole)) if a <= n / FPS < b]
        shown += frames
        times += [start + n / FPS - a for n in frames]
        start += b - a
    video = reelfeed.Video(path, device=device)
    np.testing.assert_array_equal(video[:].numpy(), whole[shown])
    for n in np.random.default_rng(0).permutation(len(shown)):
        np.testing.assert_array_equal(video[int(n)].numpy(), whole[shown[n]])
    # libavformat starts each edit at the frame that it decodes first, which may be a later one.
    np.testing.assert_allclose(video.timestamps, np.subtract(times, times[0]), atol=4 / FPS)


@pytest.mark.parametrize(("pause", "kept"), [([], 36), ([0.5], 0)])
def test_output_of_version_1_is_made_again_if_it_has_the_frames_of_a_pause(pause, kept):
    path = with_edits(source_of("aac.mp4"), "a.mp4", [(1, 1.6), *pause, (2, 2.6)], None)
    job = ("run", path, "-o", "out/", "--device", "cpu")
    command(*job)
    as_version_1("out", path)
    command(*job, "--resume", "--report", "r.json")
    assert read_report("r.json")["resumed_frames"] == kept


def test_own_output_that_is_trimmed_to_whole_gops_has_their_duration():
    command("run", source_of("aac.mp4"), "-o", "own.mp4", "--gop", 30, "--device", "cpu")
    metadata = reelfeed.Video(with_edits("own.mp4", "a.mp4", [(2, 4)], None)).metadata
    assert metadata.duration == pytest.approx(2)


def test_a_pause_between_edits_is_silence_and_all_other_samples_are_kept():
    path = with_edits(source_of("pcm.mov"), "a.mov", None, [0.1, (0, 1), 0.5, (1.21, 2)])
    track = click_track(44100)
    expected = np.concatenate([np.zeros(4410), track[:44100], np.zeros(22050), track[53361:88200]])
    expected = np.pad(expected, (0, 4 * 44100 - len(expected)))
    for _ in range(2):  # The second time, the index comes from the cache.
        found = reelfeed.Video(path, index_cache="cache").audio(0, 4, 44100).numpy()
        np.testing.assert_allclose(found, expected, rtol=0, atol=2**-15)
    assert len(list(Path("cache").rglob("*.audio"))) == 1


@pytest.mark.parametrize("output", ["out.mp4", "out.mkv", "out.webm"])
@pytest.mark.parametrize("first", [0, 25])
def test_video_output_has_the_sound_of_the_edits(output, first):
    source = source_of("aac.mp4")
    path = with_edits(source, "a.mp4", CUTS["shortened"], CUTS["shortened"])
    frames = click_frames(reelfeed.Video(path, device="cpu"), source)
    command("run", path, "-o", output, "--frames", f"{first}:", "--device", "cpu")
    # Matroska rounds the times of both streams to milliseconds.
    tolerance = 1e-3 if output == "out.mp4" else 2e-3
    assert_clicks_at(output, [n - first for n in frames if n >= first], tolerance)
    seconds = float(ffprobe(output, "format=duration")["format"]["duration"])
    assert seconds == pytest.approx(reelfeed.Video(output).metadata.duration, abs=0.1)
