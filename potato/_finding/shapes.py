"""Telling tubers from rails, cards, rulers, labels and dirt by their outlines."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit._support.jit import kernel

from .._paper.colour import Bytes
from .._tubers.split import NECK, WIDE_NECK, Depths, Window, depth_of, lobes_of, split
from .belt import DARK
from .boxes import cut_box
from .thumbnail import SQUARE

SMALLEST_AREA = 24  # cells; below it there is no shape to judge
SMALLEST_SHARE = 0.2  # of the largest tuber's width: 2 cm beside 10
CONVEX = 0.95  # the share of its convex hull that a plain tuber fills
RAGGED = 0.72  # and that even a knobbly one does
CRACKED = 0.88  # an object that fills more may be one tuber, whatever its holes
POINTED = 0.86  # a gap between tubers fills less, and a blemish more
SQUARENESS = 0.62  # see `_squareness`; a fingerling with parallel sides has 0.55
NOTCHED, SQUARISH = 0.935, 0.45  # solidity and squareness that one tuber in fifty reaches
MOTLEY = 0.1  # radians: few of a tuber's cells stray so far from its own tint
BUSY = 0.24  # of its brightness: and vary less than this across three cells
PRINT_LEVEL = 130  # grey levels; a darker piece is allowed more, for noise and a black skin's gloss
PATCH_AREA = 400  # cells; in a larger square the corners are beyond doubt
ROUND_SIDES = 10  # of a polygon that follows a pair of tubers to within a cell
LONGEST_CHORD = 5.0
SLENDER = 6.0  # length over width, beyond any fingerling
STALK = 0.4  # what is thinner than this share of a lobe is something lying against it
STALK_AREA = 0.12  # unless it is this small: a knob or a sprout
MOST_BOXES = 4  # that are cut off one object
SMALLEST_GAP = 3  # cells within a hole's outline, which runs around it: a hole of one has 2
CLUSTERED = 0.92  # three tubers around a gap fill less of their hull
CONTACT = 0.65  # and touch on necks narrower than this

Outline = NDArray[Any]  # int32 (N, 1, 2): points x, y

_LONE = np.zeros((0, 0), np.float32)
_SUM = np.ones(3, np.float32)  # a product with it is quicker than a sum along a short axis


class Piece(NamedTuple):
    """One object, or one lobe of several that touch."""

    outline: Outline
    hull: Outline
    area: float
    solidity: float  #: the share of its hull that it fills


class Sorted(NamedTuple):
    """A mask, sorted into what is potato and what is not."""

    mask: Bytes  #: the tubers
    tubers: list[Piece]
    made: list[Piece]  #: things with straight sides, or that `looks_right` turned down
    ragged: list[Piece]  #: things with no shape


def keep_tubers(
    mask: Bytes, picture: Bytes, looks_right: Callable[[Piece], bool] | None = None
) -> Sorted:
    """Fill a thumbnail mask's holes, and keep the pieces that are shaped like tubers."""
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, SQUARE)
    result = Sorted(np.zeros_like(mask), [], [], [])
    tubers: list[Piece] = []
    gaps: list[Outline] = []
    waiting = [(*each, MOST_BOXES) for each in objects_in(mask, SMALLEST_AREA)]
    while waiting:
        whole, holes, cuts = waiting.pop()
        if not (looks_right or holes) and _is_round_group(whole, mask.shape):
            tubers.append(whole)
            continue
        pieces, depth, corner = [whole], _LONE, (0, 0)
        # The frame makes any crowd look convex.
        if whole.solidity < CONVEX or (holes and is_cornered(whole, mask.shape)):
            window, filled = fill(whole.outline, mask.shape)
            corner = (window[1].start, window[0].start)
            if (
                cuts
                and (box := cut_box(filled, whole.outline - np.array(corner, np.int32))) is not None
            ):
                result.made.append(_piece(box + np.array(corner, np.int32)))
                rest = objects_in(filled & mask[window], SMALLEST_AREA, corner)
                waiting += [(*each, cuts - 1) for each in rest]
                continue
            gaps += open_gaps(whole, holes, filled, corner)
            depth = depth_of(filled)
            pieces = list(_lobes(depth, corner))
            if len(pieces) == 1 and _is_made(pieces[0], mask.shape, depth, corner):
                pieces = list(_lobes(depth, corner, WIDE_NECK))  # a tuber against a label?
        for piece in pieces:
            if _is_made(piece, mask.shape, depth, corner):
                result.made.append(piece)
            elif piece.solidity < RAGGED:
                result.ragged.append(piece)
            elif _is_printed(piece, picture, depth, corner):
                result.made.append(piece)
            else:
                (tubers if not looks_right or looks_right(piece) else result.made).append(piece)
    boxes = np.array([cv2.boundingRect(piece.hull) for piece in result.made]).reshape(-1, 4)
    least = SMALLEST_SHARE**2 * max((piece.area for piece in tubers), default=0)
    result.tubers.extend(
        piece for piece in tubers if piece.area >= least and not _in_chart(piece, boxes)
    )
    for piece in result.tubers:
        cv2.drawContours(result.mask, [piece.outline], 0, 1, cv2.FILLED)
    if gaps:  # but not a tuber that lies loose in one
        among: Bytes = np.ones_like(mask)
        _clear(among, gaps, (0, 0))
        result.mask[...] &= among | mask
    return result


