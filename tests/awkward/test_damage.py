"""Damage costs its own group of pictures, and no frame of that is passed off as good."""

import functools
import os
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from kinds import B_FRAMES, MPEG2, MPEG4, OPEN_GOP, VP9, part, x265
from PIL import Image
from support import (
    REELFEED,
    complaint,
    contents,
    ffmpeg,
    ffmpeg_rgb,
    ffprobe,
    long,
    numbers,
    picture,
    plain,
    read_report,
    rgb,
    run,
)

COUNT = 72
SOURCES = {
    "h264.mp4": B_FRAMES,
    "open.mp4": OPEN_GOP,
    "hevc.mp4": x265(),
    "h264.mkv": B_FRAMES,
    "h264.ts": OPEN_GOP,
    "hevc.ts": x265(),
    "vp9.webm": VP9,
    "mpeg2.ts": MPEG2,
    "mpeg4.avi": MPEG4,
    "mpeg2.vob": (*MPEG2, "-vf", "noise=alls=20:allf=t"),
    "packed.avi": ("-c:v", "libxvid", "-bf", 2, "-q:v", 2),
    "wmv2.wmv": ("-c:v", "wmv2", "-q:v", 2, "-packet_size", 800),
    "h264.asf": (*B_FRAMES, "-packet_size", 400),
    "theora.ogv": ("-c:v", "libtheora", "-q:v", 9, "-page_duration", 100000),
}


def source(name):
    return part(f"whole-{name}", *SOURCES[name], frames=COUNT)


def packets_of(name):
    return [
        (int(p.get("pos", -1)), int(p["size"]))
        for p in ffprobe(source(name), "packet=pos,size")["packets"]
    ]


def overwritten(name, first, end, byte=0):
    data = bytearray(source(name).read_bytes())
    data[first:end] = bytes([byte]) * (end - first)
    Path(name).write_bytes(data)
    return name


@functools.cache
def good_frames(name, device):
    run(source(name), "-o", "good", device=device)
    return contents("good")


def kept_frames(name, *flags, device="cpu"):
    """The numbers of the frames that --keep-going writes, each of which must be the right one."""
    assert f"{name}: " in complaint(run(name, "-o", "stopped", *flags, device=device, status=1))
    done = run(name, "-o", "out", "--keep-going", *flags, device=device, status=3)
    assert f"skipped {name}: ".encode() in done.stderr
    good = good_frames(name, device)
    for folder in ("stopped", "out"):
        assert [file for file, data in contents(folder).items() if data != good[file]] == []
    return {int(file[6:10]) for file in contents("out")}


