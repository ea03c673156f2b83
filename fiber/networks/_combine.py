"""One orientation from the readings of a picture's tiles."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from baselines import Orientation
from houghkit import angles

from ._readout import REACH
from ._tiles import Grey
from ._turning import turns

LEAST_BELIEF = 0.9  # a refusal costs less than an invented angle
MAX_TRUST = 30.0  # log odds
RIVAL_DISTANCE = 15.0  # degrees; nearer peaks are gaps and laser lines, not another ply
RIVAL_HEIGHTS = (0.35, 0.75)  # of the peak's; between them the confidence falls to 0
GRATING_COHERENCE = 0.9
INDEPENDENCE = 0.7  # tiles overlap, within and between scales: n are worth n to this power


def combined(rows: NDArray[np.float64], tiles: Sequence[Grey]) -> Orientation:
    """Return the direction that most tiles trust. A row is a tile's `Reading`, then its logits."""
    if not len(rows):
        return Orientation.none()
    (angle, sigma, trust), logits = rows[:, :3].T, rows[:, 3:]
    is_moire = np.abs(angles.difference(angle, _grating_angle(tiles[0]))) > RIVAL_DISTANCE
    odds = np.exp(np.where(is_moire, -MAX_TRUST, trust.clip(-MAX_TRUST, MAX_TRUST)))
    belief = odds / (1 + odds)
    profile = np.average(logits - np.median(logits, 1, keepdims=True), 0, belief).clip(0)
    agree = np.abs(angles.difference(angle[:, None], angle)) <= REACH
    kept = agree[(agree @ belief).argmax()]
    # A tile that disagrees was one more chance of a false alarm, and so it dilutes the odds.
    overall = odds[kept].sum() / (odds[kept].sum() + len(rows))
    if overall < LEAST_BELIEF or turns(tiles):
        return Orientation.none(profile)

    weights = belief * kept / sigma**2
    mean = angles.mean(angle, weights)
    squares = sigma**2 + angles.difference(angle, mean) ** 2
    count = weights.sum() ** 2 / (weights**2).sum()
    uncertainty = math.sqrt(np.average(squares, weights=weights) / count**INDEPENDENCE)
    is_far = np.abs(angles.difference(np.arange(len(profile)), mean)) > RIVAL_DISTANCE
    lead = np.interp(profile[is_far].max() / profile.max(), RIVAL_HEIGHTS, (1, 0))
    return Orientation(mean, uncertainty, float(overall * lead), profile)


def _grating_angle(tile: Grey) -> float:
    """Return the rough angle of a tile that is nothing but stripes, or else NaN.

    Stripes finer than four pixels turn into moiré at another angle when a picture is reduced,
    and in the network's own first layer. At the picture's scale their gradient still tells.
    """
    dx, dy = (np.asarray(cv2.Scharr(tile, -1, x, 1 - x)) for x in (1, 0))
    xx, yy, xy = float(np.vdot(dx, dx)), float(np.vdot(dy, dy)), float(np.vdot(dx, dy))
    if math.hypot(xx - yy, 2 * xy) <= GRATING_COHERENCE * (xx + yy):
        return math.nan
    return float(angles.angle_from_theta(math.atan2(2 * xy, xx - yy) / 2))
