"""From a picture to its measured tubers, and to all that may be one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from houghkit._support.checks import check_range
from houghkit._support.roi import Roi, check_roi, place_roi

from ._finding.counting import left_out, tubers_in
from ._finding.outlines import trace
from ._paper.colour import Bytes, to_rgb8
from ._paper.model import Model
from ._segment import FOREIGN, Found, Mask, find
from ._tubers.marker import Marker, diameter_of, find_circles
from ._tubers.measure import Region, Tuber, clusters, measure, outline_of, regions, without_crumbs
from ._tubers.pieces import Outline
from ._tubers.scale import DENSITY, Scale, check_scale

LEFT_OUT = "not in the mask: its shape, size or colour is unlike a tuber's"
MARKER_RIM = 1.1  # radii within which nothing is a tuber: the marker's blurred edge
MARKER_SHADOW = 1.3  # radii within which an object's centre makes it the marker's shadow or card


class Graded(NamedTuple):
    """What `grade` makes of one picture. Positions are the whole picture's."""

    tubers: list[Tuber]  #: those that are "ok" first, then the "doubtful" ones
    mask: Mask  #: as from `segment`, less the marker
    status: str  #: "ok", "no_tubers", "doubtful" if anything is, or "error" if it is refused
    message: str | None  #: about the whole picture
    mm_per_pixel: float | None
    grades: tuple[float, ...]
    markers: list[Marker]  #: `x`, `y` and `radius` of the circles that gave the scale
    outlines: list[list[Outline]]  #: each tuber's; if refused, of all that was seen


class Settings(NamedTuple):
    """The checked keywords of `grade`."""

    scale: Scale
    marker_mm: float | None
    roi: Roi | None


def grade(
    rgb: ArrayLike,
    model: Model | None = None,
    *,
    mm_per_pixel: float | None = None,
    marker_mm: float | None = None,
    roi: ArrayLike | None = None,
    density: float = DENSITY,
    grades: Sequence[float] = (),
) -> Graded:
    """Find, measure and grade the tubers of a picture, and list whatever else may be one.

    Parameters
    ----------
    rgb : (H, W, 3 or 4) array
    model : Model, optional
        As for `segment`.
    mm_per_pixel, marker_mm : float, optional
        The scale; or the diameter of a round marker or coin anywhere in the picture.
    roi : (x, y, width, height), optional
        The area in which tubers are sought, in pixels.
    density : float
        In g/cm³, for the weights.
    grades : sequence of float
        The widths at which one grade ends and the next begins.

    Returns
    -------
    Graded
        A picture that cannot be separated, or lacks its marker, has the status "error".

    Examples
    --------
    >>> from potato import make_scene
    >>> graded = grade(make_scene(count=3)[0], mm_per_pixel=1, grades=[20])
    >>> graded.status, [tuber.grade for tuber in graded.tubers]
    ('ok', ['20 and over', '20 and over', '20 and over'])
    """
    settings = check_settings(mm_per_pixel, marker_mm, roi, density, grades)
    return grade_picture(to_rgb8(rgb), model, settings)


def check_settings(
    mm_per_pixel: float | None,
    marker_mm: float | None,
    roi: ArrayLike | None,
    density: float,
    grades: Sequence[float],
) -> Settings:
    """Refuse settings that no picture could satisfy."""
    if marker_mm is not None:
        if mm_per_pixel is not None:
            raise ValueError("the scale comes from either mm_per_pixel or marker_mm, not both")
        marker_mm = check_range("marker_mm", marker_mm, 1e-3, 1e4)
    return Settings(check_scale(mm_per_pixel, density, grades), marker_mm, check_roi(roi))


def grade_picture(
    rgb: Bytes, model: Model | None, settings: Settings, opaque: Mask | None = None
) -> Graded:
    """Grade a checked picture. Nothing lies where it is not `opaque`."""
    left, top, width, height = place_roi(settings.roi, rgb.shape)
    area = np.s_[top : top + height, left : left + width]
    picture = np.ascontiguousarray(rgb[area])
    found = find(picture, model)
    scale, refusal = settings.scale, found.refusal
    markers: list[Marker] = []
    if settings.marker_mm:
        markers = find_circles(rgb)
        within = [m for m in markers if 0 <= m.x - left < width and 0 <= m.y - top < height]
        markers = within or markers  # so a region also shuts out the rig's own screws
        try:
            scale = scale._replace(mm_per_pixel=settings.marker_mm / diameter_of(markers))
        except ValueError as error:
            refusal = refusal or str(error)
    circles = [Marker(x - left, y - top, radius) for x, y, radius in markers]
    seen = _objects(picture, found, circles, None if opaque is None else opaque[area])
    corner = np.array([left, top], np.int32)
    outlines = [[line + corner for line in outline_of(region)] for region in seen]
    mask = np.zeros(rgb.shape[:2], bool)
    if refusal:
        return Graded([], mask, "error", refusal, None, scale.grades, markers, outlines)
    mask[area] = found.mask
    tubers = [
        tuber._replace(x=tuber.x + left, y=tuber.y + top)
        for tuber in measure(seen, found.mask.shape, picture, scale)
    ]
    status = "ok" if tubers else "no_tubers"
    if found.foreign or any(region.doubt for region in seen):
        status = "doubtful"
    message = FOREIGN if found.foreign else None
    return Graded(
        tubers, mask, status, message, scale.mm_per_pixel, scale.grades, markers, outlines
    )


def _objects(rgb: Bytes, found: Found, markers: list[Marker], opaque: Mask | None) -> list[Region]:
    """Return the tubers, then what is in doubt. Markers are cleared out of `found.mask`."""
    mask, guess = found.mask, found.guess
    others = trace(rgb, left_out(guess), None) & ~mask if guess else np.zeros_like(mask)
    for each in (mask, others):
        if opaque is not None:
            each &= opaque
        for marker in markers:
            _clear(each, marker)
    seen = tubers_in(mask, guess) if guess else regions(mask)
    if found.foreign:
        seen = [region._replace(doubt=FOREIGN) for region in seen]
    seen += without_crumbs([whole._replace(doubt=LEFT_OUT) for whole, _ in clusters(others)])
    apart = []
    for region in seen:
        if all(math.hypot(region.x - x, region.y - y) > MARKER_SHADOW * r for x, y, r in markers):
            apart.append(region)
        else:
            mask[region.window] &= ~region.inside.view(bool)
    return sorted(apart, key=lambda region: (region.doubt is not None, region.y, region.x))


def _clear(mask: Mask, marker: Marker) -> None:
    centre, radius = (round(marker.x), round(marker.y)), math.ceil(MARKER_RIM * marker.radius)
    cv2.circle(mask.view(np.uint8), centre, radius, 0, cv2.FILLED)
