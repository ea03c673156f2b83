"""The orientation tensor of a scan of any size, block by block."""

import math
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from baselines import VolumeBlock, volume_blocks
from houghkit import Stack, StackData, read_mask, read_stack
from houghkit._support.batch import map_in_order
from houghkit._support.checks import check_choice, check_range
from houghkit._support.files import written_whole
from houghkit._support.inputs import StrPath
from houghkit._support.progress import track

from .directions import DirectionFile, create_direction_file

AXES = ("z", "y", "x")
_SLAB_BYTES = (
    400_000_000  # of a scan's slices, kept so that each is decoded once for a row of blocks
)


@dataclass(frozen=True, eq=False)
class ScanSummary:
    """The result of `measure_volume`. Vectors and tensors are in the array's order: z, y, x.

    Attributes
    ----------
    tensor : (3, 3) array
        The orientation tensor of the whole; NaN if it shows no fibres.
    layers : (N, 3, 3) array
        That of each layer along `along`.
    shares : (N,) array
        Each layer's share of the fibres.
    positions : (N,) array
        Each layer's middle, from the middle of the first voxel, in the unit of `spacing`.
    along : "z", "y" or "x"
    spacing : (3,) tuple
        As it was used; ones if none was known.
    cuts : three arrays, or None
        The middle plane across each axis, with five values a voxel: the direction, the coherence
        and the scan's own.
    """

    tensor: NDArray[np.float64]
    layers: NDArray[np.float64] = field(repr=False)
    shares: NDArray[np.float64] = field(repr=False)
    positions: NDArray[np.float64] = field(repr=False)
    along: str
    spacing: tuple[float, ...]
    cuts: list[NDArray[np.float32]] | None = field(repr=False)

    @property
    def axis(self) -> NDArray[np.float64]:
        """The main axis of the whole, as a unit vector."""
        return main_axis(self.tensor)[0]


