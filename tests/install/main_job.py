"""The main job with what pip installed: main_job.py VIDEO, where VIDEO is support.plain().

scripts/test-install runs it outside the checkout, beside a copy of support.py.
"""

import sys
from pathlib import Path

import numpy as np
import reelfeed
from support import call, colour_error, images, numbers

video = sys.argv[1]
everything = list(range(48))
command = Path(sys.prefix) / "bin/reelfeed"
package = Path(reelfeed.__file__).parent
assert package.is_relative_to(sys.prefix)

doctor = call(command, "doctor").stdout.decode()
devices = ("cpu", "cuda") if "\ncuda:0" in doctor else ("cpu",)

for device in devices:
    call(command, "run", video, "-o", device, "--ops", "invert", "--device", device)
    assert numbers(images(device), inverted=True) == everything
for codec in ("h264", "hevc", "vp9", "av1"):
    name = f"{codec}.mkv"
    call(package / "bin/exec_serial", video, "-o", name, "--ops", "invert", "--codec", codec)
    inverted = reelfeed.Video(name, device="cpu")
    assert numbers(np.from_dlpack(inverted[:]), inverted=True) == everything

for device in devices:
    loader = reelfeed.Loader([video], sequence_length=4, batch_size=3, device=device)
    frames = np.concatenate([batch.frames.numpy() for batch in loader])
    frames = frames.reshape(-1, *frames.shape[2:])
    assert numbers(frames) == everything
    assert colour_error(frames) < 8
    assert loader.stats().decoders["nvdec" if device == "cuda" else "cpu"] >= len(everything)

try:
    reelfeed.Video(__file__)
except reelfeed.InputError:
    print(doctor)
else:
    sys.exit("an error did not cross from C++ to Python")
