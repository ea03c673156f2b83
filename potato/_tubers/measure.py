"""From a mask to numbered, measured tubers."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from houghkit._support.checks import check_range

from .._checks import check_plane
from .._finding.shapes import Outline, fill, objects_in, open_gaps
from .._finding.thumbnail import SQUARE
from .._paper.colour import Bytes, to_rgb8
from .split import WIDE_NECK, Window, depth_of, lobes_of

SMALLEST_AREA = 16  # pixels
SMALLEST_SHARE = 0.01  # of the largest tuber's area; less is a crumb
PLAIN = 0.985  # an object that fills so much of its hull has no neck
SPLIT_RADIUS = 20  # wider objects are split at a smaller scale, down to this many pixels
DEEP_NOTCH = 0.4  # of the smaller lobe's radius; two such notches mean long tubers side by side
COLOUR_SAMPLES = 4096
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


class Region(NamedTuple):
    """One tuber's pixels."""

    y: float
    x: float
    area: int
    window: Window
    inside: Bytes


def tubers(
    mask: ArrayLike, rgb: ArrayLike | None = None, *, mm_per_pixel: float | None = None
) -> list[Tuber]:
    """Separate the tubers in a mask, touching ones too, and measure each.

    Parameters
    ----------
    mask : (H, W) array
        True on potato, as from `segment`.
    rgb : (H, W, 3) array, optional
        The picture, for the colours.
    mm_per_pixel : float, optional
        Give sizes in millimetres, not pixels.

    Examples
    --------
    >>> y, x = np.mgrid[:100, :150]
    >>> pair = (np.hypot(x - 45, y - 50) < 30) | (np.hypot(x - 100, y - 52) < 30)
    >>> [round(tuber.length) for tuber in tubers(pair, mm_per_pixel=0.5)]
    [30, 30]
    """
    check_scale(mm_per_pixel)
    picture = None if rgb is None else to_rgb8(rgb)
    plane = check_plane(mask, None if picture is None else picture.shape)
    return measure(regions(plane), plane.shape, picture, mm_per_pixel)


def label_tubers(mask: ArrayLike) -> NDArray[np.int32]:
    """Return an (H, W) array that holds each tuber's number on its pixels, and 0 elsewhere."""
    plane = check_plane(mask)
    labels = np.zeros(plane.shape, np.int32)
    for number, region in enumerate(regions(plane), 1):
        np.copyto(labels[region.window], number, where=region.inside.view(bool))
    return labels


def check_scale(mm_per_pixel: object) -> None:
    """Refuse a scale that is neither None nor a sensible number."""
    if mm_per_pixel is None:
        return
    check_range("mm_per_pixel", mm_per_pixel, 1e-6, 1e6)


def regions(mask: NDArray[np.bool_]) -> list[Region]:
    """Return the tubers of a checked mask, in the order of their numbers."""
    plane = mask.view(np.uint8)
    found = []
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
        plain = whole.solidity > PLAIN and not gaps
        for (y, x), inside in [((0, 0), own)] if plain else _lobes(filled, own, radius):
            moments = cv2.moments(inside, binaryImage=True)
            if (area := int(moments["m00"])) >= SMALLEST_AREA:
                y, x = y + top, x + left
                place = (slice(y, y + inside.shape[0]), slice(x, x + inside.shape[1]))
                centre = (y + moments["m01"] / area, x + moments["m10"] / area)
                found.append(Region(*centre, area, place, inside))
    least = SMALLEST_SHARE * max((region.area for region in found), default=0)
    return sorted((r for r in found if r.area >= least), key=lambda region: (region.y, region.x))


def _second_notch(mask: Bytes) -> float:
    """Return the depth of an object's second deepest notch: a pair has two, a kidney one."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = np.zeros_like(mask)
    cv2.fillConvexPoly(hull, cv2.convexHull(np.concatenate(outlines)), 1)
    depth = depth_of(hull) * (1 - mask)
    notches, _ = cv2.findContours(
        (depth > 2).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    depths = sorted(float(depth[*notch[:, 0].T[::-1]].max()) for notch in notches)
    return depths[-2] if len(depths) > 1 else 0.0


def _lobes(filled: Bytes, own: Bytes, radius: float) -> Iterator[tuple[tuple[int, int], Bytes]]:
    """Split `filled` at its necks; yield each lobe's corner, and the pixels of `own` in it."""
    step = max(int(radius / SPLIT_RADIUS), 1)
    small = np.ascontiguousarray(filled[::step, ::step])
    if step > 1:  # the margin may fall between the samples
        small = cv2.copyMakeBorder(small, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
        small[-1, :-1], small[:-1, -1] = filled[-1, ::step], filled[::step, -1]
    depth = depth_of(small)
    lobes = list(lobes_of(depth))
    if len(lobes) == 1:
        finer = list(lobes_of(depth, WIDE_NECK))
        if len(finer) == 2 and _second_notch(small) > DEEP_NOTCH * finer[1][2]:
            lobes = finer
    if len(lobes) < 2:
        yield (0, 0), own
        return
    free = 1 - small
    for (rows, columns), lobe, _ in lobes:
        # The true outline runs up to a step beyond the sampled one.
        rim: Bytes = cv2.dilate(lobe, SQUARE)
        rim &= free[rows, columns]
        free[rows, columns] -= rim
        lobe = (lobe | rim).repeat(step, axis=0).repeat(step, axis=1)
        y, x = rows.start * step - step // 2, columns.start * step - step // 2
        lobe, y, x = lobe[max(-y, 0) :, max(-x, 0) :], max(y, 0), max(x, 0)
        part = own[y : y + lobe.shape[0], x : x + lobe.shape[1]]
        if part.size:
            yield (y, x), part & lobe[: part.shape[0], : part.shape[1]]


def outline_of(region: Region) -> list[Outline]:
    """Return a region's outer outlines, in the picture's coordinates."""
    corner = (region.window[1].start, region.window[0].start)
    mode = (cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return list(cv2.findContours(region.inside, *mode, offset=corner)[0])


def measure(
    found: list[Region], shape: tuple[int, ...], rgb: Bytes | None, mm_per_pixel: float | None
) -> list[Tuber]:
    """Measure the regions of a mask of `shape`."""
    scale, unit = (1.0, "px") if mm_per_pixel is None else (float(mm_per_pixel), "mm")
    records = []
    for number, region in enumerate(found, 1):
        hull = cv2.convexHull(np.concatenate(outline_of(region)))
        length, width = _callipers(hull[:, 0].astype(np.float64))
        perimeter = cv2.arcLength(hull, True) + math.pi * RIM
        left, top, columns, rows = cv2.boundingRect(hull)
        records.append(
            Tuber(
                number,
                region.x,
                region.y,
                region.area * scale**2,
                length * scale,
                width * scale,
                length / width,
                min(4 * math.pi * region.area / perimeter**2, 1.0),
                *_mean_lab(rgb, region),
                cut=0 in (left, top, shape[1] - left - columns, shape[0] - top - rows),
                unit=unit,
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


def _mean_lab(rgb: Bytes | None, region: Region) -> tuple[float, float, float]:
    if rgb is None:
        return math.nan, math.nan, math.nan
    step = max(int(math.sqrt(region.area / COLOUR_SAMPLES)), 1)
    if not region.inside[::step, ::step].any():
        step = 1
    colours = rgb[region.window][::step, ::step] * np.float32(1 / 255)
    inside = np.ascontiguousarray(region.inside[::step, ::step])
    lightness, a, b, _ = cv2.mean(cv2.cvtColor(colours, cv2.COLOR_RGB2Lab), inside)
    return lightness, a, b