def main_axis(tensor: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    """Return a tensor's first eigenvector, with its largest component positive, and eigenvalue."""
    if not np.isfinite(tensor).all():
        return np.full(3, np.nan), math.nan
    values, vectors = np.linalg.eigh(tensor)
    axis = vectors[:, -1]
    return axis * np.sign(axis[np.abs(axis).argmax()]), float(values[-1])


def measure_volume(
    scan: StrPath | Stack | ArrayLike,
    sigma: float = 4.0,
    *,
    mask: StrPath | ArrayLike | None = None,
    spacing: Sequence[float] | None = None,
    along: str = "z",
    thickness: int = 1,
    directions: StrPath | None = None,
    unit: str | None = None,
    cuts: bool = False,
    block: int | None = None,
    executor: Executor | None = None,
) -> ScanSummary:
    """Measure a scan's orientation tensor, for the whole and layer by layer.

    On a terminal, a progress bar counts the blocks.

    Parameters
    ----------
    scan : path, Stack or (Z, Y, X) array
        What `houghkit.read_stack` opens or returns, or what `baselines.volume_blocks` takes.
    sigma, spacing, block
        As in `baselines.volume_blocks`. The spacing is by default the file's.
    mask : path or array, optional
        A stack that is not zero where voxels count, or one picture for every slice.
    along : "z", "y" or "x"
        The axis across the layers.
    thickness : int
        Voxels a layer.
    directions : path, optional
        Write every voxel's direction there, as an ImageJ TIFF of three channels.
    unit : str, optional
        Of `spacing`, for that TIFF.
    cuts : bool
        Keep three planes for a figure.
    executor : concurrent.futures.Executor, optional
        Where the blocks are read, measured and written, so its workers need the same paths. By
        default one block at a time runs on all cores of this process.
    """
    check_choice("axis", along, AXES)
    thickness = check_range("thickness", thickness, 1, 1 << 30)
    volume: Any = read_stack(scan) if isinstance(scan, str | os.PathLike) else scan
    if isinstance(volume, Stack):
        if spacing is None:
            spacing, unit = voxel_size(volume), volume.unit
        volume = volume.volume()
    counts: Any = _open_mask(mask) if isinstance(mask, str | os.PathLike) else mask
    if executor is None:
        volume, counts = map(_with_last_slab, (volume, counts))
    blocks = volume_blocks(volume, sigma, mask=counts, spacing=spacing, block=block)
    shape = tuple(index.stop for index in blocks[-1].region)
    sizes = (1.0,) * 3 if spacing is None else tuple(map(float, spacing))
    axis = AXES.index(along)
    with ExitStack() as stack:
        target = None
        if directions is not None:
            draft = stack.enter_context(written_whole(directions))
            target = create_direction_file(draft, shape, sizes, unit)
        job = partial(_measure_block, axis, shape if cuts else None, target)
        # Without an executor the cores share one block, so that memory does not grow with them.
        parts: Any = (job(each) for each in blocks)
        if executor is not None:
            parts = map_in_order(job, blocks, executor)
        stack.enter_context(closing(parts))
        moments, planes = _gather(track(parts, len(blocks), "Measuring"), shape, axis, cuts)
    starts = np.arange(0, shape[axis], thickness)
    middles = (starts + np.minimum(starts + thickness, shape[axis]) - 1) / 2
    sums = np.add.reduceat(moments, starts)
    weights = np.trace(sums, axis1=1, axis2=2)
    with np.errstate(invalid="ignore"):
        whole, layers = sums.sum(axis=0) / weights.sum(), sums / weights[:, None, None]
        shares = weights / weights.sum()
    return ScanSummary(whole, layers, shares, middles * sizes[axis], along, sizes, planes)


def voxel_size(stack: Stack) -> tuple[float, ...] | None:
    """Return the spacing of `stack.volume()`, whose slices the file may count as times."""
    if stack.spacing is None or len(stack.spacing) == 3:
        return stack.spacing
    return min(stack.spacing), *stack.spacing


def _open_mask(path: StrPath) -> Any:
    stack = read_stack(path)
    return stack.volume() if stack.sizes else read_mask(path)


def _with_last_slab(data: Any) -> Any:
    return _LastSlab(data) if isinstance(data, StackData) and data.ndim == 3 else data


class _LastSlab:
    """A scan that keeps the slices that were last read, since blocks side by side share them."""

    def __init__(self, data: StackData) -> None:
        self.shape, self.dtype = data.shape, data.dtype
        self._data, self._slices, self._slab = data, slice(0), np.empty(0)

    def __getitem__(self, index: tuple[slice, ...]) -> NDArray[Any]:
        slices, *within = index
        size = (slices.stop - slices.start) * math.prod(self.shape[1:]) * self.dtype.itemsize
        if size > _SLAB_BYTES:
            return np.asarray(self._data[index])
        if slices != self._slices:
            self._slab = np.empty(0)  # frees the old one first
            self._slab, self._slices = self._data[slices], slices
        return self._slab[:, *within]


class _Part(NamedTuple):
    region: tuple[slice, ...]
    moments: NDArray[np.float64]
    cuts: dict[int, NDArray[np.float32]]


def _measure_block(
    axis: int, shape: tuple[int, ...] | None, target: DirectionFile | None, block: VolumeBlock
) -> _Part:
    local, cuts = block.measure(), {}
    if target:
        target.write(block.region, local.direction)
    if shape:
        maps = local.direction, local.coherence, block.voxels()
        for across, (length, span) in enumerate(zip(shape, block.region, strict=True)):
            if span.start <= length // 2 < span.stop:
                index = (*[slice(None)] * across, length // 2 - span.start)
                cuts[across] = np.dstack([each[index] for each in maps]).astype(np.float32)
    return _Part(block.region, local.moments(axis), cuts)


def _gather(
    parts: Iterable[_Part], shape: tuple[int, ...], axis: int, has_cuts: bool
) -> tuple[NDArray[np.float64], list[NDArray[np.float32]] | None]:
    moments = np.zeros((shape[axis], 3, 3))
    cuts = [np.empty((*np.delete(shape, a), 5), np.float32) for a in range(3 * has_cuts)]
    for part in parts:
        moments[part.region[axis]] += part.moments
        for across, cut in part.cuts.items():
            cuts[across][part.region[:across] + part.region[across + 1 :]] = cut
    return moments, cuts or None
