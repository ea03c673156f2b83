"""A model's guess: its colours, sorted by shape. In a crowd that is done for all at once.

A crowd's tubers have too few cells each for the check of shapes, which would take their stepped
outlines for corners, one at a time. There colour decides, for all but boxes, bars and shreds.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit._support.jit import kernel

from .._finding.shapes import keep_tubers
from .colour import Bytes

CROWD = 24  # objects
MOSTLY = 0.6  # of all objects' area is a crowd's, beside a ruler and a label
LARGEST = 900  # cells; a larger object may be a tuber with a label, and is checked in full
SMALLEST = 9  # cells; less is a speck
SMALLEST_SHARE = 1 / 6  # of the area of the median cell's object: a small tuber among pairs
RAGGED, BOXLIKE = 0.5, 0.9  # of its bounding rectangle; an ellipse fills π/4 and a pair less
SMALLEST_BOX = 50  # cells; a smaller ellipse may fill its rectangle
LONGEST = 4.5  # length over width of two long tubers end to end
DIRECTIONS = 16  # of callipers over half a turn

Labels = NDArray[np.int32]


def select_tubers(mask: Bytes, thumbnail: Bytes) -> Bytes:
    """Return those objects of a thumbnail's mask that are shaped like tubers."""
    count, labels = cv2.connectedComponents(mask)
    if count > CROWD:
        areas, spans = _measure(labels, count)
        boxes = spans[:, : DIRECTIONS // 2] * spans[:, DIRECTIONS // 2 :]
        filled = areas / boxes.min(axis=1)
        ranked = np.sort(areas)
        typical = ranked[np.searchsorted(ranked.cumsum(), areas.sum() / 2)]
        plain = (areas >= max(SMALLEST, SMALLEST_SHARE * typical)) & (areas <= LARGEST)
        plain &= (filled > RAGGED) & ((filled < BOXLIKE) | (areas < SMALLEST_BOX))
        plain &= spans.max(axis=1) < LONGEST * spans.min(axis=1)
        # Litter and soil are many objects too, but of all sizes and shapes.
        if plain.sum() >= max(CROWD, count / 2) and areas[plain].sum() > MOSTLY * areas.sum():
            crowd: Bytes = plain.view(np.uint8).take(np.asarray(labels, np.intp))
            return crowd | keep_tubers(mask - crowd, thumbnail).mask
    return keep_tubers(mask, thumbnail).mask


@kernel(fastmath=True)
def _measure(labels: Labels, count: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Return each object's area, and what callipers read in each direction; 0 and 1 for label 0."""
    turns = np.arange(DIRECTIONS) * np.pi / DIRECTIONS
    cos, sin = np.cos(turns).astype(np.float32), np.sin(turns).astype(np.float32)
    areas = np.zeros(count, np.int64)
    lows = np.full((count, DIRECTIONS), 1e9, np.float32)
    highs = -lows
    lows[0] = highs[0] = 0
    height, width = labels.shape
    for y in range(height):
        for x in range(width):
            label = labels[y, x]
            if label == 0:
                continue
            areas[label] += 1
            if 0 < x < width - 1 and labels[y, x - 1] and labels[y, x + 1]:
                continue  # only a run's ends can be farthest out
            for k in range(DIRECTIONS):
                reach = np.float32(x) * cos[k] + np.float32(y) * sin[k]
                lows[label, k] = min(lows[label, k], reach)
                highs[label, k] = max(highs[label, k], reach)
    return areas, highs - lows + np.float32(1)