def boxes_in(mask: Bytes, largest: float) -> list[Outline]:
    """Return the outlines of the solid, straight-sided objects of up to `largest` cells."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    pieces = (_piece(line) for line in outlines if PATCH_AREA < cv2.contourArea(line) <= largest)
    solid = (piece for piece in pieces if piece.solidity > CONVEX)
    return [piece.outline for piece in solid if _is_made(piece, mask.shape, _LONE, (0, 0))]


def objects_in(
    mask: Bytes, least_area: float, corner: tuple[int, int] = (0, 0)
) -> Iterator[tuple[Piece, list[Outline]]]:
    """Yield each connected object with the outlines of its holes."""
    # OpenCV's own hierarchy searches for each hole's owner, which takes minutes on speckle.
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
    areas = np.array([cv2.contourArea(line, oriented=True) for line in outlines])
    holes, wholes = np.flatnonzero(areas > 0), np.flatnonzero(areas <= -least_area)
    owners = np.zeros(len(outlines), np.int32)
    if len(holes):  # A hole's outline runs on its owner's cells.
        x, y = (np.array([line[0, 0] for line in outlines]) - corner).T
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


def is_cornered(piece: Piece, shape: tuple[int, ...]) -> bool:
    """Tell whether a piece reaches two or more sides of the frame."""
    left, top, width, height = cv2.boundingRect(piece.hull)
    return (left, top, shape[1] - left - width, shape[0] - top - height).count(0) >= 2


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
        (gaps if pointed and hole.area > SMALLEST_AREA / 3 else plain).append(hole.outline)
    if gaps and whole.solidity > CRACKED:
        trial = filled.copy()
        _clear(trial, gaps, corner)
        lobes = list(_lobes(depth_of(trial), corner))
        plump = [piece.area for piece in lobes if piece.solidity > CRACKED]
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
            if np.count_nonzero(radii[around] > STALK * radius) >= 3:
                yield hole


def _clear(filled: Bytes, gaps: list[Outline], corner: tuple[int, int]) -> None:
    """A hole's outline runs on the cells around it, so those are put back."""
    offset = (-corner[0], -corner[1])
    cv2.drawContours(filled, gaps, -1, 0, cv2.FILLED, offset=offset)
    cv2.drawContours(filled, gaps, -1, 1, offset=offset)


def _lobes(depth: Depths, corner: tuple[int, int], neck: float = NECK) -> Iterator[Piece]:
    """Yield an object's lobes, each without any thin thing that lies against it."""
    for window, lobe, radius in lobes_of(depth, neck):
        piece = _largest(lobe, window, corner)
        if piece.area < SMALLEST_AREA:
            continue
        if piece.solidity < 1 - STALK_AREA:
            reach = STALK * radius
            body = lobe & (depth_of((depth[window] <= reach).view(np.uint8)) <= reach + 1)
            trimmed = _largest(body, window, corner)
            if piece.area / 4 < trimmed.area < (1 - STALK_AREA) * piece.area:
                piece = trimmed
        yield piece


def _largest(mask: Bytes, window: Window, corner: tuple[int, int]) -> Piece:
    offset = (corner[0] + window[1].start, corner[1] + window[0].start)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=offset)
    return _piece(max(outlines, key=cv2.contourArea))


