"""The estimator that scores an angle by the power spectrum along the direction across it."""

from functools import lru_cache, partial
from typing import Any

import cv2
import numpy as np
import scipy.fft
from numpy.typing import NDArray

from houghkit import angles

from .._orientation import Orientation, Within
from .profile import bands, conclude_from_profiles
from .scales import Picture, measure

_PADDING = 2  # samples the power spectrum in full, so that peaks do not snap to its lattice
_RING = 4  # cycles a tile between rings: enough for them to be nearly independent
_MAX_RINGS = 16
_WHITENING = 1.0  # times the strongest ring: what is added to each ring before dividing by it
_BLUR = 0.7  # pixels; the finest rings hold mostly noise


def fft(grey: Picture, mask: NDArray[np.bool_] | None, within: Within) -> Orientation:
    """Find the angle across which the spectrum of the picture's detail has the most power."""
    return measure(grey, mask, _score, partial(conclude_from_profiles, within))


def _score(detail: Picture, window: Picture, _: bool) -> NDArray[Any]:
    shape, columns, rows, weights = _rays(detail.shape)
    # Across first, while the rows of padding need no transform.
    half = scipy.fft.fft(scipy.fft.rfft(detail * window, shape[1]), shape[0], axis=0)
    rays = cv2.remap(np.abs(half), columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    # Squaring after the sum counts a ridge, which long fibres give, above a regular pattern's dots.
    rings = np.einsum("br,kr->bk", weights, rays).astype(np.float64) ** 2
    rings = 2 * rings[:, ::2] + rings[:, 1::2] + np.roll(rings[:, 1::2], 1, axis=1)
    # Evening the rings out keeps a few strong, coarse waves from outvoting the fine fibres.
    level = rings.mean(axis=1, keepdims=True)
    strongest = max(level.max(), 1e-300)
    return rings * (strongest / (level + _WHITENING * strongest))


@lru_cache(maxsize=16)
def _rays(tile: tuple[int, int]) -> tuple[tuple[int, int], Picture, Picture, Picture]:
    """Return the padded shape, where a ray for each half degree samples it, and rings' weights."""
    height, width = (scipy.fft.next_fast_len(_PADDING * side, real=True) for side in tile)
    # The corners of the spectrum, beyond half a cycle a pixel, would favour the diagonals.
    radii = np.linspace(0, 0.5, max(tile) * 3 // 4, endpoint=False)
    theta = angles.theta_from_angle(np.arange(360) / 2)[:, None]
    theta[theta > np.pi / 2] -= np.pi  # into the half that a real transform keeps
    columns, rows = width * radii * np.cos(theta), height * radii * np.sin(theta)
    count = int(np.clip(min(tile) // (2 * _RING), 2, _MAX_RINGS))
    weights = bands(2 * radii, count) * np.exp(-2 * (np.pi * _BLUR * radii) ** 2, dtype=np.float32)
    return (height, width), columns.astype(np.float32), (rows % height).astype(np.float32), weights
