"""The local fibre angle in a grid of windows, for the angle map and the search for patches.

The windows that follow the picture's main direction say what the ply looks like. Another window
counts as fibres only if it looks the same, which keeps out the mould and its marks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit import angles

from ._levels import Level, spread_out
from ._spectra import (
    ANGLE_STEP,
    N_ANGLES,
    NEAR,
    Floats,
    Indices,
    Mask,
    angles_near,
    find_peaks,
    usual_streak,
    window_spectra,
)

Doubles = NDArray[np.float64]

# A window is steady if it agrees with its neighbourhood within this many degrees.
AGREEMENT = 5.0
# Strengths are peak heights above 1. Noise reaches these in a window and in a neighbourhood.
NOISE_STRENGTH, POOLED_NOISE_STRENGTH = 1.0, 0.75
# Shares of the ply's usual strength: to count as the ply, and to be trusted against its direction.
FOLLOWING_SHARE, FIRM_SHARE, POOLED_FIRM_SHARE = 0.3, 0.5, 0.4
CONTRAST_FACTOR = 2.0
# Turns a peak's height and bend into one sigma of its angle; fitted on generated scenes.
SIGMA_SCALE = 42.0

# What a group of windows must show to be fibres; see `Windows.hold_fibers`.
SAMPLE = 12
NEAR_GAIN, FAR_GAIN, CLEAR_GAIN = 1.06, 1.35, 3.5
STREAK_RANGE = (0.72, 1.4)
LIKENESS = 0.92


@dataclass(frozen=True, eq=False)
class Windows:
    """A grid of square windows on a level. Each array has a value for each window."""

    level: Level
    side: int
    step: int
    tops: Indices
    lefts: Indices
    profile: Floats
    angle: Doubles  # NaN off the ply
    uncertainty: Doubles
    strength: Doubles
    firm: Mask  # clear enough to be believed against the ply's direction

    def centers(self) -> tuple[Doubles, Doubles]:
        """x and y in the view's pixels."""
        x, y = ((c + self.side / 2) * self.level.shrink - 0.5 for c in (self.lefts, self.tops))
        return x, y

    def hold_fibers(self, group: Mask, ply: Mask, reference: float) -> bool:
        """Tell whether a group of windows shows fibres that leave the `reference` angle.

        A laser line, gap, scratch or row of stitches also turns the windows along it. Fibres fill
        them with streaks, as strong as those of the windows in `ply`, and with the same profile.
        """
        own, straight = self._streaks(group, reference)
        angle = angles.median(self.angle[group])
        is_near = abs(angles.difference(angle, reference)) <= NEAR
        if not own > (NEAR_GAIN if is_near else FAR_GAIN) * straight:
            return False
        if not ply.any():
            return is_near or own > CLEAR_GAIN * straight
        usual, _ = self._streaks(ply, reference)
        if own < STREAK_RANGE[0] * usual:
            return False
        if is_near or own > CLEAR_GAIN * straight:
            return True
        turn = round(angles.difference(angle, angles.median(self.angle[ply])) / ANGLE_STEP)
        expected = np.roll(self.profile[ply].mean(axis=0), turn)
        likeness = np.corrcoef(expected, self.profile[group].mean(axis=0))[0, 1]
        return bool(likeness > LIKENESS and own < STREAK_RANGE[1] * usual)

    def _streaks(self, group: Mask, reference: float) -> Doubles:
        """The usual streak along the windows' own angles, and along `reference`."""
        sample = np.flatnonzero(group)[spread_out(np.count_nonzero(group), SAMPLE)]
        directions = np.stack([self.angle.flat[sample], np.full(len(sample), reference)])
        tops, lefts = self.tops.flat[sample], self.lefts.flat[sample]
        return usual_streak(self.level.grey, self.level.mask, tops, lefts, self.side, directions)


def measure_windows(level: Level, directions: Sequence[float], side: int, step: int) -> Windows:
    """Measure a grid of windows on a ply whose fibres run mainly in `directions`."""
    tops, lefts, counts = level.corners(side, step)
    spectra = window_spectra(level.grey, level.mask, tops[counts], lefts[counts], side)
    profile = np.zeros((*counts.shape, N_ANGLES), np.float32)
    profile[counts] = spectra.profile
    contrast = np.zeros(counts.shape)
    contrast[counts] = spectra.contrast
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
    firm = steady & (strength >= max(FIRM_SHARE * usual, NOISE_STRENGTH))
    firm &= pooled_strength >= POOLED_FIRM_SHARE * usual_pooled
    firm &= (contrast < CONTRAST_FACTOR * usual_contrast) & (
        CONTRAST_FACTOR * contrast > usual_contrast
    )
    follows &= strength >= FOLLOWING_SHARE * usual
    follows &= pooled_strength >= FOLLOWING_SHARE * usual_pooled

    on_ply = firm | follows
    sigma = SIGMA_SCALE * np.sqrt((strength + 1) / side**3) / bend
    return Windows(
        level,
        side,
        step,
        tops,
        lefts,
        profile,
        np.where(on_ply, angles.wrap(angle), np.nan),
        sigma,
        np.where(on_ply, strength, 0),
        firm,
    )


def groups(chosen: Mask, least: float, limit: int) -> list[Mask]:
    """Up to `limit` connected groups of at least `least` chosen windows, largest first."""
    if np.count_nonzero(chosen) < least:
        return []
    _, labels = cv2.connectedComponents(chosen.astype(np.uint8), connectivity=4)
    sizes = np.bincount(labels.ravel())[1:]
    return [labels == i + 1 for i in np.argsort(-sizes, kind="stable")[:limit] if sizes[i] >= least]


def _weighted_medians(rows: NDArray[Any], weights: Doubles) -> Doubles:
    if not len(weights):
        return np.full(len(rows), np.inf)
    order = np.argsort(rows, axis=1)
    below = np.cumsum(weights[order], axis=1)
    each = np.arange(len(rows))
    return rows[each, order[each, (below >= below[:, -1:] / 2).argmax(axis=1)]]
