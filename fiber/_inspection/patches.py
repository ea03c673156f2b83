"""The search for patches of a ply that lie outside the tolerance."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from baselines import Orientation
from houghkit import angles
from houghkit._support.grey import standard_grey

from .._camera.view import Points, View
from .groups import MIN_WINDOWS, SAMPLE, groups, hold_fibers
from .levels import SMALL_PICTURE, fiber_level, spread_out
from .spectra import ANGLE_STEP, N_ANGLES, NEAR, Mask, angles_near, find_peaks
from .windows import AGREEMENT, NOISE_STRENGTH, Doubles, Windows, measure_windows

# A patch of 5 % of the ply must be found, and the grid of windows may see only two thirds of it.
PATCH_SHARE = 0.034
# Short waves on a large ply are each too small, so their crests are also taken together.
CREST_SHARE = 0.1
# The usual window of a patch lies this many of its own sigmas beyond the tolerance.
MIN_SIGMAS = 1.1
MAX_CANDIDATES = 4
# A window shows a strip if its peak has this share of the ply's, and is this many times as high as
# the ply's profile at that angle, where stitching has peaks too.
STRIP_STRENGTH, STRIP_GAIN = 0.25, 2.0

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
    return _find_strip(windows, inside, target, tolerance, others)


def _find_strip(
    windows: Windows, ply: Mask, target: float, tolerance: float, others: Sequence[float]
) -> Patch | None:
    """A patch that is no wider than a window, such as one wrong tape or a gap that bares a ply.

    Its windows are outvoted by their neighbours and may show the ply too, so each counts for the
    share of it that the other direction holds.
    """
    # In a small picture such a strip is too narrow for any window to see.
    if not ply.any() or windows.level.grey.size * windows.level.shrink**2 < SMALL_PICTURE:
        return None
    usual = np.median(windows.profile[ply][spread_out(int(ply.sum()), SAMPLE)], axis=0) - 1
    main = int(usual.argmax())
    turns = angles.difference(np.arange(N_ANGLES) * ANGLE_STEP, target)
    is_free = (np.abs(turns) > tolerance + ANGLE_STEP) & ~angles_near(others)
    angle, own, _ = find_peaks(windows.profile, is_free)
    index = np.rint(angle / ANGLE_STEP).astype(int) % N_ANGLES
    least = np.maximum(STRIP_GAIN * usual, max(STRIP_STRENGTH * usual[main], NOISE_STRENGTH))
    shows = is_free[index] & (own > least[index])
    area = int(np.count_nonzero(shows | np.isfinite(windows.angle)))
    fewest = max(PATCH_SHARE * area, 2 * MIN_WINDOWS)
    if np.count_nonzero(shows) < fewest:
        return None
    commonest = np.bincount(index[shows]).argmax() * ANGLE_STEP
    shows &= np.abs(angles.difference(angle, commonest)) <= AGREEMENT
    planned = np.maximum(windows.profile[..., main] - 1, 0)
    cover = own / np.maximum(own + planned, NOISE_STRENGTH)
    turned = replace(windows, angle=np.where(shows, angles.wrap(angle), windows.angle))
    for group in groups(shows, fewest, MAX_CANDIDATES, corners=True):
        share, middle = cover[group].sum() / area, float(np.median(cover[group]))
        core = group & (cover >= middle)
        if share >= PATCH_SHARE and hold_fibers(turned, core, ply & ~shows, target, middle):
            return _describe(windows, group, angles.median(angle[core]), share)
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
