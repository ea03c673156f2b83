"""The filters along one axis of a volume, and the voxels that a part of the result depends on.

The window is applied in three stages: a tent pools the gradients' products at nodes a few voxels
apart, a Gaussian blurs the nodes, and linear interpolation leads back to the voxels. Their
variances add up to σ². The nodes are fixed to the volume, so no result depends on the blocks.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .tensor import DIFFERENCE, REACH, SMOOTH, half_window

MIN_SIDE = 3
# The fourth-order compact difference, for an axis too short for the eighth-order one.
_SHORT = np.array([1, 4, 1]) / 6, np.array([-1, 0, 1]) / 2
# Voxels of the finest axis. Less lets the steps of a thresholded scan pull toward the axes.
_LEAST_SCALE = 1.0
_MOST_SCALE = 4.0  # more would wipe out the fibres of a stack whose slices lie far apart
_LEAST_TAP = 1e-6  # carries a direction to the border, however narrow the window


@dataclass(frozen=True, eq=False)
class Axis:
    """An axis's length, and the middle and one side of each of its filters."""

    length: int
    smooth: NDArray[np.float32]
    difference: NDArray[np.float32]
    tent: NDArray[np.float32]
    window: NDArray[np.float32]

    @property
    def step(self) -> int:
        """Voxels from node to node."""
        return len(self.tent)

    @property
    def radius(self) -> int:
        """How many nodes the window reaches."""
        return len(self.window) - 1

    def nodes_around(self, voxels: range) -> range:
        """Return the nodes between which these voxels are interpolated."""
        return range(voxels.start // self.step, (voxels.stop - 1) // self.step + 2)

    def nodes_under(self, voxels: range) -> range:
        """Return the nodes that the windows of these voxels cover, beyond the volume too."""
        around = self.nodes_around(voxels)
        return range(around.start - self.radius, around.stop + self.radius)

    def voxels_under(self, nodes: range) -> range:
        """Return the voxels that are pooled at these nodes, beyond the volume too."""
        reach = self.step - 1 + len(self.smooth) - 1
        return range(nodes.start * self.step - reach, (nodes.stop - 1) * self.step + reach + 1)


def overlap(one: range, other: range) -> range:
    """Return what two ranges have in common."""
    return range(max(one.start, other.start), min(one.stop, other.stop))


def plan_axes(shape: tuple[int, ...], sigma: float, spacing: NDArray[Any]) -> tuple[Axis, ...]:
    """Return the filters of each axis. `spacing` is 1 on the finest."""
    # White noise must add the same to the slope along every axis, or it would pull the direction
    # toward the coarsest. So the finer axes are smoothed to its scale.
    scale = np.clip(_scale(SMOOTH, DIFFERENCE) * spacing.max(), _LEAST_SCALE, _MOST_SCALE)
    return tuple(
        _plan_axis(length, sigma / size, scale / size, size)
        for length, size in zip(shape, spacing, strict=True)
    )


@lru_cache(maxsize=16)
def _plan_axis(length: int, sigma: float, scale: float, size: float) -> Axis:
    smooth, difference = _gradient_filters(length, scale)
    reach = len(smooth) // 2
    step = 1 if sigma < 2 else max(int(sigma / 2), 2)
    tent = (step - np.arange(step)) / step**2
    rest = math.sqrt(sigma**2 - (step**2 - 1) / 3) / step
    to_border = math.ceil(reach / step)
    window = half_window(rest, max(math.ceil(min(3 * rest, length / step)), to_border))
    window[: to_border + 1] = np.maximum(window[: to_border + 1], _LEAST_TAP)
    halves = smooth[reach:], difference[reach:] / size, tent, window
    return Axis(length, *(half.astype(np.float32) for half in halves))


def _gradient_filters(length: int, scale: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the plane's two filters under one blur, which leaves a wave's direction as it is."""
    room = (length - 1) // 2 - REACH
    if room < 0:
        return _SHORT
    missing = math.sqrt(max(scale**2 - _scale(SMOOTH, DIFFERENCE) ** 2, 0))
    radius = min(max(round(2.2 * missing), 1), room) if missing > 0.01 else 0

    def blurred(width: float) -> tuple[NDArray[Any], NDArray[Any]]:
        half = half_window(width, radius)
        blur = np.r_[half[:0:-1], half]
        return np.convolve(SMOOTH, blur), np.convolve(DIFFERENCE, blur)

    widths = np.linspace(0.2, radius + 0.2, 24)
    scales = np.maximum.accumulate([_scale(*blurred(width)) for width in widths])
    return blurred(float(np.interp(scale, scales, widths)))


def _scale(smooth: NDArray[Any], difference: NDArray[Any]) -> float:
    """Return the σ of the Gaussian whose slope takes up as much white noise."""
    return math.sqrt(float(smooth @ smooth) / float(difference @ difference) / 2)