@pytest.mark.parametrize("threads", [1, 16])
@pytest.mark.parametrize("name", ["h264.mp4", "open.mp4", "hevc.mp4", "mpeg4.avi"])
def test_a_damaged_picture(name, threads, device):
    first, size = packets_of(name)[25]
    # Frames 24 to 35 are a group, whose tail an open group after it leans on.
    overwritten(name, first + (0 if name == "hevc.mp4" else size // 3), first + size, 0xFF)
    kept = kept_frames(name, "--threads", threads, device=device)
    assert kept >= {*range(21), *range(36, COUNT)}


def test_a_zeroed_packet_among_those_that_the_index_reads(device):
    first, size = packets_of("h264.mp4")[13]
    kept = kept_frames(overwritten("h264.mp4", first, first + size), device=device)
    assert kept >= {*range(12), *range(24, COUNT)}


@pytest.mark.parametrize("lost", [(26, 29), (30, 36)], ids=["inside", "up_to_a_key_frame"])
@pytest.mark.parametrize("name", ["h264.mkv", "h264.ts", "hevc.ts", "vp9.webm"])
def test_frames_after_lost_packets_keep_their_numbers(name, lost, device):
    packets = packets_of(name)
    overwritten(name, packets[lost[0]][0], packets[lost[1]][0])
    assert kept_frames(name, device=device) >= {*range(20), *range(48, COUNT)}


@pytest.mark.parametrize("name", ["mpeg2.ts", "mpeg4.avi"])
def test_lost_packets_in_a_counted_stream(name):
    packets = packets_of(name)
    overwritten(name, packets[26][0] - 8, packets[29][0] - 8)
    assert "are lost" in complaint(run(name, "-o", "-", status=1))
    frames = rgb(name, "--keep-going", status=3)
    assert set(numbers(frames)) >= {*range(20), *range(36, COUNT)}
    assert np.array_equal(frames, rgb(source(name))[numbers(frames)])


@pytest.mark.parametrize("removed", [False, True], ids=["zeroed", "removed"])
@pytest.mark.parametrize("name", ["wmv2.wmv", "h264.asf", "theora.ogv"])
def test_lost_packets_in_asf_and_ogg(name, removed):
    data = bytearray(source(name).read_bytes())
    first, end = (packets_of(name)[i][0] for i in (27, 32))
    data[first:end] = bytes(0 if removed else end - first)
    Path(name).write_bytes(data)
    assert kept_frames(name) >= {*range(20), *range(48, COUNT)}


@pytest.mark.parametrize(
    ("name", "hole"),
    [("mpeg2.ts", b""), ("mpeg2.vob", None), ("packed.avi", None)],
    ids=["bytes_of_a_transport_stream", "whole_packs", "packed_b_frames"],
)
def test_other_losses_that_a_demuxer_steps_over(name, hole):
    data = bytearray(source(name).read_bytes())
    first, end = (packets_of(name)[i][0] for i in (27, 32))
    if name == "mpeg2.vob":
        first, end = first // 2048 * 2048, end // 2048 * 2048
    data[first + (hole == b"") * 50 : end] = bytes(end - first) if hole is None else hole
    Path(name).write_bytes(data)
    assert "are lost" in complaint(run(name, "-o", "-", "--frames=-1:", status=1))
    assert kept_frames(name) >= {*range(12), *range(50, 68)}


@pytest.mark.parametrize(
    ("packet", "which"),
    [(0, 0), (4, 0), (4, 1), (5, 0), (-3, 0)],
    ids=["first", "reference", "packed", "held", "last"],
)
def test_a_lost_start_code_among_packed_b_frames(packet, which):
    name, start_code = "packed.avi", b"\0\0\1\xb6"
    data = source(name).read_bytes()
    packets = packets_of(name)
    if packet < 0:
        packet = max(
            i for i, (at, n) in enumerate(packets) if data.count(start_code, at, at + n) > 1
        )
    first, size = packets[packet]
    assert data.count(start_code, first, first + size) == (1 if packet in (0, 5) else 2)
    if which:
        first = data.index(start_code, first + 4)
    kept = kept_frames(overwritten(name, first, data.index(start_code, first) + 4, 0x55))
    assert kept >= set(range(14, 60))


def test_packed_b_frames_that_a_muxer_has_split_are_no_damage():
    ffmpeg("-i", source("packed.avi"), "-c", "copy", "-f", "m4v", "split.m4v")
    assert numbers(rgb("split.m4v")) == numbers(ffmpeg_rgb("split.m4v"))


@pytest.mark.parametrize(
    ("name", "number", "harm"),
    [
        ("h264.ts", 1, "removed"),
        ("mpeg2.ts", 1, "removed"),
        ("mpeg2.ts", 1, "pes"),
        ("mpeg2.ts", 0, "headers"),
        ("hevc.ts", 0, "end"),
        ("h264.ts", -1, "pes"),
    ],
)
def test_a_loss_at_either_end_of_a_transport_stream(name, number, harm):
    data, packets = bytearray(source(name).read_bytes()), packets_of(name)
    first = packets[number][0]
    pes = data.index(b"\0\0\1\xe0", first)
    if harm == "removed":
        del data[first : first + 188]
    elif harm == "end":
        del data[packets[1][0] - 188 : packets[1][0]]
    else:
        start = pes if harm == "pes" else pes + 9 + data[pes + 8]
        data[start : first + 188] = bytes(first + 188 - start)
    Path(name).write_bytes(data)
    assert kept_frames(name) >= set(range(14, 60))


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_a_lost_mpeg2_picture_that_the_continuity_counter_does_not_show(number):
    name = "mpeg2.ts"
    data, packets = bytearray(source(name).read_bytes()), packets_of(name)
    del data[packets[number][0] : packets[number + 1][0]]
    video = [at for at in range(0, len(data), 188) if data[at + 1] & 31 == 1]
    for count, at in enumerate(video):
        data[at + 3] = data[at + 3] & 0xF0 | count % 16
    Path(name).write_bytes(data)
    assert kept_frames(name) >= set(range(14, COUNT))


@pytest.mark.parametrize("b_frames", [0, 2])
def test_pauses_in_a_transport_stream_are_no_loss(b_frames):
    kept = [n for n in range(40) if n not in (1, 2, 6, 15, 16, 17, 38)]
    select = "select='" + "+".join(f"eq(n,{n})" for n in kept) + "'"
    options = ("-vf", select, "-vsync", "vfr", *MPEG2, "-bf", b_frames)
    ffmpeg("-i", source("mpeg2.ts"), *options, "pauses.ts")
    assert numbers(rgb("pauses.ts")) == kept


def test_an_avi_whose_chunks_have_lost_their_beginning():
    first = source("mpeg4.avi").read_bytes().index(b"movi") - 8
    name = overwritten("mpeg4.avi", first, packets_of("mpeg4.avi")[3][0] - 8, 0xAB)
    assert "first key frame is damaged" in complaint(run(name, "-o", "-", status=1))


def test_what_is_left_of_a_counted_stream_is_still_read_from_its_key_frames():
    packets = packets_of("mpeg4.avi")
    name = overwritten("mpeg4.avi", packets[26][0] - 8, packets[29][0] - 8)
    good = rgb(source(name))
    for first in (20, 36, 47, 60):
        frames = rgb(name, "--keep-going", "--frames", f"{first}:{first + 2}", status=3)
        assert np.array_equal(frames, good[first : first + 2])
    run(name, "-o", "out", "--keep-going", "--threads", 8, "--report", "r.json", status=3)
    assert len(read_report("r.json")["tasks"]) > 1


@pytest.mark.parametrize("name", ["h264.mkv", "vp9.webm", "mpeg4.avi", "wmv2.wmv", "theora.ogv"])
def test_a_cut_file_gives_what_it_has(name, device):
    Path(name).write_bytes(source(name).read_bytes()[: packets_of(name)[42][0] + 20])
    assert kept_frames(name, device=device) >= set(range(34))


def index_position(name):
    mark = b"idx1" if name.endswith("avi") else bytes.fromhex("1C53BB6B")
    return source(name).read_bytes().rindex(mark)


@pytest.mark.parametrize("left", [0, 2, 20])
@pytest.mark.parametrize("name", ["h264.mkv", "vp9.webm", "mpeg4.avi"])
def test_a_file_that_lacks_only_its_index_is_whole(name, left, device):
    Path(name).write_bytes(source(name).read_bytes()[: index_position(name) + left])
    assert np.array_equal(rgb(name, "--strict", device=device), rgb(source(name), device=device))


@pytest.mark.parametrize("name", ["h264.mkv", "mpeg4.avi"])
def test_a_file_that_lacks_more_than_its_index_is_cut(name):
    data = source(name).read_bytes()
    last = data.rindex(
        b"00dc" if name.endswith("avi") else bytes.fromhex("1F43B675"), 0, index_position(name)
    )
    for end in (last, index_position(name) - 2):
        Path(name).write_bytes(data[:end])
        assert "cut short" in complaint(run(name, "-o", "-", status=1))


@pytest.mark.parametrize("name", ["mpeg4.avi", "packed.avi"])
def test_an_avi_ends_where_bytes_were_removed(name, device):
    """It has no times by which to number the frames after that."""
    data, packets = source(name).read_bytes(), packets_of(name)
    Path(name).write_bytes(data[: packets[40][0] + 4] + data[packets[43][0] + 2 :])
    assert set(range(34)) <= kept_frames(name, device=device) <= set(range(42))


def test_lost_chunks_in_an_avi_that_lacks_its_index():
    packets = packets_of("mpeg4.avi")
    name = overwritten("mpeg4.avi", packets[26][0] - 8, packets[28][0] - 8)
    os.truncate(name, index_position(name))
    assert "are lost" in complaint(run(name, "-o", "-", status=1))


@pytest.mark.parametrize("name", ["h264.mp4", "mpeg4.avi"])
def test_a_b_frame_is_not_given_before_the_damage_in_its_reference_shows(name):
    first, size = packets_of(name)[1]
    overwritten(name, first + size // 3, first + size, 0xFF)
    assert "damaged" in complaint(run(name, "-o", "-", "--frames", "1:2", status=1))


def test_nor_if_an_edit_list_hides_that_reference():
    first, size = packets_of("h264.mp4")[1]
    data = bytearray(
        Path(overwritten("h264.mp4", first + size // 3, first + size, 0xFF)).read_bytes()
    )
    struct.pack_into(">I", data, data.rindex(b"elst") + 12, 100)  # Milliseconds, for three frames.
    Path("a.mp4").write_bytes(data)
    done = run("a.mp4", "-o", "out", "--threads", 1, "--keep-going", status=3)
    assert b"a hidden frame is damaged" in done.stderr
    assert set(contents("out")) <= {"frame_0000.jpg"}


def test_overwriting_leaves_no_old_frame_for_a_skipped_one():
    run(source("h264.mp4"), "-o", "out", "--ops", "invert")
    first, size = packets_of("h264.mp4")[25]
    name = overwritten("h264.mp4", first, first + size)
    run(name, "-o", "out", "--overwrite", "--keep-going", status=3)
    run(source(name), "-o", "good")
    assert contents("out").items() < contents("good").items()


def test_a_bad_file_does_not_spoil_the_decoder_for_the_next(device):
    first, size = packets_of("h264.mp4")[25]
    bad = overwritten("h264.mp4", first + 20, first + 4 * size, 0x55)
    frames = rgb(bad, plain(), "--keep-going", "--threads", 1, device=device, status=3)
    assert np.array_equal(frames[-48:], rgb(plain(), device=device))


def test_strict_uses_the_cpu_where_the_gpu_would_say_nothing(device):
    Image.fromarray(picture(0)).save("cut.jpg")
    whole = Path("cut.jpg").read_bytes()
    Path("cut.jpg").write_bytes(whole[: len(whole) // 2] + whole[-2:])
    assert "damaged" in complaint(run("cut.jpg", "-o", "-", "--strict", device=device, status=1))
    rgb(source("vp9.webm"), plain(), "--strict", "--report", "r.json", device=device)
    uses = {Path(u["input"]).suffix: u["decoder"] for u in read_report("r.json")["decoders"]}
    assert uses == {".webm": "cpu", ".mp4": device.replace("cuda", "nvdec")}


@pytest.mark.parametrize(
    ("change", "cause"),
    [(os.unlink, "No such file"), (lambda path: os.truncate(path, 5000), "short")],
    ids=["vanishes", "shrinks"],
)
def test_a_file_that_changes_during_the_run(change, cause, device, start):
    shutil.copy(long(), "a.mp4")
    flags = ("--device", device, "--threads", 1, "--memory", "8M")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = start(REELFEED, "run", "a.mp4", "-o", "-", *flags, **pipes)
    process.stdout.read(1)  # It now waits for the rest to be read.
    change("a.mp4")
    line = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 1
    assert "a.mp4: " in line
    assert cause in line


def test_an_animated_webp_is_named_as_such():
    first, second = (Image.fromarray(picture(n)) for n in range(2))
    first.save("a.webp", save_all=True, append_images=[second])
    assert "a.webp: an animated WebP" in complaint(run("a.webp", "-o", "-", status=1))


def test_a_folder_and_a_pipe_among_images():
    run(plain(), "-o", "in", "--frames", ":2")
    os.mkfifo("in/frame_0002.jpg")
    assert "frame_0002.jpg: is a pipe" in complaint(run("in", "-o", "out", status=1))
    os.mkdir("in/frame_0003.jpg")
    assert numbers(rgb("in", "--keep-going", status=3)) == [0, 1]
    os.remove("in/frame_0002.jpg")
    assert numbers(rgb("in")) == [0, 1]  # A folder is searched, whatever its name.
