import os
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import (
    HEIGHT,
    WIDTH,
    X264,
    colour_error,
    complaint,
    contents,
    ffmpeg,
    ffmpeg_rgb,
    ffprobe,
    long,
    made,
    numbers,
    picture,
    plain,
    psnr,
    read_report,
    run,
    video,
)
from written_video import frame_times, needs, stream

FAST = ("--preset", "veryfast")


def beep_times(file):
    """When each beep starts, on the file's clock."""
    placed = "aresample=8000:async=1:min_hard_comp=0.001:first_pts=0"
    raw = ffmpeg(
        "-copyts",
        "-i",
        file,
        "-af",
        placed,
        "-ac",
        1,
        "-c:a",
        "pcm_s16le",
        "-f",
        "matroska",
        "pcm.mkv",
    )
    assert raw.stderr == b""
    ffmpeg("-i", "pcm.mkv", "-map", "0:a", "-c", "copy", "-f", "rawvideo", "pcm.raw")
    loud = np.flatnonzero(abs(np.fromfile("pcm.raw", np.int16).astype(int)) > 8000)
    return loud[np.diff(loud, prepend=-8000) > 2000] / 8000


def beeping(name, seconds, *arguments):
    """A beep starts with frames 15, 45, 75 and so on."""
    beep = "aevalsrc='sin(6000*t)*between(t,0.5,0.6)':s=48000:d=1"
    beeps = f"{beep},aloop=loop={seconds - 1}:size=48000"
    return video(
        name,
        *X264,
        "-g",
        30,
        *arguments,
        frames=30 * seconds,
        size=(64, 48),
        inputs=("-f", "lavfi", "-i", beeps),
    )


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv", "out.mov"])
def test_every_frame_once_and_in_order_across_the_joins(name, device):
    run(long(), "-o", name, "--ops", "invert", *FAST, "--report", "r.json", device=device)
    assert len(read_report("r.json")["tasks"]) == 5
    frames = ffmpeg_rgb(name)
    assert numbers(frames, inverted=True) == list(range(1200))
    assert colour_error(255 - frames) <= 7
    times = frame_times(name)
    assert times - times[0] == pytest.approx(frame_times(long()), abs=0.0011)
    assert float(ffprobe(name, "format=duration")["format"]["duration"]) == pytest.approx(
        40, abs=1 / 30
    )
    assert [path.suffix for path in Path().glob(".*")] == [".journal"]


@pytest.mark.parametrize(
    ("name", "flags", "codec"),
    [
        ("a.webm", ("--preset", 8), "vp9"),
        ("a.mp4", ("--codec", "hevc", "--preset", "ultrafast"), "hevc"),
        ("a.mkv", ("--codec", "libaom-av1", "--preset", 8), "av1"),
        ("a.mp4", ("--codec", "av1"), "av1"),
    ],
)
def test_other_codecs_join_too(name, flags, codec):
    needs(*(flag for flag in flags if str(flag).startswith("lib")))
    run(long(), "-o", name, "--end", 11, "--ops", "resize=96x64", *flags, "--report", "r.json")
    assert len(read_report("r.json")["tasks"]) == 2
    assert stream(name)["codec_name"] == codec
    assert numbers(ffmpeg_rgb(name, (96, 64))) == list(range(330))


def test_variable_rate_is_kept():
    uneven = "settb=1/90000,setpts='N*3000+mod(N*N,7)*300+gte(N,260)*50000'"
    source = video("vfr.mp4", *X264, "-enc_time_base", "1/90000", frames=400, filters=uneven)
    run(source, "-o", "out.mp4", *FAST)
    assert list(frame_times("out.mp4")) == list(frame_times(source))
    run(source, "-o", "some.mp4", "--frames", "::50", *FAST)
    assert list(frame_times("some.mp4")) == list(frame_times(source)[::50])


def test_sound_is_copied_bit_for_bit():
    run(long(), "-o", "out.mp4", *FAST)
    sound = ("-map", "0:a", "-c", "copy", "-f", "framemd5", "-")
    assert ffmpeg("-i", "out.mp4", *sound).stdout == ffmpeg("-i", long(), *sound).stdout
    assert stream("out.mp4")["duration"] == stream(long())["duration"]


