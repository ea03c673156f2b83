"""Finding tubers with no model, by how they differ from the belt in this very picture."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from .._guess import Guess
from .._paper.colour import Bytes
from .._tubers.split import DEEP_NOTCH, depth_of, second_notch
from .belt import DARK, LEAST_GREEN, SKIN_WARMTH, find_belt, join
from .contrast import DEEP_SHADOW, LEAST_TINT, Contrast, compare, nearer, objects
from .shapes import CONVEX, Piece, Sorted, boxes_in, fill, is_cornered, keep_tubers
from .thumbnail import CELLS, SQUARE

UNLIT, WELL_LIT = 40, 200  # a picture whose brightest part lies between is brightened
LARGE = 0.15  # of the picture: a rejected thing of this size may be a tray with tubers on it
RAIL = 0.04  # and one of this size, if its outline is uneven, a rail with tubers against it
FOREIGN = 0.1  # a share of blue or green cells that gives away a scrap of a colour card
CARD_TINT, CARD_LIGHT = 0.1, -0.35  # a card's blue patches and its frame, even on a blue belt
GREENED = 0.6  # a plump tuber that has lain in the light may have this much
GOLDEN = (0.6, 0.88)  # green over red in yellow skin; orange plastic has less, lemon more
FLAT = 0.02  # paper and plastic typically vary by less than this share of their brightness
SOFT = 0.4  # glare and shadows take more than this share of their radius to fade
LOST_SHARE, LOST_AREA = 0.2, 0.01  # of all skin colour, and of the picture: more is a failure
ROUGH_TINT = 0.08  # a belt that typically strays further from its own colour is no belt
NIBBLED = 0.85  # a tuber that fills less of its hull is knobbly, or half found
PALE_GREEN = 0.85  # over red: paper has more, purple skin less
TAN = 140  # a warm picture with more red than this may be all skin
LEAST_BARE = 0.08  # of the picture; a rough belt that shows less is mere chance
OVERFLOWING = 0.3  # of the frame's length: no single tuber lies along more
HEAPED = 14.0  # mean grey levels across three cells: a heap has more, a table fewer
HEAP = "the tubers lie in a heap, or merge with their surroundings"


class _View(NamedTuple):
    smooth: Bytes  #: the thumbnail, smoothed and brightened
    edges: Bytes  #: the range of each channel among a cell's neighbours


def find_tubers(thumbnail: Bytes) -> Guess:
    """Find the tubers in a thumbnail, and whatever else lies on its belt."""
    smooth = cv2.GaussianBlur(thumbnail, (3, 3), 0)
    gain = 1.0
    if UNLIT < (brightest := int(smooth.max())) < WELL_LIT:
        gain = WELL_LIT / max(brightest, 2 * UNLIT)
        smooth = cv2.convertScaleAbs(smooth, alpha=gain)
    view = _View(smooth, cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, SQUARE))
    belt = find_belt(*view)
    contrast = compare(*view, belt)
    found, seen = _search(view, contrast)
    within = _second_surface(found)
    if within is not None and not _is_heap(view, within & contrast.differs):
        second = find_belt(*view, within & contrast.differs)
        both = nearer(contrast, compare(*view, second), *join(belt, second))
        again, seen_again = _search(view, both)
        if np.count_nonzero(again.mask) >= np.count_nonzero(found.mask):
            # Unless it is large or runs out of the picture, the surface may be a long tuber.
            if within.mean() < LARGE and within.sum() == within[1:-1, 1:-1].sum():
                seen_again |= within
            contrast, found, seen = both, again, seen_again
    refusal = None
    if doubt := _doubt(view, contrast, found, float(belt.bare.mean()), gain):
        refusal = (
            f"cannot separate the picture: {doubt}. Spread the tubers on a plain belt of another "
            "colour than theirs, or train a model on this rig"
        )
    nibbled = [piece.outline for piece in found.tubers if _is_nibbled(piece)]
    unsure = cv2.drawContours(np.zeros_like(seen), nibbled, -1, 1, cv2.FILLED)
    return Guess(found.mask, seen, unsure, refusal)


def _is_nibbled(piece: Piece) -> bool:
    """Tell an outline with several deep notches. A bent tuber has one."""
    if piece.solidity >= NIBBLED:
        return False
    inside = fill(piece.outline, (CELLS, CELLS))[1]
    return second_notch(inside) > DEEP_NOTCH * float(depth_of(inside).max())


def _search(view: _View, contrast: Contrast) -> tuple[Sorted, Bytes]:
    """Return the objects sorted, and the mask of them all."""
    mask = objects(contrast)
    # A card goes whole, before its patches of skin colour can pass for tubers.
    marked = contrast.differs | (contrast.tint > CARD_TINT) | (contrast.light < CARD_LIGHT)
    cards = boxes_in(marked, LARGE * mask.size)
    seen = cv2.drawContours(mask.copy(), cards, -1, 1, cv2.FILLED)
    cv2.drawContours(mask, cards, -1, 0, cv2.FILLED)
    return keep_tubers(mask, view.smooth, partial(_looks_right, view, contrast)), seen


def _second_surface(found: Sorted) -> Bytes | None:
    """Return the mask of a rejected thing that may hide tubers: a tray, a table or a rail."""
    suspects = [
        piece
        for piece in found.made + found.ragged
        if piece.area > found.mask.size * (LARGE if piece.solidity > CONVEX else RAIL)
    ]
    if not suspects:
        return None
    within = np.zeros_like(found.mask)
    cv2.drawContours(within, [max(suspects, key=lambda piece: piece.area).outline], 0, 1, -1)
    return within & (1 - found.mask)


def _is_heap(view: _View, cells: Bytes) -> bool:
    return _is_skin(cv2.mean(view.smooth, cells)) and cv2.mean(view.edges, cells)[1] > HEAPED


def _warmth(colour: Sequence[float]) -> float:
    return math.log((colour[0] + DARK) / (colour[2] + DARK))


def _looks_right(view: _View, contrast: Contrast, piece: Piece) -> bool:
    """Tell whether a piece with a tuber's shape has a tuber's colours, shading and edge."""
    window, inside = fill(piece.outline, view.smooth.shape)
    core = cv2.erode(inside, SQUARE, iterations=2)
    picture = view.smooth[window]
    allowed = GREENED if piece.solidity > CONVEX else FOREIGN
    if not cv2.countNonZero(core) or cv2.mean(contrast.foreign[window], core)[0] > allowed:
        return False
    colour = cv2.mean(picture, core)[:3]
    vivid = max(colour) > 170 and min(colour) < max(colour) / 4
    vivid = vivid and not GOLDEN[0] * colour[0] < colour[1] < GOLDEN[1] * colour[0]
    pale = _warmth(colour) < SKIN_WARMTH / 2 and colour[1] > max(90, PALE_GREEN * colour[0])
    stain = cv2.mean(contrast.tint[window], core)[0] < LEAST_TINT
    stain = stain and DEEP_SHADOW < cv2.mean(contrast.light[window], core)[0] < 0
    if vivid or pale or stain:  # fine for a tuber, unless it is as even as a sticker or a puddle
        levels = np.sort(picture.max(axis=2)[core.view(bool)])
        if levels[len(levels) * 3 // 4] - levels[len(levels) // 4] < 2 * FLAT * (
            max(colour) + DARK
        ):
            return False
    belt = cv2.mean(contrast.belt[window], core)
    difference, channel = max((abs(colour[c] - belt[c]), c) for c in range(3))
    steps = view.edges[piece.outline[:, 0, 1], piece.outline[:, 0, 0], channel]
    step = sorted(steps.tolist())[len(steps) // 2]
    return bool(difference < step * max(SOFT * math.sqrt(piece.area / math.pi), 3))


def _is_skin(colour: Sequence[float]) -> bool:
    return _warmth(colour) > SKIN_WARMTH and colour[1] > LEAST_GREEN * colour[0]


def _doubt(view: _View, contrast: Contrast, found: Sorted, bare: float, gain: float) -> str | None:
    """Name the reason, if there is one, not to trust what was found."""
    shape, size = found.mask.shape, found.mask.size
    kept, lost = np.count_nonzero(found.mask), _lost_area(view, contrast, found)
    roughness = cv2.mean(view.edges, 1 - contrast.differs)[1]
    restless = bare < LEAST_BARE or (not kept and contrast.tint_noise > ROUGH_TINT / 2)
    if contrast.tint_noise > ROUGH_TINT or (restless and roughness > HEAPED):
        return "it shows no plain background"
    belt = cv2.mean(contrast.belt)
    if _is_skin(belt):
        lost += sum(piece.area for piece in found.tubers if piece.solidity < NIBBLED)
        marked = cv2.morphologyEx(contrast.differs, cv2.MORPH_OPEN, SQUARE).mean() > LOST_AREA / 4
        tan = belt[0] > TAN * gain and _warmth(belt) > 2 * SKIN_WARMTH
        heaped = kept < LOST_AREA * size and roughness > HEAPED
        if lost > LOST_SHARE / 4 * kept or heaped or (not kept and (marked or tan)):
            return "the background has the colour of potatoes, or they fill the frame"
    if lost > max(LOST_AREA * size, LOST_SHARE * (lost + kept)):
        return "much in it has a potato's colour but no tuber's shape"
    nibbled = [piece.area for piece in found.tubers if piece.solidity < NIBBLED]
    if len(nibbled) > max(2, len(found.tubers) / 3):
        return "the tubers are too like the background"
    sprawling = len(found.tubers) > 1 and sum(nibbled) > max(LARGE * size, float(kept)) / 2
    if sprawling and cv2.mean(view.edges, found.mask)[1] > HEAPED:
        return HEAP
    for piece in found.tubers:
        if piece.area > LARGE * size and is_cornered(piece, shape):
            window, inside = fill(piece.outline, shape)
            along = inside.sum() - inside[1:-1, 1:-1].sum()  # the margin is empty, but at the frame
            creased = cv2.mean(view.edges[window], inside)[1] > HEAPED
            if creased or piece.solidity < CONVEX or along > OVERFLOWING * 2 * sum(shape):
                return HEAP
    return None


def _lost_area(view: _View, contrast: Contrast, found: Sorted) -> float:
    """Return the area of skin colour that was turned down as shapeless, or as a large heap."""
    lost = 0
    large = [piece for piece in found.made if piece.area > LARGE * found.mask.size]
    for number, piece in enumerate(found.ragged + large):
        window, inside = fill(piece.outline, found.mask.shape)
        inside &= contrast.differs[window] & (1 - found.mask[window])
        busy = number < len(found.ragged) or cv2.mean(view.edges[window], inside)[1] > HEAPED
        if busy and _is_skin(cv2.mean(view.smooth[window], inside)):
            lost += cv2.countNonZero(inside)
    return lost
