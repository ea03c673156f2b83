"""A mask's connected pieces, and which of their holes are gaps among touching tubers."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .._paper.colour import Bytes
from .split import Window, depth_of, lobes_of, split

SMALLEST_LOBE = 24  # pixels; below it there is no shape to judge
CRACKED = 0.88  # an object that fills more of its hull may be one tuber, whatever its holes
POINTED = 0.86  # a gap between tubers fills less, and a blemish more
SMALLEST_GAP = 3  # pixels within a hole's outline, which runs around it: a hole of one has 2
CLUSTERED = 0.92  # three tubers around a gap fill less of their hull
CONTACT = 0.65  # and touch on necks narrower than this
KNOB = 0.4  # of a lobe's radius; a thinner lobe is no tuber

Outline = NDArray[Any]  # int32 (N, 1, 2): points x, y


class Piece(NamedTuple):
    """One object, or one lobe of several that touch."""

    outline: Outline
    hull: Outline
    area: float
    solidity: float  #: the share of its hull that it fills


def objects_in(mask: Bytes, least_area: float) -> Iterator[tuple[Piece, list[Outline]]]:
    """Yield each connected object with the outlines of its holes."""
    # OpenCV's own hierarchy searches for each hole's owner, which takes minutes on speckle.
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    areas = np.array([cv2.contourArea(line, oriented=True) for line in outlines])
    holes, wholes = np.flatnonzero(areas > 0), np.flatnonzero(areas <= -least_area)
    owners = np.zeros(len(outlines), np.int32)
    if len(holes):  # A hole's outline runs on its owner's cells.
        x, y = np.array([line[0, 0] for line in outlines]).T
        owners[:] = cv2.connectedComponents(mask)[1][y, x]
    owned: defaultdict[int, list[Outline]] = defaultdict(list)
    for index, owner in zip(holes.tolist(), owners[holes].tolist(), strict=True):
        owned[owner].append(outlines[index])
    for index in wholes.tolist():
        yield _piece(outlines[index]), owned[int(owners[index])]


def fill(outline: Outline, shape: tuple[int, ...]) -> tuple[Window, Bytes]:
    """Return an outline's window, a cell wider as far as `shape` allows, and its mask there."""
    left, top, width, height = cv2.boundingRect(outline)
    right, bottom = min(left + width + 1, shape[1]), min(top + height + 1, shape[0])
    left, top = max(left - 1, 0), max(top - 1, 0)
    inside = np.zeros((bottom - top, right - left), np.uint8)
    cv2.drawContours(inside, [outline], 0, 1, cv2.FILLED, offset=(-left, -top))
    return (slice(top, bottom), slice(left, right)), inside


def _piece(outline: Outline) -> Piece:
    hull, area = cv2.convexHull(outline), cv2.contourArea(outline)
    return Piece(outline, hull, area, area / max(cv2.contourArea(hull), 1))


def open_gaps(
    whole: Piece, holes: list[Outline], filled: Bytes, corner: tuple[int, int]
) -> list[Outline]:
    """Clear in `filled`, and return, the holes that are gaps among touching tubers.

    Three or more plump lobes surround a gap, and a large one is pointed. Other holes are blemishes.
    `corner` is the (x, y) of that mask's first cell.
    """
    gaps: list[Outline] = []
    plain: list[Outline] = []
    for hole in (_piece(hole) for hole in holes if cv2.contourArea(hole) >= SMALLEST_GAP):
        pointed = hole.solidity < POINTED or hole.area > whole.area / 2
        (gaps if pointed and hole.area > SMALLEST_LOBE / 3 else plain).append(hole.outline)
    if gaps and whole.solidity > CRACKED:
        trial = filled.copy()
        _clear(trial, gaps, corner)
        lobes = [_largest(lobe, window, corner) for window, lobe, _ in lobes_of(depth_of(trial))]
        plump = [
            piece.area
            for piece in lobes
            if piece.solidity > CRACKED and piece.area >= SMALLEST_LOBE
        ]
        if len(plump) < 3 or max(piece.area for piece in lobes) > whole.area / 2:
            return []
    _clear(filled, gaps, corner)
    if plain and whole.solidity < CLUSTERED:
        junctions = list(_junctions(plain, filled, corner))
        _clear(filled, junctions, corner)
        gaps += junctions
    return gaps


def _junctions(holes: list[Outline], filled: Bytes, corner: tuple[int, int]) -> Iterator[Outline]:
    """Yield the holes around which a notched lobe falls into three or more."""
    x, y = (np.array([hole[0, 0] for hole in holes]) - corner).T
    numbers = np.zeros(filled.shape, np.int32)  # each hole's, from 1, on the first cell of its rim
    numbers[y, x] = np.arange(1, len(holes) + 1)
    for window, lobe, radius in lobes_of(depth_of(filled), CONTACT):
        if _largest(lobe, window, corner).solidity > CLUSTERED:
            continue
        top, left = window[0].start, window[1].start
        marked = numbers[window][lobe.view(bool)]
        own = [holes[number - 1] for number in np.sort(marked[marked > 0])]
        if not own:
            continue
        origin = (corner[0] + left, corner[1] + top)
        _clear(lobe, own, origin)
        labels, radii = split(depth_of(lobe), CONTACT)
        for hole in own:
            rim = np.minimum(hole[:, 0] - origin, (lobe.shape[1] - 1, lobe.shape[0] - 1)).clip(0)
            around = np.unique(labels[rim[:, 1], rim[:, 0]])
            if np.count_nonzero(radii[around] > KNOB * radius) >= 3:
                yield hole


def _clear(filled: Bytes, gaps: list[Outline], corner: tuple[int, int]) -> None:
    """A hole's outline runs on the cells around it, so those are put back."""
    offset = (-corner[0], -corner[1])
    cv2.drawContours(filled, gaps, -1, 0, cv2.FILLED, offset=offset)
    cv2.drawContours(filled, gaps, -1, 1, offset=offset)


def _largest(mask: Bytes, window: Window, corner: tuple[int, int]) -> Piece:
    offset = (corner[0] + window[1].start, corner[1] + window[0].start)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=offset)
    return _piece(max(outlines, key=cv2.contourArea))