def test_sound_is_in_step_at_the_end_of_ten_minutes():
    source = beeping("ten_minutes.mp4", 600, "-b:a", "24k", "-aac_coder", "fast")
    run(source, "-o", "out.mp4", "--preset", "ultrafast")
    assert numbers(ffmpeg_rgb("out.mp4", (64, 48))) == list(range(18000))
    assert float(stream("out.mp4")["duration"]) == 600
    assert beep_times("out.mp4") == pytest.approx(frame_times("out.mp4")[15::30], abs=0.005)


@pytest.mark.parametrize(
    ("source", "arguments", "name", "codec"),
    [
        ("beeps.mp4", (), "out.mp4", "aac"),
        ("beeps.mp4", (), "out.mkv", "aac"),
        ("beeps.mp4", (), "out.webm", "opus"),
        ("beeps.ts", ("-c:a", "aac"), "out.mp4", "aac"),
        ("beeps_pcm.mov", ("-c:a", "pcm_mulaw"), "out.mp4", "aac"),
    ],
)
def test_sound_is_trimmed_with_the_picture(source, arguments, name, codec):
    run(beeping(source, 8, *arguments), "-o", name, "--start", 2.2, "--end", 5.2)
    assert numbers(ffmpeg_rgb(name, (64, 48))) == list(range(66, 156))
    assert stream(name, "a")["codec_name"] == codec
    assert beep_times(name) == pytest.approx(frame_times(name)[9::30], abs=0.01)
    assert float(ffprobe(name, "format=duration")["format"]["duration"]) == pytest.approx(
        3, abs=0.06
    )


def test_a_trim_keeps_the_first_sound_of_packets_without_a_duration():
    """In Matroska, those of ALAC have none. Each has 4096 samples, which is half a second here."""
    sound = ("-f", "lavfi", "-i", "sine=r=8000:d=1.6", "-c:a", "alac")
    ffmpeg("-i", plain(), *sound, "-c:v", "copy", "alac.mkv")
    run("alac.mkv", "-o", "out.mkv", "--start", 0.7, *FAST)
    times = ffprobe("out.mkv", "packet=pts_time", "-select_streams", "a")["packets"]
    assert float(times[0]["pts_time"]) - frame_times("out.mkv")[0] == pytest.approx(
        -0.188, abs=0.002
    )


def test_colour_is_tagged_as_it_is_stored():
    tags = "setparams=colorspace=bt709:color_primaries=bt709:color_trc=bt709:range=pc"
    convert = "scale=out_color_matrix=bt709:out_range=pc,format=yuv420p"
    tagged = video("tagged.mp4", filters=f"{convert},{tags}")
    # Enlarged without a tag, BT.601 would be played as BT.709.
    for source, name, matrix in ((tagged, "a.mp4", "bt709"), (plain(), "b.mkv", "smpte170m")):
        run(source, "-o", name, "--frames", ":3", "--ops", "resize=1280x720", *FAST)
        assert (stream(name)["color_space"], stream(name)["color_range"]) == (matrix, "tv")
        assert colour_error(ffmpeg_rgb(name, (1280, 720))) <= 7
    assert stream("a.mp4")["color_primaries"] == stream("a.mp4")["color_transfer"] == "bt709"


@pytest.mark.parametrize(
    ("flags", "rate"), [((), "30/1"), (("--rate", 29.97), "30000/1001"), (("--rate", 2.5), "5/2")]
)
def test_images_become_a_video(flags, rate):
    Path("in").mkdir()
    for number in range(12):
        size = (WIDTH, HEIGHT) if number != 7 else (400, 250)
        Image.fromarray(picture(number, size)).save(f"in/{number}.jpg", quality=95)
    run("in", "-o", "out.mp4", *flags)
    assert (stream("out.mp4")["avg_frame_rate"], stream("out.mp4")["pix_fmt"]) == (rate, "yuv420p")
    assert numbers(ffmpeg_rgb("out.mp4")) == list(range(12))
    assert colour_error(ffmpeg_rgb("out.mp4")) <= 7


@pytest.mark.parametrize("name", ["out.mp4", "out.webm"])
def test_odd_size(name):
    run(plain(), "-o", name, "--ops", "resize=201x133", "--frames", ":9")
    assert (stream(name)["width"], stream(name)["height"]) == (201, 133)
    assert numbers(ffmpeg_rgb(name, (201, 133))) == list(range(9))


def test_pixel_aspect_turns_with_the_picture():
    run(video("sar43.mp4", filters="setsar=4/3", frames=3), "-o", "out.mp4", "--ops", "rotate=90")
    assert stream("out.mp4")["sample_aspect_ratio"] == "3:4"


