"""Where the planes of a stack come from. A source holds no open file, so it can be pickled."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .._read import read_picture
from .._read.picture import Picture

Form = tuple[tuple[int, ...], np.dtype[Any]]  # a plane's shape and dtype


class Planes(Protocol):
    """Pictures that are read by their number, from 0."""

    def picture(self, number: int) -> Picture: ...

    def rows(self, number: int, rows: range, first: Form) -> NDArray[Any]:
        """Return consecutive rows of a plane's pixels, if it has the form of the `first`."""
        pixels = self.picture(number).pixels
        if (pixels.shape, pixels.dtype) != first:
            raise ValueError(
                f"{self.name(number)} holds {pixels.shape} values of {pixels.dtype}, but "
                f"{self.name(0)} {first[0]} of {first[1]}: the planes of a stack must be alike"
            )
        return pixels[rows.start : rows.stop]

    def name(self, number: int) -> str:
        """Return what a message calls a plane."""
        ...


class Layout(NamedTuple):
    """What a file's header says of its planes."""

    planes: Planes
    sizes: dict[str, int]  # of the axes before Y
    files: tuple[Path, ...]
    # A voxel's depth, height and width; NaN for what the file does not say.
    voxel: tuple[float, float, float] = (math.nan, math.nan, math.nan)
    unit: str | None = None


@dataclass(frozen=True)
class PictureFiles(Planes):
    """A file for each plane."""

    files: tuple[Path, ...]

    def picture(self, number: int) -> Picture:
        return read_picture(self.files[number])

    def name(self, number: int) -> str:
        return str(self.files[number])


@dataclass(frozen=True)
class RawPlanes(Planes):
    """Uncompressed planes that follow each other in a file, from the byte `offset` on."""

    path: Path
    offset: int
    shape: tuple[int, ...]  # of a plane
    dtype: np.dtype[Any]

    def picture(self, number: int) -> Picture:
        return Picture(self.rows(number, range(self.shape[0])))

    def rows(self, number: int, rows: range, first: Form | None = None) -> NDArray[Any]:
        row = math.prod(self.shape[1:])
        skipped = (number * self.shape[0] + rows.start) * row * self.dtype.itemsize
        values = np.fromfile(self.path, self.dtype, len(rows) * row, offset=self.offset + skipped)
        if values.size < len(rows) * row:
            raise OSError(f"{self.path} is cut short")
        return values.astype(self.dtype.newbyteorder("="), copy=False).reshape(-1, *self.shape[1:])

    def name(self, number: int) -> str:
        return f"plane {number + 1} of {self.path}"
