"""Streaks at every scale: band-passed, of even contrast, and with shading and lines left out."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit._support.threads import parallel

from . import _bands
from ._bands import BLOCK, Floats

MIN_LEVEL_SIDE = 24
GRAIN = 100_000  # pixels that are worth a thread

_LINE_BLOCKS = 9  # a laser line or a gap, with its bloom, is narrower than this many blocks
_MONOTONE = 1.3, 1.9  # for the two finest levels, and for those where JPEG's noisy bands show
_BINOMIAL = np.array([0.25, 0.5, 0.25], np.float32)
_NO_MASK = np.zeros((0, 0), bool)


@dataclass(frozen=True)
class Level:
    """One octave of the picture, whose streaks are some 3 to 10 of its pixels apart."""

    streaks: NDArray[np.int8]
    transposed: NDArray[np.int8]
    mask: NDArray[np.bool_] | None
    pixels: int  # how many are valid


def build_levels(grey: Floats, mask: NDArray[np.bool_] | None) -> list[Level]:
    """Return the picture's octaves, each half the size of the one before."""
    levels: list[Level] = []
    leak = np.zeros((1, 1), np.float32)
    while True:
        level, grey, leak = _build_level(grey, mask, leak, _MONOTONE[len(levels) >= 2])
        levels.append(level)
        if min(grey.shape) < MIN_LEVEL_SIDE:
            return levels
        if mask is not None:
            mask = np.ascontiguousarray(mask[::2, ::2])


def _build_level(
    grey: Floats, mask: NDArray[np.bool_] | None, leak: NDArray[Any], monotone: float
) -> tuple[Level, Floats, NDArray[Any]]:
    """Return a level, the half-size picture, and the contrast that may leak into that."""
    height, width = grey.shape
    rows, columns = -(-height // BLOCK), -(-width // BLOCK)
    grain = 1 + GRAIN // (BLOCK * width)
    if mask is not None:
        grey = grey.copy()
        _bands.fill_rim(grey, mask, cv2.dilate(mask.view(np.uint8), _square(5)))
    valid = _NO_MASK if mask is None else mask

    lower = np.empty(((height + 1) // 2, (width + 1) // 2), np.float32)
    band = np.empty((height, width), np.float32)
    sums = np.empty((4, rows, columns), np.float32)
    parallel(lambda a, b: _bands.split(grey, valid, band, lower, sums, a, b), rows, grain)
    means = _local_means(sums)
    # An opening of the contrast removes what is narrow, and keeps a whole ply that is strong.
    usual = cv2.morphologyEx(np.fmin(means[0], 1e30), cv2.MORPH_OPEN, _square(_LINE_BLOCKS))

    lines = np.empty((height, width), np.uint8)
    parallel(lambda a, b: _bands.flag(band, usual, lines, a, b), rows, grain)
    cv2.dilate(lines, _square(3), dst=lines)
    parallel(lambda a, b: _bands.cut(band, lines, sums, a, b), rows, grain)
    (kept,) = _local_means(sums[:2])

    leak = cv2.resize(leak, (columns, rows), interpolation=cv2.INTER_LINEAR)
    gain = _bands.gains(means, kept, usual, _bands.slopes(means[1]), leak, monotone)
    streaks = lines.view(np.int8)  # the flags have served
    parallel(lambda a, b: _bands.amplify(band, gain, streaks, a, b), rows, grain)
    transposed: NDArray[Any] = cv2.transpose(streaks)
    pixels = grey.size if mask is None else int(np.count_nonzero(mask))
    return Level(streaks, transposed, mask, pixels), lower, leak


def _local_means(sums: Floats) -> Floats:
    """Smooth the sums, and divide them by the first, the pixels: NaN where there are none."""
    for plane in sums:
        cv2.sepFilter2D(plane, -1, _BINOMIAL, _BINOMIAL, dst=plane)
    with np.errstate(invalid="ignore"):
        return sums[1:] / sums[0]


def _square(side: int) -> NDArray[np.uint8]:
    return np.ones((side, side), np.uint8)
