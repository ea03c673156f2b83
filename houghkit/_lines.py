"""From votes to lines that can be drawn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._grid import Grid, check_grid, check_votes
from ._peaks import Seam, check_number, find_peaks
from .angles import angle_from_theta

_SLACK = 1e-9  # so that a whole number of bins survives its conversion from degrees or pixels


@dataclass(frozen=True, eq=False)
class Lines:
    """Straight lines, strongest first. ``len`` counts them; an index, slice or mask selects some.

    Attributes
    ----------
    votes : (N,) array
        The value of each line's bin.
    theta : (N,) array
        The normals, in radians in [0, π).
    rho : (N,) array
        Signed distances in pixels from the pixel ``(H // 2, W // 2)``.
    endpoints : (N, 2, 2) array
        The two ``(x, y)`` points, as column and row, where each line leaves the picture.
    """

    votes: NDArray[Any]
    theta: NDArray[np.float64]
    rho: NDArray[np.float64]
    endpoints: NDArray[np.float64]

    @property
    def angle(self) -> NDArray[np.float64]:
        """(N,) degrees in [0, 180) along the lines, counter-clockwise from +x as seen."""
        return angle_from_theta(self.theta)

    def __len__(self) -> int:
        return len(self.votes)

    def __getitem__(self, index: Any) -> "Lines":
        return Lines(self.votes[index], self.theta[index], self.rho[index], self.endpoints[index])


def find_lines(
    votes: ArrayLike,
    grid: Grid,
    *,
    threshold: float | None = None,
    min_distance: float = 9.0,
    min_angle: float = 10.0,
    max_lines: int | None = None,
) -> Lines:
    """Find the lines at the peaks of a Hough transform.

    Parameters
    ----------
    votes : (Θ, R) array
        From `hough`.
    grid : Grid
        The grid of `votes`: ``Grid(image.shape[:2])`` if `hough` was given none.
    threshold : float, optional
        A line has more votes than this. The default, half the maximum, drops a line that is
        under half as long as the longest.
    min_distance, min_angle : float
        In pixels and degrees. A line within both of a stronger one is dropped, also across the
        seam at θ = π.
    max_lines : int, optional
        Keep only so many of the strongest.

    Returns
    -------
    Lines

    Examples
    --------
    >>> from houghkit import hough
    >>> lines = find_lines(hough(np.eye(50)), Grid((50, 50)))
    >>> lines.angle, lines.endpoints.round().tolist()
    (array([135.]), [[[0.0, 0.0], [49.0, 49.0]]])
    """
    check_grid(grid)
    array = check_votes(votes, (grid.n_angles, grid.n_rho))
    rows = check_number("min_angle", min_angle, 0) * grid.n_angles / 180 + _SLACK
    columns = check_number("min_distance", min_distance, 0) / grid.rho_step + _SLACK
    seam = Seam(grid.n_angles, grid.n_rho // 2 * 2)
    # A short line ties at several angles, and its ρ drifts from each to the next.
    k, r = find_peaks(array, threshold, (rows, columns), seam, link=(rows / 2, columns))
    if max_lines is not None:
        count = int(min(check_number("max_lines", max_lines, 0), len(k)))
        k, r = k[:count], r[:count]
    theta, rho = grid.theta[k], grid.rho[r]
    return Lines(array[k, r], theta, rho, _endpoints(theta, rho, grid))


def _endpoints(
    theta: NDArray[np.float64], rho: NDArray[np.float64], grid: Grid
) -> NDArray[np.float64]:
    """Clip lines to the box of pixel centres; one that misses it lands on its nearest part."""
    normal = np.stack([np.cos(theta), np.sin(theta)], axis=-1)
    along = normal[:, ::-1] * [1, -1]
    foot = grid.origin[::-1] + rho[:, None] * normal
    corner = np.array(grid.shape[::-1]) - 1.0
    parallel = np.abs(along) < _SLACK
    crossings = np.stack([-foot, corner - foot]) / np.where(parallel, 1, along)
    enter = np.where(parallel, -np.inf, crossings.min(axis=0)).max(axis=-1)
    leave = np.where(parallel, np.inf, crossings.max(axis=0)).min(axis=-1)
    ends = foot[:, None] + np.stack([enter, leave], axis=-1)[..., None] * along[:, None]
    return np.clip(ends, 0, corner)
