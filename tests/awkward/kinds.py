"""Small videos of each awkward kind, and what must come out of them.

Every frame shows its number and four known colours, so the truth does not rest on any decoder.
"""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import fields
from support import (
    HEIGHT,
    WIDTH,
    X264,
    colour_error,
    ffmpeg,
    ffprobe,
    made_once,
    numbers,
    plain,
    video,
)

COUNT = 30
B_FRAMES = (*X264, "-bf", 3, "-b_strategy", 0)
OPEN_GOP = (*B_FRAMES, "-x264-params", "open-gop=1")
# With a positive -cpu-used, VP8 adapts its effort to the time that it measures.
VPX = ("-crf", 10, "-b:v", "2M", "-deadline", "realtime", "-cpu-used", -8)
VP9 = ("-c:v", "libvpx-vp9", *VPX)
AV1 = ("-c:v", "libaom-av1", "-crf", 20, "-usage", "realtime", "-cpu-used", 8)
MPEG2 = ("-c:v", "mpeg2video", "-q:v", 2, "-bf", 2)
MPEG4 = ("-c:v", "mpeg4", "-q:v", 2, "-bf", 2)


def x265(more=""):
    settings = "log-level=error:pools=none:scenecut=0:bframes=3:b-adapt=0" + more
    return ("-c:v", "libx265", "-preset", "ultrafast", "-crf", 14, "-x265-params", settings)


@dataclass(frozen=True)
class Case:
    kind: str
    name: str
    make: Callable[[Path], object]
    numbers: Sequence[int] = range(COUNT)
    size: tuple[int, int] = (WIDTH, HEIGHT)  # Of the first frame, upright.
    stream: int = 0
    grey: bool = False

    def path(self):
        return made_once(f"awkward-{self.name}", self.make)

    def picks(self):
        """Frames to ask for out of order, with the last and the first among them."""
        count = len(self.numbers)
        return [count - 1, *((7 + 11 * i) % count for i in range(min(count - 2, 8))), 0]

    def fault(self, frames, picks=None, resized=False):
        """What is wrong with these H x W x 3 frames, which are all of them or those at `picks`."""
        want = list(self.numbers) if picks is None else [self.numbers[i] for i in picks]
        if numbers(frames) != want:
            return f"frames {numbers(frames)}, not {want}"
        size = frames[0].shape[1::-1]
        if not resized and (picks is None or picks[0] == 0) and size != self.size:
            return f"size {size}, not {self.size}"
        if not self.grey and colour_error(frames) > 8:
            return f"colours off by {colour_error(frames)}"
        return None


def part(name, *arguments, frames=COUNT, **options):
    return video(f"part-{name}", *arguments, frames=frames, **options)


def encoded(kind, name, *arguments, edit=None, filters="null", drawn=None, **truth):
    """A case that one ffmpeg command makes. `edit` then changes its bytes."""

    def make(path):
        frames = truth.get("numbers", range(COUNT))[-1] + 1
        source = part(
            name, *arguments, frames=frames, filters=filters, size=drawn or (WIDTH, HEIGHT)
        )
        data = bytearray(source.read_bytes())
        path.write_bytes(edit(data) if edit else data)

    return Case(kind, name, make, **truth)


def copied(kind, name, source, before=(), after=(), **truth):
    return Case(
        kind, name, lambda to: ffmpeg(*before, "-i", source(), "-c", "copy", *after, to), **truth
    )


def joined(kind, name, *sources, **truth):
    def make(path):
        path.write_bytes(b"".join(source().read_bytes() for source in sources))

    return Case(kind, name, make, numbers=[*range(COUNT)] * len(sources), **truth)


def coloured(name, matrix, *arguments, full=False, curve=None, **options):
    space = {"bt601": "smpte170m", "bt2020": "bt2020nc"}.get(matrix, matrix)
    extent = "pc" if full else "tv"
    tags = ("-colorspace", space, "-color_range", extent)
    scale = f"scale=out_color_matrix={matrix}:out_range={extent}"
    if curve:
        scale += f",setparams=color_primaries=bt2020:color_trc={curve}"
    return encoded("colour", name, *arguments, *tags, filters=scale, **options)


def large(name, size, *arguments):
    scale = "scale={}:{}:flags=neighbor:out_color_matrix=bt709".format(*size)
    arguments = (*arguments, "-preset", "ultrafast", "-colorspace", "bt709")
    return encoded("sizes", name, *arguments, filters=scale, size=size, numbers=range(2))


