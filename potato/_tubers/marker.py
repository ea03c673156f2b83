"""Finding a round marker or coin, of any colour, by an edge that is rounder than any tuber's."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .._paper.colour import Bytes

SEARCH_SIDE = 800  # pixels of the picture's longer side, on which candidates are sought
SMALLEST_RADIUS = 6  # of those pixels; letters and specks are round below it
FEWEST_PIXELS = 8  # of the picture itself, in a radius; any blurred speck is as round
LARGEST_RADIUS = 0.25  # of the shorter side; more is a plate
LEVELS = (12, 5, 5)  # between thresholds of Y, Cr and Cb
ROUGHLY_ROUND = 0.75  # of its enclosing circle: a coin with its shadow fills more
RAYS = 96
REACH = 0.2  # of the radius: the edge is sought so far to each side of a candidate's outline
LEAST_EDGE = 2.0  # grey levels a step along a ray
WEAKER_EDGE = 0.25  # of the steepest on its ray
BLUR = 0.008  # of the radius: about a step along a ray
ON_EDGE = 0.8  # of the rays must meet the ellipse; a shadow or a tuber may hide the others
STRAY, STRAY_PIXELS = 0.008, 0.4  # by this share of the radius, or else so many pixels
SQUASHED = 0.95  # the short axis over the long one, of a circle seen 18° off its axis
DOMED = 0.99  # a tuber keeps less of its brightness with each seventh of its radius
SAME_SIZE = 0.03  # markers whose radii differ by a smaller share are of one kind

Floats = NDArray[Any]

_TURNS = np.exp(2j * np.pi * np.arange(RAYS) / RAYS)
# To first order, a shift adds the first harmonic to a circle's radius, and a stretch the second.
_HARMONICS = np.c_[np.ones(RAYS), _TURNS.real, _TURNS.imag, (_TURNS**2).real, (_TURNS**2).imag]


class Marker(NamedTuple):
    """A circle, in pixels."""

    x: float
    y: float
    radius: float  #: along the shorter axis, which no shadow lengthens


def find_circles(rgb: Bytes) -> list[Marker]:
    """Return the true circles of a picture, largest first. One within another is left out."""
    found: list[Marker] = []
    for guess in _candidates(rgb):
        if any(_overlap(other, guess) and other.radius > guess.radius for other in found):
            continue
        first = _fit(rgb, guess, 3)  # lenient: the candidate may be off centre
        circle = first and _fit(rgb, first, 1)
        if circle and circle.radius >= FEWEST_PIXELS and not _is_domed(rgb, circle):
            rivals = [other for other in found if _overlap(other, circle)]
            if all(other.radius < (1 - SAME_SIZE) * circle.radius for other in rivals):
                found = [other for other in found if other not in rivals] + [circle]
    return sorted(found, key=lambda circle: -circle.radius)


def diameter_of(circles: list[Marker]) -> float:
    """Return the marker's diameter in pixels, if the circles leave no doubt of it."""
    if not circles:
        raise ValueError(
            "no round marker was found: it must lie flat and whole in the picture, stand out from "
            f"the belt, and span {2 * FEWEST_PIXELS} pixels and "
            f"{200 * SMALLEST_RADIUS / SEARCH_SIDE:g} % of the longer side"
        )
    radii = [circle.radius for circle in circles]
    if min(radii) < (1 - SAME_SIZE) * max(radii):
        places = ", ".join(f"({circle.x:.0f}, {circle.y:.0f})" for circle in circles[:5])
        raise ValueError(f"round things of several sizes could be the marker: at {places}")
    return 2 * sum(radii) / len(radii)


def _overlap(one: Marker, other: Marker) -> bool:
    return math.dist(one[:2], other[:2]) < max(one.radius, other.radius)