def test_crf_and_preset_reach_the_encoder():
    run(plain(), "-o", "out.mp4", "--crf", 31.5, "--preset", "superfast")
    assert b" crf=31.5 " in Path("out.mp4").read_bytes()
    assert b" subme=1 " in Path("out.mp4").read_bytes()


def test_one_video_for_each_input():
    for name in ("a.mp4", "b.mov"):
        shutil.copy(plain(), name)
    run("a.mp4", "b.mov", "-o", "out/{name}_small.mkv", *FAST)
    assert sorted(contents("out")) == ["a_small.mkv", "b_small.mkv"]
    assert numbers(ffmpeg_rgb("out/b_small.mkv")) == list(range(48))


def test_refusals_leave_nothing_and_lose_nothing():
    assert "no video encoder 'x'" in complaint(
        run(plain(), "-o", "a.mp4", "--codec", "x", status=2)
    )
    assert "cannot hold h264" in complaint(
        run(plain(), "-o", "a.webm", "--codec", "h264", status=2)
    )
    assert "no preset 'x'" in complaint(run(plain(), "-o", "a.mp4", "--preset", "x", status=2))
    assert os.listdir() == []
    Path("a.mp4").write_text("mine")
    assert "a.mp4: exists already" in complaint(run(plain(), "-o", "a.mp4", status=1))
    assert contents(".") == {"a.mp4": b"mine"}


def test_nvenc_works_or_says_why_not(device):
    trial = (
        "ffmpeg",
        "-f",
        "lavfi",
        "-i",
        "testsrc2=d=0.2",
        "-c:v",
        "h264_nvenc",
        "-f",
        "null",
        "-",
    )
    flags = (plain(), "-o", "out.mp4", "--codec", "h264_nvenc")
    if subprocess.run(trial, capture_output=True).returncode == 0:
        run(*flags, device=device)
        assert numbers(ffmpeg_rgb("out.mp4")) == list(range(48))
    else:
        assert "needs a GPU with NVENC" in complaint(run(*flags, device=device, status=1))


@pytest.mark.parametrize(("sound_seconds", "offset"), [(1.7, 0), (2.2, 0), (2, 3000)])
def test_sound_stays_in_step_where_the_clock_is_reset(sound_seconds, offset):
    source = beeping("beeps.mp4", 8)
    for name, shift in (("a.ts", 0), ("b.ts", offset)):
        cuts = (
            "-vf",
            "trim=end=2",
            "-af",
            f"atrim=end={sound_seconds}",
            "-output_ts_offset",
            shift,
        )
        ffmpeg("-i", source, *cuts, *X264, "-c:a", "aac", name)
    Path("joined.ts").write_bytes(b"".join(Path(f"{n}.ts").read_bytes() for n in "aba"))
    run("joined.ts", "-o", "out.mkv")
    times = frame_times("out.mkv")
    assert times[-1] - times[0] == pytest.approx(179 / 30, abs=0.002)
    assert beep_times("out.mkv") == pytest.approx(times[15::30], abs=0.02)


def test_sound_that_an_edit_list_hides_stays_out():
    ffmpeg("-ss", 1.8, "-i", beeping("beeps.mp4", 8), "-c", "copy", "cut.mp4")
    run("cut.mp4", "-o", "out.mkv")
    assert frame_times("out.mkv")[0] < 0.07
    assert beep_times("out.mkv") == pytest.approx(frame_times("out.mkv")[21::30], abs=0.01)


SMALL = (64, 48)


@pytest.mark.parametrize(
    ("name", "fps", "rate", "first", "count"),
    [
        ("out.mp4", 24, "24/1", 0, 192),
        ("out.mov", 59.94, "60000/1001", 0, 480),
        ("out.mkv", 23.976, "24000/1001", 0, 192),
        ("out.mp4", 12.5, "25/2", 2.21, 38),
        ("out.mkv", 75, "75/1", 2.21, 226),
    ],
)
def test_fps_gives_a_steady_rate_with_the_sound_in_step(name, fps, rate, first, count, device):
    cut = ("--start", first, "--end", first + 3.01) if first else ()
    run(beeping("beeps.mp4", 8), "-o", name, "--fps", fps, *cut, *FAST, device=device)
    assert stream(name)["r_frame_rate"] == rate
    slots = [n / Fraction(rate) for n in range(count)]
    times = frame_times(name)
    assert times - times[0] == pytest.approx(list(map(float, slots)), abs=0.0011)
    # A frame that starts within a tenth of a millisecond counts as on screen.
    shown = [int((first + slot + 1e-4) * 30) for slot in slots]
    assert numbers(ffmpeg_rgb(name, SMALL)) == shown
    beeps = [t - first for t in np.arange(0.5, 8) if first < t < first + slots[-1]]
    assert beep_times(name) - times[0] == pytest.approx(beeps, abs=0.005)


