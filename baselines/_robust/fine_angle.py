"""The fine angle of one family: its streaks' drift in the chosen cells, over all useful octaves."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit import angles

from .drift import fit_drift
from .pyramid import Floats, Pyramid
from .scan import scan
from .strips import cut_strips

# The strips find a direction within this many degrees of their own. Unless they have locked on to
# one with an error under `_LOCKED`, a scan looks for a better start; but only on cloth, whose
# yarns keep ducking under. On tape it would find the laser lines.
_CAPTURE, _LOCKED = 1.5, 0.2
_LEAST_PEAK, _SCAN_ERROR = 4.0, 0.3  # in sigmas, and in degrees
_LEAST_SIDE = 16  # pixels of a band in which strips can be compared
_FAINT = 0.1  # an octave with this share of the strongest one's power may show only its aliases
_CLEAR = 150.0  # a power that no alias reaches
_OVERLAP = 1.1  # octaves and passes share their noise, which widens the error by this much
_LEAST_ERROR = 0.003  # degrees that interpolation and rounding leave
# No finer octave is read once the error, in degrees, is under its pixels over this.
_PIXELS_A_DEGREE = 1e8


class FineAngle(NamedTuple):
    """The angle and its error in degrees, with what the strips say of the streaks."""

    angle: float
    error: float = 90.0
    sigmas: float = 0.0  # the significance of the streaks carrying on
    coherence: float = 0.0
    baseline: float = 0.0  # how far they carry on, as a share of the picture's side
    peak: float = 0.0  # the sigmas of the scan, if it took one


def fine_angle(
    pyramid: Pyramid, start: float, weights: Floats, cell: int, is_cloth: bool, is_sure: bool
) -> FineAngle:
    """Refine the angle `start` on cells of `cell` pixels, each of which counts by its weight."""
    first = _follow(pyramid, start, weights, cell)
    is_locked = first.error < _LOCKED and abs(angles.difference(first.angle, start)) < _CAPTURE
    if not is_cloth or (is_locked and is_sure):
        return first
    angle, peak = scan(pyramid, start, weights, cell)
    if is_locked:  # they lock on to a twill's diagonal too, but that is no ridge in the spectrum
        return first._replace(peak=peak)
    second = _follow(pyramid, angle, weights, cell)
    if second.error < _LOCKED and abs(angles.difference(second.angle, angle)) < _CAPTURE:
        return second._replace(peak=peak)
    if peak > _LEAST_PEAK:
        first = first._replace(angle=float(angles.wrap(angle)), error=_SCAN_ERROR)
    return first._replace(peak=peak)


def _follow(pyramid: Pyramid, start: float, weights: Floats, cell: int) -> FineAngle:
    steep = 45 <= start % 180 < 135
    slope = math.tan(math.radians(start - 90 if steep else -start))
    left, top, width, height = cv2.boundingRect((weights > 0.1).view(np.uint8))
    chosen = weights[top : top + height, left : left + width]
    chosen = np.ascontiguousarray(chosen if steep else chosen.T)
    found: list[tuple[float, ...]] = []
    for level in reversed(range(len(pyramid))):
        size = cell / 2**level
        if min(width, height) * size < (_LEAST_SIDE if not level else 2 * _LEAST_SIDE):
            continue
        enough = width * height * size**2 / _PIXELS_A_DEGREE
        is_clear = enough > _LEAST_ERROR and any(row[0] > _CLEAR for row in found)
        if is_clear and _combined(found, steep).error < enough:
            break
        rows, columns = (
            slice(int(a * size), int((a + n) * size)) for a, n in ((top, height), (left, width))
        )
        band: NDArray[Any] = pyramid.band(level)[rows, columns]
        band = np.ascontiguousarray(band if steep else cv2.transpose(band), np.int8)
        strips = cut_strips(band, slope, chosen, size)
        if drift := fit_drift(strips):
            reach = drift.baseline / len(band)
            found.append((strips.power, *drift[:2], strips.sigmas, strips.coherence, reach))
    return _combined(found, steep) if found else FineAngle(start)


def _combined(found: list[tuple[float, ...]], steep: bool) -> FineAngle:
    """Average the octaves by their precision; where they disagree, the error grows."""
    least = _FAINT * max(row[0] for row in found)
    _, slopes, variances, sigmas, coherences, reaches = np.array(
        [row for row in found if row[0] >= least] or found
    ).T
    weights = 1 / variances
    slope = float(weights @ slopes / weights.sum())
    discord = max(weights @ (slopes - slope) ** 2 - (len(slopes) - 1), 0)
    error = _OVERLAP * math.sqrt((1 + discord / 4) / weights.sum()) / (1 + slope**2)
    tilt = math.degrees(math.atan(slope))
    return FineAngle(
        float(angles.wrap(90 + tilt if steep else -tilt)),
        math.hypot(_LEAST_ERROR, math.degrees(error)),
        math.hypot(*sigmas.clip(0)),
        max(coherences),
        max(reaches),
    )
