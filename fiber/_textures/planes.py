"""The distribution of directions in every plane and channel of any number of files."""

import math
import os
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from baselines import AngleHistogram, Peak, orientation_field
from houghkit import Stack, read_mask, read_stack
from houghkit._support.batch import map_in_order
from houghkit._support.checks import check_range
from houghkit._support.errors import describe, memory_errors
from houghkit._support.files import identity
from houghkit._support.inputs import StrPath, list_pictures
from houghkit._support.pictures import check_mask


@dataclass(frozen=True, eq=False)
class TextureRow:
    """The directions in one channel of one plane.

    Attributes
    ----------
    file : Path
    plane : int or None
        From 1, through a stack's slices and times in the file's order. None if it cannot be opened.
    channel : int or None
        From 1. None for RGB that is measured as grey.
    status : "ok", "no_fibers" or "error"
    message : str
        Why there is no result.
    histogram : AngleHistogram or None
    peaks : list of Peak
    overlay : (H, W, 3) array or None
        The field's overlay, if it was asked for.
    """

    file: Path
    plane: int | None = None
    channel: int | None = None
    status: str = "ok"
    message: str = ""
    histogram: AngleHistogram | None = None
    peaks: list[Peak] = field(default_factory=list)
    overlay: NDArray[np.uint8] | None = field(default=None, repr=False)


class _Job(NamedTuple):
    row: TextureRow
    stack: Stack | None = None
    place: tuple[int, ...] = ()


class _Settings(NamedTuple):
    sigma: float
    mask: NDArray[np.bool_] | None
    peaks: int
    bins: int
    overlays: bool


class Textures(Iterator[TextureRow]):
    """The rows of `measure_textures`, measured as they are asked for.

    `planned` holds a row without results for each that is to come.
    """

    def __init__(self, jobs: list[_Job], settings: _Settings, executor: Executor | None) -> None:
        self.planned = [job.row for job in jobs]
        self._rows = _stream(jobs, settings, executor)

    def __next__(self) -> TextureRow:
        return next(self._rows)

    def close(self) -> None:
        """Stop early, and cancel the work that has not begun."""
        self._rows.close()


def measure_textures(
    paths: StrPath | Iterable[StrPath],
    *,
    sigma: float = 4.0,
    mask: StrPath | ArrayLike | None = None,
    channel: int | None = None,
    peaks: int = 2,
    bins: int = 180,
    overlays: bool = False,
    executor: Executor | None = None,
) -> Textures:
    """Measure the distribution of directions in each picture, plane and channel.

    Parameters
    ----------
    paths : path or iterable of paths
        Pictures, stacks, and folders of them.
    sigma : float
        As in `baselines.orientation_field`.
    mask : path or (H, W) bool array, optional
        True, or white, where pixels count. Transparent and NaN pixels never do.
    channel : int, optional
        The only channel to measure, from 1. In an RGB picture, 1 is red.
    peaks, bins : int
        The most families to fit, and the bins of the histogram.
    overlays : bool
        Give each row its overlay.
    executor : concurrent.futures.Executor, optional
        Where the planes are read and measured; by default on all cores of this process.

    Returns
    -------
    iterator of TextureRow
        In input order, with the channels within the planes. What cannot be measured gets the
        status "error". Wrong arguments raise at once.
    """
    # The library's own checks, so that a wrong argument is not every row's error.
    orientation_field(np.zeros((1, 1)), sigma).histogram(bins).peaks(peaks)
    if channel is not None:
        channel = check_range("channel", channel, 1, 1 << 20)
    files = list_pictures(paths)
    if isinstance(mask, str | os.PathLike):
        files = [file for file in files if identity(file) != identity(Path(mask))] or files
        mask = read_mask(mask)
    counts = check_mask(mask, np.shape(mask)) if mask is not None else None
    if counts is not None and not counts.any():
        raise ValueError("the mask is empty: it must be True (white) where pixels count")
    jobs = [job for file in files for job in _plan(file, channel)]
    return Textures(jobs, _Settings(sigma, counts, peaks, bins, overlays), executor)


def _plan(file: Path, channel: int | None) -> Iterator[_Job]:
    try:
        stack = read_stack(file)
        channels = stack.sizes.get("C")
        if channels and channel and channel > channels:
            raise ValueError(f"there is no channel {channel}, only {channels}")
    except (ValueError, OSError, MemoryError) as error:
        yield _Job(TextureRow(file, status="error", message=describe(error)))
        return
    others = {axis: length for axis, length in stack.sizes.items() if axis != "C"}
    for plane, index in enumerate(np.ndindex(*others.values()), 1):
        for number in range(1, channels + 1) if channels and not channel else [channel]:
            place = {**dict(zip(others, index, strict=True)), "C": (number or 1) - 1}
            yield _Job(TextureRow(file, plane, number), stack, tuple(place[a] for a in stack.sizes))


def _stream(
    jobs: list[_Job], settings: _Settings, executor: Executor | None
) -> Generator[TextureRow, None, None]:
    yield from map_in_order(partial(_answer, settings), jobs, executor)


def _answer(settings: _Settings, job: _Job) -> TextureRow:
    if job.stack is None:
        return job.row
    try:
        with memory_errors():
            return _measure(job.row, job.stack, job.place, settings)
    except (ValueError, OSError, MemoryError) as error:
        return replace(job.row, status="error", message=describe(error))


def _measure(
    row: TextureRow, stack: Stack, place: tuple[int, ...], settings: _Settings
) -> TextureRow:
    picture = stack.picture(*place)
    pixels = picture.pixels
    if "C" not in stack.sizes:
        channels = 1 if pixels.ndim == 2 else 3
        if (row.channel or 1) > channels:
            raise ValueError(f"there is no channel {row.channel}, only {channels}")
        if channels == 1:
            row = replace(row, channel=1)
        elif row.channel:
            pixels = np.ascontiguousarray(pixels[..., row.channel - 1])
    pixels = picture.to_square(pixels)
    masks = (check_mask(settings.mask, picture.pixels.shape), picture.opaque)
    limits = [picture.to_square(mask) for mask in masks if mask is not None]
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        limits.append(np.isfinite(np.atleast_3d(pixels)).all(axis=2))
    counts = np.logical_and.reduce(limits) if limits else None
    if counts is not None and not counts.any():
        return replace(row, status="no_fibers", message="no pixel counts")
    local = orientation_field(pixels, settings.sigma, mask=counts)
    histogram = local.histogram(settings.bins)
    if math.isnan(histogram.mean):
        message = "the area that counts is flat, or nowhere 6 pixels wide"
        return replace(row, status="no_fibers", message=message)
    overlay = None
    if settings.overlays:
        if counts is not None:
            pixels[~counts] = pixels[counts].min()
        overlay = local.overlay(pixels)
    return replace(row, histogram=histogram, peaks=histogram.peaks(settings.peaks), overlay=overlay)
