"""The Hough transform, plain or length-normalized, and its adjoint."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._grid import Grid, check_grid, check_votes
from ._points import list_points, vote_points
from ._shear import SHIFT, Floats, gather, vote
from ._support.pictures import check_mask, check_masked, to_grey

# Below this share of set pixels, listing them beats adding whole rows, for each type of sum.
_SPARSE = {np.float32: 0.16, np.float64: 0.32}

# A grid keeps its tables, so a run of pictures of one shape works them out once.
_default_grid = lru_cache(maxsize=2)(Grid)


def hough(
    image: ArrayLike,
    grid: Grid | None = None,
    *,
    normalize: bool = False,
    mask: ArrayLike | None = None,
) -> Floats:
    """Sum a picture along straight lines.

    At each angle θ, every pixel adds its value to the nearest bin of ρ = x cos θ + y sin θ, with
    x to the right and y down from the pixel ``(H // 2, W // 2)``.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        The pixels' weights: an edge map, grey values, or RGB, which is made grey.
    grid : Grid, optional
        The bins. By default 180 angles, and distances one pixel apart.
    normalize : bool
        Divide each bin by the number of pixels that vote for it (Eq. 5 and 6 of the fibre paper),
        which gives each line's mean. An empty bin gives 0.
    mask : (H, W) bool array, optional
        True where pixels count. The others neither vote nor add to a line's length.

    Returns
    -------
    votes : (Θ, R) array
        float32 for a float32 picture, else float64. Its axes are ``grid.theta`` and ``grid.rho``.

    Examples
    --------
    >>> image = np.zeros((5, 7))
    >>> image[3] = 1
    >>> hough(image)[90]
    array([0., 0., 0., 0., 0., 7., 0., 0., 0.])
    """
    picture, mask = check_masked(image, mask)
    shape = picture.shape[:2]
    grid = _default_grid(shape) if grid is None else grid
    check_grid(grid)
    if grid.shape != shape:
        raise ValueError(f"the grid is for the shape {grid.shape}, but the picture has {shape}")
    with np.errstate(invalid="ignore", over="ignore"):
        votes = _sum_lines(picture, grid, mask)
    if not np.isfinite(votes).all():
        raise ValueError(
            "the picture holds NaN, infinity or values too large to sum: "
            "leave those pixels out with a mask"
        )
    return _per_length(votes, grid, mask) if normalize else votes


def backproject(
    votes: ArrayLike, grid: Grid, *, normalize: bool = False, mask: ArrayLike | None = None
) -> Floats:
    """Give each pixel the sum of the bins that it votes for: the exact adjoint of `hough`.

    It draws the lines that `votes` holds. It is not the inverse transform.

    Parameters
    ----------
    votes : (Θ, R) array
    grid : Grid
    normalize, mask
        As in the call of `hough` whose adjoint is wanted. Pixels outside the mask get 0.

    Returns
    -------
    image : (H, W) array
        float32 for float32 votes, else float64.

    Examples
    --------
    >>> grid = Grid((2, 3))
    >>> backproject(np.ones((180, grid.n_rho)), grid)
    array([[180., 180., 180.],
           [180., 180., 180.]])
    """
    check_grid(grid)
    array = check_votes(votes, (grid.n_angles, grid.n_rho))
    mask = check_mask(mask, grid.shape)
    array = np.require(array, _result_type(array), ["C", "A", "W"])
    picture = gather(_per_length(array, grid, mask) if normalize else array, grid._rule, grid.shape)
    return picture if mask is None else np.where(mask, picture, 0)


def _result_type(array: NDArray[Any]) -> type[np.floating[Any]]:
    return np.float32 if array.dtype.type is np.float32 else np.float64


def _sum_lines(picture: NDArray[Any], grid: Grid, mask: NDArray[np.bool_] | None) -> Floats:
    dtype = _result_type(picture)
    if picture.ndim == 3:
        picture = to_grey(picture, dtype)
    if mask is not None:
        picture = np.where(mask, picture, picture.dtype.type(0))
    lanes = grid._exact_type(255) if picture.dtype.itemsize == 1 else dtype
    flags = picture if picture.dtype.itemsize == 1 else picture != 0
    if np.count_nonzero(flags) < _SPARSE[lanes] * picture.size:
        points = list_points(flags)
        weights = picture[points[1], points[0]].astype(np.float64)
        votes = np.empty((grid.n_angles, grid.n_rho))
        vote_points(points, weights, grid._rule, SHIFT, votes)
        return votes.astype(dtype, copy=False)
    return vote(to_grey(picture, lanes), grid._rule, grid.n_rho).astype(dtype, copy=False)


def _per_length(votes: Floats, grid: Grid, mask: NDArray[np.bool_] | None) -> Floats:
    lengths = grid.lengths if mask is None else _sum_lines(mask, grid, None)
    return np.divide(votes, lengths, out=np.zeros_like(votes), where=lengths > 0)
