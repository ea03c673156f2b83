"""Reading a data set: a folder of pictures with a labels.csv."""

import json
import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import houghkit
from houghkit.angles import wrap

from .._plans.spelling import plain
from .._plans.tables import Record, read_table

LABELS = "labels.csv"
#: Written beside generated labels: the format's version, and how the set was made.
MANIFEST = "synth.json"
FORMAT = 1
NO_ANGLE = "none"
SPLITS = ("train", "val", "test")
_SPLIT_NAMES = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}

#: Wraps a pass over a data set, given its items, their number and a description.
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


@dataclass(frozen=True)
class Sample:
    """One labelled picture.

    Attributes
    ----------
    file : Path
    angle : float
        The fibre angle in [0, 180); NaN for a picture without fibres.
    mask : Path or None
        A picture that is white on the ply.
    kind : str
        The group in which it is scored.
    split : str
        "train", "val", "test", or empty.
    weft_angle : float
        A cloth's other direction, which is as right an answer; NaN otherwise.
    """

    file: Path
    angle: float
    mask: Path | None = None
    kind: str = ""
    split: str = ""
    weft_angle: float = math.nan

    def read(self) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
        """Return the picture as `houghkit.Picture.squared` does, and its mask or None."""
        picture = houghkit.read_picture(self.file)
        mask = None if self.mask is None else houghkit.read_mask(self.mask)
        if mask is not None and mask.shape != picture.pixels.shape[:2]:
            raise ValueError(
                f"the mask {self.mask} has the shape {mask.shape}, "
                f"but {self.file} has {picture.pixels.shape[:2]}"
            )
        return picture.squared(), None if mask is None else picture.to_square(mask)


def read_dataset(
    folder: str | os.PathLike[str], *, split: str | None = None, encoding: str | None = None
) -> list[Sample]:
    """List the samples of a data set, without reading its pictures.

    Parameters
    ----------
    folder : path
        A folder with a labels.csv, or that table itself. It has the columns ``file`` and
        ``angle``, and optionally ``mask``, ``kind``, ``split`` and ``weft_angle``.
    split : {"train", "val", "test"}, optional
        Keep only this split. A set without splits is returned whole.
    encoding : str, optional
        Of a table that is not UTF-8 or UTF-16.

    Raises
    ------
    ValueError
        A row is wrong, repeats a picture or names a missing file; the message gives its line.
    """
    table = Path(folder) if Path(folder).is_file() else find_labels(Path(folder))
    if table is None:
        raise FileNotFoundError(f"{folder} has no {LABELS}, a table of the columns file and angle")
    _check_format(table.with_name(MANIFEST))
    wanted = None if split is None else _split(split)
    optional = ["mask", "kind", "split", "weft_angle"]
    records = read_table(table, ["file", "angle"], optional, encoding=encoding).records
    has_splits = any(record["split"] for record in records)

    samples = []
    lines: dict[str, int] = {}
    for record in records:
        try:
            own_split = _split(record["split"]) if has_splits else ""
        except ValueError as error:
            raise record.error(str(error)) from None
        first = lines.setdefault(os.path.abspath(record.file("file")), record.line)  # noqa: PTH100
        if first != record.line:
            raise record.error(f"{record['file']} is already listed on line {first}")
        if wanted in (None, own_split) or not has_splits:
            samples.append(_sample(record, own_split))
    if not samples:
        raise ValueError(f"{table} has no rows in the split {wanted}")
    return samples


def find_labels(folder: Path) -> Path | None:
    """Return the folder's labels.csv or else its labels.xlsx, in any letter case."""
    paths = list(folder.iterdir())
    named = ([path for path in paths if path.name.lower() == n] for n in (LABELS, "labels.xlsx"))
    tables: list[Path] = next(filter(None, named), [])
    if len(tables) > 1:
        raise ValueError(f"{folder} has both {tables[0].name} and {tables[1].name}; keep one")
    return tables[0] if tables else None


def _check_format(manifest: Path) -> None:
    if not manifest.is_file():
        return
    try:
        version = json.loads(manifest.read_bytes())["format"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise ValueError(f"{manifest} is damaged; the data set can be read without it") from None
    if version != FORMAT:
        raise ValueError(f"{manifest} has format {version!r}; this release reads format {FORMAT}")


def _split(text: str) -> str:
    name = _SPLIT_NAMES.get(plain(text), plain(text))
    if name not in SPLITS:
        raise ValueError(f"the split must be train, val or test, not {text!r}")
    return name


def _sample(record: Record, split: str) -> Sample:
    def existing(column: str) -> Path:
        if not record.file(column).is_file():
            raise record.error(f"there is no file {record.file(column)}")
        return record.file(column)

    def angle(column: str) -> float:
        is_absent = plain(record[column]) in ("", NO_ANGLE)
        return math.nan if is_absent else float(wrap(record.degrees(column)))

    mask = existing("mask") if record["mask"] else None
    kind = plain(record["kind"])
    return Sample(existing("file"), angle("angle"), mask, kind, split, angle("weft_angle"))