def _is_round_group(piece: Piece, shape: tuple[int, ...]) -> bool:
    """Tell two or three touching tubers, with no box among them, without splitting them."""
    if not RAGGED < piece.solidity < CONVEX or _is_made(piece, shape, _LONE, (0, 0)):
        return False
    radius = 2 * piece.area / cv2.arcLength(piece.outline, True)
    if piece.area > 3 * math.pi * radius**2:
        return False
    corners = cv2.approxPolyDP(piece.outline, 1, True)[:, 0].tolist()
    sides = sorted(map(math.dist, corners, corners[1:] + corners[:1]))
    # A box has two long sides, at the least; an arc's chords grow as the root of its radius.
    return len(sides) >= ROUND_SIDES and sides[-2] < LONGEST_CHORD * math.sqrt(radius)


def _in_chart(piece: Piece, boxes: NDArray[np.int64]) -> bool:
    """Tell a card's patch, too small to look square, by the rejected ones of its size around it."""
    if piece.area > PATCH_AREA or len(boxes) < 3:
        return False
    box = cv2.boundingRect(piece.hull)
    reach = np.array([3.5, 3.5, 0.3, 0.3]) * max(box[2:])
    return bool((np.abs(boxes - box) <= reach).all(axis=1).sum() >= 3)


def _is_printed(piece: Piece, picture: Bytes, depth: Depths, corner: tuple[int, int]) -> bool:
    """Tell a scrap of a colour card, or of lettering: angular, and of many colours or edges."""
    shape = picture.shape[:2]
    if piece.solidity > NOTCHED and _squareness(piece.hull, *shape, depth, *corner) < SQUARISH:
        return False
    window, inside = fill(piece.outline, shape)
    core: Bytes = cv2.erode(inside, SQUARE)
    cells = np.flatnonzero(core)
    if not len(cells):
        return True
    part = cv2.GaussianBlur(picture[window], (3, 3), 0)  # a skin's speckle is no print
    colours = part.reshape(-1, 3).take(cells, axis=0) + np.float32(DARK)
    tints = colours / np.sqrt(colours**2 @ _SUM)[:, None]
    # Two tints are allowed for: the piece may be a red tuber against a yellow one.
    common = tints[np.argsort(tints[:, 1])[[len(cells) // 4, 3 * len(cells) // 4]]]
    brightness = max(cv2.mean(part, core)) + DARK
    leeway = max(PRINT_LEVEL / brightness, 1)
    strays = np.minimum(*(tints - common[:, None]) ** 2 @ _SUM) > leeway * MOTLEY**2
    edges = cv2.morphologyEx(part, cv2.MORPH_GRADIENT, SQUARE).reshape(-1, 3).take(cells, axis=0)
    busy = (edges > leeway * BUSY * brightness) @ _SUM
    return bool(max(3 * np.count_nonzero(strays), 2 * np.count_nonzero(busy)) > len(cells))


def _is_made(piece: Piece, shape: tuple[int, ...], depth: Depths, corner: tuple[int, int]) -> bool:
    short, long = sorted(cv2.minAreaRect(piece.hull)[1])
    if long > SLENDER * short:
        return True
    return bool(_squareness(piece.hull, shape[0], shape[1], depth, *corner) > SQUARENESS)


@kernel
def _squareness(
    hull: Outline, height: int, width: int, depth: Depths, left: int, top: int
) -> float:
    """Return how well the free sides agree on a direction or its right angle: circle 0, box 1.

    Sides on the frame, or against a neighbour, say nothing of the object's own shape.
    """
    real = imaginary = free = touching = 0.0
    for i in range(len(hull)):
        x0, y0, x1, y1 = hull[i - 1, 0, 0], hull[i - 1, 0, 1], hull[i, 0, 0], hull[i, 0, 1]
        if (
            max(x0, x1) < 1
            or max(y0, y1) < 1
            or min(x0, x1) > width - 2
            or min(y0, y1) > height - 2
        ):
            continue
        length = np.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
        if depth.size and depth[(y0 + y1) // 2 - top, (x0 + x1) // 2 - left] > 2:
            touching += length
            continue
        turn = 4 * np.arctan2(y1 - y0, x1 - x0)
        real += length * np.cos(turn)
        imaginary += length * np.sin(turn)
        free += length
    if free + touching == 0:
        return 1.0  # it is the frame itself
    # A few short arcs between neighbours could agree by chance.
    return np.sqrt(real**2 + imaginary**2) / max(free, 0.6 * (free + touching))
