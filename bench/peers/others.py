"""The peers, each used in the quickest way that its makers describe."""

import dataclasses
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from .contender import QUALITY, Contender, Outcome, Read, Setting
from .jobs import Job, seconds_of
from .videos import FFMPEG, RATE, output_of


def resized(frames: Any, job: Job) -> Any:
    """Takes and gives PyTorch's tensors on a GPU, with channels last."""
    import torch

    if not job.resizes:
        return frames
    planes = frames.permute(0, 3, 1, 2).half()
    small = torch.nn.functional.interpolate(planes, job.shape[::-1], mode="bilinear")
    return small.round().byte().permute(0, 2, 3, 1)


class WithTorch(Contender):
    """Its frames are PyTorch's tensors. On a GPU, each caller has a stream of its own."""

    stream: Any = None

    def run(self, job: Job) -> Outcome:
        if self.device == "cpu":
            return super().run(job)
        import torch

        self.stream = self.stream or torch.cuda.Stream()
        with torch.cuda.stream(self.stream):
            outcome = super().run(job)
        self.stream.synchronize()
        return outcome

    def save(self, picture: Any, file: Path) -> None:
        import torch
        from torchcodec.encoders import JpegEncoder

        JpegEncoder(torch.as_tensor(picture).permute(2, 0, 1)).to_file(file, quality=QUALITY)


class TorchCodec(WithTorch):
    module = "torchcodec"
    devices = ("cpu", "cuda")

    def open(self, file: Path, job: Job) -> Read:
        import torch
        from torchcodec.decoders import VideoDecoder
        from torchcodec.transforms import Resize

        torch.set_num_threads(1)
        on_cpu = self.device == "cpu"
        decoder = VideoDecoder(
            file,
            dimension_order="NHWC",
            seek_mode="approximate",
            num_ffmpeg_threads=self.setting.threads,
            device=self.device,
            transforms=[Resize(job.shape[::-1])] if job.resizes and on_cpu else None,
        )

        def read(frames: Sequence[int]) -> Any:
            if job.work == "robot":
                return decoder.get_frame_played_at(seconds_of(frames[0])).data[None]
            data = decoder.get_frames_at(list(frames)).data
            return data if on_cpu else resized(data, job)

        return read


class Decord(Contender):
    module = "decord"

    def open(self, file: Path, job: Job) -> Read:
        import decord

        width, height = job.shape if job.resizes else (-1, -1)
        threads = self.setting.threads
        reader = decord.VideoReader(str(file), width=width, height=height, num_threads=threads)
        return lambda frames: reader.get_batch(list(frames)).asnumpy()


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
            bgr = cv2.resize(bgr, job.shape) if job.resizes else bgr
            return bgr if job.out else cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, dst=bgr)

        return lambda frames: [picture(frame) for frame in frames]

    def save(self, picture: Any, file: Path) -> None:
        import cv2

        cv2.imwrite(str(file), picture, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])


