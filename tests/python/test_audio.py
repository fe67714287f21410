"""Sound, against clicks at known frames and against ffmpeg's full decode."""

import json
import pickle

from clips import reelfeed
from support import ffprobe, made
from support import reelfeed as command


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
