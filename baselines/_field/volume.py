"""The direction at every voxel, from the structure tensor, and the orientation tensor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghkit._support.checks import check_range
from houghkit._support.grey import is_moderate
from houghkit._support.threads import parallel

from .axis import MIN_SIDE, Axis, plan_axes
from .blocks import Box, pool, slices, solve, split, with_halo
from .eigen import sum_moments

MAX_SIGMA = 64
MAX_ASPECT = 1000  # of the voxels; more is a mistaken unit
_BLOCK_BYTES = 700_000_000  # for a block's maps and nodes
_MAP_BYTES, _NODE_BYTES = 20, 42  # a voxel, and a node with its share of the halo
_NO_DIRECTION = np.full(3, np.nan, np.float32).view("V12")  # as one item, it is copied faster
_SYMMETRIC = [[0, 3, 4], [3, 1, 5], [4, 5, 2]]


@dataclass(frozen=True, eq=False)
class VolumeField:
    """The local direction of a volume's fibres, as float32 maps.

    Attributes
    ----------
    direction : (Z, Y, X, 3) array
        Unit vectors along the fibres, in the array's axis order and in true proportions. Their
        sign means nothing. NaN where the volume is flat and outside the mask; the other maps are
        0 there.
    coherence : (Z, Y, X) array
        (λ₂ − λ₃) / (λ₂ + λ₃) of the two lesser eigenvalues: 1 for parallel fibres, 0 for noise
        and for flat sheets, in which every direction is as good as another.
    weight : (Z, Y, X) array
        (λ₂ − λ₃) × coherence², on a scale of the volume's own: how much fibre a voxel stands for.
    """

    direction: NDArray[np.float32]
    coherence: NDArray[np.float32]
    weight: NDArray[np.float32]

    def tensor(self, *, mask: ArrayLike | None = None) -> NDArray[np.float64]:
        """Return the 3 × 3 orientation tensor ⟨d dᵀ⟩, in the array's axis order; its trace is 1.

        Voxels count by their `weight`, and only where `mask` is true, which may be as thin as a
        fibre. The tensor is NaN if none counts.
        """
        total = self.moments(mask=mask).sum(axis=0)
        with np.errstate(invalid="ignore"):
            return np.asarray(total / np.trace(total))

    def moments(self, axis: int = 0, *, mask: ArrayLike | None = None) -> NDArray[np.float64]:
        """Return the sum of weight × d dᵀ in each layer along `axis`, as (layers, 3, 3).

        These add up over layers and blocks. Divided by its trace, a sum is an orientation tensor.
        """
        axis = check_range("axis", axis, 0, 2)
        shape = self.weight.shape
        if self.direction.shape != (*shape, 3):
            raise ValueError(f"direction has the shape {self.direction.shape}, but weight {shape}")
        mask = _check_mask(mask, shape)
        sums = np.zeros((shape[0], 6, shape[2 if axis == 2 else 1]))

        def work(start: int, stop: int) -> None:
            for z in range(start, stop):
                weight = self.weight[z]
                if mask is not None:
                    weight = weight * _read_mask(mask, (slice(z, z + 1), slice(None)))[0]
                planes = (
                    np.require(m, np.float32, ["C", "W"]) for m in (self.direction[z], weight)
                )
                sum_moments(*planes, axis == 2, sums[z])

        parallel(work, shape[0])
        return np.asarray((sums.sum(axis=0).T if axis else sums.sum(axis=2))[:, _SYMMETRIC])


@dataclass(frozen=True, eq=False)
class VolumeBlock:
    """A part of a volume that is measured on its own, in this process or another."""

    _core: Box
    _axes: tuple[Axis, ...] = field(repr=False)
    _levels: tuple[float, float] | None = field(repr=False)
    # The volume and the mask, each with the index of the core and its halo.
    _sources: tuple[tuple[Any, tuple[slice, ...]], ...] = field(repr=False)

    @property
    def region(self) -> tuple[slice, ...]:
        """The block's place in the volume. It holds whole rows."""
        return slices(self._core)

    def measure(self) -> VolumeField:
        """Read the block with its halo, and return that part of the volume's field."""
        maps = _empty_maps(tuple(map(len, self._core)))
        self._fill(maps)
        return VolumeField(*maps)

    def voxels(self) -> NDArray[Any]:
        """Read the block's own part of the volume."""
        volume, index = self._sources[0]
        return np.asarray(volume[index])[self._inside]

    @property
    def _inside(self) -> tuple[slice, ...]:
        return slices(self._core, with_halo(self._core, self._axes))

    def _fill(self, maps: tuple[NDArray[np.float32], ...]) -> None:
        (volume, index), *masks = self._sources
        mask = _read_mask(*masks[0]) if masks else None
        nodes = pool(np.asarray(volume[index]), mask, self._levels, self._core, self._axes)
        solve(nodes, self._core, self._axes, maps)
        if mask is not None:
            for counts, direction, coherence, weight in zip(mask[self._inside], *maps, strict=True):
                if not counts.all():
                    np.copyto(direction.view("V12")[..., 0], _NO_DIRECTION, where=~counts)
                    coherence *= counts
                    weight *= counts


