"""reelfeed and its peers, each used in the quickest way that its makers describe."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from .rows import Job, Row, time_of
from .videos import FFMPEG, RATE, Pixels, output_of

Read = Callable[[list[int]], Any]
QUALITY = 90


@dataclass(frozen=True)
class Setting:
    device: str
    processes: int = 1
    callers: int = 1  # Python threads in each process.
    threads: int = 1  # Threads of each decoder on the CPU.


@dataclass
class Outcome:
    asked: int = 0  # Frames.
    given: int = 0
    last_file: Path = field(default_factory=Path)
    last_numbers: Sequence[int] = ()  # What the last call asked for,
    last_pictures: Any = ()  # and what it gave.


class Contender:
    """One library on one thread. Most need to define only open()."""

    module = ""  # It is imported before anything is timed.
    devices: Sequence[str] = ("cpu",)

    def __init__(self, setting: Setting, build: Path) -> None:
        self.setting, self.build = setting, build

    @classmethod
    def takes(cls, row: Row) -> bool:
        return row.work != "command"

    def open(self, file: Path, job: Job) -> Read:
        """The result takes ascending frame numbers, and gives a sequence of RGB frames."""
        raise NotImplementedError

    def run(self, job: Job) -> Outcome:
        outcome, read, start = Outcome(), None, time.perf_counter()
        seconds = math.inf if job.seconds is None else job.seconds
        for file, frames in job.requests:
            # Robot data sets keep their decoders open. In all other work, each file is a new one.
            if read is None or job.row.work != "time":
                read = None
                read = self.open(file, job)
            for numbers in job.calls(frames):
                pictures = read(numbers)
                asked, given = outcome.asked + len(numbers), outcome.given + len(pictures)
                outcome = Outcome(asked, given, file, numbers, pictures)
                for number, picture in zip(numbers, pictures, strict=True) if job.out else ():
                    self.save(picture, job.jpeg(file, number))
                if time.perf_counter() - start > 3 * seconds:
                    break
            if time.perf_counter() - start > seconds:
                break
        return outcome

    def save(self, picture: Any, file: Path) -> None:
        Image.fromarray(self.to_host(picture)).save(file, quality=QUALITY)

    def to_host(self, picture: Any) -> Pixels:
        return np.asarray(picture.cpu().numpy() if hasattr(picture, "cpu") else picture)


class Reelfeed(Contender):
    """With its default settings, so on a GPU host it chooses the device itself."""

    module = "reelfeed"

    @property
    def device(self) -> str:
        return "cpu" if self.setting.device == "cpu" else "auto"

    def open(self, file: Path, job: Job) -> Read:
        import reelfeed

        return reelfeed.Video(file, device=self.device).__getitem__

    def run(self, job: Job) -> Outcome:
        import reelfeed

        asked, (file, frames) = sum(len(each) for _, each in job.requests), job.requests[-1]
        if not job.out:
            return super().run(job) if job.row.serial else self.load(job, asked)
        out = job.out if len(job.requests) > 1 else job.jpeg(file, 0).parent
        if job.row.work == "command":
            flags = ("-o", out, "--quality", QUALITY, "--device", self.device)
            output_of(self.build / "bin/reelfeed", "run", file, *flags, timeout=job.timeout)
        else:
            files = [each for each, _ in job.requests]
            reelfeed.process(files, out, quality=QUALITY, device=self.device)
        return Outcome(asked, asked, file, frames)

    def load(self, job: Job, asked: int) -> Outcome:
        import reelfeed

        clips = [(file, call) for file, frames in job.requests for call in job.calls(frames)]
        timed = ((file, list(map(time_of, call))) for file, call in clips)
        given = 0
        with reelfeed.Loader(
            clips=list(timed) if job.row.work == "time" else clips,
            batch_size=max(32 // len(clips[0][1]), 1),
            ops="resize={}x{}".format(*job.size) if job.row.work == "clips" else "",
            device=self.device,
        ) as loader:
            for batch in loader:
                given += batch.frames.shape[0] * batch.frames.shape[1]
        return Outcome(asked, given, *clips[-1], batch.frames[-1])


class WithTorch(Contender):
    """Its frames are PyTorch's tensors. On a GPU, each caller has a stream of its own."""

    stream: Any = None

    def run(self, job: Job) -> Outcome:
        import torch

        if self.setting.device == "cpu":
            return super().run(job)
        self.stream = self.stream or torch.cuda.Stream()
        with torch.cuda.stream(self.stream):
            outcome = super().run(job)
        self.stream.synchronize()
        return outcome

    def resized(self, frames: Any, job: Job) -> Any:
        import torch

        if tuple(frames.shape[1:3]) == job.size[::-1]:
            return frames
        planes = frames.permute(0, 3, 1, 2).half()
        small = torch.nn.functional.interpolate(planes, job.size[::-1], mode="bilinear")
        return small.round().byte().permute(0, 2, 3, 1)

    def save(self, picture: Any, file: Path) -> None:
        from torchcodec.encoders import JpegEncoder

        JpegEncoder(picture.permute(2, 0, 1)).to_file(file, quality=QUALITY)


