"""The Hough grid: which bin each pixel votes for at each angle."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._shear import SHIFT, vote
from ._support.checks import check_range
from ._support.pictures import check_size

MAX_ANGLES = 36_000
MAX_RHO = 1 << 21
MAX_BINS = 1 << 28


def check_bins(n_angles: int, n_rho: int) -> None:
    """Refuse an accumulator over the limits."""
    if n_rho > MAX_RHO or n_angles * n_rho > MAX_BINS:
        raise ValueError(
            f"an accumulator of {n_angles} angles × {n_rho} distances is over the limit of "
            f"{MAX_BINS} bins ({MAX_RHO} an angle): use fewer angles or distances"
        )


def _frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


@dataclass(frozen=True, init=False)
class Grid:
    """The bins of a Hough transform, ρ = x cos θ + y sin θ, for pictures of one shape.

    x points right and y down, from the pixel ``(H // 2, W // 2)``. A pixel votes for the nearest
    ρ at each θ, and a tie goes to the higher bin. Grids are immutable and compare by value.

    Parameters
    ----------
    shape : (H, W)
        The picture's rows and columns.
    n_angles : int
        Θ, the number of normals θ = kπ/Θ.
    rho_step : float
        Δρ in pixels. There are then R = 2·round(hypot(H // 2, W // 2) / Δρ) + 1 bins.
    n_rho : int, optional
        R, instead of `rho_step`. Then Δρ = floor(hypot(H, W) + 1) / (R − 1), the grid of the
        published deep Hough layer.

    Examples
    --------
    >>> Grid((100, 100), rho_step=2**0.5).n_rho
    101
    """

    shape: tuple[int, int]
    n_angles: int
    rho_step: float
    n_rho: int

    def __init__(
        self,
        shape: tuple[int, ...],
        *,
        n_angles: int = 180,
        rho_step: float = 1.0,
        n_rho: int | None = None,
    ) -> None:
        if np.shape(shape) != (2,) or not all(isinstance(n, Integral) and n > 0 for n in shape):
            raise ValueError(f"shape must be two positive integers (H, W), got {shape!r}")
        height, width = map(int, shape)
        check_size(height, width)
        n_angles = check_range("n_angles", n_angles, 1, MAX_ANGLES)
        if n_rho is not None:
            if rho_step != 1.0:
                raise ValueError("give either rho_step or n_rho, not both")
            n_rho = check_range("n_rho", n_rho, 2, MAX_RHO)
            rho_step = math.floor(math.hypot(height, width) + 1) / (n_rho - 1)
        elif isinstance(rho_step, Real) and 1 / MAX_RHO <= rho_step <= MAX_RHO:
            reach = math.hypot(height // 2, width // 2) / float(rho_step)
            n_rho = 2 * math.floor(reach + 0.5 + 2 * (height + width) / 2**SHIFT) + 1
        else:
            raise ValueError(
                f"rho_step must be a positive number of pixels, up to {MAX_RHO}, got {rho_step!r}"
            )
        check_bins(n_angles, n_rho)
        vars(self).update(
            shape=(height, width), n_angles=n_angles, rho_step=float(rho_step), n_rho=n_rho
        )

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the cached tables, which would come back writable."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def origin(self) -> tuple[int, int]:
        """The (row, column) of the pixel where x = y = 0."""
        return self.shape[0] // 2, self.shape[1] // 2

    @cached_property
    def theta(self) -> NDArray[np.float64]:
        """(Θ,) the lines' normals in radians."""
        return _frozen(np.arange(self.n_angles) * np.pi / self.n_angles)

    @cached_property
    def rho(self) -> NDArray[np.float64]:
        """(R,) the lines' signed distances from the origin in pixels; bin R // 2 is 0."""
        return _frozen((np.arange(self.n_rho) - self.n_rho // 2) * self.rho_step)

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        """(Θ, R) how many pixels vote for each bin (Eq. 5 of the fibre paper)."""
        ones = np.ones(self.shape, self._exact_type(1))
        return _frozen(vote(ones, self._rule, self.n_rho).astype(np.int64))

    def _exact_type(self, largest: int) -> type[np.floating[Any]]:
        """Return the faster float type in which whole numbers up to `largest` sum exactly."""
        longest = min(math.prod(self.shape), (self.rho_step + 1) * sum(self.shape))
        return np.float32 if largest * longest <= 2**24 else np.float64

    @cached_property
    def _rule(self) -> NDArray[np.int64]:
        """(3, Θ) ``cos, sin, offset``: the one binning rule, in integers so that back ends agree.

        At angle k the pixel in row y and column x votes for the bin
        ``(x * cos[k] + y * sin[k] + offset[k]) >> SHIFT``, which always lies in [0, R).
        """
        height, width = self.shape
        scale = 2**SHIFT / self.rho_step
        cos = np.rint(np.cos(self.theta) * scale).astype(np.int64)
        sin = np.rint(np.sin(self.theta) * scale).astype(np.int64)
        # The last term outweighs the rounding of cos and sin, so that exact ties go up.
        centre = (self.n_rho // 2 << SHIFT) + (1 << SHIFT - 1) + height + width
        offset = centre - self.origin[1] * cos - self.origin[0] * sin
        highest = offset + np.maximum(cos, 0) * (width - 1) + sin * (height - 1)
        offset -= np.maximum(highest - ((self.n_rho << SHIFT) - 1), 0)
        return _frozen(np.stack([cos, sin, offset]))


def check_grid(grid: Grid) -> None:
    """Refuse what is not a grid."""
    if not isinstance(grid, Grid):
        raise ValueError(f"grid must be a houghkit.Grid, got {type(grid).__name__}")


def check_votes(votes: ArrayLike, shape: tuple[int, ...], name: str = "votes") -> NDArray[Any]:
    """Return `votes` as an array, after checking that it holds finite numbers in `shape`."""
    array = np.asarray(votes)
    if array.dtype.kind not in "buif":
        raise ValueError(f"{name} must be an array of real numbers, got dtype {array.dtype}")
    if array.shape != shape:
        raise ValueError(f"{name} has the shape {array.shape}, but its axes call for {shape}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return array