def volume_field(
    volume: ArrayLike,
    sigma: float = 4.0,
    *,
    mask: ArrayLike | None = None,
    spacing: Sequence[float] | None = None,
) -> VolumeField:
    """Measure the fibres' direction and coherence at every voxel.

    This is the structure tensor: the products of an isotropic gradient, averaged under a Gaussian
    window. Fibres run along its least eigenvector. A gradient that would reach past the border or
    the mask is left out, so that neither counts as structure.

    Parameters
    ----------
    volume : (Z, Y, X) array
        Of any real dtype and scale.
    sigma : float
        The window's standard deviation, in voxels of the finest axis: about a fibre's radius.
    mask : (Z, Y, X) or (Y, X) bool array, optional
        True where voxels count. Voxels outside it may hold anything, NaN included.
    spacing : three numbers, optional
        A voxel's size along each axis of the array, in any one unit.

    Returns
    -------
    VolumeField

    Examples
    --------
    >>> z, y, x = np.mgrid[:24, :24, :24]
    >>> field = volume_field(np.cos(z) + np.cos(y))  # rods along x
    >>> field.tensor().diagonal().round(3)
    array([0., 0., 1.])
    """
    blocks = volume_blocks(volume, sigma, mask=mask, spacing=spacing)
    maps = _empty_maps(tuple(index.stop for index in blocks[-1].region))
    for block in blocks:
        block._fill(tuple(whole[block.region] for whole in maps))
    return VolumeField(*maps)


def volume_blocks(
    volume: ArrayLike,
    sigma: float = 4.0,
    *,
    mask: ArrayLike | None = None,
    spacing: Sequence[float] | None = None,
    block: int | None = None,
) -> list[VolumeBlock]:
    """Cut the work of `volume_field` into blocks, for a volume whose field would not fit in memory.

    `volume` and `mask` may be anything with a shape and a dtype that slicing reads, such as a
    stack's data, an HDF5 data set or a Zarr array. `block` is the most slices and rows of a block;
    by default one needs about 1 GB. The field does not depend on it.
    """
    source = _sliceable(volume, "volume")
    shape = tuple(source.shape)
    if len(shape) != 3 or min(shape) < MIN_SIDE:
        raise ValueError(
            f"a volume has the shape (Z, Y, X), each side at least {MIN_SIDE}, got {shape}"
        )
    if not isinstance(sigma, Real) or not 0 < sigma <= MAX_SIGMA:
        raise ValueError(f"sigma must be above 0 and at most {MAX_SIGMA} voxels, got {sigma!r}")
    axes = plan_axes(shape, float(sigma), _check_spacing(spacing))
    if block is None:
        voxel_bytes = _MAP_BYTES + _NODE_BYTES / math.prod(axis.step for axis in axes)
        lines = _BLOCK_BYTES / voxel_bytes / shape[2]
        depth = int(min(max(math.sqrt(lines), lines / shape[1]), shape[0]))
        sides = depth, int(lines / max(depth, 1))
    else:
        sides = (check_range("block", block, 1, 1 << 30),) * 2
    mask = _check_mask(mask, shape)
    if np.ma.is_masked(source):
        shown = ~source.mask
        mask = shown if mask is None else shown & _read_mask(mask, ())
    levels = _survey(source, mask)
    blocks = []
    for part in product(*map(split, map(range, shape), sides)):
        core = (*part, range(shape[2]))
        index = slices(with_halo(core, axes))
        sources = tuple(_share(array, index) for array in (source, mask) if array is not None)
        blocks.append(VolumeBlock(core, axes, levels, sources))
    return blocks