def turned(name, stored, a, b, c, d):
    def edit(data):
        struct.pack_into(
            ">5i", data, data.rindex(b"tkhd") + 44, *(v << 16 for v in (a, b, 0, c, d))
        )
        return data

    return encoded("rotation", name, filters=stored, edit=edit)


def with_clean_aperture(data):
    """Shows WIDTH x HEIGHT, 8 from the left and 4 from the top of a picture 48 x 32 larger."""
    box = struct.pack(">I4s8i", 40, b"clap", WIDTH, 1, HEIGHT, 1, -32, 2, -12, 1)
    at = data.rindex(b"moov")
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = data.index(name, at)
        (size,) = struct.unpack_from(">I", data, at - 4)
        struct.pack_into(">I", data, at - 4, size + len(box))
    return data[: at - 4 + size] + box + data[at - 4 + size :]


def with_pixel_crop(data):
    """The same in Matroska. The elements take the place of the track's title."""
    crop = b"".join(
        bytes([0x54, name, 0x81, pixels])
        for name, pixels in ((0xCC, 8), (0xBB, 4), (0xDD, 40), (0xAA, 28))
    )
    title = b"\x53\x6e\x8d" + b"x" * 13
    del data[data.index(title) : data.index(title) + len(title)]
    at = data.index(b"\xb0\x82" + struct.pack(">H", WIDTH + 48))
    data[at - 1] += len(crop)  # The length of the Video element.
    return data[:at] + crop + data[at:]


def with_stated_height(data):
    struct.pack_into(">H", data, data.index(b"avc1", data.rindex(b"stsd")) + 30, HEIGHT - 8)
    return data


def inside_a_group(source, packet):
    def make(path):
        position = int(ffprobe(source(), "packet=pos")["packets"][packet]["pos"])
        path.write_bytes(source().read_bytes()[position:])

    return make


def two_pass(*arguments):
    def make(path):
        flags = (*arguments, "-b:v", "1M", "-auto-alt-ref", 1, "-lag-in-frames", 16, "-g", 24)
        flags = (*flags, "-cpu-used", 4, "-passlogfile", path)
        ffmpeg("-i", plain(), *flags, "-pass", 1, "-f", "null", "-")
        ffmpeg("-i", plain(), *flags, "-pass", 2, path)
        Path(f"{path}-0.log").unlink()

    return make


def two_streams(path):
    small = part("small.mp4", frames=9, size=(192, 128))
    ffmpeg("-i", h264(), "-i", small, "-map", 0, "-map", 1, "-c", "copy", path)


def sound_and_cover(path):
    inputs = ("-f", "lavfi", "-i", "sine=d=2", "-i", h264(), "-f", "lavfi", "-i", "color=d=0.04")
    codecs = ("-c:v:0", "copy", "-c:v:1", "mjpeg", "-disposition:v:1", "attached_pic")
    ffmpeg(*inputs, "-map", 0, "-map", 1, "-map", 2, *codecs, path)


def h264():
    return part("h264.mp4", *B_FRAMES)


def h264_ts():
    return part("h264.ts", *B_FRAMES)


def open_ts():
    return part("open.ts", *OPEN_GOP)


def hevc():
    return part("hevc.mp4", *x265())


def hevc_ts():
    return part("hevc.ts", *x265())


def ended_hevc(path):
    """Hardware encoders close each stream with an end-of-sequence unit."""
    path.write_bytes((part("raw.hevc", *x265()).read_bytes() + b"\0\0\1\x48\1") * 2)


FIELDS = {"numbers": range(3 * fields.GROUP)}
RAW_FIELDS = Case(
    "interlaced", "fields.h264", lambda to: to.write_bytes(fields.raw_stream(3)), **FIELDS
)
PAIRED_FIELDS = Case("interlaced", "pairs.flv", lambda to: to.write_bytes(fields.flv(3)), **FIELDS)
FRAMED = f"pad={WIDTH + 48}:{HEIGHT + 32}:8:4"
TITLE = ("-metadata:s:v", "title=" + "x" * 13, "-write_crc32", 0)
UNEVEN = "settb=1/90000,setpts='N*3000+mod(N,3)*900+gte(N,10)*50000'"
REPEATED = r"setts=ts=if(eq(mod(N\,5)\,4)\,PREV_OUTPTS\,PTS)"
PALETTE = "split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none"
SECOND = {"stream": 1, "numbers": range(9), "size": (192, 128)}
# Key frames have the full size, and the frames that are predicted from them two thirds of it.
RESIZING = ("-svtav1-params", "resize-mode=1:resize-denom=12:resize-kf-denom=8:lp=1")
HDR = ("-pix_fmt", "yuv420p10le")