class TorchCodec(WithTorch):
    module = "torchcodec"
    devices = ("cpu", "cuda")

    def open(self, file: Path, job: Job) -> Read:
        from torchcodec.decoders import VideoDecoder
        from torchcodec.transforms import Resize

        resizes = job.row.work == "clips" and self.setting.device == "cpu"
        decoder = VideoDecoder(
            file,
            dimension_order="NHWC",
            seek_mode="approximate",
            num_ffmpeg_threads=self.setting.threads,
            device=self.setting.device,
            transforms=[Resize(job.size[::-1])] if resizes else None,
        )
        if job.row.work == "time":
            return lambda frames: decoder.get_frame_played_at(time_of(frames[0])).data[None]
        return lambda frames: self.resized(decoder.get_frames_at(frames).data, job)


class PyNvVideoCodec(WithTorch):
    module = "PyNvVideoCodec"
    devices = ("cuda",)
    decoder: Any = None

    def open(self, file: Path, job: Job) -> Read:
        import PyNvVideoCodec as nvc
        import torch

        if self.decoder is None:
            self.decoder = nvc.SimpleDecoder(str(file), output_color_type=nvc.OutputColorType.RGB)
        else:
            self.decoder.reconfigure_decoder(str(file))

        def read(frames: list[int]) -> Any:
            found = self.decoder.get_batch_frames_by_index(frames)
            return self.resized(torch.stack([torch.from_dlpack(frame) for frame in found]), job)

        return read


class Decord(Contender):
    module = "decord"

    def open(self, file: Path, job: Job) -> Read:
        import decord

        width, height = job.size if job.row.work == "clips" else (-1, -1)
        threads = self.setting.threads
        reader = decord.VideoReader(str(file), width=width, height=height, num_threads=threads)
        return lambda frames: reader.get_batch(frames).asnumpy()


class OpenCV(Contender):
    module = "cv2"

    def open(self, file: Path, job: Job) -> Read:
        import cv2

        threads = self.setting.threads
        cv2.setNumThreads(threads)
        capture = cv2.VideoCapture(str(file), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, threads])

        def picture(frame: int) -> Any:
            ahead = frame - int(capture.get(cv2.CAP_PROP_POS_FRAMES))
            if not 0 <= ahead < 16:  # A seek goes back at least that far.
                capture.set(cv2.CAP_PROP_POS_FRAMES, frame)
                ahead = 0
            for _ in range(ahead):
                capture.grab()
            found, bgr = capture.read()
            if not found:
                raise RuntimeError(f"it gives no frame {frame}")
            bgr = cv2.resize(bgr, job.size) if job.row.work == "clips" else bgr
            return bgr if job.out else cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, dst=bgr)

        return lambda frames: [picture(frame) for frame in frames]

    def save(self, picture: Any, file: Path) -> None:
        import cv2

        cv2.imwrite(str(file), picture, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])


class FFmpeg(Contender):
    """Each caller runs the command once, on its first request."""

    @classmethod
    def takes(cls, row: Row) -> bool:
        return row.work == "command"

    def run(self, job: Job) -> Outcome:
        (file, frames), threads = job.requests[0], self.setting.threads
        seek = ("-ss", (frames[0] - 0.25) / RATE) if frames[0] > 0 else ()
        source = ("-threads", threads, "-filter_threads", threads, *seek, "-i", file)
        jpeg = f"-threads {threads} -qmin 1 -q:v 2 -huffman default -fps_mode passthrough".split()
        part = ("-frames:v", len(frames), "-start_number", frames[0])
        names = job.jpeg(file, 0).with_name("frame_%04d.jpg")
        output_of(*FFMPEG, *source, *jpeg, *part, names, timeout=job.timeout)
        return Outcome(len(frames), len(frames), file, frames)


PEERS: dict[str, type[Contender]] = {
    "TorchCodec": TorchCodec,
    "PyNvVideoCodec": PyNvVideoCodec,
    "decord": Decord,
    "OpenCV": OpenCV,
    "ffmpeg": FFmpeg,
}
