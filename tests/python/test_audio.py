"""Sound, against clicks at known frames and against ffmpeg's full decode."""

import io
import json
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pytest
from clips import reelfeed
from sounds import (
    AAC,
    CLICK_FRAMES,
    audio_packets,
    click_times,
    click_track,
    coded,
    ffmpeg_sound,
    with_clicks,
    with_damaged_sound,
)
from support import ffmpeg, ffprobe, made
from support import reelfeed as command

RATE = 16000


def sound_of(video, *arguments, **options):
    return video.audio(*arguments, **options).numpy()


def assert_clicks_at(video, frames, late=0.0):
    times = [video.timestamps[frame] + late for frame in frames]
    np.testing.assert_allclose(click_times(sound_of(video), RATE), times, rtol=0, atol=1e-3)


def assert_ranges_are_parts_of_the_whole(video):
    whole = sound_of(video, -0.5, video.metadata.duration + 1)
    for first in np.random.default_rng(0).integers(0, len(whole) - 3200, 16):
        part = sound_of(video, first / RATE - 0.5, first / RATE - 0.3)
        # Opus predicts each frame's energy from the last, so its pre-roll only converges.
        np.testing.assert_allclose(part, whole[first : first + 3200], rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        *("aac.mp4", "opus.mp4", "mp3.mp4", "ac3.mp4", "pcm.mov", "pcm.avi", "aac.flv", "wma.asf"),
        *("aac.mkv", "opus.mkv", "mp3.mkv", "vorbis.mkv", "pcm.mkv", "aac.ts", "mp3.ts", "ac3.ts"),
        *("mp3.avi", "aac.avi", "ac3.avi"),
    ],
)
def test_clicks_are_at_their_frames_in_the_whole_and_in_any_range(name):
    video = reelfeed.Video(coded(name))
    assert video.metadata.audio_streams[0].channels == 1
    assert_clicks_at(video, CLICK_FRAMES)
    assert_ranges_are_parts_of_the_whole(video)


@pytest.mark.parametrize("name", ["aac.mp4", "opus.mkv", "vorbis.mkv", "mp3.avi", "aac.ts"])
def test_samples_are_those_of_ffmpeg(name):
    path = coded(name)
    video = reelfeed.Video(path)
    ours = sound_of(video, -1, 5, video.metadata.audio_streams[0].sample_rate)
    theirs = ffmpeg_sound(path)[2048:-2048]
    first = ours.argmax() - theirs.argmax()
    np.testing.assert_allclose(ours[first : first + len(theirs)], theirs, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("slow.avi", ("-c:a", "libmp3lame", "-ar", 16000)),
        ("reordered.avi", ("-c:a", "libmp3lame", "-ar", 16000, "-c:v", "mpeg4", "-bf", 2)),
        ("mp2.avi", ("-c:a", "mp2", "-bf", 2)),
        ("wma.avi", ("-c:a", "wmav2")),
    ],
)
def test_avi_has_the_delay_of_ffmpegs_encoder_taken_out(name, arguments):
    assert_clicks_at(reelfeed.Video(with_clicks(name, *arguments)), CLICK_FRAMES)


def test_in_avi_from_another_writer_the_sound_starts_with_the_first_frame():
    path = with_clicks("ac3-reordered.avi", "-c:a", "ac3", "-c:v", "mpeg4", "-bf", 2)
    Path("a.avi").write_bytes(path.read_bytes().replace(b"Lavf", b"Else"))
    stated = click_times(ffmpeg_sound("a.avi"), 44100)
    found = click_times(sound_of(reelfeed.Video("a.avi")), RATE)
    np.testing.assert_allclose(found, stated, rtol=0, atol=1e-4)


@pytest.mark.parametrize("rate", [8000, 16000, 22051, 48000])
def test_resampling_keeps_the_signal_and_its_time(rate):
    sound = sound_of(reelfeed.Video(coded("pcm.mov")), 1, 3, rate)
    assert (sound.shape, sound.dtype) == ((2 * rate,), np.float32)
    # A click has 0.1% of its height above 3.7 kHz. Half a sample's shift would be off by 0.03.
    np.testing.assert_allclose(sound, click_track(rate)[rate : 3 * rate], rtol=0, atol=3e-3)


@pytest.mark.parametrize("name", ["late.mp4", "late.mkv", "late.ts"])
def test_sound_that_starts_late_follows_silence(name):
    path = with_clicks(name, *AAC, "-output_ts_offset", 7, audio_input=("-itsoffset", 0.25))
    video = reelfeed.Video(path)
    assert video.metadata.start_time >= 7
    assert_clicks_at(video, CLICK_FRAMES, late=0.25)
    assert not sound_of(video, -3, 0.22).any()
    assert sound_of(video, 4.1, 4.2).any()
    assert not sound_of(video, 4.3, 9).any()


@pytest.mark.parametrize("source", ["opus.mkv", "mp3.avi"])
@pytest.mark.parametrize("name", ["out.mp4", "out.mkv"])
def test_a_run_keeps_sound_with_an_unstated_delay_at_its_frames(source, name):
    command("run", coded(source), "-o", name, "--preset", "ultrafast", "--device", "cpu")
    assert_clicks_at(reelfeed.Video(name), CLICK_FRAMES)


