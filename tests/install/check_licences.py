"""Checks the licences of what wheels hold: check_licences.py WHEEL...

reelfeed may hold nothing under the GPL, and reelfeed-x264 nothing of NVIDIA's. Each binary must be
known here, and the wheel must name its licence and hold the text.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile


class Part(NamedTuple):
    licence: str  # SPDX identifiers, with spaces between them.
    library: str = ""  # A pattern for its shared libraries, if it is not compiled into ours.


class Policy(NamedTuple):
    own_folder: str
    parts: dict[str, Part]
    forbidden: dict[bytes, str]  # Text that stays in a stripped binary, and what it shows.


POLICIES = {
    "reelfeed": Policy(
        "reelfeed",
        {
            "cereal": Part("BSD-3-Clause"),
            "cli11": Part("BSD-3-Clause"),
            "dav1d": Part("BSD-2-Clause", "dav1d"),
            "ffmpeg": Part("LGPL-2.1-or-later", "avcodec|avformat|avutil|swresample|swscale"),
            "fmt": Part("MIT", "fmt"),
            "highway": Part("Apache-2.0"),
            "libarchive": Part("BSD-2-Clause"),
            "libcsv": Part("LGPL-2.1-or-later"),
            "libjpeg-turbo": Part("IJG BSD-3-Clause Zlib", "turbojpeg"),
            "liburing": Part("MIT", "uring"),
            "libvpx": Part("BSD-3-Clause", "vpx"),
            "nanobind": Part("BSD-3-Clause"),
            "nlohmann-json": Part("MIT"),
            "nv-codec-headers": Part("MIT"),
            "nvidia_cuda_cccl": Part("Apache-2.0"),
            "nvidia_cuda_runtime": Part("LicenseRef-NVIDIA-CUDA"),
            "nvidia_nvtx": Part("Apache-2.0"),
            "openh264": Part("BSD-2-Clause", "openh264"),
            "opus": Part("BSD-3-Clause", "opus"),
            "pugixml": Part("MIT", "pugixml"),
            "svt-av1": Part("BSD-3-Clause-Clear", "SvtAv1Enc"),
            "utf8proc": Part("MIT", "utf8proc"),
        },
        {
            b"--enable-gpl": "an FFmpeg under the GPL",
            b"license: GPL": "an FFmpeg under the GPL",
            b"--enable-nonfree": "an FFmpeg that may not be passed on",
            b"videolan.org/x264": "x264",
            b"x264_encoder_open": "calls of x264",
            b"x265.org": "x265",
            b"x265_api_get": "calls of x265",
        },
    ),
    "reelfeed_x264": Policy(
        "reelfeed_x264",
        {
            "ffmpeg": Part("LGPL-2.1-or-later"),
            "numa": Part("LGPL-2.1-or-later", "numa"),
            "x264": Part("GPL-2.0-or-later", "x264"),
            "x265": Part("GPL-2.0-or-later", "x265"),
        },
        {
            b".nv_fatbin": "CUDA kernels",
            b"libcuda": "code that loads CUDA",
            b"libnvcuvid": "code that loads NVDEC",
            b"libnvidia-": "code that loads NVIDIA's driver",
            b"libnvjpeg": "code that loads nvJPEG",
        },
    ),
}
# Only Debian's x265 needs it.
OPTIONAL = {"numa"}


def part_of(policy: Policy, path: str) -> str | None:
    """The part that a shared library is from. auditwheel adds a hash to its name."""
    for name, part in policy.parts.items():
        pattern = rf"lib({part.library})(-[0-9a-f]+)*\.so[.0-9]*"
        if part.library and re.fullmatch(pattern, PurePosixPath(path).name):
            return name
    return None


def faults(wheel: ZipFile) -> Iterator[str]:
    names = [name for name in wheel.namelist() if not name.endswith("/")]
    metadata = next((name for name in names if name.endswith(".dist-info/METADATA")), "")
    policy = POLICIES.get(metadata.partition("-")[0])
    if policy is None:
        yield "is not a wheel of reelfeed or reelfeed-x264"
        return

    held = set(policy.parts) - OPTIONAL
    for name in names:
        content = wheel.read(name)
        if not content.startswith((b"\x7fELF", b"!<arch>\n")):
            continue
        part = part_of(policy, name)
        if part:
            held.add(part)
        elif not re.fullmatch(rf"{policy.own_folder}/(.*/)?(_native|(lib)?reelfeed)[^/]*", name):
            yield f"{name} is not known to belong here; add its licence to {Path(__file__).name}"
        for found in sorted({what for text, what in policy.forbidden.items() if text in content}):
            yield f"{name} holds {found}"

    stated = re.search(r"^License-Expression: (.*)", wheel.read(metadata).decode(), re.MULTILINE)
    licences = set(stated[1].split(" AND ")) if stated else set()
    needed = {licence for name in held for licence in policy.parts[name].licence.split()}
    for licence in sorted(needed - licences):
        yield f"its License-Expression lacks {licence}"
    for licence in sorted(licences - needed):
        yield f"its License-Expression names {licence}, which no part has"
    for part in sorted(held):
        folder = f"{PurePosixPath(metadata).parent}/licenses/bundled/{part}/"
        if not any(name.startswith(folder) and wheel.getinfo(name).file_size for name in names):
            yield f"the licence text of {part} is missing"


def main(paths: list[str]) -> int:
    if not paths:
        sys.exit(__doc__)
    status = 0
    for path in paths:
        try:
            with ZipFile(path) as wheel:
                found = list(faults(wheel))
        except (OSError, BadZipFile) as error:
            found = [f"cannot be read: {error}"]
        for fault in found:
            print(f"{path}: {fault}", file=sys.stderr)
            status = 1
        if not found:
            print(f"{path}: the licences are in order")
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
