"""The default method: many faint, parallel streaks outvote a few strong lines.

`_pyramid` turns the picture into streak maps, `_survey` proposes directions, `_family` follows
each over longer distances (`_strips`) and refines it (`_ladder`), and `_choice` ranks them.
"""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit import angles

from .._orientation import Orientation
from ._bands import Floats
from ._choice import APART, Choice, choose
from ._family import Family
from ._pyramid import build_levels
from ._survey import survey

_DOUBTFUL = 0.7  # the presence that would halve the confidence
_FAINT = 10  # the presence under which an answer gets a second look
_ALONE = 1.5  # the presence that an answer needs if the other look does not confirm it
_NEAR_AXIS = 4  # degrees
_SURE = 0.6  # the confidence under which one gets it if a lattice's diagonal is the rival
_GUESS = 0.22  # and the confidence under which that is no answer
_THREAD = 7  # pixels across the widest bright thread or line that the second look removes


def robust_hough(grey: Floats, mask: NDArray[np.bool_] | None) -> Orientation:
    """Return the strongest family of fibres.

    Where that is in doubt, look again without what is thin and bright: stitches, lasers, sparkle.
    It is not the first look, because it removes fine fibres too.
    """
    (first,), choice = _look(grey, mask, 1)
    presence = choice.presence
    is_stitched = choice.is_diagonal and first.confidence < _SURE
    del choice  # its levels
    if presence >= _FAINT and not is_stitched:
        return first
    (second,), choice = _look(_without_threads(grey, mask), mask, 1)
    # The opening leaves flat patches, whose edges favour the rows and columns.
    is_on_axis = abs(angles.difference(2 * second.angle, 0)) < 2 * _NEAR_AXIS
    stands_alone = choice.presence > (_FAINT / 2 if is_on_axis else _ALONE)
    if abs(angles.difference(second.angle, first.angle)) < APART / 2:
        return replace(first, confidence=max(first.confidence, second.confidence * is_stitched))
    if stands_alone and second.confidence > max(first.confidence, _GUESS):
        return second
    if presence < _ALONE or (choice.presence > _FAINT / 2 and not is_stitched):
        return Orientation.none(first.profile)  # too faint alone, or faint and contradicted
    return Orientation.none(first.profile) if is_stitched and first.confidence < _GUESS else first


def robust_families(grey: Floats, mask: NDArray[np.bool_] | None, n: int) -> list[Orientation]:
    """Return the `n` strongest families of fibres, filled up with answers without an angle."""
    return [robust_hough(grey, mask)] if n == 1 else _look(grey, mask, n)[0]


def _look(grey: Floats, mask: NDArray[np.bool_] | None, n: int) -> tuple[list[Orientation], Choice]:
    levels = build_levels(grey, mask)
    cells = survey(levels)
    choice = choose(levels, cells, n)
    profile = _scaled(cells.profile, next(iter(choice.families), None))
    answers = []
    for family, rivalry in zip(choice.families, choice.rivalries, strict=True):
        trust = family.presence / (family.presence + _DOUBTFUL) * family.cluster.straightness
        confidence = float(trust / (1 + rivalry**2))
        answers.append(Orientation(*family.measure(), confidence, profile, family.region()))
    return answers + [Orientation.none(profile)] * (n - len(answers)), choice


def _without_threads(grey: Floats, mask: NDArray[np.bool_] | None) -> Floats:
    """Return the picture's morphological opening, in which masked-out pixels play no part."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_THREAD, _THREAD))
    opened: NDArray[Any] = grey
    for step, ignored in (cv2.erode, np.inf), (cv2.dilate, -np.inf):
        opened = step(opened if mask is None else np.where(mask, opened, np.float32(ignored)), disc)
    return opened if mask is None else np.where(mask, opened, grey)


def _scaled(profile: NDArray[np.float64], winner: Family | None) -> NDArray[np.float64]:
    """Scale the survey's profile to 1 at the winner, and hold the other directions below that."""
    if winner is None:
        return profile / max(profile.max(), 1.0)
    is_near = abs(angles.difference(np.arange(180), winner.cluster.angle)) < APART
    own, others = max(profile[is_near].max(), 1e-12), profile[~is_near].max()
    return profile / np.where(is_near, own, max(own, others / 0.9))
