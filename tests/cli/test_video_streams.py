"""What a video output carries over besides picture and sound, and what it must not."""

import struct
import tarfile
from pathlib import Path

import pytest
from support import ffmpeg, ffprobe, read_report, run, video
from written_video import stream, streams

CUES = [(0.2, 0.8, "one"), (1.0, 2.5, "zwei, süß"), (3.0, 3.8, "three")]
TAGS = """;FFMETADATA1
title=Tour
creation_time=2020-02-03T04:05:06.000000Z
location=+48.8577+002.2950/
location-eng=+48.8577+002.2950/
com.apple.quicktime.location.ISO6709=+48.8577+002.2950+035.000/
"""
CHAPTERS = [(0, 1.5, "a"), (1.5, 3.5, "b"), (3.5, 4, "c")]


def pictures():
    return video("four_seconds.mp4", frames=120, size=(64, 48))


def make(name, codec, *arguments, cues=CUES):
    def clock(seconds):
        return f"00:00:{seconds:06.3f}".replace(".", ",")

    Path("in.srt").write_text("".join(f"1\n{clock(a)} --> {clock(b)}\n{t}\n\n" for a, b, t in cues))
    chapter = "[CHAPTER]\nTIMEBASE=1/1000\nSTART={:.0f}\nEND={:.0f}\ntitle={}\n"
    Path("in.txt").write_text(
        TAGS + "".join(chapter.format(a * 1000, b * 1000, t) for a, b, t in CHAPTERS)
    )
    inputs = ("-i", pictures(), "-i", "in.srt", "-i", "in.txt", "-map", 0, "-map", 1)
    ffmpeg(*inputs, "-map_metadata", 2, "-c:v", "copy", "-c:s", codec, *arguments, name)
    return name


def cues_of(file):
    def seconds(clock):
        return float(clock[6:].replace(",", "."))

    text = ffmpeg("-copyts", "-i", file, "-c:s", "text", "-f", "srt", "-").stdout.decode()
    blocks = [block.splitlines() for block in text.replace("\r", "").strip().split("\n\n")]
    return [(*map(seconds, lines[1].split(" --> ")), "|".join(lines[2:])) for lines in blocks]


def chapters_of(file):
    chapters = ffprobe(file, "chapter")["chapters"]
    return [(float(c["start_time"]), float(c["end_time"]), c["tags"]["title"]) for c in chapters]


@pytest.mark.parametrize(
    ("source", "codec", "name", "written"),
    [
        ("in.mkv", "srt", "out.mkv", "subrip"),
        ("in.mkv", "srt", "out.mp4", "mov_text"),
        ("in.mkv", "ass", "out.mov", "mov_text"),
        ("in.mkv", "ass", "out.webm", "webvtt"),
        ("in.mp4", "mov_text", "out.mkv", "subrip"),
        ("in.mp4", "mov_text", "out.mp4", "mov_text"),
    ],
)
def test_subtitles_chapters_and_title_follow_the_picture(source, codec, name, written):
    make(source, codec, "-metadata:s:s", "language=deu")
    run(source, "-o", name)
    assert stream(name, "s")["codec_name"] == written
    assert stream(name, "s")["tags"]["language"] == ("ger" if name == "out.mov" else "deu")
    assert (cues_of(name), chapters_of(name)) == (CUES, CHAPTERS)
    tags = ffprobe(name, "format")["format"]["tags"]
    assert (tags["title"], tags["creation_time"]) == ("Tour", "2020-02-03T04:05:06.000000Z")

    run(source, "-o", name, "--overwrite", "--start", 2, "--end", 3.6, "--fps", 10)
    assert cues_of(name) == [(0, 0.5, "zwei, süß"), (1, 1.6, "three")]
    assert chapters_of(name) == [(0, 1.5, "b"), (1.5, 1.6, "c")]


