"""Filling in what a mask leaves out, so that its rim shows in no band."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit._support.jit import kernel
from houghkit._support.threads import parallel

Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

_GRAIN = 300_000  # pixels that are worth a thread


def inpainted(grey: Floats, mask: Mask) -> tuple[Floats, list[NDArray[Any]]]:
    """Fill what is masked out smoothly, by push and pull. Return also each octave's cover."""
    mask, grain = np.ascontiguousarray(mask), 1 + _GRAIN // grey.shape[1]
    down, across = _shading(grey, mask)
    total, cover = np.zeros((2, *(-(-side // 2) for side in grey.shape)), np.float32)
    parallel(lambda a, b: _push(grey, mask, down, across, total, cover, a, b), len(total), grain)
    sums, covers = [total], [cover]
    while covers[-1].size > 1:
        for octaves in sums, covers:
            finer = octaves[-1]
            even = cv2.copyMakeBorder(finer, 0, len(finer) % 2, 0, finer.shape[1] % 2, 0, value=0)
            octaves.append(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    filled = sums.pop() / covers[-1]
    for total, cover in zip(sums[::-1], covers[-2::-1], strict=True):
        wide = np.empty_like(total)
        _pull(filled, total, cover, wide)
        filled = wide
    whole = np.empty_like(grey)
    parallel(lambda a, b: _fill(filled, grey, mask, down, across, whole, a, b), len(grey), grain)
    return whole, [mask, *covers]


def _shading(grey: Floats, mask: Mask) -> tuple[np.float32, np.float32]:
    """Return the slopes down and across under the mask: were they not kept, its rim would show."""
    step = 1 + int(grey.size**0.5) // 48
    y, x = (step * index for index in np.nonzero(mask[::step, ::step]))
    slopes: NDArray[Any] = np.zeros(3)
    if len(y) > 16:
        terms = np.column_stack([y, x, np.ones(len(y))])
        slopes = np.linalg.lstsq(terms, grey[y, x].astype(float))[0]
    return np.float32(slopes[0]), np.float32(slopes[1])


@kernel
def _push(
    grey: Floats,
    mask: Mask,
    down: np.float32,
    across: np.float32,
    total: Floats,
    cover: Floats,
    start: int,
    stop: int,
) -> None:
    """Average what counts, less the shading, and the mask itself, over 2 × 2 pixels."""
    height, width = grey.shape
    known, counts = np.zeros((2, width + 1), np.float32)
    for y in range(2 * start, min(2 * stop, height)):
        for x in range(width):
            counts[x] = np.float32(0.25) * np.float32(mask[y, x])
            known[x] = (grey[y, x] - down * np.float32(y) - across * np.float32(x)) * counts[x]
        sums, shares = total[y // 2], cover[y // 2]
        for x in range(sums.size):
            sums[x] += known[2 * x] + known[2 * x + 1]
            shares[x] += counts[2 * x] + counts[2 * x + 1]


@kernel
def _pull(coarser: Floats, total: Floats, cover: Floats, out: Floats) -> None:
    """Make up what a pixel lacks from the coarser octave; a quarter known is enough."""
    wide = np.empty(2 * coarser.shape[1], np.float32)
    for y in range(len(out)):
        _enlarge(coarser, y, wide)
        for x in range(out.shape[1]):
            known = max(cover[y, x], np.float32(0.25))
            out[y, x] = (total[y, x] - wide[x] * cover[y, x]) / known + wide[x]


@kernel
def _fill(
    half: Floats,
    grey: Floats,
    mask: Mask,
    down: np.float32,
    across: np.float32,
    out: Floats,
    start: int,
    stop: int,
) -> None:
    wide = np.empty(2 * half.shape[1], np.float32)
    for y in range(start, stop):
        _enlarge(half, y, wide)
        for x in range(out.shape[1]):
            guess = wide[x] + down * np.float32(y) + across * np.float32(x)
            out[y, x] = grey[y, x] if mask[y, x] else guess


@kernel
def _enlarge(half: Floats, y: int, out: Floats) -> None:
    """Interpolate the row `y` of a picture of twice the size."""
    near, far = half[y // 2], half[min(max(y // 2 + 2 * (y % 2) - 1, 0), len(half) - 1)]
    row, quarter = np.empty(near.size + 2, np.float32), np.float32(0.25)
    for x in range(near.size):
        row[x + 1] = near[x] + quarter * (far[x] - near[x])
    row[0], row[-1] = row[1], row[-2]
    for x in range(near.size):
        out[2 * x] = row[x + 1] + quarter * (row[x] - row[x + 1])
        out[2 * x + 1] = row[x + 1] + quarter * (row[x + 2] - row[x + 1])
