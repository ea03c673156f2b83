"""Axial angles in degrees: a direction and its opposite are the same, so 179 and 1 are 2 apart.

A fibre angle runs counter-clockwise from +x as the picture is seen. Every function takes
numbers or arrays, and NaN gives NaN.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

__all__ = ["angle_from_theta", "difference", "mean", "median", "theta_from_angle", "wrap"]


def wrap(angle: ArrayLike) -> Any:
    """Return the same direction in [0, 180)."""
    # A tiny negative angle rounds to 180 in the first step.
    return np.mod(np.mod(angle, 180.0), 180.0)


def difference(angle: ArrayLike, reference: ArrayLike) -> Any:
    """Return the turn from `reference` to `angle`, in [-90, 90).

    >>> float(difference(1, 179))
    2.0
    """
    return wrap(np.add(angle, 90.0) - reference) - 90.0


def mean(angles: ArrayLike, weights: ArrayLike | None = None) -> float:
    """Return the mean direction, or NaN where the angles are none or cancel out."""
    doubled = np.exp(np.asarray(angles, np.float64) * (1j * np.pi / 90))
    total = float(doubled.size)
    if weights is not None:
        if np.shape(weights) != doubled.shape or np.any(np.less(weights, 0)):
            raise ValueError("weights must have the angles' shape, and none may be negative")
        doubled, total = doubled * weights, float(np.sum(np.asarray(weights, np.float64)))
    resultant = doubled.sum()
    if not abs(resultant) > 1e-12 * total:
        return float("nan")
    return float(wrap(np.degrees(np.angle(resultant)) / 2))


def median(angles: ArrayLike) -> float:
    """Return the direction whose summed distance to `angles` is least; NaN if there are none."""
    ordered = np.sort(wrap(np.asarray(angles, np.float64)), axis=None)
    n = ordered.size
    if n == 0 or np.isnan(ordered[-1]):
        return float("nan")
    # Cut the circle before each angle in turn: the cost of a cut is its upper half's sum less
    # its lower half's, and the cheapest cut's ordinary median is the axial one.
    unrolled = np.concatenate([ordered, ordered + 180.0])
    sums = np.concatenate([[0.0], np.cumsum(unrolled)])
    cuts, half = np.arange(n), n // 2
    cost = (sums[cuts + n] - sums[cuts + n - half]) - (sums[cuts + half] - sums[cuts])
    cut = int(np.argmin(cost))
    return float(wrap(np.median(unrolled[cut : cut + n])))


def angle_from_theta(theta: ArrayLike) -> Any:
    """Return the angle along a line, in degrees, from its Hough normal θ in radians."""
    return wrap(90.0 - np.degrees(theta))


def theta_from_angle(angle: ArrayLike) -> Any:
    """Return a line's Hough normal θ in [0, π) from the angle along it, in degrees."""
    return np.radians(wrap(np.subtract(90.0, angle)))
