"""Estimators that score an angle by how much its Hough votes vary over ρ."""

from functools import lru_cache, partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit import Grid
from houghkit._support.votes import vote

from .._orientation import Orientation, Within
from .profile import bands, conclude_from_profiles
from .scales import TAPER, Picture, measure, plain_window

# Whole-pixel bins would favour the lattice's own directions; these are smoothed afterwards.
_RHO_STEP = 0.5
_RHO_FILTER = cv2.getGaussianKernel(9, 0.7 / _RHO_STEP, cv2.CV_32F).T
_BAND = 10  # pixels of |ρ| in a part of the evidence: more than detail stays correlated
_SHORT = 8  # pixels; shorter lines fade out of the normalized score
_BY_FIBRE_ANGLE = (90 - np.arange(180)) % 180


def hough(grey: Picture, mask: NDArray[np.bool_] | None, within: Within) -> Orientation:
    """Find the angle at which the sums of the picture's detail along lines vary most."""
    return measure(grey, mask, _score_sums, partial(conclude_from_profiles, within))


def normalized_hough(grey: Picture, mask: NDArray[np.bool_] | None, within: Within) -> Orientation:
    """Find the angle at which the means of the picture's detail along lines vary most."""
    return measure(grey, mask, _score_means, partial(conclude_from_profiles, within))


def _score_sums(detail: Picture, window: Picture, _: bool) -> NDArray[Any]:
    return _in_bands(_project(detail * window) ** 2)


def _score_means(detail: Picture, window: Picture, masked: bool) -> NDArray[Any]:
    weights = _line_weights(window) if masked else _plain_line_weights(window.shape)
    return _in_bands(_project(detail * window) ** 2 * weights)


def _line_weights(window: Picture) -> Picture:
    """Divide each squared sum by its line's length, scaled so that noise favours no angle."""
    weights = 1 / (_project(window) / _RHO_STEP + _SHORT)
    noise = _project(window**2)
    return weights * (noise[0].sum() / np.maximum((noise * weights).sum(1, keepdims=True), 1e-30))


@lru_cache(maxsize=8)
def _plain_line_weights(shape: tuple[int, int]) -> Picture:
    return _line_weights(plain_window(shape, TAPER))


@lru_cache(maxsize=16)
def _grid(shape: tuple[int, int]) -> Grid:
    return Grid(shape, rho_step=_RHO_STEP)


def _project(tile: Picture) -> Picture:
    grid = _grid(tile.shape)
    votes = vote(tile, grid._rule, grid.n_rho)
    smooth = cv2.filter2D(votes, -1, _RHO_FILTER, borderType=cv2.BORDER_CONSTANT)
    return np.ascontiguousarray(smooth[:, grid.n_rho // 2 % 2 :: 2])  # whole pixels again


def _in_bands(energy: Picture) -> NDArray[Any]:
    """Sum (Θ, R) energies into (bands, 180) profiles."""
    return np.einsum("br,kr->bk", _bands(energy.shape[1]), energy)[:, _BY_FIBRE_ANGLE]


@lru_cache(maxsize=16)
def _bands(n_rho: int) -> Picture:
    """Share the bins out by |ρ|, which does not mind the seam."""
    count = max(round(n_rho / 2 / _BAND), 2)
    return bands(np.abs(np.linspace(-1, 1, n_rho)), count)