def test_an_edit_list_hides_what_was_cut_off():
    ffmpeg("-ss", 1.2, "-i", coded("aac.mp4"), "-c", "copy", "cut.mp4")
    video = reelfeed.Video("cut.mp4")
    assert len(video) == 84
    assert_clicks_at(video, [frame - 36 for frame in CLICK_FRAMES[1:]])
    assert not sound_of(video, -1, 0, 44100).any()
    assert not sound_of(video, 2.801, 4, 44100).any()


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mov"])
def test_an_edit_that_starts_between_two_frames(name):
    source = with_clicks("reordered.mp4", *AAC, "-bf", 2)
    ffmpeg("-ss", 1.205, "-i", source, "-c", "copy", name)
    command("run", name, "-o", "out.mp4", "--preset", "ultrafast", "--device", "cpu")
    for path in (name, "out.mp4"):
        assert_clicks_at(reelfeed.Video(path), [frame - 37 for frame in CLICK_FRAMES[1:]])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("slow_mp3.mkv", ("-c:a", "libmp3lame", "-ar", 11025)),
        ("adpcm.avi", ("-c:a", "adpcm_ms", "-ar", 16000)),
    ],
)
def test_converted_sound_has_even_times_and_stays_at_its_frames(name, arguments):
    source = with_clicks(name, *arguments)
    command("run", source, "-o", "out.mp4", "--preset", "ultrafast", "--device", "cpu")
    video = reelfeed.Video("out.mp4")
    assert video.metadata.audio_streams[0].codec == "aac"
    times = [float(packet["pts_time"]) for packet in audio_packets("out.mp4")]
    np.testing.assert_allclose(np.diff(times), 1024 / 48000, rtol=0, atol=2e-6)  # In microseconds.
    assert_clicks_at(video, CLICK_FRAMES)


