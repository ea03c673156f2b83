"""Drop-ins for ``skimage.transform.hough_line`` and ``hough_line_peaks``.

Unlike the rest of houghkit, they keep scikit-image's conventions: the origin is the top left
pixel, the accumulator's axes are (ρ, θ), and halves round away from zero.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._grid import check_bins, check_votes
from ._peaks import Seam, check_number, find_peaks
from ._points import list_points, vote_points
from ._support.pictures import check_size

__all__ = ["hough_line", "hough_line_peaks"]

_DEFAULT_THETA = np.linspace(-np.pi / 2, np.pi / 2, 180, endpoint=False)
_NEVER = 1 << 40  # a period that no accumulator reaches


def hough_line(
    image: ArrayLike, theta: ArrayLike | None = None
) -> tuple[NDArray[np.uint64], NDArray[np.float64], NDArray[np.float64]]:
    """Count the non-zero pixels on straight lines, exactly as scikit-image does.

    Parameters
    ----------
    image : (H, W) array
        Each non-zero pixel votes once.
    theta : (Θ,) array, optional
        The lines' normals in radians. By default 180 from −π/2 up to π/2.

    Returns
    -------
    hspace : (R, Θ) uint64 array
        The counts, in Fortran order.
    angles : (Θ,) array
    distances : (R,) array
        ρ = x cos θ + y sin θ, from the top left pixel, with y down.

    Examples
    --------
    >>> hspace, angles, distances = hough_line(np.eye(30))
    >>> hspace.shape, int(hspace.max())
    ((87, 180), 30)
    """
    picture = np.asarray(image)
    if picture.ndim != 2 or picture.dtype.kind not in "buif":
        raise ValueError(
            f"the image must be 2D and hold real numbers, got {picture.dtype} in {picture.shape}"
        )
    height, width = picture.shape
    check_size(height, width)
    angles = _DEFAULT_THETA.copy() if theta is None else _check_axis("theta", theta)
    reach = math.ceil(math.sqrt(height**2 + width**2))
    check_bins(len(angles), 2 * reach + 1)
    rule = np.empty((3, len(angles)))
    rule[0], rule[1], rule[2] = np.cos(angles), np.sin(angles), reach
    counts = np.empty((len(angles), 2 * reach + 1), np.uint64)
    vote_points(list_points(picture), None, rule, None, counts)
    return counts.T, angles, np.arange(-reach, reach + 1.0)


def hough_line_peaks(
    hspace: ArrayLike,
    angles: ArrayLike,
    dists: ArrayLike,
    min_distance: int = 9,
    min_angle: int = 10,
    threshold: float | None = None,
    num_peaks: float = np.inf,
) -> tuple[NDArray[Any], NDArray[np.float64], NDArray[np.float64]]:
    """Find the peaks of `hough_line`, strongest first.

    Where `angles` reach half a turn, the search wraps: θ + π is θ with ρ mirrored.

    Parameters
    ----------
    hspace, angles, dists
        What `hough_line` returns.
    min_distance, min_angle : int
        In bins. A peak within both of a stronger one is dropped.
    threshold : float, optional
        A peak has more votes than this; by default half the maximum.
    num_peaks : int
        Keep only so many of the strongest.

    Returns
    -------
    accum, angles, dists : (N,) arrays
        The peaks' votes, normals and distances.

    Examples
    --------
    >>> votes, theta, rho = hough_line_peaks(*hough_line(np.eye(100)))
    >>> votes, np.degrees(theta), rho
    (array([100], dtype=uint64), array([-45.]), array([0.]))
    """
    theta, rho = _check_axis("angles", angles), _check_axis("dists", dists)
    votes = check_votes(hspace, (len(rho), len(theta)), "hspace").T
    reach = check_number("min_angle", min_angle, 0), check_number("min_distance", min_distance, 0)
    most = check_number("num_peaks", num_peaks, 0)
    if votes.size == 0:
        return votes.ravel(), theta[:0], rho[:0]
    k, r = find_peaks(votes, threshold, reach, _seam(theta, rho))
    count = int(min(most, len(k)))
    k, r = k[:count], r[:count]
    return votes[k, r], theta[k], rho[r]


def _check_axis(name: str, values: ArrayLike) -> NDArray[np.float64]:
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "uif" or not np.isfinite(array).all():
        raise ValueError(f"{name} must be a 1D array of finite numbers")
    return array.astype(np.float64, copy=False)


def _seam(theta: NDArray[np.float64], rho: NDArray[np.float64]) -> Seam:
    """Work out where the axes meet themselves; angles in no order never do."""
    steps = np.diff(theta)
    if steps.size == 0 or not ((steps > 0).all() or (steps < 0).all()) or rho[0] == rho[-1]:
        return Seam(_NEVER, 0)
    span = abs(float(theta[-1] - theta[0]))
    period = steps.size * math.pi / span
    mirror = -2 * rho[0] * (len(rho) - 1) / (rho[-1] - rho[0])
    return Seam(max(round(min(period, _NEVER)), 1), round(np.clip(mirror, -_NEVER, _NEVER)))
