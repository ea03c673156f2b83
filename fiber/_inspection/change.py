"""What has changed since the picture before, as a fixed camera sees it."""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from baselines import DirectionMap, Pyramid

from .._camera.view import View
from .regions import Cells, components, grown, opened

Floats = NDArray[Any]

SAME = 0.55  # the correlation of 3 × 3 cells from which they show the same surface
SAME_COARSE = 0.8  # at coarser octaves, where two pieces of one fabric are more alike
FAINT_MATCH = 0.2  # a mean correlation that two different pictures seldom reach,
CHANCE = 4.5  # or this over the root of their side: a few streaks may line up by chance
LEAST_MATCH = 0.03  # of the picture; with less in common, the camera is not a fixed one
MAX_KNOCK = 0.04  # of the picture's side, by which a fixed camera may have moved
# Two plain or faintly matching surfaces are the same unless, beside the change of the light,
# their brightness or their contrast differs by these natural logarithms.
SAME_BRIGHTNESS, SAME_CONTRAST = 0.15, 0.7
LEAST_PIECE = 0.03  # of the largest new piece; a smaller one is a speck or a laser's spot
BURNT = 0.004  # of the range of brightness: so near to its top, a picture shows nothing
_SHARP = 0.35  # pictures are compared at the finest octave with this share of the most detail,
_MOST_PIXELS = 2_500_000  # and at most this size
_TILE, _TILES = 96, 5  # pixels a side in which a shift is measured, and tiles a side


def changed_cells(now: DirectionMap, before: View) -> Cells | None:
    """The cells that show something new, or None where the pictures do not match at all."""
    if before.picture.shape != now.pyramid.shape:
        return None
    earlier = Pyramid(before.picture, before.mask)
    level = _sharp_level(now.pyramid)
    new, old = (pyramid.band(level).astype(np.float32) for pyramid in (now.pyramid, earlier))
    matches = [(_correlation(new, _moved(old, motion)), motion) for motion in _motions(new, old)]
    likeness, motion = max(matches, key=lambda match: np.maximum(match[0] - SAME / 2, 0).sum())
    rows, columns = now.cover.shape
    best = float(np.quantile(likeness, 0.7))
    is_match = likeness.mean() > max(FAINT_MATCH, CHANCE / max(new.shape) ** 0.5)
    if is_match and best < SAME_COARSE:  # noise keeps all correlations low
        likeness = cv2.blur(likeness, (3, 3)) * (1 / max(best, 2 * FAINT_MATCH))
    likeness = _enlarged(likeness, level, rows, columns)
    same, inside = likeness > SAME, now.cover > 0
    if np.count_nonzero(opened(same & (now.line < 0.5), 4)) < LEAST_MATCH * inside.sum():
        return None
    # Where noise drowns the finest detail, a coarser octave still matches.
    for coarser in range(level + 1, min(level + 3, len(earlier))):
        new, old = (pyramid.band(coarser).astype(np.float32) for pyramid in (now.pyramid, earlier))
        shrunk = motion * [1, 1, 2.0 ** (level - coarser)]
        same |= _enlarged(
            _correlation(new, _moved(old, shrunk)) > SAME_COARSE, coarser, rows, columns
        )
    greys = now.pyramid.grey(level), _moved(earlier.grey(level), motion)
    alike = _alike(*greys, same, (columns, rows))
    same |= alike & ((now.oriented < 0.5) | (likeness > SAME / 2))
    pieces = components(opened(inside & ~same, 4), 0)
    # What glare hid before is not new; but what lies on a white table is.
    new, old = (_in_cells(grey, (columns, rows)) for grey in greys)
    burnt = (old >= old.max() - BURNT * np.ptp(old)) & (new > np.median(new))
    if burnt[same].mean() < 0.5:
        pieces = [piece for piece in pieces if burnt[piece].mean() < 0.5]
    changed = np.zeros_like(inside)
    for piece in pieces:
        is_faint_match = alike[piece].mean() > 0.8 and likeness[piece].mean() > SAME / 6
        if piece is pieces[0] or (
            piece.sum() >= LEAST_PIECE * pieces[0].sum() and not is_faint_match
        ):
            changed |= piece
    return inside & ~grown(inside & ~changed)  # the cells on the rim show the old ply too


