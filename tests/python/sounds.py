"""Videos with clicks at known frames, and finding those clicks again."""

import struct
from pathlib import Path

import numpy as np
from support import ffmpeg, ffprobe, made_once

FPS, FRAMES = 30, 120
CLICK_FRAMES = (7, 41, 64, 110)
TINY = ("-c:v", "libx264", "-preset", "ultrafast", "-threads", 1, "-g", 15)


def click_track(rate, seconds=FRAMES / FPS):
    """A pulse at each of CLICK_FRAMES, over two quiet tones."""
    time = np.arange(round(seconds * rate)) / rate
    pulses = sum(np.exp(-(((time - frame / FPS) / 2e-4) ** 2)) for frame in CLICK_FRAMES)
    tones = np.sin(2 * np.pi * 440 * time) + np.sin(2 * np.pi * 1234 * time)
    return (0.7 * pulses + 0.04 * tones).astype(np.float32)


def with_clicks(name, *arguments, rate=44100, audio_input=(), sound=None):
    def make(path):
        pictures = ("-f", "lavfi", "-i", f"testsrc=s=64x48:r={FPS}:d={FRAMES / FPS}")
        samples = (*audio_input, "-f", "f32le", "-ar", rate, "-i", "-")
        given = click_track(rate) if sound is None else sound
        ffmpeg(*pictures, *samples, *TINY, *arguments, path, input=given.tobytes())

    return made_once(f"clicks-{name}", make)


def click_times(sound, rate):
    """In seconds. Clicks are over half a second apart."""
    sound = np.array(sound)
    found = []
    while sound.max() > 0.3:
        peak = int(sound.argmax())
        found.append(peak / rate)
        sound[max(peak - rate // 10, 0) : peak + rate // 10] = 0
    return sorted(found)


def ffmpeg_sound(path, *arguments):
    return np.frombuffer(ffmpeg("-i", path, *arguments, "-f", "f32le", "-").stdout, np.float32)


# Noise substitution is random, so with it no two decodes that start apart would be equal.
AAC = ("-c:a", "aac", "-aac_pns", 0, "-aac_coder", "fast")
CODECS = {
    "aac": AAC,
    "opus": ("-c:a", "libopus", "-ar", 48000),
    "mp3": ("-c:a", "libmp3lame", "-q:a", 6),
    "vorbis": ("-c:a", "libvorbis"),
    "pcm": ("-c:a", "pcm_s16le"),
    "ac3": ("-c:a", "ac3"),
    "wma": ("-c:a", "wmav2"),
}


def coded(name):
    return with_clicks(name, *CODECS[name.partition(".")[0]])


def audio_packets(path):
    packets = ffprobe(path, "packet=pos,size,pts_time", "-select_streams", "a")["packets"]
    return [packet for packet in packets if "pos" in packet]


def with_damaged_sound(name):
    """The first audio packet after 2 s is overwritten."""
    content = bytearray(coded(name).read_bytes())
    packet = next(p for p in audio_packets(coded(name)) if float(p["pts_time"]) > 2)
    first, size = int(packet["pos"]), int(packet["size"])
    content[first : first + size] = b"\xfe" * size
    Path("damaged.mp4").write_bytes(content)
    return "damaged.mp4"


def with_edits(source, name, pictures, sound):
    """A copy of an MP4 of ffmpeg's with other edit lists for its two tracks. An edit is a start and
    an end in seconds of the source, or the length of a pause. None keeps a track as it is."""
    content = Path(source).read_bytes()
    (movie_scale,) = struct.unpack_from(">I", content, content.index(b"mvhd") + 16)
    lists = iter((pictures, sound))
    scales = iter(
        int(stream["time_base"].partition("/")[2])
        for stream in ffprobe(source, "stream=time_base")["streams"]
    )

    def edit_list(old):
        edits, scale = next(lists), next(scales)
        if edits is None:
            return old
        (delay,) = struct.unpack_from(">i", old, len(old) - 8)
        rows = [
            (edit[1] - edit[0], delay + round(edit[0] * scale))
            if isinstance(edit, tuple)
            else (edit, -1)
            for edit in edits
        ]
        packed = (struct.pack(">Iii", round(movie_scale * span), at, 1 << 16) for span, at in rows)
        return struct.pack(">II", 0, len(rows)) + b"".join(packed)

    def boxes(data):
        result = b""
        while data:
            size, kind = struct.unpack_from(">I4s", data)
            body, data = data[8:size], data[size:]
            if kind in (b"moov", b"trak", b"edts"):
                body = boxes(body)
            elif kind == b"elst":
                body = edit_list(body)
            result += struct.pack(">I4s", len(body) + 8, kind) + body
        return result

    Path(name).write_bytes(boxes(content))
    return name
