"""A guard against passing bare mould on which a few parallel laser lines run along the target."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

import baselines
from houghkit import angles
from houghkit._support.grey import standard_grey

from .._camera.view import View
from .groups import MIN_WINDOWS, groups, streaks
from .spectra import Floats, Mask
from .windows import AGREEMENT, Windows

# Lines neither turn this share of a picture this many windows wide, nor give streaks of this size.
SURE_SHARE, SURE_WIDTH, SURE_STREAK = 0.9, 5.0, 1.7
# A laser line is brighter than the lines within this many pixels by this many median deviations.
SURROUND, OUTLIER = 15, 14.0
HALO = 4  # pixels to either side of a line
SAMPLES, MIN_SAMPLES = 64, 8  # pixels of each line: about, and at least
WINDOW_REACH = 0.4  # How far from its centre, in sides, a line still turns a window.


def only_lines(view: View, windows: Windows, angle: float, families: int) -> bool:
    """Tell whether the direction `angle` is gone once the brightest lines along it are left out.

    The cheap signs of real fibres come first; only without them is the picture measured again.
    """
    following = windows.firm & (np.abs(angles.difference(windows.angle, angle)) <= AGREEMENT)
    width = following.mean() * math.sqrt(windows.level.grey.size)
    if following.mean() >= SURE_SHARE and width >= SURE_WIDTH * windows.side:
        return False
    if following.any() and streaks(windows, following, angle)[0] >= SURE_STREAK:
        return False
    grey, mask = standard_grey(view.picture, view.mask)
    if grey is None or not (bright := _bright_lines(grey, mask, angle)).any():
        return False
    reach = round(WINDOW_REACH * windows.side * windows.level.shrink)
    untouched = ~_widened(bright, reach)[_line(*windows.centers(), angle, grey.shape)]
    if groups(following & untouched, MIN_WINDOWS, 1):
        return False

    y, x = np.ogrid[: grey.shape[0], : grey.shape[1]]
    rest = ~_widened(bright, HALO)[_line(x, y, angle, grey.shape)]
    rest &= True if mask is None else mask
    again = baselines.estimate_families(grey, families, mask=rest) if rest.any() else []
    return not any(abs(angles.difference(family.angle, angle)) <= AGREEMENT for family in again)


def _line(x: NDArray[Any], y: NDArray[Any], angle: float, shape: tuple[int, ...]) -> NDArray[Any]:
    """The number, from 0 to under ``sum(shape)``, of the line along `angle` through each point."""
    sin, cos = math.sin(math.radians(angle)), math.cos(math.radians(angle))
    down = y * cos - min(cos, 0) * shape[0] + 0.5
    return ((x * sin).astype(np.float32) + down.astype(np.float32)).astype(np.int32)


def _bright_lines(grey: Floats, mask: Mask | None, angle: float) -> Mask:
    """Which of the lines along `angle` are far brighter than those around them."""
    # Every few columns, or rows of steep lines, still meet every line.
    skip = slice(None, None, 1 + min(grey.shape) // SAMPLES)
    rows, columns = (skip, slice(None)) if 45 < angle < 135 else (slice(None), skip)
    y, x = np.ogrid[: grey.shape[0], : grey.shape[1]]
    lines, values = _line(x[:, columns], y[rows], angle, grey.shape), grey[rows, columns]
    if mask is not None:
        lines, values = lines[mask[rows, columns]], values[mask[rows, columns]]
    lengths = np.bincount(lines.ravel(), minlength=sum(grey.shape))
    is_long, bright = lengths >= MIN_SAMPLES, np.zeros(len(lengths), bool)
    if is_long.any():
        mean = np.bincount(lines.ravel(), values.ravel(), len(lengths))[is_long] / lengths[is_long]
        around = sliding_window_view(np.pad(mean, SURROUND, "reflect"), 2 * SURROUND + 1)
        contrast = mean - np.sort(around)[:, SURROUND]
        bright[is_long] = contrast > OUTLIER * np.median(np.abs(contrast))
    return bright


def _widened(lines: Mask, reach: int) -> Mask:
    return (
        cv2.dilate(lines.view(np.uint8)[:, None], np.ones((2 * reach + 1, 1), np.uint8))[:, 0] > 0
    )
