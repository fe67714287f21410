"""Tone mapping, against zimg's linear light, and output of more than 8 bits."""

import numpy as np
import pytest
from support import ffmpeg, ffmpeg_rgb, ffprobe, load, made, media_folder, plain, psnr, rgb, run

SIZE = (192, 144)
CURVES = {"pq": "smpte2084", "hlg": "arib-std-b67"}
WORDS = ("-f", "rawvideo", "-pix_fmt", "rgb48le", "-")
RAMPS = "geq=64+X*4.5:512+60*sin(Y/9):512+60*cos(Y/13)"
LINEAR = "zscale=t=linear:npl=250:agamma=0,format=gbrpf32le,zscale=p=bt709"


def painted(name, curve, paint, *codec, pixels="yuv444p10", matrix="bt2020nc"):
    source = ("-f", "lavfi", "-i", "nullsrc=s={}x{}".format(*SIZE), "-frames:v", 1)
    tags = f"colorspace={matrix}:color_primaries=bt2020:color_trc={CURVES[curve]}:range=tv"
    filters = f"format={pixels},{paint},setparams={tags}"
    return made(name, *source, "-vf", filters, *(codec or ("-c:v", "ffv1")))


def hdr(curve):
    """Lossless 10-bit 4:4:4, with luma rising to the right and chroma changing downwards."""
    return painted(f"{curve}.mkv", curve, RAMPS)


def hevc(name, parameters=""):
    """The same in PQ, as NVDEC takes it."""
    x265 = ("-c:v", "libx265", "-preset", "ultrafast", "-x265-params")
    return painted(name, "pq", RAMPS, *x265, f"log-level=error{parameters}", pixels="yuv420p10")


def frame(source, *flags, size=SIZE, device="cpu"):
    return rgb(source, *flags, size=size, device=device)[0].astype(int)


def by_zimg(name, source, filters):
    if not (media_folder() / name).exists() and b" zscale " not in ffmpeg("-filters").stdout:
        pytest.skip("this ffmpeg lacks zimg, the reference")
    planes = np.fromfile(made(name, "-i", source, "-vf", filters, "-f", "rawvideo"), "<f4")
    return planes.reshape(3, SIZE[1], SIZE[0]).transpose(1, 2, 0)[..., [2, 0, 1]].clip(0)


def encoded(light):
    light = np.minimum(light, 1)
    return 255 * np.minimum(light ** (1 / 2.4), 32 * light)


def code_values(curve):
    """R'G'B' from 0 to 1, by BT.2020's matrix."""
    stored = ffmpeg("-i", hdr(curve), "-f", "rawvideo", "-").stdout
    y, u, v = np.frombuffer(stored, "<u2").reshape(3, SIZE[1], SIZE[0]).astype(float)
    y, u, v = (y - 64) / 876, (u - 512) / 896, (v - 512) / 896
    red, blue = y + 1.4746 * v, y + 1.8814 * u
    return np.dstack([red, (y - 0.2627 * red - 0.0593 * blue) / 0.678, blue]).clip(0, 1)


def tags(video):
    (stream,) = ffprobe(video, "stream=pix_fmt,color_transfer,color_primaries")["streams"]
    return list(stream.values())


@pytest.mark.parametrize(
    ("curve", "ops", "peak"),
    [("pq", "", 1000), ("hlg", "", 1000), ("pq", "tonemap=4000", 4000), ("hlg", "tonemap", 1000)],
)
def test_tone_mapping_follows_the_manual(curve, ops, peak, device):
    light = by_zimg(f"{curve}_light.raw", hdr(curve), LINEAR)
    steering = (light + light.max(axis=2, keepdims=True)) / 2
    want = encoded(light / (1 + (1 - 250 / peak) * steering))
    # We clamp the signal to its range first, and zimg does not. Within it, only rounding differs.
    signal = code_values(curve)
    within = ((signal > 0) & (signal < 1)).all(axis=2)
    assert within.mean() > 0.7
    assert abs(frame(hdr(curve), "--ops", ops, device=device) - want)[within].max() <= 1


def test_grey_is_that_of_ffmpegs_reinhard_curve(device):
    """With a peak of 4, its parameter 3/7 gives x / (1 + 0.75 x)."""
    source = painted("grey_pq.mkv", "pq", "geq=64+X*4.5:512:512")
    filters = f"{LINEAR},tonemap=reinhard:param={3 / 7}:desat=0:peak=4"
    want = encoded(by_zimg("grey_reinhard.raw", source, filters))
    assert abs(frame(source, device=device) - want).max() <= 1


def test_a_bright_sky_stays_pale_blue(device):
    """A phone's sky, far above diffuse white. Cyan would have its green close to its blue."""
    source = painted("sky.mkv", "hlg", "geq=830:530:499")
    red, green, blue = frame(source, device=device)[0, 0]
    assert 200 < red < green < blue < 250
    assert blue - red < 35


