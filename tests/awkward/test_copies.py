"""What `--copy` does with a crop that only the container states."""

import subprocess
from pathlib import Path

from kinds import with_clean_aperture
from support import HEIGHT, REELFEED, WIDTH, X264, complaint, run, video


def test_a_copy_keeps_the_crop_or_is_refused():
    larger = video("uncropped.mp4", *X264, frames=2, size=(WIDTH + 48, HEIGHT + 32))
    Path("a.mp4").write_bytes(with_clean_aperture(bytearray(larger.read_bytes())))
    done = subprocess.run([REELFEED, "run", "a.mp4", "--copy", "-o", "b.mp4"], capture_output=True)
    if done.returncode == 0:
        assert run("b.mp4", "-o", "-").stdout == run("a.mp4", "-o", "-").stdout
    else:
        assert "FFmpeg before 7.1 cannot keep the crop" in complaint(done)
        assert not Path("b.mp4").exists()