def _in_cells(plane: Floats, size: Sequence[int]) -> Floats:
    return cv2.resize(plane, size, interpolation=cv2.INTER_AREA)


def _enlarged(cells: Floats, level: int, rows: int, columns: int) -> Floats:
    return cells.repeat(2**level, 0).repeat(2**level, 1)[:rows, :columns]


def _sharp_level(pyramid: Pyramid) -> int:
    levels = [k for k in range(len(pyramid)) if pyramid.grey(k).size <= _MOST_PIXELS][:3] or [0]
    detail = [
        cv2.norm(cv2.Laplacian(g, -1), cv2.NORM_L1) / g.size for g in map(pyramid.grey, levels)
    ]
    return next(k for k, own in zip(levels, detail, strict=True) if own >= _SHARP * max(detail))


def _motions(new: Floats, old: Floats) -> Iterator[Floats]:
    """Yield the ways in which the camera may have moved, as affine maps from `new` to `old`."""
    yield np.eye(2, 3)
    side = min(_TILE, *new.shape)
    if side < 16:
        return
    window, reach = cv2.createHanningWindow((side, side), cv2.CV_32F), MAX_KNOCK * max(new.shape)
    tops, lefts = (np.unique(np.linspace(0, n - side, _TILES).astype(int)) for n in new.shape)
    found = []
    for top in tops:
        for left in lefts:
            tile = np.s_[top : top + side, left : left + side]
            shift, response = cv2.phaseCorrelate(new[tile] * window, old[tile] * window)
            if max(map(abs, shift)) < reach:
                found.append((response, left + side / 2, top + side / 2, *shift))
    if not found:
        return
    table = np.array(sorted(found, reverse=True))
    yield np.column_stack([np.eye(2), table[0, 3:]])
    table = table[table[:, 0] >= table[0, 0] / 3]
    if len(table) >= 3:
        places = np.ascontiguousarray(table[:, 1:3])
        motion, _ = cv2.estimateAffinePartial2D(
            places, places + table[:, 3:], ransacReprojThreshold=1
        )
        if motion is not None and np.abs(motion - np.eye(2, 3))[:, :2].max() < MAX_KNOCK:
            yield motion


def _moved(picture: Floats, motion: Floats) -> Floats:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        picture, motion, picture.shape[::-1], flags=flags, borderMode=cv2.BORDER_REFLECT
    )


def _correlation(new: Floats, old: Floats) -> Floats:
    """The normalised cross-correlation around each cell of 8 pixels."""
    size = [-(-side // 8) for side in new.shape[::-1]]
    both, first, second = (
        cv2.blur(_in_cells(product, size), (3, 3)) for product in (new * old, new * new, old * old)
    )
    return both / np.sqrt(first * second + 1)


def _alike(new: Floats, old: Floats, same: Cells, size: tuple[int, int]) -> Cells:
    """Where brightness and contrast have changed no more than the light has on what is the same."""
    ratios = []
    for picture in new, old:
        picture = picture - min(float(picture.min()), 0.0)
        planes = picture, np.abs(cv2.Laplacian(picture, -1))
        means = [cv2.blur(_in_cells(p, size), (3, 3)) for p in planes]
        ratios.append(np.log(np.array(means) + 0.01 * float(picture.mean()) + 1e-12))
    brightness, contrast = ratios[0] - ratios[1]
    y, x = np.indices(same.shape) / max(size) - 0.5
    terms = np.dstack([np.ones_like(x), x, y, x * x, x * y, y * y])
    known = terms[same]
    # The ridge keeps the light level where nothing is known of it.
    ridge = np.diag([0, 1, 1, 1, 1, 1]) * 1e-4 * len(known)
    light = terms @ np.linalg.solve(known.T @ known + ridge, known.T @ brightness[same])
    return (np.abs(brightness - light) < SAME_BRIGHTNESS) & (
        np.abs(contrast - light) < SAME_CONTRAST
    )
