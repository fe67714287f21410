"""Batches of clips from many videos."""

import contextlib
import functools
import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from . import _native
from ._arguments import (
    Channels,
    Layout,
    Operations,
    Path,
    Seek,
    device_name,
    local_path,
    values,
    working_folder,
)
from ._batch import Batch as Batch
from ._batch import to_batch
from ._decode_options import DecodeOptions, all_arguments, takes_decode_options
from ._loader_options import class_names, native_options, with_camera_ops
from ._loader_stats import LoaderStats as LoaderStats
from ._loader_stats import merged_errors
from ._ranks import Shard, process_group, shard_of
from ._records import Inputs, PathColumns, Records
from ._sampler import Sampler
from ._sampling import SampleFunction, bucket_sizes
from ._shutdown import open_objects
from ._workers import Place, SharedEpochs, Worker, is_spawning, refuse_unshared_worker, worker_info
from .errors import UsageError

if TYPE_CHECKING:
    from typing_extensions import Unpack

Clips: TypeAlias = Iterable[tuple[int | Path, Iterable[int] | Iterable[float]]]


@takes_decode_options
class Loader:
    """Iterates over an epoch of batches, made ahead by all of a device's decoders.

    Each loop over it is the next epoch. The arguments and the epoch fix the clips, their order and
    their random operations, on any device.

    Args:
        files: Videos, folders of videos or of class folders, tar files, lists of paths, or patterns
            for those. Or a table with a sample in each row: a list of dicts, a dict of columns, a
            pandas or Arrow table, or .csv, .json, .jsonl, .parquet or .feather files.
        path: The table's column of videos, or a template such as "videos/{id:06d}.mp4", or a dict
            with one of those for each camera.
        label: The table's column of classes. False takes none, whatever the columns are called.
        start: The column with the time at which each row's part of its video starts, or False.
        end: The same for its end.
        offsets: For each camera, the seconds to add to a sample's times, or a column of those.
        weights: How likely each sample is to be drawn: a column, or a number for each row, input
            or video.
        labels: A number for each of `files`, in place of the labels that folders and lists give.
        classes: The labels' names in the order of their numbers, such as another loader's
            `classes`. Without it, the names that are found are sorted.
        list_unit: What the start and end in a list count.
        index_cache: A folder that keeps the videos' indexes for later runs and other ranks.
        storage: An fsspec file system or an obstore store that all paths are in.
        url_prefix: One or more prefixes, under which a list or table may name URLs.
        sampling: "windows" gives every clip of each video, `step` apart; "random" gives
            `clips_per_video` from random starts; "uniform" gives one, spread over the whole video;
            "segments" takes a frame from each of `sequence_length` equal parts: a random one with
            `shuffle`, and otherwise the centre. A function is given a video's `Metadata` and a
            seeded `random.Random`, and returns the frame numbers of a clip.
        sequence_length: The frames of a clip. None takes a whole video.
        max_frames: Thins out a whole video, or a function's clip, to this many frames at most.
        stride: The distance between a clip's frames.
        step: The distance between windows; by default `sequence_length` times `stride`.
        fps: Makes `stride` and `step` count 1/fps seconds, not frames.
        seek: Which frame a time means, for `fps`, `clips` and cameras: the one "on_screen" then,
            or the one whose timestamp is "nearest".
        tolerance: By how many seconds that frame's timestamp may miss the time.
        clips_per_video: How many clips random sampling, segments or a function take from each
            video in an epoch.
        views: Gives each sample several clips, along an axis after the batch's. With a number, each
            has its own random frames and operations. (5, 3) is five evenly spaced clips of each
            video, each in three crops along the longer side.
        short_video: For a video shorter than a clip: "repeat" its last frame, "loop" it, "skip"
            it, or count it as an "error".
        clips: Your own clips in place of sampling, each a path or a place in `files`, and then
            frame numbers (int) or seconds (float).
        batch_size: The clips of a batch, on each shard.
        collate: "stack" needs clips of one length and size; "pad" fills the smaller ones with
            zeros; "list" gives each sample a tensor of its own.
        buckets: Sizes, each (width, height). A video is resized and cropped to the one nearest to
            its aspect ratio, and all ranks take each batch from the same one.
        shuffle: Whether each epoch has an order of its own.
        seed: Fixes the order, the random starts and the random operations. Give all ranks the same.
        shard: Which part of the clips this process takes. By default it is the rank in
            torch.distributed's group when a loop starts, or else the variable RANK.
        shards: How many parts there are; by default the group's size, or else WORLD_SIZE.
        sharding: "mixed" shuffles the clips and then shares them out; "fixed" keeps each shard on
            its own clips; "rotating" moves it on to the next shard's with each epoch.
        last_batch: A last batch that is not full stays "partial", or else: "drop" it, "fill" it
            with the shard's first clips, or "repeat" its last clip.
        on_error: "skip" puts another clip in the place of a bad one, and lists it in `stats()`.
        ops: Operations on each frame, such as "resize=256,random_crop=224x224,random_hflip", or
            torchvision's v2 transforms; or a dict with those for each camera.
        dtype: "uint8", "float16", "bfloat16", "float32", or a framework's own type. Floats run
            from 0 to 1.
        layout: The order of a clip's time, height, width and channel axes.
        mean: Is subtracted from floats: one number, or one each for R, G and B.
        std: Divides them after that.
        stream: Which of each file's video streams, from 0.
        audio: Gives each clip its sound in `batch.audio`, at this many samples a second.
        audio_channels: Adds an axis of this many channels. By default the sound is mono.
        audio_duration: The seconds of sound from each clip's first frame on. By default, the time
            that the clip's frames span.
        audio_stream: Which of each file's audio streams, from 0.
        prefetch: The least number of batches that are made ahead.
        memory: A limit on the batches made ahead, in bytes.
    """

    _mix_once = False
    _warns_with_last_batch = False
    _parent_warns = False
    _handed_on = 0
    """The batches that a DataLoader around this loader has given in its latest loop."""

    def __init__(
        self,
        files: Inputs = (),
        *,
        path: PathColumns = None,
        label: str | Literal[False] | None = None,
        start: str | Literal[False] | None = None,
        end: str | Literal[False] | None = None,
        offsets: Mapping[str, float | str] | None = None,
        weights: str | Iterable[float] | None = None,
        labels: Iterable[int] | None = None,
        classes: Iterable[str] | None = None,
        list_unit: Literal["seconds", "frames"] = "seconds",
        index_cache: Path | None = None,
        storage: object = None,
        url_prefix: str | Iterable[str] = (),
        sampling: Literal["windows", "random", "uniform", "segments"] | SampleFunction = "windows",
        sequence_length: int | None = 1,
        max_frames: int | None = None,
        stride: int = 1,
        step: int | None = None,
        fps: float | None = None,
        seek: Seek = "on_screen",
        tolerance: float | None = None,
        clips_per_video: int = 1,
        views: int | tuple[int, int] | None = None,
        short_video: Literal["repeat", "loop", "skip", "error"] = "repeat",
        clips: Clips | None = None,
        batch_size: int = 1,
        collate: Literal["stack", "pad", "list"] = "stack",
        buckets: Iterable[tuple[int, int]] | None = None,
        shuffle: bool = False,
        seed: int = 0,
        shard: int | None = None,
        shards: int | None = None,
        sharding: Literal["mixed", "fixed", "rotating"] = "mixed",
        last_batch: Literal["partial", "drop", "fill", "repeat"] = "partial",
        on_error: Literal["raise", "skip"] = "raise",
        ops: Operations | Mapping[str, Operations] = "",
        dtype: object = "uint8",
        layout: Layout = "THWC",
        mean: Channels = None,
        std: Channels = None,
        stream: int = 0,
        audio: int | None = None,
        audio_channels: int | None = None,
        audio_duration: float | None = None,
        audio_stream: int = 0,
        prefetch: int = 2,
        memory: int | None = None,
        **options: "Unpack[DecodeOptions]",
    ) -> None:
        given = with_camera_ops(all_arguments("Loader", locals() | {"ops": ""}), ops)
        given["labels"] = None if labels is None else values(labels)
        given["classes"] = None if classes is None else class_names(classes)
        given["clips"] = None if clips is None else [(file, values(at)) for file, at in clips]
        given["buckets"] = None if buckets is None else bucket_sizes(buckets)
        given["working_folder"] = working_folder()
        cache = local_path("index_cache", index_cache)
        given["index_cache"] = cache and os.path.join(given["working_folder"], cache)
        self._records = Records(given)
        del given["files"], given["weights"], given["url_prefix"]
        self._arguments = given
        self._parent_group: Shard | None = None
        self._worker: Worker | None = None
        self._shared = SharedEpochs()
        self._process = os.getpid()
        self._loader: _native.Loader | None = self._make()
        given["device"] = self.device
        self._place = Place(self._loader.state(), 0)
        self._loop = 0
        self._next_loop_is_empty = False
        self._warned = 0
        open_objects.add(self)

    @functools.cached_property
    def files(self) -> list[str]:
        """The videos that were found in the inputs."""
        return self._here().files()

    @property
    def classes(self) -> list[str]:
        """The names of the labels, where they came from folders or were words in a list."""
        return self._here().classes()

    @property
    def device(self) -> str:
        return device_name(self._here().device())

    @property
    def num_clips(self) -> int:
        """The number of clips in an epoch, over all shards."""
        return self._here().clips()

    @property
    def epoch(self) -> int:
        """The epoch of the current loop, or else of the next; with workers, of their latest."""
        return self._place_now().epoch

    @property
    def sampler(self) -> Sampler:
        """For code that calls `loader.sampler.set_epoch`.

        That call is all that Lightning does to resume from a checkpoint saved between epochs.
        """
        return Sampler(self)

    batch_sampler = None
    """As in a DataLoader that does not batch. Lightning reads it wherever there is a `sampler`."""

    def __len__(self) -> int:
        """The number of batches in an epoch, which is the same on every shard."""
        return self._ready().batches()

    def __iter__(self) -> Iterator[Batch]:
        loader = self._ready()
        if self._place_now().begun:
            self._choose_epoch(self.epoch + 1)
        self._loop += 1
        if not self._worker:  # A worker learns its epoch with its first batch.
            loader.start()
        return _Epoch(self)

    def set_epoch(self, epoch: int) -> None:
        """Makes the next loop this epoch, in a DataLoader's workers too.

        If the state just loaded was saved in this epoch, the loop gives only what was left of it.
        """
        self._choose_epoch(epoch)
        if self._worker:
            self._worker.keep_place()

    def state_dict(self) -> dict[str, Any]:
        """The position of the next batch, in plain values. It is the same on every shard."""
        if self._shared.workers_epoch() is not None:
            raise UsageError(
                "a DataLoader's workers have taken batches from copies of this loader, so its "
                "place is unknown; call set_epoch before this, or loop over the loader itself"
            )
        return dict(json.loads(self._here().state()))

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Makes the next loop go on from there, on any number of shards and any batch size.

        After an epoch's last batch, that is the next epoch.
        """
        loader = self._here()
        loader.restore(json.dumps(state))
        if self._worker:  # The other workers may have batches of that epoch left.
            loader.set_epoch(state["epoch"])
            self._worker.keep_place()
        self._moved()
        if self._arguments["shards"] is not None:
            loader.batches()  # Raises now if this place does not suit these shards.

    def stats(self) -> LoaderStats:
        """Of this process's work. `skipped` also has what a DataLoader's workers have skipped."""
        stats = self._here().stats()
        own, worker = stats["skipped"], self._worker
        shared = worker.share_skipped(own) if worker else self._shared.skipped(os.getpid())
        stats["skipped"] = merged_errors(own, shared)
        return LoaderStats(**stats)

    def close(self) -> None:
        """Drops the prefetched batches and their memory. Loading may go on."""
        if self._loader is not None:
            self._loader.stop()

    def __enter__(self) -> "Loader":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __repr__(self) -> str:
        given = self._arguments
        shown = ("sampling", "sequence_length") if given["clips"] is None else ()
        settings = [f"{name}={given[name]!r}" for name in (*shown, "batch_size", "shuffle")]
        with contextlib.suppress(UsageError):
            settings.append("shard {} of {}".format(*self._shard()))
        return (
            f"<reelfeed.Loader: {self.num_clips} clips of {len(self.files)} files, "
            f"{', '.join(settings)}, epoch {self.epoch}, on {self.device}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        group = (process_group() or self._parent_group) if is_spawning() else None
        copy = {"_place": self._place_now(), "_parent_group": group}
        return self.__dict__ | copy | {"_loader": None, "_worker": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        open_objects.add(self)

    def _make(self) -> _native.Loader:
        given = self._arguments
        shard, shards = 0, 1
        try:
            shard, shards = self._shard()
        except UsageError:
            # A process group may yet be made. If none is, the loop raises this.
            if (given["shard"], given["shards"]) != (None, None):
                raise
        self._loader_shard = shard, shards
        own = {"shard": shard, "shards": shards, "mix_once": self._mix_once}
        return _native.Loader.make(native_options(given) | self._records.options() | own)

    def _shard(self) -> Shard:
        """A DataLoader's workers share out the shard of the process that started them."""
        given, worker = self._arguments, self._worker
        shard, shards = shard_of(given["shard"], given["shards"], self._parent_group)
        if worker:
            return shard * worker.count + worker.number, shards * worker.count
        if given["shards"] is None:
            refuse_unshared_worker()
        return shard, shards

    def _here(self) -> _native.Loader:
        """This process's native loader. A copy starts from the last position set or reached."""
        if self._loader is None or self._process != os.getpid():
            info = worker_info()
            self._worker = Worker(info, self._shared) if info else None
            loader = self._make()
            loader.restore(self._place.state)
            loader.set_epoch(self._place.epoch)
            self._loader, self._process = loader, os.getpid()
        return self._loader

    def _ready(self) -> _native.Loader:
        """The native loader, on this process's present shard and past its workers' epochs."""
        loader = self._here()
        self._follow_workers()
        if (shard := self._shard()) != self._loader_shard:
            if self._place.begun:  # What is left of that epoch was another shard's.
                self._choose_epoch(self.epoch + 1)
            loader.set_shard(*shard)
            self._loader_shard = shard
        return loader

    def _follow_workers(self) -> None:
        if (epoch := self._shared.workers_epoch()) is not None:
            self._here().set_epoch(epoch + 1)

    def _place_now(self) -> Place:
        loader = self._here()
        if (epoch := self._shared.workers_epoch()) is not None:
            return Place(self._place.state, epoch, begun=True)
        return Place(loader.state(), loader.epoch(), self._place.begun)

    def _choose_epoch(self, epoch: int) -> None:
        self._follow_workers()
        self._here().set_epoch(epoch)
        self._moved()

    def _moved(self, *, begun: bool = False) -> None:
        """Ends a loop that has taken batches, and tells copies where the next starts."""
        loader = self._here()
        self._loop += self._place.begun
        self._next_loop_is_empty = False
        self._place = Place(loader.state(), loader.epoch(), begun)
        if not self._worker:
            self._shared.announce(self._place)

    def _batches_before_loop(self) -> int:
        """How many batches of its epoch the next loop leaves out."""
        place = self._place_now()
        state = json.loads(place.state)
        if place.begun or state["epoch"] != place.epoch:
            return 0
        return sum(part["batches"] for part in state["done"])

    def _batches_in_loop(self) -> int:
        return self._ready().epoch_batches() - self._batches_before_loop()

    def _skip_to(self, batch: int) -> None:
        """Makes the next loop start at this batch of its epoch, unless a state has led further."""
        loader = self._ready()
        if self._place_now().begun:
            self._choose_epoch(self.epoch + 1)
        ahead = min(batch, loader.epoch_batches()) - self._batches_before_loop()
        if ahead > 0:
            loader.interleave(ahead, 1)
            self._moved()

    def _takes_empty_loop(self) -> bool:
        """Whether the loop that begins now only ends the epoch that a trainer has resumed in."""
        is_empty, self._next_loop_is_empty = self._next_loop_is_empty, False
        return is_empty

    def _begin_loop(self) -> None:
        loader = self._ready()
        if self._worker:
            own = self._place_now()
            if (place := self._worker.join_loop(own)) != own:
                loader.restore(place.state)
                loader.set_epoch(place.epoch)
        self._moved(begun=True)

    def _to_batch(self, native: _native.Batch) -> Batch:
        batch = to_batch(native, self._arguments["collate"] == "list")
        batch.meta = self._records.meta(self._here(), batch.file_index.tolist())
        if self._worker and any(batch.replaced.tolist()):  # The loop may never reach its end.
            self._share_skipped()
        return batch

    def _share_skipped(self) -> None:
        if self._worker:
            self._worker.share_skipped(self._here().stats()["skipped"])

    def _warn_of_skipped(self) -> None:
        self._share_skipped()
        if self._arguments["on_error"] == "skip" and not self._parent_warns:
            skipped = self.stats().skipped
            if len(skipped) > self._warned:
                message = f"{len(skipped)} files were skipped; see stats(). One is {skipped[0]}"
                warnings.warn(message, RuntimeWarning, stacklevel=3)
            self._warned = len(skipped)


class _Epoch(Iterator[Batch]):
    """Unlike a generator, it can go on after a batch that failed.

    Until its first batch is asked for, the loader may still be given an epoch or a state, as
    Lightning calls iter() before its hooks.
    """

    def __init__(self, loader: Loader) -> None:
        self._owner: Loader | None = loader
        self._loop = loader._loop
        self._left = 0

    def __next__(self) -> Batch:
        owner = self._owner
        if owner is None:
            raise StopIteration
        if owner._loop != self._loop:
            raise UsageError("this loop's loader has since been given another loop, epoch or state")
        if owner._takes_empty_loop():
            self._owner = None
            raise StopIteration
        if not owner._place.begun:
            self._left = owner._batches_in_loop()
            owner._begin_loop()
        if owner._worker:
            owner._worker.refuse_if_overtaken(owner._place.epoch)
        self._left -= 1
        batch = owner._here().next()
        if batch is None:
            self._owner = None
            owner._moved()
            owner._warn_of_skipped()
            raise StopIteration
        if self._left == 0 and owner._warns_with_last_batch:
            owner._warn_of_skipped()
        return owner._to_batch(batch)
