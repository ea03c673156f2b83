"""One pass over a picture, from pixels to answers."""

import numpy as np
from numpy.typing import NDArray

from houghkit import angles

from .._orientation import Orientation
from ._bands import Floats
from ._choice import APART, Pattern, choose
from ._family import Family
from ._pyramid import build_levels
from ._survey import survey

_DOUBTFUL = 0.7  # the presence that would halve the confidence


def look(grey: Floats, mask: NDArray[np.bool_] | None, n: int) -> tuple[list[Orientation], Pattern]:
    """Return `n` answers, those without an angle last, and the kind of pattern."""
    levels = build_levels(grey, mask)
    cells = survey(levels)
    chosen, pattern = choose(levels, cells, n)
    profile = _scaled(cells.profile, chosen[0][0] if chosen else None)
    answers = []
    for family, rivalry in chosen:
        trust = family.presence / (family.presence + _DOUBTFUL) * family.cluster.straightness
        confidence = float(trust / (1 + rivalry**2))
        answers.append(Orientation(*family.measure(), confidence, profile, family.region()))
    return answers + [Orientation.none(profile)] * (n - len(answers)), pattern


def _scaled(profile: NDArray[np.float64], winner: Family | None) -> NDArray[np.float64]:
    """Scale the survey's profile to 1 at the winner, and hold the other directions below that."""
    if winner is None:
        return profile / max(profile.max(), 1.0)
    is_near = abs(angles.difference(np.arange(180), winner.cluster.angle)) < APART
    own, others = max(profile[is_near].max(), 1e-12), profile[~is_near].max()
    return profile / np.where(is_near, own, max(own, others / 0.9))