class FFmpeg(Contender):
    """A process for each run of frames, which come through a pipe."""

    devices = ("cpu", "cuda")

    @classmethod
    def settings(cls, job: Job, device: str, cores: int) -> list[Setting]:
        """Its callers only start processes, so threads and processes come to the same."""
        return [each for each in super().settings(job, device, cores) if each.callers == 1]

    @classmethod
    def refusal(cls, job: Job, codec: str, device: str) -> str | None:
        return None

    @classmethod
    def warm_up(cls, job: Job, callers: int) -> Job:
        return dataclasses.replace(job, requests=[])

    def command(self, file: Path, first: int) -> list[str]:
        threads = str(self.setting.threads)
        engine = ["-hwaccel", "cuda"] if self.device == "cuda" else ["-threads", threads]
        seek = ["-ss", str((first - 0.25) / RATE)] if first > 0 else []
        return [*FFMPEG, *engine, "-filter_threads", threads, *seek, "-i", str(file)]

    def run(self, job: Job) -> Outcome:
        outcome, end = Outcome(), time.perf_counter() + job.patience
        for file, frames in job.in_time():
            outcome.requests += 1
            if job.out:
                jpeg = ["-qmin", 1, "-q:v", 2, "-huffman", "default", "-start_number", 0]
                jpeg += ["-fps_mode", "passthrough"]  # Or it fills gaps in the times with copies.
                names = job.jpeg_folder(file) / "frame_%04d.jpg"
                output_of(*self.command(file, 0), "-threads", self.setting.threads, *jpeg, names)
                continue
            for run in ([n] for n in frames) if job.work == "spread" else [frames]:
                self.pipe(file, run, job, outcome)
                if time.perf_counter() > end:
                    outcome.left_out = sum(frame > run[-1] for frame in frames)
                    break
        return outcome

    def pipe(self, file: Path, frames: Sequence[int], job: Job, outcome: Outcome) -> None:
        width, height = job.shape
        step = frames[1] - frames[0] if len(frames) > 1 else 1
        filters = f"framestep={step},scale={width}:{height}:flags=bilinear"
        raw = ["-fps_mode", "passthrough", "-pix_fmt", "rgb24", "-threads", "1", "-f", "rawvideo"]
        command = [*self.command(file, frames[0]), "-vf", filters, "-frames:v", str(len(frames))]
        picture = np.empty((height, width, 3), np.uint8)
        with subprocess.Popen([*command, *raw, "-"], stdout=subprocess.PIPE, pipesize=1 << 20) as p:
            stream: Any = p.stdout
            while stream.readinto(picture.data) == picture.size:
                outcome.frames += 1
        outcome.numbers, outcome.pictures = frames[-1:], [picture]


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

        def read(frames: Sequence[int]) -> Any:
            found = self.decoder.get_batch_frames_by_index(list(frames))
            return resized(torch.stack([torch.from_dlpack(frame) for frame in found]), job)

        return read


class Dali(WithTorch):
    """Its decoder operator, which alone takes any list of frames. That is given the whole file."""

    module = "nvidia.dali"
    devices = ("cuda", "cpu")
    codecs_on_cpu: ClassVar = ("vp9",)

    def __init__(self, device: str, setting: Setting) -> None:
        super().__init__(device, setting)
        self.pipelines: dict[bool, Any] = {}

    @classmethod
    def refusal(cls, job: Job, codec: str, device: str) -> str | None:
        if device == "cpu" and codec not in cls.codecs_on_cpu:
            return "CUDA only"
        return super().refusal(job, codec, device)

    def build(self, job: Job) -> Any:
        from nvidia.dali import Pipeline, fn

        on_gpu = self.device == "cuda"
        how = {"batch_size": 1, "num_threads": self.setting.threads, "prefetch_queue_depth": 1}
        with Pipeline(**how, device_id=0 if on_gpu else None) as pipeline:
            frames = fn.decoders.video(
                fn.external_source(name="file", no_copy=True),
                frames=fn.external_source(name="frames"),
                device="mixed" if on_gpu else "cpu",
                build_index=False,
            )
            pipeline.set_outputs(fn.resize(frames, size=job.shape[::-1]) if job.resizes else frames)
        return pipeline

    def open(self, file: Path, job: Job) -> Read:
        if job.resizes not in self.pipelines:
            self.pipelines[job.resizes] = self.build(job)
        pipeline, content = self.pipelines[job.resizes], np.memmap(file, mode="c")

        def read(frames: Sequence[int]) -> Any:
            (batch,) = pipeline.run(file=[content], frames=[np.array(frames, np.int32)])
            if self.device == "cpu":
                return np.array(batch[0])
            import torch

            return torch.from_dlpack(batch[0]).clone()

        return read

    def run(self, job: Job) -> Outcome:
        # Each call starts at a key frame again, so it is asked for a whole video at once.
        return super().run(dataclasses.replace(job, per_call=job.frames))


PEERS: dict[str, type[Contender]] = {
    "PyNvVideoCodec": PyNvVideoCodec,
    "DALI": Dali,
    "TorchCodec": TorchCodec,
    "decord": Decord,
    "OpenCV": OpenCV,
    "ffmpeg": FFmpeg,
}
