"""scikit-image's straight-line Hough transforms.

The origin is the top left pixel, the accumulator's axes are (ρ, θ), and halves round away from
zero.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._grid import check_bins, check_votes
from .._peaks import Seam, check_number, find_peaks
from .._points import list_points, vote_points
from .._segments._search import search
from .._support.jit import kernel
from ..angles import difference
from ._checks import check_axis, check_image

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
    picture = check_image(image)
    height, width = picture.shape
    angles = _DEFAULT_THETA.copy() if theta is None else check_axis("theta", theta)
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
    theta, rho = check_axis("angles", angles), check_axis("dists", dists)
    votes = check_votes(hspace, (len(rho), len(theta)), "hspace").T
    reach = check_number("min_angle", min_angle, 0), check_number("min_distance", min_distance, 0)
    most = check_number("num_peaks", num_peaks, 0)
    if votes.size == 0:
        return votes.ravel(), theta[:0], rho[:0]
    k, r = find_peaks(votes, threshold, reach, _seam(theta, rho))
    count = int(min(most, len(k)))
    k, r = k[:count], r[:count]
    return votes[k, r], theta[k], rho[r]


def probabilistic_hough_line(
    image: ArrayLike,
    threshold: int = 10,
    line_length: int = 50,
    line_gap: int = 10,
    theta: ArrayLike | None = None,
    rng: Any = None,
) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """Find line segments, by the search of `houghkit.find_segments`.

    As in scikit-image, a line is one pixel wide: a thicker one gives several segments.

    Parameters
    ----------
    image : (H, W) array
        Every pixel that is not zero is an edge.
    threshold : int
        The fewest edge pixels on a segment's whole line, from border to border.
    line_length : int
        The least distance between a segment's ends, in rows or in columns.
    line_gap : int
        The most pixels in a row that a segment may lack.
    theta : (Θ,) array, optional
        Normals in radians. A segment is kept if over `line_length` it strays by no more than a
        pixel from one of them, or is within half a degree. By default all are kept.
    rng
        Ignored: nothing is random.

    Returns
    -------
    list of ((x0, y0), (x1, y1))
        Strongest first.

    Examples
    --------
    >>> probabilistic_hough_line(np.eye(80))
    [((0, 0), (79, 79))]
    """
    picture = check_image(image)
    fewest = check_number("threshold", threshold)
    length, gap = check_number("line_length", line_length, 0), check_number("line_gap", line_gap, 0)
    normals = None if theta is None else check_axis("theta", theta)
    if picture.size == 0 or (normals is not None and normals.size == 0):
        return []
    flags = np.ascontiguousarray(picture != 0)
    ends, votes = search(flags, length, gap, thick=False)
    pixels = np.rint(ends).astype(np.int64)
    kept = np.abs(pixels[:, 1] - pixels[:, 0]).max(axis=1) >= max(length, 1)
    if normals is not None:
        tolerance = max(math.degrees(math.atan2(1, length)), 0.5)
        kept &= _turn_to_nearest(ends, normals) <= tolerance
    weak = kept & (votes < fewest)
    kept[weak] = _reach_threshold(flags, ends[weak], fewest)
    return [((x0, y0), (x1, y1)) for x0, y0, x1, y1 in pixels[kept].reshape(-1, 4).tolist()]


def _turn_to_nearest(ends: NDArray[np.float64], theta: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the degrees between each segment's normal and the nearest of `theta`."""
    dx, dy = (ends[:, 1] - ends[:, 0]).T
    own, allowed = np.degrees(np.arctan2(dx, -dy)) % 180, np.sort(np.degrees(theta) % 180)
    above = np.searchsorted(allowed, own)
    return np.abs(difference(allowed.take([above - 1, above], mode="wrap"), own)).min(axis=0)


@kernel
def _reach_threshold(flags: Any, ends: Any, threshold: float) -> Any:
    """Tell for each segment whether its whole line meets `threshold` edge pixels."""
    reached = np.zeros(len(ends), np.bool_)
    for i in range(len(ends)):
        x, y = ends[i, 0, 0], ends[i, 0, 1]
        dx, dy = ends[i, 1, 0] - x, ends[i, 1, 1] - y
        longer, count = max(abs(dx), abs(dy)), 0
        for step, sign in ((0, 1), (-1, -1)):
            while count < threshold:
                row, column = round(y + step * dy / longer), round(x + step * dx / longer)
                if not (0 <= row < flags.shape[0] and 0 <= column < flags.shape[1]):
                    break
                count, step = count + flags[row, column], step + sign
        reached[i] = count >= threshold
    return reached


def _seam(theta: NDArray[np.float64], rho: NDArray[np.float64]) -> Seam:
    """Work out where the axes meet themselves; angles in no order never do."""
    steps = np.diff(theta)
    if steps.size == 0 or not ((steps > 0).all() or (steps < 0).all()) or rho[0] == rho[-1]:
        return Seam(_NEVER, 0)
    span = abs(float(theta[-1] - theta[0]))
    period = steps.size * math.pi / span
    mirror = -2 * rho[0] * (len(rho) - 1) / (rho[-1] - rho[0])
    return Seam(max(round(min(period, _NEVER)), 1), round(np.clip(mirror, -_NEVER, _NEVER)))
