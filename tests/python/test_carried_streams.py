"""The sound of a video output is read last, and must come from the file that gave the frames."""

import os
import shutil
from pathlib import Path

import pytest
from clips import reelfeed
from support import X264, ffmpeg, video


def tone(hertz):
    sine = ("-f", "lavfi", "-i", f"sine=f={hertz}:d=0.2")
    return video(f"tone_{hertz}.mp4", *X264, frames=6, size=(64, 48), inputs=sine)


def sound_of(file):
    return ffmpeg("-i", file, "-map", "0:a", "-c", "copy", "-f", "md5", "-").stdout


def test_sound_after_a_change_of_the_working_folder(capfd):
    here = Path.cwd()
    Path("other").mkdir()
    shutil.copy(tone(300), "a.mp4")
    shutil.copy(tone(900), "other/a.mp4")

    def move(frames):
        os.chdir(here / "other")
        return frames

    reelfeed.process("a.mp4", "out.mp4", fn=move, device="cpu")
    assert sound_of(here / "out.mp4") == sound_of(tone(300))
    assert capfd.readouterr().err == ""  # Neither the encoder nor the muxer logs.


def test_sound_of_a_file_that_was_replaced_is_refused():
    shutil.copy(tone(300), "a.mp4")

    def replace(frames, frame_index):
        if 5 in frame_index:
            os.replace(shutil.copy(tone(900), "b"), "a.mp4")
        return frames

    with pytest.raises(reelfeed.InputError, match=r"a\.mp4"):
        reelfeed.process("a.mp4", "out.mp4", fn=replace, device="cpu")
    assert not Path("out.mp4").exists()