def test_fps_evens_out_a_variable_rate():
    uneven = "settb=1/90000,setpts='N*3000+mod(N*N,7)*300+gte(N,20)*50000'"
    source = video("wobbly.mp4", *X264, "-enc_time_base", "1/90000", size=SMALL, filters=uneven)
    run(source, "-o", "out.mp4", "--fps", 25, *FAST)
    out = stream("out.mp4")
    assert out["r_frame_rate"] == out["avg_frame_rate"] == "25/1"
    assert float(out["duration"]) == pytest.approx(float(stream(source)["duration"]), abs=0.04)
    slots = np.arange(int(out["nb_frames"])) / 25
    shown = np.searchsorted(frame_times(source), slots + 1e-4) - 1
    assert numbers(ffmpeg_rgb("out.mp4", SMALL)) == list(shown)


@pytest.mark.parametrize("fps", [7, 24, 50])
def test_fps_shows_the_frames_that_ffmpeg_does(fps):
    source = beeping("beeps.mp4", 8)
    run(source, "-o", "ours.mp4", "--fps", fps, *FAST)
    ffmpeg("-i", source, "-an", "-vf", f"fps={fps}:round=up", *X264, "theirs.mp4")
    assert numbers(ffmpeg_rgb("ours.mp4", SMALL)) == numbers(ffmpeg_rgb("theirs.mp4", SMALL))


def test_fps_repeats_images_over_several_segments():
    Path("in").mkdir()
    for number in range(5):
        Image.fromarray(picture(number, SMALL)).save(f"in/{number}.png")
    run("in", "-o", "out.mp4", "--rate", 0.25, "--fps", 30, *FAST, "--report", "r.json")
    assert len(read_report("r.json")["tasks"]) == 3
    assert numbers(ffmpeg_rgb("out.mp4", SMALL)) == [n // 120 for n in range(600)]
    assert "1000" in complaint(run("in", "-o", "b.mp4", "--fps", 2000, status=2))


@pytest.mark.parametrize("codec", ["mpeg4", "mjpeg", "mpeg2video", "libvpx", "libtheora"])
def test_default_quality_is_not_a_small_bit_rate(codec):
    needs(codec)
    noisy = "testsrc2=s=640x360:r=25:d=0.8,noise=c0s=24:c0f=t,gblur=sigma=1.5,format=yuv420p"
    source = made("grain.mkv", "-f", "lavfi", "-i", noisy, "-c:v", "ffv1")
    run(source, "-o", "out.mkv", "--codec", codec)
    # At their own 200 or 256 kb/s, these encoders stay below 33 dB.
    assert psnr(ffmpeg_rgb("out.mkv", (640, 360))[-1], ffmpeg_rgb(source, (640, 360))[-1]) > 35


@pytest.mark.parametrize(
    ("codec", "flag", "value"),
    [
        ("mpeg4", "--crf", 20),
        ("ffv1", "--crf", 0),
        ("mjpeg", "--preset", "fast"),
        ("libx264", "--crf", 60),
        ("libsvtav1", "--crf", 0),
        ("mpeg4", "--depth", 10),
        ("png", "--depth", 10),
    ],
)
def test_flag_that_the_encoder_would_not_follow_is_wrong_usage(codec, flag, value):
    needs(codec)
    assert flag in complaint(run(plain(), "-o", "a.mkv", "--codec", codec, flag, value, status=2))
    assert os.listdir() == []


def test_converted_sound_keeps_its_channels():
    tones = ("-f", "lavfi", "-i", "sine=d=0.3", "-ac", 8, "-c:a", "pcm_s16le")
    ffmpeg("-i", plain(), *tones, "-c:v", "copy", "in.mkv")
    run("in.mkv", "-o", "out.mp4", "--frames", ":9")
    assert stream("out.mp4", "a")["channels"] == 8
