"""Groups of windows that leave the ply's direction: are they fibres, or something else?

A laser line, gap, scratch or row of stitches also turns the windows along it, and a mould may be
brushed. Fibres fill a window with streaks, and look like the rest of the ply.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from houghkit import angles

from .levels import spread_out
from .spectra import ANGLE_STEP, NEAR, Mask, usual_streak
from .windows import Doubles, Windows

SAMPLE = 12


class _Demands(NamedTuple):
    """What a group must show, set on generated scenes and on plies pasted over real steel."""

    gain: float  # its streaks along its own angle, over those along the ply's
    streaks: float  # its streaks over the ply's
    contrast: float  # the factor by which its contrast may differ from the ply's
    likeness: float = -1.0  # the correlation of its profile with the ply's, once turned


# By (far from the ply's direction, thick). A line leaves a thin group, so that must show more.
_DEMANDS = {
    (False, True): _Demands(gain=1.0, streaks=0.55, contrast=1.9),
    (False, False): _Demands(gain=1.1, streaks=0.7, contrast=1.35),
    (True, True): _Demands(gain=1.3, streaks=0.55, contrast=2.0, likeness=0.9),
    (True, False): _Demands(gain=1.3, streaks=0.7, contrast=2.0, likeness=0.96),
}
MIN_WINDOWS = 4
THICK = 8  # windows of some 3 × 3 block
ROUNDNESS = 0.7  # A smaller group is thick if its width is this share of its length.
MIN_ROW = 2.0  # So is a single row of windows that spreads this far (one sigma) across its streaks.
CLEAR_GAIN = 3.0  # With this gain the profile need not match: the ply below may be another fabric.
# What is this much brighter than the ply is taken for mould, unless its profile matches.
MOLD_BRIGHTNESS, SAME_MATERIAL = 1.6, 0.985


def groups(chosen: Mask, least: float, limit: int, corners: bool = False) -> list[Mask]:
    """Up to `limit` connected groups of at least `least` chosen windows, largest first.

    With `corners`, windows that touch at a corner are connected too.
    """
    if np.count_nonzero(chosen) < least:
        return []
    _, labels = cv2.connectedComponents(chosen.astype(np.uint8), connectivity=8 if corners else 4)
    sizes = np.bincount(labels.ravel())[1:]
    return [labels == i + 1 for i in np.argsort(-sizes, kind="stable")[:limit] if sizes[i] >= least]


def hold_fibers(
    windows: Windows, group: Mask, ply: Mask, reference: float, cover: float = 1.0
) -> bool:
    """Tell whether `group` shows fibres that leave `reference`, the angle of those in `ply`.

    Those fibres hold the share `cover` of each window, and the ply's the rest.
    """
    if np.count_nonzero(group) < MIN_WINDOWS:
        return False
    angle = angles.median(windows.angle[group])
    is_far = bool(abs(angles.difference(angle, reference)) > NEAR)
    is_thick = _is_thick(group, angle)
    demands = _DEMANDS[is_far, is_thick]

    own, straight = streaks(windows, group, reference)
    if not own > demands.gain * straight:
        return False
    is_clear = bool(own > CLEAR_GAIN * straight)
    if not ply.any():
        return is_clear or not is_far
    contrast, brightness = (_ratio(v, group, ply) for v in (windows.contrast, windows.brightness))
    # Fibres at another angle catch the light differently, which scales their contrast too.
    mismatch = abs(math.log(contrast))
    if is_thick:
        mismatch = min(mismatch, abs(math.log(contrast / brightness)))
    if mismatch > math.log(demands.contrast) and not (is_clear and is_thick):
        return False
    # A line does not hide the ply's own streaks, so a group that does counts as thick here.
    least = _DEMANDS[is_far, is_thick or is_clear].streaks
    if own < least * cover * streaks(windows, ply, reference)[0]:
        return False
    if not is_far:
        return True
    turn = round(angles.difference(angle, angles.median(windows.angle[ply])) / ANGLE_STEP)
    usual = windows.profile[ply].mean(axis=0)
    expected = cover * np.roll(usual, turn) + (1 - cover) * usual
    likeness = float(np.corrcoef(expected, windows.profile[group].mean(axis=0))[0, 1])
    if brightness > MOLD_BRIGHTNESS:
        return likeness > SAME_MATERIAL
    return is_clear or likeness > demands.likeness


def _is_thick(group: Mask, angle: float) -> bool:
    """Whether a group is too wide, across `angle`, to be the trace of a line along it."""
    if cv2.boxFilter(group.astype(np.uint8), -1, (3, 3), normalize=False).max() >= THICK:
        return True
    sin, cos = math.sin(math.radians(angle)), math.cos(math.radians(angle))
    across, along = (np.argwhere(group) @ [[cos, -sin], [sin, cos]]).std(axis=0)
    has_square = (group[1:, 1:] & group[:-1, 1:] & group[1:, :-1] & group[:-1, :-1]).any()
    return bool((has_square or across >= MIN_ROW) and across >= ROUNDNESS * along)


def streaks(windows: Windows, group: Mask, reference: float) -> Doubles:
    """The usual streak along the windows' own angles, and along `reference`."""
    sample = np.flatnonzero(group)[spread_out(int(group.sum()), SAMPLE)]
    directions = np.stack([windows.angle.flat[sample], np.full(len(sample), reference)])
    tops, lefts, level = windows.tops.flat[sample], windows.lefts.flat[sample], windows.level
    return usual_streak(level.grey, level.mask, tops, lefts, windows.side, directions)


def _ratio(values: Doubles, group: Mask, ply: Mask) -> float:
    """The group's median over the ply's; 1 where that has no meaning."""
    own, usual = (float(np.median(values[chosen])) for chosen in (group, ply))
    return own / usual if own > 0 and usual > 0 else 1.0
