"""Wherever decoding starts and whatever it skips, it gives the pixels of a full decode."""

import random
import re
import struct
from pathlib import Path

import mpeg2_fields
import numpy as np
import pytest
from support import ffmpeg, ffprobe, made

reelfeed = pytest.importorskip("reelfeed", reason="this build has no Python package")

COUNT = 50
MATRIX = ",".join(str(8 + i * 7 % 50) for i in range(64))
MATRICES = f"-intra_matrix {MATRIX} -inter_matrix {MATRIX}"
XVID = "-c:v libxvid -bf 2 -q:v 4"
MPEG4 = "-c:v mpeg4 -bf 2 -q:v 4"
MPEG2 = "-c:v mpeg2video -bf 2 -q:v 4"
SOUND = "-f lavfi -i sine=d=2:r=32000 -ac 1"
VOP, VOL, SEQUENCE, GOP = (b"\0\0\1" + bytes([code]) for code in (0xB6, 0x20, 0xB3, 0xB8))


def encoded(name, options, size="96x64", frames=COUNT):
    source = ("-f", "lavfi", "-i", f"testsrc2=s={size}:r=25,noise=alls=6:allf=t")
    more = ("-frames:v", frames, "-threads", 1, "-fps_mode", "passthrough")
    gop = () if "-g " in options else ("-g", 9)
    return made(f"access-{name}", *source, *options.split(), *gop, *more)


def check(path, starts, device="cpu", unsited=False):
    """ffmpeg's frames go through a Y4M file, so that both are converted by the same code."""
    ffmpeg("-threads", 1, "-i", path, "-vf", "setpts=N/TB", "-r", 1, "-strict", -1, "full.y4m")
    if unsited:
        # Y4M cannot leave the chroma siting unsaid. If it is, reelfeed takes it to be MPEG-2's.
        Path("full.y4m").write_bytes(Path("full.y4m").read_bytes().replace(b"jpeg", b"mpeg2", 1))
    options = {"device": device, "input_colorspace": "bt601"}
    full = np.asarray(reelfeed.Video("full.y4m", **options)[:].cpu())
    video = reelfeed.Video(path, **options)
    assert video.metadata.start_points >= starts
    assert np.array_equal(video[:].cpu(), full)
    # Going backwards, no request can continue the one before.
    for i in range(len(full) - 1, -1, -2):
        assert np.array_equal(video[i].cpu(), full[i]), i
    dice = random.Random(1)
    for _ in range(4):
        picks = sorted(dice.sample(range(len(full)), 5))
        assert np.array_equal(video[picks].cpu(), full[picks]), picks
    return len(full)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("simple.avi", "-c:v libxvid -q:v 4"),
        ("packed.avi", XVID),
        ("packed_once.avi", f"{XVID} -bf 1 -flags +qpel -gmc 1"),
        ("empty_chunks.avi", rf"{MPEG4} -vf select=mod(n\,5)"),
        ("interlaced.avi", f"{MPEG4} -flags +ildct+ilme"),
        ("xvid.mp4", f"{XVID} -bf 0 -mpeg_quant 1 {MATRICES}"),
        ("mpeg4.ts", MPEG4),
        ("mpeg4.m4v", f"{MPEG4} -f m4v"),
        ("mpeg1.mpg", f"{SOUND} -c:v mpeg1video -bf 2"),
        ("mpeg2.vob", f"{SOUND} {MPEG2} -flags +ildct+ilme"),
        ("mpeg2.ts", f"{SOUND} {MPEG2}"),
        ("low_delay.mkv", "-c:v mpeg2video -flags +low_delay"),
        ("h264.vob", "-c:v libx264 -preset veryfast"),
        ("divx3.avi", "-c:v msmpeg4"),
        ("wmv2.wmv", f"{SOUND} -c:v wmv2"),
        ("sorenson.flv", "-c:v flv1"),
        ("h263.avi", "-c:v h263p"),
        ("theora.ogv", "-c:v libtheora -q:v 9 -page_duration 100000"),
        ("ffv1.mkv", "-c:v ffv1"),
    ],
    ids=lambda value: value if " " not in value else "",
)
def test_codecs_and_containers(name, options):
    unsited = name.startswith(("divx3", "wmv2", "sorenson", "ffv1"))
    check(encoded(name, options), starts=4, unsited=unsited)


