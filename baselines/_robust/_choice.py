"""Which of the survey's directions are fibres, and how strongly the others compete."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from houghkit import angles

from ._family import Family, follow
from ._pyramid import Level
from ._survey import Survey

APART = 8  # degrees by which two families differ at least

_SPARE_TRIES = 3  # peaks that are followed beyond the number of families asked for
# A peak's least height, against the highest: while families are lacking; after that; and once
# several are found, since on a lattice the fibres' own peak can be a low one.
_LACKING, _RIVAL, _AMONG_MANY = 0.025, 0.15, 0.075
_BEYOND_DOUBT = 20  # a presence after which samples of the picture will do for the rivals
_CLEAN = 700  # a power at which a pattern is clean enough to have ghosts
_GHOST = 0.025  # their power times support stays under this share of the pattern's
_CLEAR_SHARE, _CLEAR_SUPPORT = 0.2, 0.12  # a clear peak: beside the best, and beside chance
_SAME_PLACE = 0.25  # the likeness of two families' cells above which they lie over each other
_FINEST = 0.1  # the finest level that counts has a peak this high, against the highest
_FAINT_CLAIM = 0.1  # on a lattice, directions under this share of the best claim are dropped
_DIAGONAL = 22, 60  # degrees off the fibres. Nearer is the other slope of a wave, further a weft
# A rival halves the confidence at this share of the winner's claim: side by side, on a lattice.
_HALVING_EXTENT, _HALVING_FIBROUSNESS = 0.2, 0.42


class Pattern(NamedTuple):
    """What the directions that were found say of the picture."""

    presence: float = 0.0  # the highest of any direction
    is_lattice: bool = False
    is_diagonal: bool = False  # whether the winner and its rival are fibres and their diagonal


def choose(
    levels: list[Level], cells: Survey, n: int
) -> tuple[list[tuple[Family, float]], Pattern]:
    """Choose up to `n` families, strongest first, each with the rivalry of the best one left out.

    A rivalry of 1 is to halve the confidence.
    """
    candidates = _without_ghosts(_follow_peaks(levels, cells, n))
    families = _attested(candidates)
    if not families:
        return [], Pattern()
    is_diagonal, presence = False, max(family.presence for family in families)
    if is_lattice := _is_lattice(families, cells):
        claims = _fibrousness(candidates, cells)
        order = np.argsort(-claims, kind="stable")
        order = order[claims[order] > _FAINT_CLAIM * claims.max()]
        families, claims = [candidates[i] for i in order], claims[order]
        halving = _HALVING_FIBROUSNESS
        if len(families) > n:
            apart = angles.difference(families[0].cluster.angle, families[n].cluster.angle)
            is_diagonal = bool(_DIAGONAL[0] < abs(apart) < _DIAGONAL[1])
    else:
        claims, halving = _extents(families), _HALVING_EXTENT
    rivalries = claims[n:].max(initial=0) / claims[:n] / halving
    return list(zip(families, rivalries.tolist(), strict=False)), Pattern(
        presence, is_lattice, is_diagonal
    )


def _follow_peaks(levels: list[Level], cells: Survey, n: int) -> list[Family]:
    profile = cells.profile
    peaks = np.flatnonzero((profile > np.roll(profile, 1)) & (profile >= np.roll(profile, -1)))
    families: list[Family] = []

    def is_new(angle: float) -> bool:
        return all(abs(angles.difference(angle, f.cluster.angle)) >= APART for f in families)

    for peak in peaks[np.argsort(-profile[peaks], kind="stable")].tolist():
        present = sum(family.presence > 1 for family in families)
        least = _LACKING if present < n else _RIVAL if present == 1 else _AMONG_MANY
        if len(families) >= n + _SPARE_TRIES + present or profile[peak] < least * profile.max():
            break
        if is_new(peak) and is_new((cluster := cells.cluster(peak)).angle):
            sampled = any(family.presence > _BEYOND_DOUBT for family in families)
            families.append(follow(levels, cells, cluster, sampled))
    return families


def _without_ghosts(families: list[Family]) -> list[Family]:
    """Drop the side lobes and aliases of a clean pattern: coherent too, but feeble beside it."""
    strongest = max(families, key=lambda family: family.power, default=None)
    if strongest is None or strongest.power < _CLEAN:
        return families
    least = _GHOST * strongest.power * strongest.support.sum()
    return [
        family
        for family in families
        if family.power > strongest.power / 4 or family.power * family.support.sum() >= least
    ]


def _attested(families: list[Family]) -> list[Family]:
    """Keep the families that are more than chance, the broadest first.

    The streaks of a weave keep ducking under, and may fail the test of presence. So once one
    family has passed it, a clear peak in the survey is enough for the others.
    """
    present = [family.support.sum() for family in families if family.presence > 1]
    clear = max(_CLEAR_SHARE * max(present, default=math.inf), _CLEAR_SUPPORT)
    kept = [family for family in families if family.presence > 1 or family.support.sum() > clear]
    return sorted(kept, key=lambda family: -family.breadth * math.sqrt(family.support.sum()))


def _is_lattice(families: list[Family], cells: Survey) -> bool:
    """Say if the directions come from one pattern, as of stitches or a weave."""
    if len(families) != 2:
        return len(families) > 2
    return cells.likeness(families[0].cluster.angle, families[1].cluster.angle) > _SAME_PLACE


def _extents(families: list[Family]) -> NDArray[np.float64]:
    """Return how much of the picture each family holds, against the first."""
    areas = np.array([family.area + 1 for family in families])
    supports = np.array([family.support.sum() + 1e-9 for family in families])
    extents: NDArray[np.float64] = np.maximum(areas / areas[0], (supports / supports[0]) ** 2)
    return extents


def _fibrousness(families: list[Family], cells: Survey) -> NDArray[np.float64]:
    """Score the directions of a lattice, which is coherent along its diagonals too.

    Fibres differ in two ways: their streaks are not periodic, and they are the finest thing in
    the picture. The first tells about three times as much.
    """
    clusters = [family.cluster for family in families]
    if max(clusters, key=lambda cluster: cluster.cells).is_curved:
        # Straight strips cannot judge waves, so the cells alone must.
        return np.array([(cluster.cells * cluster.straightness) ** 2 for cluster in clusters])
    tops = cells.profiles.max(axis=1)
    levels = range(int(np.argmax(tops >= _FINEST * tops.max())), len(tops))[:3]
    scores = []
    for family in families:
        support = sum(0.25**i * family.support[level] for i, level in enumerate(levels))
        irregular = sum(0.4**i * family.cut(level).broadband() for i, level in enumerate(levels))
        scores.append((max(irregular, 0) + 0.01) * (support + 0.01) ** (1 / 3))
    return np.array(scores)
