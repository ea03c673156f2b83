"""The scale at which a picture's fibres are measured, and the grid of windows on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from baselines import Orientation

from .spectra import (
    BLOCK,
    Floats,
    Indices,
    Mask,
    angles_near,
    find_peaks,
    peak_sigma,
    window_spectra,
)

# A window's side: small beside a patch of the picture, yet wide enough for several fibres.
SMALL_SIDE, SIDE = 32, 48
SMALL_PICTURE = 280**2
# A level is halved only while five half-windows would fit across the half.
MIN_HALVED_SIDE = 5 * SMALL_SIDE
# The share of a window's middle that the mask must leave.
MIN_COVERAGE = 0.75
# A peak this high above a profile's mean gives a window's angle to about a degree.
CLEAR_STRENGTH = 3.5
# So must its sharpness: one sigma of more than this many degrees would hide a wave of 5°.
CLEAR_SIGMA = 1.2
# Halving always adds strength, since a window then holds more; it must add more than this.
SCALE_GAIN = 1.8
PROBES = BLOCK // 2


@dataclass(frozen=True)
class Level:
    """A picture and its mask, shrunk by a power of two."""

    grey: Floats
    mask: Mask | None
    shrink: int = 1

    @property
    def side(self) -> int:
        """The side of the smallest window that suits this level."""
        return min(SMALL_SIDE if self.grey.size < SMALL_PICTURE else SIDE, *self.grey.shape)

    def halved(self) -> "Level":
        """The next coarser level."""
        mask = None if self.mask is None else _halve(self.mask * np.uint8(255)) == 255
        return Level(_halve(self.grey), mask, 2 * self.shrink)

    def corners(self, side: int, step: int, margin: int = 0) -> tuple[Indices, Indices, Mask]:
        """The tops and lefts of a centred grid of windows, and which of them the mask leaves.

        Windows may reach beyond the picture by `margin`, at most a quarter of their side.
        """
        spans = (length + 2 * margin - side for length in self.grey.shape)
        rows, columns = (np.arange(span % step // 2, span + 1, step) - margin for span in spans)
        tops, lefts = np.broadcast_arrays(rows[:, None], columns)
        if self.mask is None:
            return tops, lefts, np.ones(tops.shape, bool)
        offsets = side // 4 + np.arange(5) * (side // 2 - 1) // 4
        samples = self.mask[
            np.add.outer(rows, offsets)[..., None, None], np.add.outer(columns, offsets)
        ]
        return tops, lefts, samples.mean(axis=(1, 3)) >= MIN_COVERAGE


def fiber_level(grey: Floats, mask: Mask | None, families: Sequence[Orientation]) -> Level:
    """Halve the picture until small windows show its fibres clearly.

    Failing that, take the finest level that is nearly as good as the best.
    """
    levels = [Level(grey, mask)]
    strengths = [_probe(levels[0], families)]
    while strengths[-1] < CLEAR_STRENGTH and min(levels[-1].grey.shape) >= MIN_HALVED_SIDE:
        levels.append(levels[-1].halved())
        strengths.append(_probe(levels[-1], families))
    enough = min(CLEAR_STRENGTH, max(strengths) / SCALE_GAIN)
    return next(level for level, found in zip(levels, strengths, strict=True) if found >= enough)


def _halve(array: NDArray[Any]) -> NDArray[Any]:
    height, width = (length // 2 for length in array.shape)
    return cv2.resize(
        array[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA
    )


def _probe(level: Level, families: Sequence[Orientation]) -> float:
    """How strongly a sample of windows on the ply shows the families."""
    side = level.side
    tops, lefts, counts = level.corners(side, max(side // 2, math.isqrt(level.grey.size) // PROBES))
    if (region := families[0].region) is not None:
        rows = (tops + side // 2) * region.shape[0] // level.grey.shape[0]
        columns = (lefts + side // 2) * region.shape[1] // level.grey.shape[1]
        if (on_ply := counts & region[rows, columns]).any():
            counts = on_ply
    tops, lefts = tops[counts], lefts[counts]
    if not len(tops):
        return 0.0
    sample = spread_out(len(tops), PROBES)
    profile = window_spectra(level.grey, level.mask, tops[sample], lefts[sample], side).profile
    near = angles_near([f.angle for f in families])
    # Fibres that are too coarse for the level give a peak that is high, but too broad to place.
    _, height, bend = find_peaks(profile[None], near)[:, 0]
    sharp = CLEAR_STRENGTH * CLEAR_SIGMA / peak_sigma(height, bend)
    strengths = np.sort(np.minimum(profile[:, near].max(axis=1) - 1, sharp))
    return max(float(strengths[2 * len(sample) // 3]), 0)


def spread_out(count: int, limit: int) -> Indices:
    """At most `limit` of `count` indices, evenly spaced."""
    kept = min(count, limit)
    return (2 * np.arange(kept) + 1) * count // (2 * kept)