@pytest.mark.parametrize(("codec", "rate"), [("g722", 16000), ("g726", 8000)])
def test_adpcm_that_is_timed_by_blocks_in_avi_has_no_gaps(codec, rate):
    path = with_clicks(f"{codec}.avi", "-c:a", codec, "-ar", rate)
    ours = sound_of(reelfeed.Video(path), 0, 4, rate)
    np.testing.assert_allclose(ours, ffmpeg_sound(path), rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", ["gap.mp4", "gap.mkv", "gap.ts"])
def test_a_gap_is_silence_and_moves_nothing(name):
    video = reelfeed.Video(with_clicks(name, *AAC, "-bsf:a", "noise=drop='between(n,70,79)'"))
    assert_clicks_at(video, CLICK_FRAMES)
    assert not sound_of(video, 1.62, 1.82).any()
    assert_ranges_are_parts_of_the_whole(video)


def test_jitter_in_the_stamps_does_not_break_the_sound():
    jitter = "setts=ts=TS+if(between(N\\,1\\,160)\\,mod(N*7\\,9)-4\\,0)"
    ffmpeg("-i", coded("aac.mkv"), "-c", "copy", "-bsf:a", jitter, "jitter.mkv")
    assert (
        audio_packets("jitter.mkv")[5]["pts_time"] != audio_packets(coded("aac.mkv"))[5]["pts_time"]
    )
    steady = sound_of(reelfeed.Video(coded("aac.mkv")))
    assert np.array_equal(sound_of(reelfeed.Video("jitter.mkv")), steady)


def test_joined_recordings_with_other_rates_and_channels_stay_aligned():
    second = with_clicks("stereo.ts", *AAC, "-ar", 48000, "-af", "pan=stereo|c0=c0|c1=c0")
    Path("joined.ts").write_bytes(coded("aac.ts").read_bytes() + second.read_bytes())
    video = reelfeed.Video("joined.ts")
    assert_clicks_at(video, [*CLICK_FRAMES, *(frame + 120 for frame in CLICK_FRAMES)])
    assert_ranges_are_parts_of_the_whole(video)


def test_channels_and_streams():
    left = click_track(RATE)
    both = np.stack([left, -left[::-1] / 2])
    streams = (
        "-map",
        0,
        "-map",
        1,
        "-map",
        1,
        "-c:a",
        "pcm_f32le",
        "-filter:a:1",
        "pan=mono|c0=c1",
    )
    path = with_clicks("two.mov", *streams, rate=RATE, audio_input=("-ac", 2), sound=both.T)
    video = reelfeed.Video(path)
    assert np.array_equal(sound_of(video, channels=2), both)
    np.testing.assert_allclose(sound_of(video), both.mean(0), rtol=0, atol=1e-6)
    assert sound_of(video, channels=1).shape == (1, len(left))
    assert np.array_equal(sound_of(video, channels=2, stream=1), both[[1, 1]])
    with pytest.raises(reelfeed.InputError, match=r"two\.mov: has no audio stream 2; the last is"):
        video.audio(stream=2)


def test_bytes_and_tar_members_give_the_files_sound():
    path = coded("mp3.ts")
    with tarfile.open("a.tar", "w") as tar:
        tar.add(path, "k0.ts")
    whole = sound_of(reelfeed.Video(path), 1, 2)
    assert whole.any()
    for source in ("a.tar/k0.ts", io.BytesIO(path.read_bytes())):
        assert np.array_equal(sound_of(reelfeed.Video(source), 1, 2), whole)


@pytest.mark.parametrize("name", ["aac.mp4", "pcm.mkv", "ac3.ts"])
def test_a_range_reads_only_its_part_of_the_file(name):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    path = coded(name)
    video = reelfeed.Video(path)
    video.audio(0, 0.1)
    before = bytes_read()
    video.audio(3.5, 3.6)
    assert 0 < bytes_read() - before < path.stat().st_size / 8


def test_a_video_without_sound_gives_silence():
    video = reelfeed.Video(with_clicks("mute.mp4", "-an"))
    assert video.metadata.audio_streams == ()
    assert np.array_equal(sound_of(video, 1, 1.5, channels=2), np.zeros((2, 8000)))
    assert video.audio(1, 1).shape == (0,)


@pytest.mark.parametrize("name", ["aac.mp4", "ac3.mp4", "mp3.mp4"])
def test_damage_is_an_error_only_for_the_ranges_that_have_it(name):
    video, good = reelfeed.Video(with_damaged_sound(name)), reelfeed.Video(coded(name))
    with pytest.raises(reelfeed.InputError, match=r"damaged\.mp4: its sound is damaged at 2\.0"):
        video.audio(1.5, 2.5)
    for start in (0.5, 3):
        assert np.array_equal(sound_of(video, start, start + 1), sound_of(good, start, start + 1))


@pytest.mark.parametrize("which", [0, 2], ids=["first of a PES packet", "inside one"])
def test_a_lost_transport_packet_is_an_error(which):
    content = coded("aac.ts").read_bytes()
    at = int(next(p for p in audio_packets(coded("aac.ts")) if float(p["pts_time"]) > 3.4)["pos"])
    at += 188 * which
    Path("lossy.ts").write_bytes(content[:at] + content[at + 188 :])
    video = reelfeed.Video("lossy.ts")
    with pytest.raises(reelfeed.InputError, match=r"lossy\.ts: its sound is damaged at 2\."):
        video.audio()
    good = reelfeed.Video(coded("aac.ts"))
    assert np.array_equal(sound_of(video, 3, 4), sound_of(good, 3, 4))


def test_a_recording_that_is_cut_off_keeps_its_whole_packets():
    packet = audio_packets(coded("mp3.ts"))[4]
    Path("cut.ts").write_bytes(coded("mp3.ts").read_bytes()[: int(packet["pos"]) + 4 * 188])
    video = reelfeed.Video("cut.ts")
    cut, whole = (sound_of(one, 0, 4, 44100) for one in (video, reelfeed.Video(coded("mp3.ts"))))
    end = np.flatnonzero(cut)[-1]
    assert end / 44100 > float(packet["pts_time"]) - video.metadata.start_time + 0.02
    assert np.array_equal(cut[:end], whole[:end])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"start": 2, "end": 1}, "cannot end at 1 s if it starts at 2 s"),
        ({"start": float("nan")}, "nan"),
        ({"end": float("inf")}, "inf"),
        ({"rate": 0}, "from 1000 to 384000"),
        ({"rate": 0.5}, "rate of sound cannot be 0.5"),
        ({"channels": 0}, "1 to 64 channels"),
        ({"stream": -1}, "must not be negative"),
    ],
)
def test_wrong_arguments_are_refused(arguments, message):
    with pytest.raises(reelfeed.UsageError, match=message):
        reelfeed.Video(coded("aac.mp4")).audio(**arguments)


def test_metadata_and_probe_tell_the_start_and_the_audio_streams():
    path = made(
        "two-languages.ts",
        *("-f", "lavfi", "-i", "color=s=64x48:d=0.4", "-f", "lavfi", "-i", "sine=d=0.4"),
        *("-map", 0, "-map", 1, "-map", 1, "-preset", "ultrafast", "-c:v", "libx264"),
        *("-c:a:0", "aac", "-c:a:1", "ac3", "-ar:a:1", 48000, "-ac:a:1", 2),
        *("-metadata:s:a:1", "language=fra"),
    )
    start = float(ffprobe(path, "stream=start_time")["streams"][0]["start_time"])
    streams = (
        reelfeed.AudioStream(1, "aac", 44100, 1, ""),
        reelfeed.AudioStream(2, "ac3", 48000, 2, "fra"),
    )
    for _ in ("indexed", "cached"):
        metadata = reelfeed.Video(path, index_cache="cache").metadata
        assert 1 < start == round(metadata.start_time, 6)
        assert metadata.audio_streams == streams
    assert pickle.loads(pickle.dumps(metadata)) == metadata
    (told,) = json.loads(command("probe", "--json", path).stdout)
    assert told["start_time"] == metadata.start_time
    assert told["audio_streams"] == [vars(stream) for stream in streams]
    assert b"sound: ac3, 48000 Hz, 2 channels, fra\n" in command("probe", path).stdout
