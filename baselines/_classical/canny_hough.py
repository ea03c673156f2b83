"""The fibre paper's baseline: Canny's edges, Hough's lines, and the median of their angles."""

import math
from functools import lru_cache, partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit import Grid, angles, hough
from houghkit._support.jit import kernel
from houghkit._support.votes import SHIFT, Seam, find_peaks, list_points, vote_points

from .._field.tensor import gradient
from .._orientation import Orientation, Within, is_within
from .scales import Picture, measure

_BLUR = 0.8  # pixels, before the gradient
_HYSTERESIS = (0.8, 1.3)  # Canny's thresholds, in root mean square gradients
_GRADIENT_UNIT = 100  # that gradient as a 16-bit integer; a tile's largest then fits too
_MIN_WEIGHT = 0.15  # of the window, for a pixel to count
_MIN_SIGMAS = 2.5  # by which a line's votes exceed those of scattered edges
_REACH = (10, 2)  # degrees and pixels within which lines count as one
_MAX_LINES = 24  # from a tile, for each side of the fibres
_NEAR = 1.3  # pixels from a line, for an edge pixel to belong to it
_MAX_SLANT = 8.0  # degrees between a line and the edges on it
_MIN_ORDER = 0.3  # the lattice alone can align this share of the lines
_CHANCE = 6.0  # n lines in noise, which share their pixels, reach an order of nearly this / √n
_AGREED = 0.95  # an order that chance gives only to few lines
_FEW = 10
_WHOLE = 0.5  # lines that fill this share of their bins need not be many
_LEAST_ERROR = 0.06  # degrees, as edges lie on whole pixels

_grid = lru_cache(maxsize=16)(Grid)


def canny_hough(grey: Picture, mask: NDArray[np.bool_] | None, within: Within) -> Orientation:
    """Find the axial median of the angles of the straight lines among the picture's edges."""
    return measure(grey, mask, _find_lines, partial(_conclude, within), taper=0)


def _find_lines(detail: Picture, window: Picture, masked: bool) -> NDArray[Any]:
    """Return a row for each line: its angle, its slant to its own edges, whether it is whole."""
    inside = window > _MIN_WEIGHT if masked else _interior(window.shape)
    gx, gy = gradient(cv2.GaussianBlur(detail, (0, 0), _BLUR))
    gx, gy = gx * inside, gy * inside
    area = int(np.count_nonzero(inside))
    typical = math.hypot(cv2.norm(gx), cv2.norm(gy)) / math.sqrt(max(area, 1))
    if not typical > 1e-20:
        return np.empty((0, 3))
    dx, dy = ((slope * (_GRADIENT_UNIT / typical)).astype(np.int16) for slope in (gx, gy))
    low, high = (_GRADIENT_UNIT * level for level in _HYSTERESIS)
    edges = cv2.Canny(dx, dy, low, high, L2gradient=True) > 0
    x, y = list_points(edges)
    gx, gy = gx[y, x] / typical, gy[y, x] / typical
    grid = _grid(detail.shape)
    pixels = np.array(
        [x - grid.origin[1], y - grid.origin[0], gx * gx - gy * gy, 2 * gx * gy], np.float32
    )
    # The two sides of fibres vote apart: together they lie so close that they alias.
    normal = math.atan2(pixels[3].sum(), pixels[2].sum()) / 2
    rising = gx * math.cos(normal) + gy * math.sin(normal) > 0
    lengths = hough(inside, grid).astype(np.float32) if masked else _interior_lengths(grid)
    found = []
    for side in (rising, ~rising):
        points, votes = np.array([x[side], y[side]]), np.empty(lengths.shape)
        vote_points(points, np.ones(points.shape[1]), grid._rule, SHIFT, votes)
        found.append(_lines_among(votes, pixels.compress(side, axis=1), lengths, area, grid))
    return np.concatenate(found)