# The files of the table in docs/correctness.md.
COMPARED = [
    encoded("codecs", "baseline.mp4", *X264, "-profile:v", "baseline"),
    copied("codecs", "hevc.mov", hevc, after=("-tag:v", "hvc1")),
    encoded("codecs", "vp9.mp4", *VP9),
    encoded("codecs", "av1.mkv", *AV1),
    encoded("codecs", "mpeg2.mpg", *MPEG2),
    encoded("codecs", "mpeg4.avi", *MPEG4, "-vtag", "XVID"),
    encoded("codecs", "mjpeg.avi", "-c:v", "mjpeg", "-q:v", 3, "-pix_fmt", "yuvj422p"),
    encoded("codecs", "prores.mov", "-c:v", "prores", "-pix_fmt", "yuv422p10le"),
    encoded("codecs", "wmv2.wmv", "-c:v", "wmv2", "-q:v", 2),
    encoded("codecs", "animated.gif", "-pix_fmt", "pal8", filters=PALETTE),
    copied("containers", "fragmented.mp4", h264, after=("-movflags", "frag_keyframe+empty_moov")),
    copied("containers", "h264.mkv", h264),
    copied("containers", "live.mkv", h264, after=("-live", 1)),
    copied("containers", "h264.flv", h264),
    copied("containers", "h264.ts", h264),
    copied("containers", "raw.h264", h264),
    encoded("containers", "b_frames.avi", *B_FRAMES),
    copied("containers", "really_mp4.avi", h264, after=("-f", "mp4")),
    encoded("groups", "pyramid.mp4", *B_FRAMES, "-bf", 7, "-refs", 4),
    encoded("groups", "open_gop.mp4", *OPEN_GOP),
    copied("groups", "open_gop.ts", open_ts),
    encoded("groups", "intra_refresh.mp4", *X264, "-bf", 0, "-intra-refresh", 1),
    encoded("groups", "short_groups.mp4", *x265(), "-g", 3),
    encoded("groups", "sub_layers.mp4", *x265(":temporal-layers=1")),
    Case("groups", "hidden_vp8.webm", two_pass("-c:v", "libvpx"), range(48)),
    Case("groups", "hidden_vp9.webm", two_pass("-c:v", "libvpx-vp9"), range(48)),
    copied("cuts", "edit_list.mp4", h264, before=("-ss", 0.5), numbers=range(15, COUNT)),
    copied("cuts", "edit_list_hevc.mp4", hevc, before=("-ss", 0.5), numbers=range(15, COUNT)),
    copied("cuts", "leading_pictures.mkv", hevc, before=("-ss", 0.6), numbers=range(12, COUNT)),
    Case("cuts", "inside_group.ts", inside_a_group(h264_ts, 3), range(12, COUNT)),
    Case("cuts", "inside_open_group.ts", inside_a_group(open_ts, 3), range(12, COUNT)),
    Case("cuts", "inside_hevc_group.ts", inside_a_group(hevc_ts, 3), range(12, COUNT)),
    joined("joins", "joined.ts", h264_ts, open_ts, h264_ts),
    joined("joins", "pause.ts", h264_ts, lambda: part("later.ts", *X264, "-output_ts_offset", 3)),
    joined("joins", "joined_hevc.ts", hevc_ts, hevc_ts),
    joined("joins", "joined_mpeg2.ts", *[lambda: part("mpeg2.ts", *MPEG2)] * 2),
    joined("joins", "grows.ts", h264_ts, lambda: part("large.ts", size=(384, 256))),
    Case("joins", "ended.hevc", ended_hevc, [*range(COUNT)] * 2),
    encoded("times", "variable.mp4", *B_FRAMES, "-enc_time_base", "1/90000", filters=UNEVEN),
    encoded("times", "repeated.mkv", *X264, "-bf", 0, "-bsf:v", REPEATED),
    copied("times", "late_start.mp4", h264, after=("-output_ts_offset", 20)),
    copied("times", "wrapped.ts", h264, after=("-output_ts_offset", 2**33 / 90000 - 1.9)),
    encoded("times", "decoding_order.mp4", *B_FRAMES, "-bsf:v", "setts=pts=DTS+1024:dts=DTS+1024"),
    encoded("interlaced", "mbaff.ts", *B_FRAMES, "-x264-params", "tff=1"),
    encoded("interlaced", "mpeg2.ts", *MPEG2, "-flags", "+ildct+ilme"),
    RAW_FIELDS,
    copied("interlaced", "fields.ts", PAIRED_FIELDS.path, **FIELDS),
    copied("interlaced", "fields.mp4", RAW_FIELDS.path, after=("-use_editlist", 0), **FIELDS),
    copied("interlaced", "pairs.mp4", PAIRED_FIELDS.path, **FIELDS),
    turned("turned_90.mp4", "transpose=cclock", 0, 1, -1, 0),
    turned("turned_180.mp4", "hflip,vflip", -1, 0, 0, -1),
    turned("turned_270.mov", "transpose=clock", 0, -1, 1, 0),
    turned("mirrored.mp4", "hflip", -1, 0, 0, 1),
    encoded(
        "cropping", "bitstream.mp4", *X264, "-x264-params", "crop-rect=8,4,40,28", filters=FRAMED
    ),
    encoded("cropping", "clean_aperture.mov", filters=FRAMED, edit=with_clean_aperture),
    encoded("cropping", "pixel_crop.mkv", *X264, *TITLE, filters=FRAMED, edit=with_pixel_crop),
    encoded("cropping", "stated_size.mp4", edit=with_stated_height, size=(WIDTH, HEIGHT - 8)),
    encoded("sizes", "wide_pixels.mp4", filters="setsar=64/45"),
    encoded("sizes", "odd.webm", *VP9, drawn=(257, 161), size=(257, 161)),
    encoded("sizes", "tiny.mp4", *X264, "-crf", 4, drawn=(32, 18), size=(32, 18)),
    encoded("sizes", "one_frame.mp4", numbers=range(1)),
    large("4k.mp4", (3840, 2160), *X264),
    large("8k.mp4", (7680, 4320), *x265()),
    encoded("samples", "h264_10_bits.mp4", *X264, "-pix_fmt", "yuv420p10le"),
    encoded("samples", "h264_422.mp4", *X264, "-pix_fmt", "yuv422p"),
    encoded("samples", "h264_444.mp4", *X264, "-pix_fmt", "yuv444p"),
    encoded("samples", "hevc_12_bits.mp4", *x265(), "-pix_fmt", "yuv420p12le"),
    encoded("samples", "hevc_422_10_bits.mp4", *x265(), "-pix_fmt", "yuv422p10le"),
    encoded("samples", "hevc_444_12_bits.mp4", *x265(), "-pix_fmt", "yuv444p12le"),
    encoded("samples", "vp9_12_bits.webm", *VP9, "-pix_fmt", "yuv420p12le"),
    encoded("samples", "rgb.mp4", "-c:v", "libx264rgb", "-crf", 10, "-pix_fmt", "rgb24"),
    encoded("samples", "hevc_rgb.mp4", *x265(), "-pix_fmt", "gbrp"),
    encoded("samples", "grey.mp4", *X264, "-pix_fmt", "gray", grey=True),
    coloured("bt601_full.mp4", "bt601", *X264, full=True),
    coloured("bt709.mp4", "bt709", *X264),
    coloured("bt709_full.webm", "bt709", *VP9, full=True),
    coloured("bt2020.mp4", "bt2020", *X264),
    coloured("pq.mp4", "bt2020", *x265(), *HDR, curve="smpte2084"),
    coloured("hlg.mov", "bt2020", *x265(), *HDR, curve="arib-std-b67"),
    encoded(
        "colour",
        "untagged_hd.mp4",
        filters="scale=1280:720:out_color_matrix=bt709",
        size=(1280, 720),
        numbers=range(3),
    ),
    Case("streams", "sound_and_cover.mp4", sound_and_cover),
    Case("streams", "first_of_two.mkv", two_streams),
    Case("streams", "second_of_two.mp4", two_streams, **SECOND),
    Case("streams", "second_of_two.ts", two_streams, **SECOND),
]
CASES = [
    *COMPARED,
    encoded("sizes", "resized_av1.mkv", "-c:v", "libsvtav1", "-preset", 12, "-qp", 10, *RESIZING),
    copied("containers", "copied.avi", h264, after=("-bsf:v", "h264_mp4toannexb")),
]