def _candidates(rgb: Bytes) -> Iterator[Marker]:
    """Yield, largest first, the roundish outlines at any threshold of any channel, each once."""
    shrunk = max(max(rgb.shape) / SEARCH_SIDE, 1)
    size = [max(round(side / shrunk), 1) for side in rgb.shape[1::-1]]
    small = cv2.GaussianBlur(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), (5, 5), 1)
    circles = []
    channels = cv2.split(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb))
    for channel, step in zip(channels, LEVELS, strict=True):
        for level in range(int(channel.min()) + step // 2, int(channel.max()), step):
            above = (channel > level).view(np.uint8)
            for line in cv2.findContours(above, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
                if len(line) < 4 * SMALLEST_RADIUS:
                    continue
                (x, y), outer = cv2.minEnclosingCircle(line)
                radius = math.sqrt(cv2.contourArea(line) / math.pi)
                is_sized = SMALLEST_RADIUS - 1 <= radius <= LARGEST_RADIUS * min(size)
                if is_sized and radius**2 > ROUGHLY_ROUND * outer**2:
                    circles.append((radius, x, y))
    tried = set()
    for radius, x, y in sorted(circles, reverse=True):
        rank = round(math.log(radius) / (REACH / 2))
        cell = REACH * math.exp(rank * REACH / 2)
        if (key := (rank, round(x / cell), round(y / cell))) not in tried:
            tried.add(key)
            yield Marker((x + 0.5) * shrunk - 0.5, (y + 0.5) * shrunk - 0.5, radius * shrunk)


def _fit(rgb: Bytes, guess: Marker, leeway: float) -> Marker | None:
    """Fit an ellipse to the edges near a circle; return it if it is nearly a circle."""
    reach = max(REACH * guess.radius, 4)
    radii = guess.radius + np.linspace(-reach, reach, min(2 * int(reach) + 1, 41))
    edges, steepest = _edges(_rays(rgb, guess, radii), radii)
    if np.mean(np.isfinite(edges).any(axis=1)) < ON_EDGE:
        return None
    # Least trimmed squares, from each half turn: on one side the steepest edge may be a shadow's.
    kept = (np.arange(0, RAYS, RAYS // 12)[:, None] + np.arange(RAYS // 2)) % RAYS
    nearest = np.tile(steepest, (len(kept), 1))
    for count in (3, 3, 5, 5):  # of terms: a circle first
        terms = _HARMONICS[:, :count]
        rows, values = terms[kept].swapaxes(1, 2), np.take_along_axis(nearest, kept, axis=1)
        fits = np.linalg.solve(rows @ terms[kept], rows @ values[..., None])[..., 0]
        fitted = (fits @ terms.T)[..., None]
        nearest = edges[np.arange(RAYS), np.abs(edges - fitted).argmin(axis=2)]
        errors = np.abs(nearest - fitted[..., 0])
        kept = np.argsort(errors, axis=1)[:, : int(ON_EDGE * RAYS)]
    strays, tilts = np.take_along_axis(errors, kept, axis=1)[:, -1], np.hypot(*fits[:, 3:].T)
    best = (strays + tilts / 4).argmin()
    radius, x, y = fits[best, :3].tolist()
    long, short = radius + float(tilts[best]), radius - float(tilts[best])
    if strays[best] > leeway * max(STRAY * radius, STRAY_PIXELS) or short < SQUASHED**leeway * long:
        return None
    return Marker(guess.x + x, guess.y + y, short)


def _is_domed(rgb: Bytes, circle: Marker) -> bool:
    """Tell a round tuber by its shading, which darkens all the way out. A marker is flat."""
    levels = _rays(rgb, circle, circle.radius * np.array([0.45, 0.6, 0.75, 0.9])).sum(axis=2)
    return bool((np.median((levels[:, 1:] + 1) / (levels[:, :-1] + 1), axis=0) < DOMED).all())


def _rays(rgb: Bytes, circle: Marker, radii: Floats) -> Floats:
    """Return the colours, (RAYS, radii, 3), at evenly spaced distances from a circle's centre."""
    side = 2 * int(radii[-1]) + 5
    near = cv2.getRectSubPix(rgb, (side, side), (round(circle.x), round(circle.y)))
    centre = complex(circle.x - round(circle.x), circle.y - round(circle.y)) + side // 2 * (1 + 1j)
    points = centre + _TURNS[:, None] * radii
    x, y = points.real.astype(np.float32), points.imag.astype(np.float32)
    smooth = cv2.GaussianBlur(near, (0, 0), max(BLUR * circle.radius, 0.5)).astype(np.float32)
    return cv2.remap(smooth, x, y, cv2.INTER_LINEAR)


def _edges(rays: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """Return the radii of each ray's edges, among infinities, and of its steepest change."""
    slopes = np.linalg.norm(np.diff(rays, axis=1), axis=2)
    before, at, after = slopes[:, :-2], slopes[:, 1:-1], slopes[:, 2:]
    between = np.clip((after - before) / np.maximum(2 * (2 * at - before - after), 1e-6), -1, 1)
    places = radii[1:-2] + (radii[1] - radii[0]) * (0.5 + between)
    least = np.maximum(WEAKER_EDGE * at.max(axis=1, keepdims=True), LEAST_EDGE)
    is_edge = (at >= before) & (at >= after) & (at >= least)
    return np.where(is_edge, places, np.inf), places[np.arange(RAYS), at.argmax(axis=1)]
