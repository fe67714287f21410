"""The tables of a data set in LeRobot's format v3."""

import contextlib
import json
import os
import pathlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy
import pyarrow
import pyarrow.compute
import pyarrow.parquet

from ._arguments import Path, local_path
from .errors import InputError, UsageError


class Tables:
    """A row is one moment of an episode. Rows are numbered among those of the chosen episodes."""

    def __init__(self, root: Path, episodes: Iterable[int] | None) -> None:
        self._root = pathlib.Path(os.path.abspath(local_path("root", root)))
        with self._reading("meta/info.json") as file:
            info = json.loads(file.read_bytes())
            if not info["codebase_version"].startswith("v3."):
                raise ValueError(f"the format is {info['codebase_version']}; convert it to v3")
            self.fps: float = info["fps"]
            self._video_path: str = info["video_path"]
            self.cameras = _cameras(info["features"])
        with self._reading("meta/tasks.parquet") as file:
            tasks = pyarrow.parquet.read_table(file)
            self.tasks: list[str] = tasks.drop_columns("task_index").column(0).to_pylist()
        with self._reading("meta/episodes") as folder:
            self._episodes = _read_folder(folder).sort_by("episode_index")
        with self._reading("data") as folder:
            table = self._chosen(_read_folder(folder), episodes).sort_by("index")
            self.columns = {name: _as_array(table[name]) for name in table.column_names}
            # For each row: its episode's place in the table, and that episode's range of rows.
            numbers = self.columns["episode_index"]
            known = self._episodes["episode_index"].to_numpy()
            self._place = numpy.searchsorted(known, numbers)
            self._first, self._stop = (
                numpy.searchsorted(numbers, numbers, s) for s in ("left", "right")
            )
            lengths = self._episodes["length"].to_numpy()[self._place]
            if not (
                whole := (lengths == self._stop - self._first) & (known[self._place] == numbers)
            ).all():
                raise ValueError(f"episode {numbers[whole.argmin()]} is not as meta/episodes tells")

    def __len__(self) -> int:
        return len(self._place)

    def around(self, rows: Any, steps: Any) -> tuple[Any, Any]:
        """The rows that many steps from each of `rows`, kept within its episode, and which of them
        would have left it."""
        wanted = rows[:, None] + steps
        kept = wanted.clip(self._first[rows, None], self._stop[rows, None] - 1)
        return kept, kept != wanted

    def videos(self, camera: str) -> tuple[list[str], Any, Any]:
        """A camera's files, and for each row its place among those and its time in that file."""
        with self._reading("meta/episodes"):
            chunk, file, start = (
                self._episodes[f"videos/{camera}/{name}"].to_numpy()[self._place]
                for name in ("chunk_index", "file_index", "from_timestamp")
            )
        pairs, places = numpy.unique(numpy.stack([chunk, file], 1), axis=0, return_inverse=True)
        with self._reading("meta/info.json"):
            names = [
                self._video_path.format(video_key=camera, chunk_index=c, file_index=f)
                for c, f in pairs.tolist()
            ]
        files = [str(self._root / name) for name in names]
        return files, places.ravel(), start + self.columns["timestamp"]

    def _chosen(self, table: Any, episodes: Iterable[int] | None) -> Any:
        known = self._episodes["episode_index"].to_pylist()
        wanted = known if episodes is None else [int(episode) for episode in episodes]
        if not wanted:
            raise UsageError(f"{self._root}: there is no episode to load")
        if unknown := set(wanted) - set(known):
            raise UsageError(f"{self._root}: has no episode {min(unknown)}")
        if absent := set(wanted) - set(table["episode_index"].unique().to_pylist()):
            raise ValueError(f"episode {min(absent)} has no rows")
        return table.filter(pyarrow.compute.field("episode_index").isin(wanted))

    @contextlib.contextmanager
    def _reading(self, name: str) -> Iterator[pathlib.Path]:
        path = self._root / name
        try:
            yield path
        except UsageError:
            raise
        except KeyError as error:
            raise InputError(f"{path}: lacks {error}") from None
        except (OSError, ValueError, TypeError, IndexError, AttributeError) as error:
            raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _cameras(features: dict[str, Any]) -> list[str]:
    for name, feature in features.items():
        details = feature.get("info") or {}
        depth = any(key.endswith("is_depth_map") and value for key, value in details.items())
        if depth or feature["dtype"] == "image":
            kind = "depth" if depth else "stored as images"
            raise ValueError(f"{name} is {kind}; reelfeed reads only RGB videos")
    cameras = [name for name, feature in features.items() if feature["dtype"] == "video"]
    if not cameras:
        raise ValueError("there is no video among the features")
    return cameras


def _read_folder(folder: pathlib.Path) -> Any:
    files = sorted(folder.glob("*/*.parquet"))
    if not files:
        raise ValueError("has no Parquet files")
    return pyarrow.concat_tables(map(pyarrow.parquet.read_table, files), promote_options="default")


def _as_array(column: Any) -> Any:
    """Numbers in the types that LeRobot gives them, with an axis for each level of lists. Anything
    else, such as text, stays an Arrow array."""
    values, shape = column.combine_chunks(), [len(column)]
    values = getattr(values, "storage", values)
    while hasattr(values, "value_lengths"):
        lengths = values.value_lengths().unique().to_pylist()
        if len(lengths) != 1 or None in lengths:
            return column
        values = values.flatten()
        shape += lengths
    kinds = pyarrow.types
    for fits, dtype in (
        (kinds.is_floating, "float32"),
        (kinds.is_integer, "int64"),
        (kinds.is_boolean, "bool"),
    ):
        if fits(values.type):
            return values.to_numpy(zero_copy_only=False).astype(dtype).reshape(shape)
    return column