@pytest.mark.parametrize("name", ["png.mov", "qtrle.mov", "tiff.mov"])
def test_one_decoder_passes_through_key_frames(name):
    """Unless it is told that a packet is a key frame, PNG's decoder adds it to the last picture."""
    path = encoded(name, f"-c:v {Path(name).stem} -pix_fmt rgb24", frames=20)
    reelfeed.process(path, "copy.mkv", codec="ffv1", device="cpu", threads=1)
    raw = ("-pix_fmt", "rgb24", "-f", "rawvideo", "-")
    assert ffmpeg("-i", "copy.mkv", *raw).stdout == ffmpeg("-i", path, *raw).stdout


@pytest.mark.parametrize(
    ("name", "codec", "changes"),
    [("raw.avi", "rawvideo", 1), ("raw.nut", "rawvideo", 1), ("smc.mov", "smc", 0)],
)
def test_palettes_beside_the_packets(name, codec, changes):
    palettes = f"hue=h=9*n,split[a][b];[a]palettegen=stats_mode={changes * 2}[p];[b][p]paletteuse"
    path = encoded(
        name, f"-vf trim=end_frame=20,{palettes}=new={changes} -c:v {codec} -g 5", frames=20
    )
    full = ffmpeg("-i", path, "-pix_fmt", "rgb24", "-f", "rawvideo", "-").stdout
    full = np.frombuffer(full, np.uint8).reshape(20, 64, 96, 3)
    video = reelfeed.Video(path, device="cpu")

    def indexes_of_frame_5(*before, after=()):
        """Without the palette, which ffmpeg loses when it seeks."""
        raw = ("-frames:v", 1, "-pix_fmt", "pal8", "-f", "rawvideo", "-")
        return ffmpeg(*before, "-i", path, *after, *raw).stdout[: 96 * 64]

    # The SMC encoder of FFmpeg 7 marks frames as key frames that depend on earlier ones.
    seek = ("-ss", 5 / video.metadata.fps)
    if codec == "smc" and indexes_of_frame_5(*seek) != indexes_of_frame_5(after=seek):
        assert video.metadata.start_points == 1
    else:
        assert video.metadata.start_points >= 4
    assert np.array_equal(video[:], full)
    assert all(np.array_equal(video[i], full[i]) for i in range(19, 0, -3))


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_an_alpha_layer(codec):
    alpha = "-vf format=yuva420p,geq=p(X\\,Y):a=X+N -auto-alt-ref 0 -deadline realtime -cpu-used -8"
    path = encoded(f"{codec}.webm", f"{alpha} -c:v {codec} -cluster_time_limit 100", frames=30)
    assert reelfeed.Video(path, device="cpu").metadata.start_points >= 3
    video = reelfeed.Video(path, device="cpu")
    full = np.asarray(video[:])
    assert all(np.array_equal(video[i], full[i]) for i in range(29, 0, -4))


def without_later_headers(data, first, end):
    """Zeros, which are stuffing, from each `first` start code but the first to the next `end`."""
    runs = list(re.finditer(re.escape(first) + b".*?(?=" + re.escape(end) + b")", data, re.DOTALL))
    data = bytearray(data)
    runs = [run for run in runs if len(run[0]) < 400]
    assert len(runs) > 3
    for run in runs[1:]:
        data[run.start() : run.end()] = bytes(len(run[0]))
    return data


def test_matrices_and_the_encoders_name_only_in_the_first_packet():
    data = encoded("matrices.avi", f"{XVID} -mpeg_quant 1 {MATRICES}").read_bytes()
    Path("a.avi").write_bytes(without_later_headers(data, VOL, VOP))
    check("a.avi", starts=4)
    data = encoded("matrices.m2v", f"{MPEG2} {MATRICES}").read_bytes()
    Path("a.m2v").write_bytes(without_later_headers(data, SEQUENCE, GOP))
    check("a.m2v", starts=4)


def test_a_matrix_that_a_b_picture_loads_outlasts_it():
    data = without_later_headers(encoded("plain.m2v", MPEG2).read_bytes(), SEQUENCE, GOP)
    b_pictures = [m for m in re.finditer(b"\0\0\1\0..", data, re.DOTALL) if m[0][5] >> 3 & 7 == 3]
    at = data.index(b"\0\0\1\1", b_pictures[15].start())
    data[at:at] = mpeg2_fields.unit(0xB5, "001101" + "00101000" * 64 + "00")
    Path("a.m2v").write_bytes(data)
    check("a.m2v", starts=2)