def _lines_among(
    votes: NDArray[Any], pixels: Picture, lengths: Picture, area: int, grid: Grid
) -> NDArray[Any]:
    # Raw counts favour long lines, and at 45° the bins that hold two diagonals of pixels. So
    # a line is judged by its excess over the same edges scattered at random.
    share = pixels.shape[1] / area
    expected = share * lengths
    sigmas = (votes.astype(np.float32) - expected) / np.sqrt((1 - share) * expected + 2)
    threshold = max(_MIN_SIGMAS, float(sigmas.max()) / 2)
    k, r = find_peaks(sigmas, threshold, _REACH, Seam(grid.n_angles, grid.n_rho - 1))
    k, r = k[:_MAX_LINES], r[:_MAX_LINES]
    theta, facing = _fit_lines(pixels, grid.theta[k], grid.rho[r])
    is_whole = (sigmas[k, r] > 2 * _MIN_SIGMAS) & (votes[k, r] > _WHOLE * lengths[k, r])
    slant = angles.difference(np.degrees(theta), np.degrees(facing))
    lines = np.stack([angles.angle_from_theta(theta), slant, is_whole], axis=1)
    return lines[np.abs(slant) < _MAX_SLANT]


@lru_cache(maxsize=16)
def _interior(shape: tuple[int, int]) -> NDArray[np.bool_]:
    """Leave out the rim, where the gradient sees a mirror image."""
    return np.pad(np.ones((shape[0] - 4, shape[1] - 4), bool), 2)


@lru_cache(maxsize=16)
def _interior_lengths(grid: Grid) -> Picture:
    return hough(_interior(grid.shape), grid).astype(np.float32)


@kernel(fastmath=True)
def _fit_lines(pixels: Any, theta: Any, rho: Any) -> tuple[Any, Any]:
    """Return each line's normal after a fit to the edge pixels near it, and their gradients'.

    `pixels` holds x, y, and the cosine and sine of twice the gradient's angle.
    """
    xs, ys, stretch, shear = pixels[0], pixels[1], pixels[2], pixels[3]
    fitted, facing = np.empty(len(theta)), np.empty(len(theta))
    for line in range(len(theta)):
        normal, distance = theta[line], np.float32(rho[line])
        for _ in range(3):
            cos, sin = np.float32(math.cos(normal)), np.float32(math.sin(normal))
            n = sum_t = sum_tt = sum_d = sum_td = sum_cos = sum_sin = np.float32(0)
            for i in range(len(xs)):
                t, d = ys[i] * cos - xs[i] * sin, xs[i] * cos + ys[i] * sin - distance
                near = np.float32(abs(d) < np.float32(_NEAR))
                n, sum_t, sum_d = n + near, sum_t + near * t, sum_d + near * d
                sum_tt, sum_td = sum_tt + near * t * t, sum_td + near * t * d
                sum_cos, sum_sin = sum_cos + near * stretch[i], sum_sin + near * shear[i]
            if n * sum_tt - sum_t * sum_t > n * n:
                slope = (n * sum_td - sum_t * sum_d) / (n * sum_tt - sum_t * sum_t)
                normal, distance = normal - slope, distance + (sum_d - slope * sum_t) / n
        fitted[line], facing[line] = normal, math.atan2(sum_sin, sum_cos) / 2
    return fitted, facing


def _conclude(within: Within, lines: NDArray[Any]) -> Orientation:
    lines = lines[is_within(lines[:, 0], within)]
    degrees, slants, is_whole = lines.T
    if len(lines) == 0:
        return Orientation.none()
    counts = np.bincount(np.rint(degrees).astype(np.intp) % 180, minlength=180)
    profile = counts / counts.max()
    median = angles.median(degrees)
    offsets = np.sort(angles.difference(degrees, median))
    order = float(np.cos(np.radians(2 * offsets)).mean())
    chance = min(max(_CHANCE / math.sqrt(len(lines)), _MIN_ORDER), _AGREED)
    if order < chance or (len(lines) < _FEW and is_whole.sum() < 2):
        return Orientation.none(profile)
    # A median errs by √n / 2 ranks. Lines come in pairs, the two sides of a fibre.
    reach = min(math.sqrt(2 / len(lines)), 0.5)
    low, high = np.interp([0.5 - reach, 0.5 + reach], np.linspace(0, 1, len(lines)), offsets)
    # Where the pixel lattice has pulled the lines, they slant to their edges.
    uncertainty = math.hypot((high - low) / 4, slants.mean() / 2, _LEAST_ERROR)
    return Orientation(median, uncertainty, order**2, profile)
