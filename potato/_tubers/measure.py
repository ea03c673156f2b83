"""From a mask to numbered, measured tubers."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import check_plane
from .._paper.colour import Bytes, to_rgb8
from .pieces import Outline, fill, objects_in, open_gaps
from .scale import DENSITY, Scale, check_scale
from .skin import skin_of
from .solid import solid_of
from .split import DEEP_NOTCH, WIDE_NECK, Depths, Window, depth_of, lobes_of, second_notch

SMALLEST_AREA = 16  # pixels
SMALLEST_SHARE = 0.01  # of the largest tuber's area; less is a crumb
PLAIN = 0.985  # an object that fills so much of its hull has no neck
SPLIT_RADIUS = 20  # wider objects are split at a smaller scale, down to this many pixels
FILLET = 2.0  # pixels by which blur and closing widen a neck on each side
WAIST = 0.6  # of a lobe's mean radius: tubers touch on less, so a wider neck may be a waist
ONE_OR_TWO = "it joins its neighbour so widely that the two may be one tuber"
SQUARE = np.ones((3, 3), np.uint8)
RIM = 0.5  # the pixels' centres span so much less than the object, on average


class Tuber(NamedTuple):
    """One tuber. Sizes are in `unit`; positions are in pixels, x to the right and y down."""

    number: int  #: from 1, by the centre's y and then its x
    x: float
    y: float
    area: float
    length: float  #: the widest that callipers would measure
    width: float  #: and the narrowest
    ratio: float  #: length over width
    roundness: float  #: 4π area / perimeter², with the convex hull's perimeter; a circle has 1
    lab_l: float  #: mean CIELAB colour (sRGB, D65); NaN without the picture
    lab_a: float
    lab_b: float
    cut: bool  #: it touches the frame, so it is probably larger
    unit: str  #: "mm" or "px"
    thickness: float  #: across its thickest place; a bent tuber's is less than its width
    weight: float  #: estimated, in grams; NaN without a scale
    green: float  #: the share of the skin in view that is green; NaN without the picture
    dark: float  #: and that is far darker than the rest
    grade: str | None  #: such as "35 to 50"; None without grades, or in doubt
    status: str  #: "ok" or "doubtful"
    message: str | None  #: the reason for the doubt


class Region(NamedTuple):
    """One tuber's pixels."""

    y: float
    x: float
    area: int
    window: Window
    inside: Bytes
    doubt: str | None = None


def tubers(
    mask: ArrayLike,
    rgb: ArrayLike | None = None,
    *,
    mm_per_pixel: float | None = None,
    density: float = DENSITY,
    grades: Sequence[float] = (),
) -> list[Tuber]:
    """Separate the tubers in a mask, touching ones too, and measure each.

    Parameters
    ----------
    mask : (H, W) array
        True on potato, as from `segment`.
    rgb : (H, W, 3) array, optional
        The picture, for the colours.
    mm_per_pixel : float, optional
        Give sizes in millimetres, not pixels, and weights.
    density : float
        In g/cm³.
    grades : sequence of float
        The widths at which one grade ends and the next begins.

    Examples
    --------
    >>> y, x = np.mgrid[:100, :150]
    >>> pair = (np.hypot(x - 45, y - 50) < 30) | (np.hypot(x - 100, y - 52) < 30)
    >>> [round(tuber.length) for tuber in tubers(pair, mm_per_pixel=0.5)]
    [30, 30]
    """
    scale = check_scale(mm_per_pixel, density, grades)
    picture = None if rgb is None else to_rgb8(rgb)
    plane = check_plane(mask, None if picture is None else picture.shape)
    return measure(regions(plane), plane.shape, picture, scale)


def label_tubers(mask: ArrayLike) -> NDArray[np.int32]:
    """Return an (H, W) array that holds each tuber's number on its pixels, and 0 elsewhere."""
    plane = check_plane(mask)
    labels = np.zeros(plane.shape, np.int32)
    for number, region in enumerate(regions(plane), 1):
        np.copyto(labels[region.window], number, where=region.inside.view(bool))
    return labels


def regions(mask: NDArray[np.bool_]) -> list[Region]:
    """Return a checked mask's tubers, in the order of their numbers."""
    return without_crumbs([lobe for _, lobes in clusters(mask) for lobe in lobes])


def without_crumbs(found: list[Region]) -> list[Region]:
    """Leave out what is tiny beside the largest region, and order the others from the top."""
    least = SMALLEST_SHARE * max((region.area for region in found), default=0)
    return sorted((r for r in found if r.area >= least), key=lambda region: (region.y, region.x))


def region_of(inside: Bytes, top: int, left: int, doubt: str | None = None) -> list[Region]:
    """Return the region of a mask that has this corner, or none if it is a speck."""
    moments = cv2.moments(inside, binaryImage=True)
    if (area := int(moments["m00"])) < SMALLEST_AREA:
        return []
    window = (slice(top, top + inside.shape[0]), slice(left, left + inside.shape[1]))
    y, x = top + moments["m01"] / area, left + moments["m10"] / area
    return [Region(y, x, area, window, inside, doubt)]


