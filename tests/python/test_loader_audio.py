"""The sound of a Loader's clips."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from clips import reelfeed
from sounds import CLICK_FRAMES, FPS, click_times, coded, with_clicks, with_damaged_sound

RATE = 16000


def load(files, device="cpu", **options):
    return reelfeed.Loader(files, audio=RATE, device=device, threads=2, **options)


def only_batch(files, **options):
    (batch,) = load(files, **options)
    return batch


def part(path, start, samples, **options):
    return reelfeed.Video(path).audio(start, start + samples / RATE, **options).numpy()


def test_each_clip_has_the_clicks_of_its_frames(device):
    files = [coded(name) for name in ("aac.mp4", "opus.mkv", "mp3.ts")]
    loader = load(files, device, sequence_length=8, stride=2, step=13, batch_size=5, shuffle=True)
    clicks = 0
    for batch in loader:
        count = len(batch.labels)
        assert (batch.audio.shape, batch.audio.dtype) == ((count, 8533), "float32")
        assert batch.audio_lengths.tolist() == [8533] * count
        assert batch.has_audio.tolist() == [1] * count
        for sound, (first, *_) in zip(batch.audio, batch.frame_index.tolist(), strict=True):
            times = [(frame - first) / FPS for frame in CLICK_FRAMES if 0 <= frame - first < 16]
            np.testing.assert_allclose(click_times(sound, RATE), times, rtol=0, atol=1e-3)
            clicks += len(times)
    assert clicks == 15


def test_without_audio_the_fields_are_none():
    batch = next(iter(reelfeed.Loader([coded("aac.mp4")], device="cpu")))
    assert (batch.audio, batch.audio_lengths, batch.has_audio) == (None, None, None)


def test_a_video_without_sound_is_silent_and_says_so():
    files = [with_clicks("mute.mp4", "-an"), coded("aac.mp4")]
    batch = only_batch(files, sampling="uniform", sequence_length=2, batch_size=2, audio_channels=2)
    assert batch.has_audio.tolist() == [0, 1]
    assert np.array_equal(batch.audio[0], np.zeros((2, 4 * RATE)))
    assert np.array_equal(batch.audio[1], part(files[1], 0, 4 * RATE, channels=2))


@pytest.mark.parametrize("views", [3, (2, 3)])
def test_each_view_has_its_own_sound(views):
    path = coded("aac.mp4")
    batch = only_batch(
        [path, path],
        views=views,
        sampling="random",
        sequence_length=3,
        fps=4,
        batch_size=2,
        ops="crop=32x32",
    )
    starts = batch.timestamps.numpy()[..., 0]
    assert batch.audio.shape == (*starts.shape, 12000)
    assert batch.audio_lengths.shape == starts.shape
    assert len(set(starts[0])) > 1
    for place in np.ndindex(starts.shape):
        assert np.array_equal(batch.audio.numpy()[place], part(path, starts[place], 12000))


def test_clips_of_different_lengths_are_padded_or_listed():
    path = coded("aac.mp4")
    clips = [(0, [9, 6]), (0, [30, 44])]
    expected = [part(path, 0.2, 2133), part(path, 1, 8000)]
    padded = only_batch([path], clips=clips, batch_size=2)
    assert padded.audio_lengths.tolist() == [2133, 8000]
    assert np.array_equal(padded.audio, [np.pad(expected[0], (0, 8000 - 2133)), expected[1]])
    listed = only_batch([path], clips=clips, batch_size=2, collate="list")
    assert all(map(np.array_equal, listed.audio, expected))
    fixed = only_batch([path], clips=clips, batch_size=2, audio_duration=0.25)
    assert np.array_equal(fixed.audio, [part(path, 0.2, 4000), part(path, 1, 4000)])


def test_sound_ends_or_loops_with_a_short_excerpt():
    path = shutil.copy(coded("aac.mp4"), "a.mp4")
    Path("list.txt").write_text("a.mp4 0 1.0 1.5\n")
    own = part(path, 1, 8000)
    for policy, after in [("repeat", 0 * own), ("loop", own)]:
        batch = only_batch("list.txt", sequence_length=36, short_video=policy)
        assert np.array_equal(batch.audio[0], np.concatenate([own, after, after[:3200]]))
    whole = only_batch("list.txt", sequence_length=None, stride=4)
    assert np.array_equal(whole.audio[0], own)


def test_damaged_sound_is_a_bad_clip():
    files = [with_damaged_sound("aac.mp4"), coded("mp3.mp4")]
    options = {"sampling": "uniform", "sequence_length": 2, "batch_size": 2}
    with pytest.raises(reelfeed.InputError, match=r"damaged\.mp4: its sound is damaged at 2\.0"):
        only_batch(files, **options)
    loader = load(files, on_error="skip", **options)
    with pytest.warns(RuntimeWarning, match="its sound is damaged"):
        (batch,) = loader
    assert (batch.file_index.tolist(), batch.replaced.tolist()) == ([1, 1], [1, 0])
    assert np.array_equal(batch.audio, [part(files[1], 0, 4 * RATE)] * 2)


def test_the_index_cache_spares_reading_the_file_and_notices_a_change():
    def sound_and_bytes_read():
        before = int(Path("/proc/self/io").read_text().split()[1])
        sound = reelfeed.Video("a.mkv", device="cpu", index_cache="cache").audio(1.3, 1.4).numpy()
        return sound, int(Path("/proc/self/io").read_text().split()[1]) - before

    shutil.copy(coded("pcm.mkv"), "a.mkv")
    only_batch("a.mkv", sampling="random", index_cache="cache")
    (entry,) = Path("cache").glob("*/*.audio")
    sound, count = sound_and_bytes_read()
    assert np.array_equal(sound, part("a.mkv", 1.3, 1600))
    assert count < Path("a.mkv").stat().st_size / 8
    good = entry.read_bytes()
    entry.write_bytes(good[:-9] + bytes(9))
    assert np.array_equal(sound_and_bytes_read()[0], sound)
    assert entry.read_bytes() == good
    shutil.copy(coded("opus.mkv"), "a.mkv")
    assert np.array_equal(sound_and_bytes_read()[0], part("a.mkv", 1.3, 1600))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"audio": True}, "such as 16000"),
        ({"audio": 16}, "from 1000 to 384000"),
        ({"audio_channels": 2}, "audio_channels needs audio"),
        ({"audio": RATE, "audio_duration": 0}, "audio_duration must be"),
        ({"audio": RATE, "audio_duration": 100, "memory": 1 << 20}, "the sound of a batch takes"),
    ],
)
def test_wrong_arguments_are_refused(options, message):
    with pytest.raises(reelfeed.UsageError, match=message):
        next(iter(reelfeed.Loader([coded("aac.mp4")], device="cpu", **options)))


def test_windows_within_one_long_frame_have_the_sound_of_their_own_times():
    slide = ("-vf", "select='eq(n,0)+gte(n,100)'", "-fps_mode", "vfr")
    path = with_clicks("slide.mov", *slide, "-c:a", "pcm_s16le")
    batch = only_batch([path], fps=4, sequence_length=4, batch_size=4)
    assert batch.frame_index.tolist()[:3] == [[0] * 4] * 3
    for second, sound in enumerate(batch.audio):
        np.testing.assert_allclose(sound.numpy(), part(path, second, RATE), rtol=0, atol=1e-5)


def test_a_loop_at_a_low_rate_has_no_sound_from_after_the_rows_end():
    rows = [{"path": str(coded("pcm.mov")), "start": 0, "end": 1.2}]
    sound = only_batch(rows, fps=1, sequence_length=4, short_video="loop").audio[0].numpy()
    once = np.pad(part(coded("pcm.mov"), 0, round(1.2 * RATE)), (0, round(0.8 * RATE)))
    np.testing.assert_allclose(sound, np.tile(once, 2), rtol=0, atol=1e-5)
