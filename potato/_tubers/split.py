"""Splitting a mask at its necks."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit._support.jit import kernel

from .._paper.colour import Bytes

NECK = 0.8  # two lobes are two tubers if their neck is narrower than this share of the smaller
WIDE_NECK = 0.97  # where something else says that there are two things
KNOB = 0.6  # a lobe under this share of the other's width needs a neck narrower in proportion
DEEP_NOTCH = 0.4  # of the smaller lobe's radius; two such notches mean long tubers side by side
SMALLEST_DIP = 1.0  # pixels; less is the grid's own unevenness
LEVELS_A_PIXEL = 16

Labels = NDArray[np.int32]
Window = tuple[slice, slice]
Depths = NDArray[np.float32]


def depth_of(mask: Bytes) -> Depths:
    """Return each pixel's distance from the background. Beyond the frame the mask goes on."""
    return np.minimum(cv2.distanceTransform(mask, cv2.DIST_L2, 5), max(mask.shape))


def split(depth: Depths, neck: float = NECK, knob: float = KNOB) -> tuple[Labels, Depths]:
    """Label the lobes of a mask from 1, widest first; return their radii too, at their labels."""
    padded = cv2.copyMakeBorder(depth, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    labels = np.zeros(padded.shape, np.int32)
    radii = _flood(padded.ravel(), padded.shape[1], float(padded.max()), neck, knob, labels.ravel())
    return np.ascontiguousarray(labels[1:-1, 1:-1]), radii


def lobes_of(depth: Depths, neck: float = NECK) -> Iterator[tuple[Window, Bytes, float]]:
    """Yield each lobe's window (a pixel wider, where there is room), mask there, and radius."""
    labels, radii = split(depth, neck)
    boxes = np.full((len(radii), 4), (labels.size, 0, labels.size, 0))
    _bound(labels, boxes)
    for label, (top, bottom, left, right) in enumerate(boxes.tolist()[1:], 1):
        window = (slice(max(top - 1, 0), bottom + 2), slice(max(left - 1, 0), right + 2))
        yield window, (labels[window] == label).view(np.uint8), float(radii[label])


def second_notch(mask: Bytes) -> float:
    """Return the depth of an object's second deepest notch: a pair has two, a kidney one."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = np.zeros_like(mask)
    cv2.fillConvexPoly(hull, cv2.convexHull(np.concatenate(outlines)), 1)
    depth = depth_of(hull) * (1 - mask)
    notches, _ = cv2.findContours(
        (depth > 2).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    depths = sorted(float(depth[*notch[:, 0].T[::-1]].max()) for notch in notches)
    return depths[-2] if len(depths) > 1 else 0.0


@kernel
def _bound(labels: Labels, boxes: NDArray[np.int64]) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x]:
                k = labels[y, x]
                boxes[k, 0], boxes[k, 1] = min(boxes[k, 0], y), y
                boxes[k, 2], boxes[k, 3] = min(boxes[k, 2], x), max(boxes[k, 3], x)


@kernel
def _flood(
    depth: Depths, width: int, deepest: float, neck: float, knob: float, labels: Labels
) -> Depths:
    """Grow a lobe from each peak, deepest pixels first. Lobes that meet on a wide neck merge."""
    heads = np.zeros(int(deepest * LEVELS_A_PIXEL) + 2, np.int32)
    following = np.empty(len(depth), np.int32)  # a list of pixels a level; pixel 0 is padding
    for pixel in range(len(depth)):
        if depth[pixel] > 0:
            level = int(depth[pixel] * LEVELS_A_PIXEL)
            following[pixel], heads[level] = heads[level], pixel
    parents, peaks = np.empty(len(depth), np.int32), np.empty(len(depth), np.float32)
    count = 0
    for level in range(len(heads) - 1, -1, -1):
        pixel = heads[level]
        while pixel:
            here, mine, steepest = depth[pixel], 0, -1.0
            for step in (-1, 1, -width, width, -width - 1, -width + 1, width - 1, width + 1):
                other = labels[pixel + step]
                if other == 0:
                    continue
                while parents[other] != other:
                    parents[other] = parents[parents[other]]
                    other = parents[other]
                if mine and other != mine:
                    large, small = min(mine, other), max(mine, other)
                    limit = neck * min(1.0, peaks[small] / (knob * peaks[large])) ** 0.5
                    if here >= limit * peaks[small] or peaks[small] - here <= SMALLEST_DIP:
                        parents[small] = mine = other = large
                rise = (depth[pixel + step] - here) * (1.0 if abs(step) in (1, width) else 0.7)
                if rise > steepest:
                    mine, steepest = other, rise
            if mine == 0:
                mine = count = count + 1
                parents[mine], peaks[mine] = mine, here
            labels[pixel] = mine
            pixel = following[pixel]
    lobes = 0
    peaks[0] = 0
    for label in range(1, count + 1):  # parents come first, and by now hold their final numbers
        if parents[label] == label:
            parents[label] = lobes = lobes + 1
            peaks[lobes] = peaks[label]
        else:
            parents[label] = parents[parents[label]]
    parents[0] = 0
    for pixel in range(len(labels)):
        labels[pixel] = parents[labels[pixel]]
    return peaks[: lobes + 1].copy()