@pytest.mark.parametrize("ops", ["", "resize=96x72", "invert", "gamma=2,resize=96x72", "blur=2"])
def test_tones_are_mapped_once_and_before_any_change_of_colour(ops, device):
    size = (96, 72) if "resize" in ops else SIZE
    got = frame(hdr("hlg"), "--ops", ops, size=size, device=device)
    explicit = f"{ops},tonemap" if ops.startswith("resize") else f"tonemap,{ops}"
    for more in ("", ",tonemap"):
        flags = ("--ops", explicit.strip(",") + more)
        assert np.array_equal(got, frame(hdr("hlg"), *flags, size=size, device=device))


def test_the_peak_is_the_one_that_the_video_states(device):
    display = ":master-display=G(8500,39850)B(6550,2300)R(35400,14600)WP(15635,16450)L(40000000,1)"
    for source, peak in (
        (hevc("pq_silent.mp4"), 1000),
        (hevc("pq_display.mp4", display), 4000),
        (hevc("pq_content.mp4", f"{display}:max-cll=600,200"), 600),
    ):
        want = frame(source, "--ops", f"tonemap={peak}", device=device)
        assert np.array_equal(frame(source, device=device), want)


def test_hdr_without_a_matrix_is_bt2020():
    source = painted("pq_no_matrix.mkv", "pq", RAMPS, matrix="unknown")
    assert np.array_equal(frame(source), frame(hdr("pq")))


def test_other_video_is_left_alone(device):
    want = rgb(plain(), device=device)
    for flags in (("--ops", "tonemap"), ("--hdr", "keep")):
        assert np.array_equal(rgb(plain(), *flags, device=device), want)


@pytest.mark.parametrize("hdr_flag", ["tonemap", "keep"])
def test_every_output_holds_the_same_picture(hdr_flag, device):
    source, flags = hdr("hlg"), ("--hdr", hdr_flag)
    want = frame(source, device=device) if hdr_flag == "tonemap" else 255 * code_values("hlg")
    assert abs(frame(source, *flags, device=device) - want).max() <= 0.51
    for name, *more in (("a.png",), ("a.jpg", "--quality", 98), ("a.mp4", "--crf", 5)):
        assert run(source, "-o", name, *flags, *more, device=device).stderr == b""
    assert abs(load("a.png") - want).max() <= 0.51
    assert psnr(load("a.jpg"), want) > 33
    assert psnr(ffmpeg_rgb("a.mp4", SIZE), want) > 33
    colour = ["bt709", "bt709"] if hdr_flag == "tonemap" else [CURVES["hlg"], "bt2020"]
    assert tags("a.mp4") == ["yuv420p", *colour]


def test_video_of_ten_bits_stays_hdr_unless_told_otherwise(device):
    source, flags = hevc("pq_silent.mp4"), ("--depth", 10, "--codec", "ffv1")
    run(source, "-o", "kept.mkv", *flags, device=device)
    assert tags("kept.mkv") == ["yuv420p10le", CURVES["pq"], "bt2020"]
    kept, stored = (ffmpeg("-i", f, "-f", "rawvideo", "-").stdout for f in ("kept.mkv", source))
    assert kept == stored
    run(source, "-o", "mapped.mkv", *flags, "--ops", "tonemap", device=device)
    assert tags("mapped.mkv") == ["yuv420p10le", "bt709", "bt709"]
    assert psnr(ffmpeg_rgb("mapped.mkv", SIZE), frame(source)) > 33


def test_png_of_16_bits(device):
    run(hdr("pq"), "-o", "kept.png", "--depth", 16, "--hdr", "keep", device=device)
    run(hdr("pq"), "-o", "mapped.png", "--depth", 16, device=device)
    kept, mapped = (
        np.frombuffer(ffmpeg("-i", name, *WORDS).stdout, "<u2").reshape(SIZE[1], SIZE[0], 3)
        for name in ("kept.png", "mapped.png")
    )
    assert abs(kept - 65535 * code_values("pq")).max() < 0.6
    assert abs(mapped / 257 - frame(hdr("pq"), device=device)).max() <= 0.51


@pytest.mark.parametrize("hdr_flag", ["tonemap", "keep"])
def test_python_gives_what_the_command_does(hdr_flag, device):
    reelfeed = pytest.importorskip("reelfeed")
    source = hevc("pq_silent.mp4")
    how = {"device": device} | ({"hdr": "keep"} if hdr_flag == "keep" else {})
    want = frame(source, "--hdr", hdr_flag, device=device)
    assert np.array_equal(reelfeed.Video(source, **how)[0].numpy(), want)
    (batch,) = reelfeed.Loader([source], sampling="uniform", **how)
    assert np.array_equal(batch.frames.numpy().reshape(want.shape), want)

    seen = []

    def note(frames):
        seen.append(frames.numpy().copy())
        return frames

    reelfeed.process(source, "a.png", fn=note, **how)
    assert np.array_equal(seen[-1][0], want)
    assert np.array_equal(load("a.png"), want)
    reelfeed.process(source, "a.mkv", fn=note, depth=10, codec="ffv1", **how)
    assert np.array_equal(seen[-1][0], want)
    assert tags("a.mkv")[1] == (CURVES["pq"] if hdr_flag == "keep" else "bt709")
    assert psnr(ffmpeg_rgb("a.mkv", SIZE), want) > 33