def _share(array: Any, index: tuple[slice, ...]) -> tuple[Any, tuple[slice, ...]]:
    """Cut an array in memory at once, so that a block takes only its part to another process."""
    return (array[index], ()) if isinstance(array, np.ndarray) else (array, index)


def _empty_maps(shape: tuple[int, ...]) -> tuple[NDArray[np.float32], ...]:
    return tuple(np.empty(shape + more, np.float32) for more in ((3,), (), ()))


def _sliceable(values: Any, noun: str) -> Any:
    """Return `values` as an array, unless it is one that slicing will read."""
    if not isinstance(getattr(values, "dtype", None), np.dtype):
        values = np.asarray(values)
    if values.dtype.kind not in "buif":
        raise ValueError(f"a {noun} must be an array of real numbers, got dtype {values.dtype}")
    return values


def _check_spacing(spacing: Any) -> NDArray[np.float64]:
    try:
        sizes = np.ones(3) if spacing is None else np.array(spacing, np.float64)
    except (TypeError, ValueError):
        sizes = np.empty(0)
    if sizes.shape != (3,) or not 0 < sizes.min() <= sizes.max() < MAX_ASPECT * sizes.min():
        raise ValueError(
            f"spacing must be three positive sizes within a factor of {MAX_ASPECT}, got {spacing!r}"
        )
    return np.asarray(sizes / sizes.min())


def _check_mask(mask: Any, shape: tuple[int, ...]) -> Any:
    if mask is None:
        return None
    mask = _sliceable(mask, "mask")
    if tuple(mask.shape) == shape[1:]:
        return np.broadcast_to(np.asarray(mask), shape)
    if tuple(mask.shape) != shape:
        raise ValueError(f"the mask has the shape {mask.shape}, but the volume {shape}")
    return mask


def _read_mask(mask: Any, index: tuple[slice, ...]) -> NDArray[np.bool_]:
    part = np.asarray(mask[index])
    if part.dtype.kind == "f" and np.isnan(part).any():
        raise ValueError("the mask holds NaN")
    return part.astype(bool, copy=False)


def _survey(volume: Any, mask: Any) -> tuple[float, float] | None:
    """Check the values and the mask; return the grey levels to scale by, if there is need."""
    depth, height, width = volume.shape
    slabs = [(slice(s.start, s.stop),) for s in split(range(depth), (1 << 20) // (height * width))]
    if mask is not None and not any(_read_mask(mask, slab).any() for slab in slabs):
        raise ValueError("the mask is empty: it must be True (white) where voxels count")
    if volume.dtype.kind != "f" and volume.dtype.itemsize <= 2:
        return None
    ends: list[float] = []
    for slab in slabs:
        values = np.asarray(volume[slab])
        if mask is not None:
            values = values[_read_mask(mask, slab)]
        if values.size:
            ends += float(values.min()), float(values.max())
    low, high = np.min(ends), np.max(ends)
    if not np.isfinite(ends).all():
        raise ValueError("the volume holds NaN or infinity: leave those voxels out with a mask")
    if is_moderate(low, high):
        return None
    return (low, high) if high > low else (low, low + max(abs(low), 1))
