"""Stacks and scans, which stay on disk until a part of them is asked for."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._read import TIFF_SIGNATURES, read_orientation
from .._read.header import aspect_of
from .._read.picture import Picture
from .._support.checks import check_range
from .._support.pictures import to_grey
from .data import StackData
from .planes import Form, Layout, PictureFiles
from .slices import list_slices, raw_layout
from .tiff import tiff_layout

RAW_SUFFIXES = (".raw", ".vol", ".bin", ".dat", ".img")
MAX_CHANNELS = 8  # more, in a file without slices, are slices that a writer has misnamed


class Stack:
    """A stack from `read_stack`. Its places count from 0.

    Attributes
    ----------
    sizes : dict
        The length of each axis before Y, in the file's order: {"T": 5, "C": 2}.
    spacing : tuple or None
        A voxel's size along Z, if there is that axis, and along Y and X; None if the file gives
        none. Slices of unknown distance are taken to lie a pixel apart.
    unit : str or None
        Of `spacing`, such as "µm".
    files : tuple of Path
        What the planes are read from.
    """

    def __init__(self, layout: Layout) -> None:
        self._planes, self.sizes, self.files = layout.planes, layout.sizes, layout.files
        self._numbers = np.arange(math.prod(self.sizes.values())).reshape(
            *self.sizes.values() or [()]
        )
        depth, height, width = layout.voxel
        self.spacing: tuple[float, ...] | None = None
        self.unit: str | None = None
        if height * width > 0:
            depth = depth if depth > 0 else min(height, width)
            self.spacing = (depth, height, width) if "Z" in self.sizes else (height, width)
            self.unit = layout.unit

    def __repr__(self) -> str:
        return f"Stack(axes={self.axes!r}, shape={self.data.shape}, spacing={self.spacing})"

    @property
    def axes(self) -> str:
        """A letter for each axis of `data`: Time, Z, Channel, Region, Y, X, and S for RGB."""
        return "".join(self.sizes) + "YXS"[: len(self._form[0])]

    @property
    def data(self) -> StackData:
        """The values, which are read as they are indexed."""
        return StackData(self._planes, self._numbers, self._form)

    def picture(self, *place: int) -> Picture:
        """Read the plane at an index for each of `sizes`, with the shape of its pixels."""
        if len(place) != len(self.sizes):
            raise ValueError(f"a plane needs an index for each of {self.sizes}, got {place}")
        picture = self._planes.picture(int(self._numbers[place]))
        if self.spacing is None or not self.sizes:
            return picture
        return replace(picture, aspect=aspect_of(*self.spacing[-2:]))

    def volume(self, *, channel: int | None = None, time: int | None = None) -> StackData:
        """Return one channel at one time as (Z, Y, X), still on disk.

        RGB becomes grey unless a channel is chosen. Where the file names no Z, its longest other
        axis is taken for it.
        """
        chosen = {"C": channel, "T": time}
        free = {axis: n for axis, n in self.sizes.items() if chosen.get(axis) is None}
        if free.get("C", 0) <= MAX_CHANNELS:
            free.pop("C", None)
        if not free:
            raise ValueError(f"{self.files[0]} has no slices, which a volume needs")
        depth = "Z" if "Z" in free else max(free, key=free.__getitem__)
        is_rgb = len(self._form[0]) == 3
        lengths = {"C": 3 if is_rgb else 1, "T": 1, **self.sizes}
        for axis in lengths.keys() - {depth}:
            noun = {"C": "channel", "T": "time"}.get(axis)
            if chosen.get(axis) is not None:
                check_range(f"the {noun}'s index", chosen[axis], 0, lengths[axis] - 1)
            elif axis in self.sizes:
                remedy = f"choose a {noun}" if noun else "save each on its own"
                raise ValueError(f"{self.files[0]} holds {lengths[axis]} along {axis}: {remedy}")
        index: Any = tuple(slice(None) if axis == depth else chosen[axis] for axis in self.sizes)
        grey: Any = to_grey if channel is None or "C" in self.sizes else itemgetter((..., channel))
        return StackData(self._planes, self._numbers[index], self._form, grey if is_rgb else None)

    @cached_property
    def _form(self) -> Form:
        pixels = self._planes.picture(0).pixels
        return pixels.shape, pixels.dtype


def read_stack(
    path: str | os.PathLike[str],
    *,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    offset: int = 0,
) -> Stack:
    """Open a stack of any size. Only its headers are read until its `data` is asked for.

    Parameters
    ----------
    path : path
        An ImageJ, OME or plain multi-page TIFF; a folder of slices, taken in natural order; a raw
        file; or any picture that `read_image` takes.
    shape : (Z, Y, X), optional
        Of a raw file, in which X changes fastest.
    dtype : dtype, optional
        Of a raw file, such as "uint16", or ">u2" for big-endian.
    offset : int
        The bytes of a raw file's header.

    Raises
    ------
    OSError
        The file cannot be opened, or is damaged.
    ValueError
        Its pictures make no one stack, or a raw file has another size than its shape says.

    Examples
    --------
    >>> import tifffile
    >>> values = np.zeros((5, 2, 64, 48), np.uint16)
    >>> tifffile.imwrite("cells.tif", values, imagej=True, metadata={"axes": "TCYX"})
    >>> stack = read_stack("cells.tif")
    >>> stack.axes, stack.data[3, 1].shape
    ('TCYX', (64, 48))
    """
    path = Path(path)
    if shape is not None or dtype is not None or offset:
        return Stack(raw_layout(path, shape, dtype, offset))
    if not path.is_dir():
        return Stack(_file_layout(path))
    files = list_slices(path)
    first = _file_layout(files[0])
    if first.sizes:
        raise ValueError(f"{files[0]} is a stack itself, not a slice: name it, and not its folder")
    return Stack(first._replace(planes=PictureFiles(files), sizes={"Z": len(files)}, files=files))


def _file_layout(path: Path) -> Layout:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) in TIFF_SIGNATURES:
                return tiff_layout(path)
        if path.suffix.lower() in RAW_SUFFIXES:
            raise ValueError(
                f"{path} is a raw file: give its shape and its dtype (--shape, --dtype)"
            )
    read_orientation(path)  # refuses what is no picture
    return Layout(PictureFiles((path,)), {}, (path,))
