"""A guard against passing bare mould on which a few parallel laser lines run along the target."""

import math

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import baselines
from baselines._estimate import standard_grey
from houghkit import angles

from ._groups import streaks
from ._spectra import Floats, Mask
from ._view import View
from ._windows import AGREEMENT, Windows

# A few lines neither turn a band this many windows wide, nor give streaks of this size.
SURE_WIDTH, SURE_STREAK = 5.0, 1.7
# A laser line is brighter than the lines within this many pixels by this many median deviations.
SURROUND, OUTLIER = 15, 14.0
HALO = 4  # pixels to either side of a line
MIN_LENGTH = 16
MAX_SAMPLES = 500_000


def only_lines(view: View, windows: Windows, angle: float, families: int) -> bool:
    """Tell whether the direction `angle` is gone once the brightest lines along it are left out."""
    following = windows.firm & (np.abs(angles.difference(windows.angle, angle)) <= AGREEMENT)
    if following.mean() * math.sqrt(windows.level.grey.size) >= SURE_WIDTH * windows.side:
        return False
    if following.any() and streaks(windows, following, angle)[0] >= SURE_STREAK:
        return False
    grey, mask = standard_grey(view.picture, view.mask)
    if grey is None or (rest := _between_lines(grey, mask, angle)) is None:
        return False
    if not rest.any():
        return True
    again = baselines.estimate_families(grey, families, mask=rest)
    return not any(abs(angles.difference(family.angle, angle)) <= AGREEMENT for family in again)


def _between_lines(grey: Floats, mask: Mask | None, angle: float) -> Mask | None:
    """The mask less the outstanding lines along `angle`; None if there are none."""
    height, width = grey.shape
    down = np.arange(height, dtype=np.float32) * math.cos(math.radians(angle))
    right = np.arange(width, dtype=np.float32) * math.sin(math.radians(angle))
    line = ((down - down.min())[:, None] + (right - right.min() + 0.5)).astype(np.int32)
    counts = np.ones(grey.shape, bool) if mask is None else mask

    # Every few columns, or rows of steep lines, still meet every line.
    skip = slice(None, None, 1 + grey.size // MAX_SAMPLES)
    sample = (skip, slice(None)) if 45 < angle < 135 else (slice(None), skip)
    lines, values = line[sample][counts[sample]], grey[sample][counts[sample]]
    lengths = np.bincount(lines, minlength=line.max() + 1)
    is_long = lengths >= MIN_LENGTH
    if not is_long.any():
        return None
    mean = np.bincount(lines, values, len(lengths))[is_long] / lengths[is_long]
    around = sliding_window_view(np.pad(mean, SURROUND, "reflect"), 2 * SURROUND + 1)
    contrast = mean - np.median(around, axis=1)
    outstanding = np.zeros(len(lengths), np.uint8)
    outstanding[is_long] = contrast > OUTLIER * np.median(np.abs(contrast))
    if not outstanding.any():
        return None
    near = cv2.dilate(outstanding[:, None], np.ones((2 * HALO + 1, 1), np.uint8))[:, 0]
    return counts & (near == 0)[line]
