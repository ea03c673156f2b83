"""The default method: many faint, parallel streaks outvote a few strong lines.

In one `_look`, `_pyramid` turns the picture into streak maps, `_survey` proposes directions,
`_family` follows each over longer distances (`_strips`) and refines it (`_ladder`), and `_choice`
ranks them. This module looks again, at a changed picture, where the first answer is in doubt.
"""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit import angles

from .._orientation import Orientation
from ._bands import Floats
from ._choice import APART
from ._look import look

Mask = NDArray[np.bool_] | None

_FAINT = 10  # the presence under which an answer gets a second look
_ALONE = 1.5  # the presence that an answer needs if the other look does not confirm it
_NEAR_AXIS = 4  # degrees
_SURE = 0.6  # the confidence under which an answer on a lattice gets a second look
_GUESS = 0.22  # and the confidence under which, beside a diagonal, it is no answer
_CLOTH = 0.7  # the confidence of two families at which they overrule a first answer
_CLEAR_CLOTH = 0.9  # the confidence that every family needs for the edges to be spared
_CLEAN = 0.985  # or, if some are missing, the others: edges of clean stripes have only aliases
_THREAD = 7  # pixels across the widest bright thread or line that the second look removes


def robust_hough(grey: Floats, mask: Mask) -> Orientation:
    """Return the strongest family of fibres."""
    (first,), pattern = look(grey, mask, 1)
    is_contested = pattern.is_lattice and first.confidence < _SURE
    if is_contested and not pattern.is_diagonal:  # cloth: make sure of a tow's direction
        tows = robust_families(grey, mask, 2)
        is_cloth = min(tow.confidence for tow in tows) > _CLOTH
        other_tow = tows[0] if is_cloth else Orientation.none(first.profile)
        tow = next((tow for tow in tows if _agree(tow, first)), other_tow)
        return replace(tow, confidence=min(first.confidence, tow.confidence))
    if pattern.presence >= _FAINT and not is_contested:
        return first

    # Stitches, lasers and sparkle are thin and bright. So are fine fibres: hence the first look.
    (second,), other = look(_without_threads(grey, mask), mask, 1)
    if _agree(second, first):
        return replace(first, confidence=max(first.confidence, second.confidence * is_contested))
    # The opening leaves flat patches, whose edges favour the rows and columns.
    is_on_axis = abs(angles.difference(2 * second.angle, 0)) < 2 * _NEAR_AXIS
    stands_alone = other.presence > (_FAINT / 2 if is_on_axis else _ALONE)
    if stands_alone and second.confidence > max(first.confidence, _GUESS):
        return second
    is_unfounded = first.confidence < _GUESS if is_contested else other.presence > _FAINT / 2
    return Orientation.none(first.profile) if is_unfounded or pattern.presence < _ALONE else first


def robust_families(grey: Floats, mask: Mask, n: int) -> list[Orientation]:
    """Return the `n` strongest families of fibres, filled up with answers without an angle."""
    if n == 1:
        return [robust_hough(grey, mask)]
    answers, _ = look(grey, mask, n)
    found = [answer for answer in answers if answer.confidence]
    support = [answer.confidence for answer in found]
    if min(support, default=1) > (_CLEAR_CLOTH if len(found) == n else _CLEAN):
        return answers
    # Where bright and dark tows alternate, a tow's edges cancel along it and the diagonals stand
    # out. The edges' strength does not alternate.
    for edge in look(*_edge_strength(grey, mask), n)[0]:
        same = next((i for i, answer in enumerate(found) if _agree(edge, answer, APART)), None)
        if same is not None:
            finer = min(found[same], edge, key=lambda answer: answer.uncertainty)
            found[same] = replace(finer, confidence=max(found[same].confidence, edge.confidence))
            support[same] += edge.confidence
        elif edge.confidence:
            found.append(edge)
            support.append(edge.confidence)
    kept = [found[i] for i in sorted(np.argsort(support, kind="stable")[-n:])]
    return kept + answers[len(kept) :]


def _agree(one: Orientation, other: Orientation, within: float = APART / 2) -> bool:
    return bool(abs(angles.difference(one.angle, other.angle)) < within)


def _without_threads(grey: Floats, mask: Mask) -> Floats:
    """Return the picture's morphological opening, in which masked-out pixels play no part."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_THREAD, _THREAD))
    opened: NDArray[Any] = grey
    for step, ignored in (cv2.erode, np.inf), (cv2.dilate, -np.inf):
        opened = step(opened if mask is None else np.where(mask, opened, np.float32(ignored)), disc)
    return opened if mask is None else np.where(mask, opened, grey)


def _edge_strength(grey: Floats, mask: Mask) -> tuple[Floats, Mask]:
    """Return the gradient's magnitude, and the mask less the rim that sees beyond it."""
    across, down = (cv2.Sobel(grey, -1, dx, 1 - dx, ksize=5) for dx in (1, 0))
    strength: NDArray[Any] = cv2.magnitude(across, down, across)
    if mask is not None:
        mask = cv2.erode(mask.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    return strength, mask