@pytest.mark.parametrize("b_frames", [0, 2])
def test_not_coded_vops(b_frames):
    data = bytearray(encoded(f"coded{b_frames}.avi", f"{MPEG4} -bf {b_frames}").read_bytes())
    vops = [m.end() for m in re.finditer(VOP, data) if data[m.end()] >> 6 != 0]
    for at in vops[3::7]:
        (word,) = struct.unpack_from(">I", data, at)
        seconds = f"{word:032b}"[2:].index("0")
        struct.pack_into(">I", data, at, word & ~(1 << 21 - seconds))  # After five bits of time.
    Path("a.avi").write_bytes(data)
    assert check("a.avi", starts=4) < COUNT - 5


def test_bytes_after_a_picture_are_damage_unless_the_encoder_pads_so():
    """After a seek, libavcodec alone would take them for padding in both files."""
    stream = encoded("unpadded.m4v", f"{MPEG4} -bf 0 -f m4v").read_bytes()
    starts = [m.start() for m in re.finditer(b"\0\0\1\xb0|(?<!\0\0\1\xb3...)" + VOP, stream, re.S)]
    packets = [stream[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]
    assert len(packets) == COUNT
    junk = b"\x55" * 40
    Path("all.m4v").write_bytes(b"".join(packet + junk for packet in packets))
    check("all.m4v", starts=4)
    Path("one.m4v").write_bytes(b"".join(packets[:20]) + junk + b"".join(packets[20:]))
    with pytest.raises(reelfeed.InputError, match="frame 19 is damaged"):
        reelfeed.Video("one.m4v", device="cpu")[20]


def test_field_pictures():
    Path("a.m2v").write_bytes(mpeg2_fields.stream())
    assert check("a.m2v", starts=5) == 37
    assert reelfeed.Video("a.m2v", device="cpu").metadata.field_order == "top_first"


@pytest.mark.parametrize("name", ["mpeg2.ts", "plain.m2v"])
def test_a_recording_that_begins_inside_a_gop(name):
    whole = encoded(name, f"{SOUND} {MPEG2}" if name.endswith("ts") else MPEG2)
    packets = ffprobe(whole, "packet=pos", "-select_streams", "v")["packets"]
    Path(name).write_bytes(whole.read_bytes()[int(packets[3]["pos"]) :])
    assert check(name, starts=4) == COUNT - 9


@pytest.mark.parametrize("suffix", ["m2v", "ts"])
def test_joined_streams_of_two_sizes_keep_every_frame(suffix):
    """ffmpeg loses the last frame of the first."""
    parts = [encoded(f"{size}.{suffix}", MPEG2, size, frames=20) for size in ("96x64", "48x32")]
    Path(f"a.{suffix}").write_bytes(b"".join(part.read_bytes() for part in parts))
    options = {"device": "cpu", "ops": "resize=96x64"}
    alone = np.concatenate([reelfeed.Video(part, **options)[:] for part in parts])
    video = reelfeed.Video(f"a.{suffix}", **options)
    assert np.array_equal(video[:], alone)
    assert np.array_equal(video[[21, 19]], alone[[21, 19]])


def test_a_key_frame_that_depends_on_earlier_packets_is_no_random_access_point():
    """This decoder takes its rounding from the end of a key frame, unless bytes follow that."""
    whole = encoded("divx3.avi", "-c:v msmpeg4")
    data = bytearray(whole.read_bytes().partition(b"idx1")[0])
    packets = ffprobe(whole, "packet=pos,size,flags")["packets"]
    key = [packet for packet in packets if "K" in packet["flags"]][2]
    at, size = int(key["pos"]), int(key["size"])
    data[at + size : at + size] = bytes(2)
    struct.pack_into("<I", data, at - 4, size + 2)
    struct.pack_into("<I", data, 4, len(data) - 8)
    movi = data.index(b"movi")
    struct.pack_into("<I", data, movi - 4, len(data) - movi)
    Path("a.avi").write_bytes(data)
    check("a.avi", starts=1, unsited=True)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("svt.mp4", "-c:v libsvtav1 -preset 12 -svtav1-params lp=1:film-grain=8"),
        ("aom.mkv", "-c:v libaom-av1 -cpu-used 6"),
        ("resilient.ivf", "-c:v libaom-av1 -cpu-used 6 -aom-params error-resilient=1"),
        ("rav1e.mp4", "-c:v librav1e -speed 10"),
    ],
    ids=lambda value: value if " " not in value else "",
)
def test_av1(name, options, device):
    check(encoded(name, f"{options} -g 33", size="64x64", frames=40), 2, device, unsited=True)
