"""The estimator that takes the direction in which the picture changes least."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from houghkit import angles

from .._field.tensor import gradient
from .._orientation import Orientation, Within
from .scales import Picture, measure, pool

_BLOCK = 10  # pixels at least, in a part of the evidence: more than detail stays correlated
_MAX_BLOCKS = 6  # along a tile's side
_FALSE_ALARMS = 1e-4
_MIN_COHERENCE = 0.02  # resampling or compression alone can give nearly this much
_OVERLAP = 1.7  # long fibres cross many blocks, so these scatter less than their sum errs
_LEAST_ERROR = 0.05  # degrees, from the gradient's filters


def structure_tensor(grey: Picture, mask: NDArray[np.bool_] | None, within: Within) -> Orientation:
    """Find the main axis of the structure tensor of the picture's detail: there is only one."""
    return measure(grey, mask, _score, _conclude)


def _score(detail: Picture, window: Picture, _: bool) -> NDArray[Any]:
    """Return each block's tensor: cosine and sine of twice the fibre angle, and energy."""
    gx, gy = (slope * window for slope in gradient(detail))
    rows, columns = map(_block_starts, detail.shape)
    xx, yy, xy = (
        np.add.reduceat(np.add.reduceat(product, columns, axis=1), rows, dtype=np.float64).ravel()
        for product in (gx * gx, gy * gy, gx * gy)
    )
    return np.stack([yy - xx, 2 * xy, xx + yy], axis=1)


def _block_starts(side: int) -> list[int]:
    count = min(max(side // _BLOCK, 2), _MAX_BLOCKS)
    return [side * block // count for block in range(count)]


def _conclude(parts: NDArray[Any]) -> Orientation:
    cos, sin, energy = pool(parts).T
    if not energy.sum() > 0:
        return Orientation.none()
    shares, tensors = energy / energy.sum(), (cos + 1j * sin) / energy.sum()
    mean = complex(tensors.sum())
    coherence, doubled = min(abs(mean), 1.0), math.atan2(mean.imag, mean.real)
    profile = (1 + coherence * np.cos(np.radians(2 * np.arange(180)) - doubled)) / (1 + coherence)
    # How far the mean would move without each block, along itself and across.
    moves = (tensors - shares * mean) / np.maximum(1 - shares, 1e-9) * np.exp(-1j * doubled)
    along, across = (moves.real**2).sum(), (moves.imag**2).sum()
    freedom = float(1 / (shares**2).sum() - 1)
    if coherence < _MIN_COHERENCE or freedom < 1:
        return Orientation.none(profile)
    # The tail of Fisher's F with 2 and 2·freedom degrees of freedom.
    ratio = coherence**2 / max(_OVERLAP**2 * (along + across), 1e-30)
    surprise = freedom * math.log1p(ratio / freedom) / -math.log(_FALSE_ALARMS)
    if surprise < 1:
        return Orientation.none(profile)
    uncertainty = math.hypot(
        math.degrees(_OVERLAP * math.sqrt(across) / coherence) / 2, _LEAST_ERROR
    )
    confidence = 2 * coherence / (1 + coherence) * min(surprise / 2, 1)
    angle = float(angles.wrap(math.degrees(doubled) / 2))
    return Orientation(angle, uncertainty, confidence, profile)
