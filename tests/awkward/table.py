"""Prints how many awkward files of each kind each library reads rightly, as a Markdown table.

    PYTHONPATH=tests/cli:build/python python3 tests/awkward/table.py [--device cuda] [LIBRARY...]

The Python needs the libraries that are compared. What was wrong goes to standard error.
"""

import argparse
import importlib
import multiprocessing
import sys
from collections import Counter

import numpy as np
from kinds import COMPARED
from support import ffprobe

PATIENCE_SECONDS = 60


def container_index(case):
    streams = ffprobe(case.path(), "stream=index", "-select_streams", "V")["streams"]
    return streams[case.stream]["index"]


# Each reader gives the count that its library states, all frames in order, and a way to get one.
def with_reelfeed(reelfeed, case, device):
    video = reelfeed.Video(case.path(), stream=case.stream, hdr="keep", device=device)
    return len(video), np.asarray(video[:].cpu()), lambda i: np.asarray(video[i].cpu())


def with_torchcodec(decoders, case, device):
    index = container_index(case) if case.stream else None
    video = decoders.VideoDecoder(
        case.path(), stream_index=index, dimension_order="NHWC", device=device
    )

    def get(i):
        return video[i].cpu().numpy()

    return len(video), [get(i) for i in range(len(video))], get


def with_decord(decord, case, _device):
    video = decord.VideoReader(str(case.path()))
    frames = [video.next().asnumpy() for _ in range(len(video))]
    return len(video), frames, lambda i: video[i].asnumpy()


def with_opencv(cv2, case, _device):
    video = cv2.VideoCapture(str(case.path()))
    frames = []
    while (frame := video.read()[1]) is not None:
        frames.append(frame[..., ::-1])

    def get(i):
        video.set(cv2.CAP_PROP_POS_FRAMES, i)
        return video.read()[1][..., ::-1]

    return len(frames), frames, get  # It documents its count as an estimate.


LIBRARIES = {
    "reelfeed": ("reelfeed", with_reelfeed),
    "TorchCodec": ("torchcodec.decoders", with_torchcodec),
    "decord": ("decord", with_decord),
    "OpenCV": ("cv2", with_opencv),
}


def fault_of(library, number, device):
    module, read = LIBRARIES[library]
    case = COMPARED[number]
    try:
        count, frames, get = read(importlib.import_module(module), case, device)
        if count != len(case.numbers):
            return f"counts {count} frames, not {len(case.numbers)}"
        return case.fault(frames) or case.fault([get(i) for i in case.picks()], case.picks())
    except ImportError:
        raise
    except Exception as error:
        return f"raises {error!r:.200}"


def count_right(library, device):
    """A library runs in a process of its own, which is replaced if it hangs or crashes."""
    right = Counter()
    pool = multiprocessing.get_context("spawn").Pool(1)
    for number, case in enumerate(COMPARED):
        case.path()
        try:
            fault = pool.apply_async(fault_of, (library, number, device)).get(PATIENCE_SECONDS)
        except multiprocessing.TimeoutError:
            fault = "hangs or crashes"
            pool.terminate()
            pool = multiprocessing.get_context("spawn").Pool(1)
        if fault:
            print(f"{library}, {case.name}: {fault}", file=sys.stderr)
        right[case.kind] += not fault
    pool.terminate()
    return right


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("libraries", nargs="*", default=list(LIBRARIES))
    parser.add_argument("--device", default="cpu", help="for reelfeed and TorchCodec")
    arguments = parser.parse_args()
    columns = {"files": Counter(case.kind for case in COMPARED)}
    columns |= {name: count_right(name, arguments.device) for name in arguments.libraries}
    rows = [["kind", *columns], ["---", *["---:"] * len(columns)]]
    rows += [[kind, *(c[kind] for c in columns.values())] for kind in columns["files"]]
    rows.append(["**all**", *(f"**{c.total()}**" for c in columns.values())])
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |")


if __name__ == "__main__":
    main()
