"""The Hough layer: how strongly each window of a band shows each direction, at three scales."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from houghkit._support import layers
from houghkit._support.layers import BINS, POINTS, STEP, WINDOW, Fixed, Floats
from houghkit._support.threads import parallel

from .pyramid import Band

_SCALES = (4, 8, 13)  # cycles a window, at which the three ranges of frequency peak
_LOWEST, _HIGHEST = 1.5, 15.5
_STEPS = 2048  # of the sines, from 0 to 1
FEATURES = len(_SCALES) * BINS
GRAIN = 100  # windows that are worth a thread


def hough_features(band: Band) -> Fixed:
    """Return (rows, columns, FEATURES) in fixed point; the columns of windows come in fours."""
    rows, columns = -(-len(band) // STEP), -(-band.shape[1] // (STEP * POINTS)) * POINTS
    features = np.empty((rows, columns, FEATURES), np.int16)
    tables = _tables()
    parallel(
        lambda a, b: layers.local_hough(band, *tables, features, a, b), rows, 1 + GRAIN // columns
    )
    return features


@cache
def _tables() -> tuple[Fixed, np.float32, NDArray[np.uint32], Floats]:
    place, cycles = np.arange(WINDOW) + 0.5, np.arange(WINDOW // 2)
    phase = 2 * np.pi / WINDOW * np.outer(cycles, place)
    fourier = np.vstack([np.cos(phase), np.sin(phase)]) * np.sin(np.pi * place / WINDOW)

    sign, down, right = np.meshgrid([1, -1], cycles, cycles, indexing="ij")
    radius = np.hypot(down, right).reshape(-1, 1)
    off = np.arctan2(sign * right, down).reshape(-1, 1) - np.arange(BINS) * np.pi / BINS
    # A ray is two frequencies wide, or two directions where that is more.
    ray: NDArray[Any] = 1 - np.abs(np.sin(off)) * np.minimum(radius, BINS / np.pi)
    ray = ray.clip(0) * ((radius > _LOWEST) & (radius < _HIGHEST))
    ray[(down * right == 0).ravel()] /= 2  # the axes stand in both signs
    shares = np.hstack([ray * np.interp(radius, _SCALES, peak) for peak in np.eye(len(_SCALES))])
    shares /= shares.sum(axis=0)
    rays = np.argwhere(shares > 1e-6)
    waves, unit = np.rint(fourier * _STEPS).astype(np.int16), np.float32(1 / _STEPS / 512**0.5)
    return waves, unit, rays.astype(np.uint32, order="C"), shares[*rays.T].astype(np.float32)
