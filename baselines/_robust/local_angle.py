"""Each cell's fine angle: the drift between two short strips, laid along its coarse direction."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit._support.jit import kernel
from houghkit._support.threads import parallel

from .pyramid import Band, Floats, Pyramid

_CELL = 8  # pixels of a band between the places that are measured, and lines in a strip
_APART, _SAMPLES, _SPACING = 14.0, 6, 1.5  # pixels between the strips; their points and spacing
_OCTAVES = 4
_PRIOR = 0.02  # the weight of the coarse direction; a clear cell's own is about 1
_OUTLYING = 1.5  # times the usual power, at which a cell counts half
_BRIGHT = 1.7  # times its neighbours' contrast, at which a cell and those beside it count half
_GRAIN = 500  # cells that are worth a thread


def local_vectors(pyramid: Pyramid, angle: Floats, weights: Floats) -> NDArray[np.complex64]:
    """Return for each cell of 8 pixels a vector at twice its fine angle, as long as it is precise.

    Single vectors are noisy. Half the argument of a sum over some cells is their angle.
    """
    # The bands level a bright line off, so it is told by the picture's own contrast.
    contrast = pyramid.contrast(0)
    excess = contrast / (_BRIGHT * cv2.medianBlur(contrast, 5) + 1e-20)
    weights = weights / (1 + np.minimum(cv2.dilate(excess, np.ones((3, 3), np.uint8)), 2) ** 8)
    coarse = (weights * np.exp(2j * np.radians(angle))).astype(np.complex64)
    # The drift is linear in the turn only for small ones, so a second pass follows the first.
    return _refined(pyramid, _refined(pyramid, coarse, weights), weights)


def _refined(pyramid: Pyramid, start: NDArray[Any], weights: Floats) -> NDArray[np.complex64]:
    planes: NDArray[Any] = cv2.blur(start.view(np.float32).reshape(*start.shape, 2), (5, 5))
    total = _PRIOR * weights * np.exp(1j * np.arctan2(planes[..., 1], planes[..., 0]))
    for level in range(min(len(pyramid), _OCTAVES)):
        band, size = pyramid.band(level), 2**level
        steering: NDArray[Any] = planes[size // 2 :: size, size // 2 :: size]
        steering = np.ascontiguousarray(steering).view(np.complex64)[..., 0]
        chosen = np.ascontiguousarray(weights[size // 2 :: size, size // 2 :: size])
        vectors = _measure(band, steering, chosen).repeat(size, 0).repeat(size, 1) / size**2
        rows, columns = np.minimum(vectors.shape, start.shape)
        total[:rows, :columns] += vectors[:rows, :columns] * (weights[:rows, :columns] > 0)
    return np.asarray(total, np.complex64)


def _measure(band: Band, steering: NDArray[np.complex64], weights: Floats) -> NDArray[Any]:
    turn = np.angle(steering) / 2
    moments = np.zeros((4, *turn.shape), np.float32)
    grain = 1 + int(_GRAIN * len(turn) / (np.count_nonzero(weights) + 1))
    parallel(lambda a, b: _compare(band, turn, weights, moments, a, b), len(turn), grain)
    # A line that the map has missed is stronger than the streaks around it.
    strengths = moments[3] / np.maximum(weights, 1e-9)
    moments /= 1 + (strengths * (weights.sum() / (_OUTLYING * moments[3].sum() + 1e-9))) ** 4
    level, sides, _, squares = moments.sum(axis=(1, 2), dtype=np.float64).tolist()
    if level <= 0:
        return np.zeros_like(steering)
    # The correlation across lines is a cosine, whose frequency follows from three samples.
    frequency, coherence = math.acos(np.clip(sides / level, -0.8, 0.85)), min(level / squares, 0.9)
    precision = (frequency * coherence) ** 2 / (1 - coherence**2) * weights.sum() / level
    drift = moments[2] / (math.sin(frequency) * frequency * _APART)
    power = min(level / (weights.sum() * _CELL * _SAMPLES**2 * 100), 1)  # an alias has little
    return precision * power * (moments[0] + 2j * drift) * np.exp(2j * turn)


@kernel(fastmath=True)
def _compare(
    band: Band, turn: Floats, weights: Floats, moments: Floats, start: int, stop: int
) -> None:
    """Sum each cell's products of its two strips: in line, beside, in quadrature, and squared."""
    height, width = band.shape
    sums, smooth = np.empty((2, _CELL + 5), np.float32), np.empty((2, _CELL + 1), np.float32)
    for i in range(start, stop):
        for j in range(turn.shape[1]):
            if weights[i, j] <= 0:
                continue
            dx, dy = math.cos(turn[i, j]), -math.sin(turn[i, j])
            sums[:] = 0
            for side in range(2):
                for k in range(_SAMPLES):
                    along = (side - 0.5) * _APART + (k - (_SAMPLES - 1) / 2) * _SPACING
                    for u in range(_CELL + 5):
                        across = u - (_CELL + 4) / 2  # to the left, as the picture is seen
                        x = _CELL * j + 3.5 + along * dx + across * dy
                        y = _CELL * i + 3.5 + along * dy - across * dx
                        if 0 <= x < width - 1 and 0 <= y < height - 1:
                            p, q = np.uint64(y), np.uint64(x)
                            below, right = p + np.uint64(1), q + np.uint64(1)
                            upper = band[p, q] + (x - q) * (band[p, right] - band[p, q])
                            lower = band[below, q] + (x - q) * (band[below, right] - band[below, q])
                            sums[side, u] += upper + (y - p) * (lower - upper)
                for u in range(_CELL + 1):  # a band-pass across the lines
                    near, far = (
                        sums[side, u + 1] + sums[side, u + 3],
                        sums[side, u] + sums[side, u + 4],
                    )
                    smooth[side, u] = 0.375 * sums[side, u + 2] + 0.0625 * near - 0.25 * far
            for u in range(_CELL):
                a, next_a, b, next_b = (
                    smooth[0, u],
                    smooth[0, u + 1],
                    smooth[1, u],
                    smooth[1, u + 1],
                )
                moments[0, i, j] += weights[i, j] * (a * b + next_a * next_b) / 2
                moments[1, i, j] += weights[i, j] * (a * next_b + next_a * b) / 2
                moments[2, i, j] += weights[i, j] * (a * next_b - next_a * b) / 2
                moments[3, i, j] += weights[i, j] * (a * a + b * b) / 2
