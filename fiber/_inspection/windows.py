"""The local fibre angle in a grid of windows, for the angle map and the search for patches.

The windows that follow the picture's main direction say how strongly the ply shows its fibres.
Those that show much less lie off the ply.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit import angles

from .levels import Level
from .spectra import (
    ANGLE_STEP,
    N_ANGLES,
    Floats,
    Indices,
    Mask,
    angles_near,
    find_peaks,
    peak_sigma,
    window_spectra,
)

Doubles = NDArray[np.float64]

# A window is steady if it agrees with its neighbourhood within this many degrees.
AGREEMENT = 5.0
# Strengths are peak heights above 1. Noise reaches these in a window and in a neighbourhood.
NOISE_STRENGTH, POOLED_NOISE_STRENGTH = 1.0, 0.75
# Shares of the ply's usual strength: to count as the ply, and to be trusted against its direction.
FOLLOWING_SHARE, FIRM_SHARE, POOLED_FIRM_SHARE = 0.3, 0.5, 0.4
# Fibres of another ply may be fainter than that, and are trusted from these strengths on.
SURE_STRENGTH, POOLED_SURE_STRENGTH = 2.5, 1.75
CONTRAST_FACTOR = 4.0


@dataclass(frozen=True, eq=False)
class Windows:
    """A grid of square windows on a level. Each array has a value for each window."""

    level: Level
    side: int
    step: int
    tops: Indices
    lefts: Indices
    profile: Floats
    brightness: Doubles
    contrast: Doubles
    angle: Doubles  # NaN off the ply
    uncertainty: Doubles
    strength: Doubles
    firm: Mask  # clear enough to be believed against the ply's direction

    def centers(self) -> tuple[Doubles, Doubles]:
        """x and y in the view's pixels."""
        x, y = ((c + self.side / 2) * self.level.shrink - 0.5 for c in (self.lefts, self.tops))
        return x, y


def measure_windows(
    level: Level, directions: Sequence[float], side: int, step: int, margin: int = 0
) -> Windows:
    """Measure a grid of windows on a ply whose fibres run mainly in `directions`."""
    tops, lefts, counts = level.corners(side, step, margin)
    spectra = window_spectra(level.grey, level.mask, tops[counts], lefts[counts], side)
    profile = np.zeros((*counts.shape, N_ANGLES), np.float32)
    profile[counts] = spectra.profile
    brightness, contrast = np.zeros((2, *counts.shape))
    brightness[counts], contrast[counts] = spectra.brightness, spectra.contrast
    pooled = cv2.GaussianBlur(profile, (3, 3), 0, borderType=cv2.BORDER_CONSTANT)

    near = angles_near(directions)
    angle, strength, bend = find_peaks(profile, near)
    pooled_angle, pooled_strength, _ = find_peaks(pooled, near)
    steady = (strength > 0) & (np.abs(angles.difference(angle, pooled_angle)) <= AGREEMENT)
    follows = steady & near[np.rint(angle / ANGLE_STEP).astype(int) % N_ANGLES]

    typical = follows & (pooled_strength > POOLED_NOISE_STRENGTH)
    typical = typical if typical.any() else steady
    usual, usual_pooled, usual_contrast = _weighted_medians(
        np.stack([strength, pooled_strength, contrast])[:, typical], pooled_strength[typical] ** 2
    )
    firm = steady & (strength >= max(min(FIRM_SHARE * usual, SURE_STRENGTH), NOISE_STRENGTH))
    firm &= pooled_strength >= min(POOLED_FIRM_SHARE * usual_pooled, POOLED_SURE_STRENGTH)
    firm &= (contrast < CONTRAST_FACTOR * usual_contrast) & (
        CONTRAST_FACTOR * contrast > usual_contrast
    )
    follows &= strength >= FOLLOWING_SHARE * usual
    follows &= pooled_strength >= FOLLOWING_SHARE * usual_pooled

    on_ply = firm | follows
    return Windows(
        level,
        side,
        step,
        tops,
        lefts,
        profile,
        brightness,
        contrast,
        np.where(on_ply, angles.wrap(angle), np.nan),
        peak_sigma(strength, bend),
        np.where(on_ply, strength, 0),
        firm,
    )


def _weighted_medians(rows: NDArray[Any], weights: Doubles) -> Doubles:
    if not len(weights):
        return np.full(len(rows), np.inf)
    return np.quantile(rows, 0.5, axis=1, weights=weights, method="inverted_cdf")
