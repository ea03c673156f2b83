"""The body behind an outline: the union of the spheres whose great circles fit inside it.

That is exact for a sphere, a prolate spheroid and any other body that is round in section, however
its axis bends in the picture's plane.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit._support.jit import kernel

from .._paper.colour import Bytes

SAMPLES = 10_000  # at the least, where a tuber has so many pixels: its radius is then good to 1 %
HEIGHTS = 600  # places at which the body's height is taken
STEEP = 0.95  # where depth rises faster, a sphere lies all but within the next
BEYOND = 0.15  # samples from the outline to the nearest one outside it, on average


class Solid(NamedTuple):
    """Sizes are in pixels."""

    thickness: float  #: the largest sphere's diameter
    volume: float
    step: int  #: pixels between the samples of `depth`
    depth: NDArray[np.float32]  #: their distances from the outline, in steps; holes are filled


def solid_of(inside: Bytes, area: int) -> Solid:
    """Measure the body of one tuber, from its mask of `area` pixels."""
    step = max(math.isqrt(area // SAMPLES), 1)
    if not inside[::step, ::step].any():
        step = 1
    small = cv2.copyMakeBorder(inside[::step, ::step], 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    outlines, _ = cv2.findContours(small, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(small, outlines, -1, 1, cv2.FILLED)
    distances = cv2.distanceTransform(small, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # OpenCV's last digit varies from call to call, but the squares are whole numbers.
    distances = np.sqrt(np.rint(distances[1:-1, 1:-1] ** 2))
    depth = np.maximum(distances - np.float32(BEYOND), 0)
    count = cv2.countNonZero(small)
    height = _mean_height(depth, max(math.isqrt(count // HEIGHTS), 1))
    return Solid(2 * float(distances.max()) * step, height * count * step**3, step, depth)


@kernel(inline="always")
def _is_ridge(depth: NDArray[np.float32], y: int, x: int) -> bool:
    if not (0 < y < depth.shape[0] - 1 and 0 < x < depth.shape[1] - 1):
        return True
    rise = (depth[y + 1, x] - depth[y - 1, x]) ** 2 + (depth[y, x + 1] - depth[y, x - 1]) ** 2
    return bool(rise < (2 * STEEP) ** 2)


@kernel(fastmath=True)
def _mean_height(depth: NDArray[np.float32], stride: int) -> float:
    """Half the height at p is the root of max(depth(q)² − |p − q|²), which splits by axis."""
    rows, columns = depth.shape
    places = np.arange(0, columns, stride).astype(np.float32)
    across = np.zeros((rows, len(places)), np.float32)
    for y in range(rows):
        for x in range(columns):
            if depth[y, x] > 0 and _is_ridge(depth, y, x):
                square, here = depth[y, x] ** 2, np.float32(x)
                for i in range(len(places)):
                    across[y, i] = max(across[y, i], square - (places[i] - here) ** 2)
    total, count = 0.0, 0
    for y in range(0, rows, stride):
        squares = np.zeros(len(places), np.float32)
        for other in range(rows):
            for i in range(len(places)):
                squares[i] = max(squares[i], across[other, i] - np.float32((y - other) ** 2))
        for i in range(len(places)):
            if depth[y, i * stride] > 0:
                total, count = total + 2 * np.sqrt(squares[i]), count + 1
    return total / max(count, 1)
