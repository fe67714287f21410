"""check_licences.py, on small wheels that are right but for one thing."""

import sys
from zipfile import ZipFile

import pytest
from support import ROOT, call

ELF = b"\x7fELF"
MAIN = {
    "name": "reelfeed",
    "licences": "Apache-2.0 AND LGPL-2.1-or-later AND MIT AND BSD-2-Clause AND BSD-3-Clause AND "
    "BSD-3-Clause-Clear AND IJG AND Zlib AND LicenseRef-NVIDIA-CUDA",
    "texts": "cereal cli11 dav1d ffmpeg fmt highway libarchive libcsv libjpeg-turbo liburing "
    "libvpx nanobind nlohmann-json nv-codec-headers nvidia_cuda_cccl nvidia_cuda_runtime "
    "nvidia_nvtx openh264 opus pugixml svt-av1 utf8proc",
    "files": {
        "reelfeed/bin/reelfeed": ELF + b".nv_fatbin x264 - core ",
        "reelfeed.libs/libavcodec-0a1b2c3d.so.63.1.100": ELF + b"libavcodec license: LGPL",
    },
}
EXTRA = {
    "name": "reelfeed_x264",
    "licences": "GPL-2.0-or-later AND LGPL-2.1-or-later",
    "texts": "ffmpeg x264 x265",
    "files": {
        "reelfeed_x264/libreelfeed_x264.so": ELF + b"x264_encoder_open_164",
        "reelfeed_x264.libs/libx264-0a1b2c3d.so.164": ELF + b"http://www.videolan.org/x264.html",
    },
}


def check(wheel, status):
    info = f"{wheel['name']}-1.0.dist-info"
    with ZipFile("a.whl", "w") as archive:
        archive.writestr(f"{info}/METADATA", f"License-Expression: {wheel['licences']}\n")
        for part in wheel["texts"].split():
            archive.writestr(f"{info}/licenses/bundled/{part}/LICENSE", "text")
        for name, content in wheel["files"].items():
            archive.writestr(name, content)
    script = ROOT / "tests/install/check_licences.py"
    return call(sys.executable, "-S", script, "a.whl", status=status).stderr.decode()


def holding(wheel, name, content=b""):
    return wheel | {"files": wheel["files"] | {name: ELF + content}}


@pytest.mark.parametrize("wheel", [MAIN, EXTRA], ids=["main", "extra"])
def test_a_right_wheel_passes(wheel):
    assert check(wheel, status=0) == ""


@pytest.mark.parametrize(
    ("wheel", "fault"),
    [
        (holding(MAIN, "reelfeed.libs/libx264-0a1b2c3d.so.164"), "not known to belong here"),
        (holding(MAIN, "reelfeed/lib/libreadline.so.8"), "not known to belong here"),
        (holding(MAIN, "reelfeed.libs/libavutil.so.61", b"--enable-gpl"), "FFmpeg under the GPL"),
        (holding(MAIN, "reelfeed/_native.abi3.so", b"http://x265.org"), "holds x265"),
        (holding(EXTRA, "reelfeed_x264/libreelfeed_x264.so", b".nv_fatbin"), "CUDA kernels"),
        (holding(EXTRA, "reelfeed_x264.libs/libnuma.so.1"), "text of numa is missing"),
        (EXTRA | {"licences": "LGPL-2.1-or-later"}, "lacks GPL-2.0-or-later"),
        (MAIN | {"licences": MAIN["licences"] + " AND GPL-3.0-only"}, "names GPL-3.0-only"),
        (MAIN | {"name": "other"}, "is not a wheel of reelfeed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_fault_fails(wheel, fault):
    (line,) = check(wheel, status=1).splitlines()
    assert fault in line