def test_streams_come_from_the_member_of_a_tar_file():
    with tarfile.open("shard.tar", "w") as archive:
        for name, hertz in (("a", 300), ("b", 900)):
            make("silent.mkv", "srt", cues=[(1, 2, name)])
            tone = ("-f", "lavfi", "-i", f"sine=f={hertz}:d=4", "-map", 0, "-map", 1)
            ffmpeg("-i", "silent.mkv", *tone, "-c", "copy", "-c:a", "pcm_s16le", f"{name}.mkv")
            archive.add(f"{name}.mkv", f"clips/{name}.mkv")
    run("shard.tar", "-o", "out/{path}.mkv")
    sound = ("-map", "0:a", "-c", "copy", "-f", "md5", "-")
    for name in "ab":
        out = f"out/clips/{name}.mkv"
        assert cues_of(out) == [(1, 2, name)]
        assert ffmpeg("-i", out, *sound).stdout == ffmpeg("-i", f"{name}.mkv", *sound).stdout


def test_overlapping_cues_share_the_screen_in_mp4():
    run(make("in.mkv", "ass", cues=[(0.5, 3, "long"), (0.5, 1, "a"), (2, 3.5, "b")]), "-o", "a.mp4")
    assert cues_of("a.mp4") == [(0.5, 1, "long|a"), (1, 2, "long"), (2, 3, "long|b"), (3, 3.5, "b")]


@pytest.mark.parametrize("name", ["out.mp4", "out.mov", "out.mkv"])
def test_location_is_left_out(name):
    logged = [(0, 1, "F/2.8, ISO 100, GPS (2.2950, 48.8577, 19)")]
    in_track = ("-metadata:s:v", "location=+48.8577+002.2950/")
    make("in.mov", "mov_text", "-movflags", "use_metadata_tags", *in_track, cues=logged)
    assert "48.8577" in str(ffprobe("in.mov", "format"))
    assert b"logs the location" in run("in.mov", "-o", name).stderr
    assert b"48.857" not in Path(name).read_bytes()
    assert "location" not in str(ffprobe(name, "format:stream")).lower().replace(
        "chroma_location", ""
    )


def test_fonts_and_track_names_stay_in_matroska():
    Path("a.ttf").write_bytes(b"glyphs")
    Path("route.gpx").write_bytes(b"waypoints")
    attach = ("-attach", "a.ttf", "-attach", "route.gpx", "-metadata:s:t", "mimetype=application/x")
    make("in.mkv", "ass", *attach, "-metadata:s:s", "title=Signs", "-disposition:s", "forced")
    assert b"route.gpx" in run("in.mkv", "-o", "out.mkv").stderr
    assert [font["tags"]["filename"] for font in streams("out.mkv", "t")] == ["a.ttf"]
    assert b"glyphs" in Path("out.mkv").read_bytes()
    signs = stream("out.mkv", "s")
    assert (signs["tags"]["title"], signs["disposition"]["forced"]) == ("Signs", 1)


def test_bitmap_subtitles_are_copied_or_reported():
    # Blu-ray display sets that clear the screen: a composition without objects, and an end.
    composition = struct.pack(">HHBHBBBB", 64, 48, 0x10, 0, 0x80, 0, 0, 0)
    Path("in.sup").write_bytes(
        b"".join(
            struct.pack(">2sIIBH", b"PG", 90000 * second, 0, kind, len(body)) + body
            for second in (1, 3)
            for kind, body in ((0x16, composition), (0x80, b""))
        )
    )
    ffmpeg(
        "-copyts", "-i", pictures(), "-i", "in.sup", "-map", 0, "-map", 1, "-c", "copy", "in.mkv"
    )
    run("in.mkv", "-o", "out.mkv", "--start", 2)
    packets = ffprobe("out.mkv", "packet=pts_time", "-select_streams", "s")["packets"]
    assert {float(packet["pts_time"]) for packet in packets} == {1}
    done = run("in.mkv", "-o", "out.mp4", "--report", "r.json")
    assert b"(hdmv_pgs_subtitle) is left out" in done.stderr
    assert "write a .mkv file" in str(read_report("r.json"))
