"""The search for patches of a ply that lie outside the tolerance."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from baselines import Orientation
from baselines._estimate import standard_grey
from houghkit import angles

from ._groups import MIN_WINDOWS, groups, hold_fibers
from ._levels import fiber_level
from ._spectra import ANGLE_STEP, N_ANGLES, NEAR, Mask
from ._view import Points, View
from ._windows import Doubles, Windows, measure_windows

# A patch of 5 % of the ply must be found, and the grid of windows may see only two thirds of it.
PATCH_SHARE = 0.034
# Short waves on a large ply are each too small, so their crests are also taken together.
CREST_SHARE = 0.1
# The usual window of a patch lies this many of its own sigmas beyond the tolerance.
MIN_SIGMAS = 1.1
MAX_CANDIDATES = 4

# The number of windows follows the picture's size, as the cost of an estimate does.
WINDOW_COUNTS = {128**2: 60, 200**2: 150, 512**2: 280, 1024**2: 700, 2048**2: 1000}
MIN_SIDE = 16


class Patch(NamedTuple):
    """In the view's angles and pixels. `share` is of the ply."""

    angle: float
    x: float
    y: float
    share: float
    outline: Points


def survey(view: View, families: Sequence[Orientation]) -> Windows | None:
    """Measure the windows in which patches are sought; None if the view is too small for any."""
    grey, mask = standard_grey(view.picture, view.mask)
    if grey is None or min(grey.shape) < MIN_SIDE:
        return None
    level = fiber_level(grey, mask, families)
    count = np.interp(grey.size, list(WINDOW_COUNTS), list(WINDOW_COUNTS.values()))
    step = max(level.side // 3, round(math.sqrt(level.grey.size / count)))
    directions = [family.angle for family in families]
    return measure_windows(level, directions, level.side, step, margin=level.side // 4)


def find_patch(
    windows: Windows, target: float, tolerance: float, others: Sequence[float] = ()
) -> Patch | None:
    """A patch outside the tolerance, if any. Windows nearer to `others` are other families."""
    deviation = angles.difference(windows.angle, target)
    size = np.abs(deviation)
    for other in others:
        size[np.abs(angles.difference(windows.angle, other)) < size] = np.nan
    area = int(np.isfinite(windows.angle).sum())
    outside, inside = windows.firm & (size > tolerance), windows.firm & (size <= tolerance)

    for group, least in _candidates(outside, deviation, area):
        angle = angles.median(windows.angle[group])
        whole = _with_rim(windows, group, angle, target)
        share = np.count_nonzero(whole) / (area + np.count_nonzero(whole & np.isnan(windows.angle)))
        sigmas = (size[group] - tolerance) / windows.uncertainty[group]
        if (
            share >= least
            and np.median(sigmas) >= MIN_SIGMAS
            and hold_fibers(windows, group, inside, target)
        ):
            return _describe(windows, groups(whole, 1, 1)[0], angle, share)
    return None


def mean_deviation(windows: Windows, target: float, reach: float) -> float:
    """The mean turn from `target` of the windows within `reach` of it; NaN if there are none."""
    deviation = angles.difference(windows.angle, target)
    deviation = deviation[np.abs(deviation) <= reach]
    return float(deviation.mean()) if len(deviation) else math.nan


def _candidates(outside: Mask, deviation: Doubles, area: int) -> Iterator[tuple[Mask, float]]:
    """Groups of windows that turn the same way, each with the share that would make it a patch."""
    sides = [outside & (sign * deviation > 0) & (sign * deviation <= 2 * NEAR) for sign in (1, -1)]
    for chosen in (outside & (np.abs(deviation) > NEAR), *sides):
        for group in groups(chosen, max(PATCH_SHARE / 2 * area, MIN_WINDOWS), MAX_CANDIDATES):
            yield group, PATCH_SHARE
    for chosen in sides:
        if np.count_nonzero(chosen) >= max(CREST_SHARE * area, MIN_WINDOWS):
            yield chosen, CREST_SHARE


def _with_rim(windows: Windows, group: Mask, angle: float, target: float) -> Mask:
    """Add the neighbours that show both directions, but the patch's more."""
    if abs(angles.difference(angle, target)) <= NEAR:
        return group
    own, planned = (windows.profile[..., round(a / ANGLE_STEP) % N_ANGLES] for a in (angle, target))
    beside = cv2.dilate(group.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
    return group | (beside & (own > planned) & (own > 1 + np.median(own[group] - 1) / 3))


def _describe(windows: Windows, group: Mask, angle: float, share: float) -> Patch:
    centers = np.stack(windows.centers(), axis=-1)[group]
    cell = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]]) * windows.step * windows.level.shrink / 2
    hull = cv2.convexHull((centers[:, None] + cell).reshape(-1, 2).astype(np.float32))[:, 0]
    x, y = centers.mean(axis=0)
    return Patch(angle, x, y, share, np.vstack([hull, hull[:1]]).astype(np.float64))