def clusters(mask: NDArray[np.bool_]) -> Iterator[tuple[Region, list[Region]]]:
    """Yield each connected object, with the tubers that its outline shows."""
    plane = mask.view(np.uint8)
    claimed = np.zeros(plane.shape, np.uint8)  # untouched pages cost nothing
    for whole, holes in sorted(
        objects_in(plane, SMALLEST_AREA / 2), key=lambda item: -item[0].area
    ):
        if claimed[whole.outline[0, 0, 1], whole.outline[0, 0, 0]]:
            continue  # an island in a blemish
        window, filled = fill(whole.outline, plane.shape)
        top, left = window[0].start, window[1].start
        gaps = open_gaps(whole, holes, filled, (left, top))
        own = filled & plane[window]
        radius = 2 * whole.area / sum(cv2.arcLength(line, True) for line in [whole.outline, *gaps])
        if holes:
            claimed[window] |= own
        is_plain = whole.solidity > PLAIN and not gaps
        lobes = [
            lobe
            for (y, x), inside, waisted in ([] if is_plain else _lobes(filled, own, radius))
            for lobe in region_of(inside, top + y, left + x, ONE_OR_TWO if waisted else None)
        ]
        for region in region_of(own, top, left):
            yield region, lobes or [region]


def _lobes(
    filled: Bytes, own: Bytes, radius: float
) -> Iterator[tuple[tuple[int, int], Bytes, bool]]:
    """Split `filled` at its necks, if it has any.

    Yield each lobe's corner, the pixels of `own` in it, and whether a neck of it may be a waist.
    """
    step = max(int(radius / SPLIT_RADIUS), 1)
    small = np.ascontiguousarray(filled[::step, ::step])
    if step > 1:  # the margin may fall between the samples
        small = cv2.copyMakeBorder(small, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
        small[-1, :-1], small[:-1, -1] = filled[-1, ::step], filled[::step, -1]
    depth = depth_of(small)
    lobes = list(lobes_of(depth))
    if len(lobes) == 1:
        finer = list(lobes_of(depth, WIDE_NECK))
        if len(finer) == 2 and second_notch(small) > DEEP_NOTCH * finer[1][2]:
            lobes = finer
    if len(lobes) < 2:
        return
    free = 1 - small
    waisted = _waisted(lobes, depth, FILLET / step)
    for number, ((rows, columns), lobe, _) in enumerate(lobes, 1):
        # The true outline runs up to a step beyond the sampled one.
        rim: Bytes = cv2.dilate(lobe, SQUARE)
        rim &= free[rows, columns]
        free[rows, columns] -= rim
        lobe = (lobe | rim).repeat(step, axis=0).repeat(step, axis=1)
        y, x = rows.start * step - step // 2, columns.start * step - step // 2
        lobe, y, x = lobe[max(-y, 0) :, max(-x, 0) :], max(y, 0), max(x, 0)
        part = own[y : y + lobe.shape[0], x : x + lobe.shape[1]]
        if part.size:
            yield (y, x), part & lobe[: part.shape[0], : part.shape[1]], number in waisted


def _waisted(lobes: list[tuple[Window, Bytes, float]], depth: Depths, fillet: float) -> set[int]:
    """Return the numbers, from 1, of the lobes that share a neck nearly as wide as one of them."""
    labels = np.zeros(depth.shape, np.int32)
    for number, (window, lobe, _) in enumerate(lobes, 1):
        np.copyto(labels[window], number, where=lobe.view(bool))
    waisted = set()
    for number, (window, lobe, _) in enumerate(lobes, 1):
        beside = depth[window] * (cv2.dilate(lobe, SQUARE) > lobe)
        if beside.max() - fillet > WAIST * math.sqrt(cv2.countNonZero(lobe) / math.pi):
            waisted |= {number, int(labels[window].flat[beside.argmax()])}
    return waisted


def outline_of(region: Region) -> list[Outline]:
    """Return a region's outer outlines, in the picture's coordinates."""
    corner = (region.window[1].start, region.window[0].start)
    mode = (cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return list(cv2.findContours(region.inside, *mode, offset=corner)[0])


def measure(
    found: list[Region], shape: tuple[int, ...], rgb: Bytes | None, scale: Scale
) -> list[Tuber]:
    """Measure the regions of a mask of `shape`."""
    pixel = scale.mm_per_pixel or 1.0
    records = []
    for number, region in enumerate(found, 1):
        hull = cv2.convexHull(np.concatenate(outline_of(region)))
        length, width = _callipers(hull[:, 0].astype(np.float64))
        perimeter = cv2.arcLength(hull, True) + math.pi * RIM
        left, top, columns, rows = cv2.boundingRect(hull)
        solid = solid_of(region.inside, region.area)
        *lab, green, dark = (
            (math.nan,) * 5 if rgb is None else skin_of(rgb[region.window], region.inside, solid)
        )
        records.append(
            Tuber(
                number,
                region.x,
                region.y,
                region.area * pixel**2,
                length * pixel,
                width * pixel,
                length / width,
                min(4 * math.pi * region.area / perimeter**2, 1.0),
                lab[0],
                lab[1],
                lab[2],
                cut=0 in (left, top, shape[1] - left - columns, shape[0] - top - rows),
                unit="mm" if scale.mm_per_pixel else "px",
                thickness=min(solid.thickness, width) * pixel,
                weight=scale.grams(solid.volume),
                green=green,
                dark=dark,
                grade=None if region.doubt else scale.grade_of(width * pixel),
                status="doubtful" if region.doubt else "ok",
                message=region.doubt,
            )
        )
    return records


def _callipers(hull: NDArray[np.float64]) -> tuple[float, float]:
    """The length joins two of the hull's corners, and the width stands on one of its sides."""
    corners = hull[:, 0] + 1j * hull[:, 1]
    spans = corners - corners[:, None]
    sides = np.roll(corners, -1) - corners
    heights = np.abs((spans * (np.abs(sides) / sides)[:, None]).imag)
    return float(np.abs(spans).max()) + RIM, float(heights.max(axis=1).min()) + RIM
