"""The wide scenes: one ply of many materials, cut to any shape, on whatever it may lie on."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from ..scenes._camera import Picture
from ..scenes._canvas import Canvas, Layer, blend, log_uniform, soft_step
from ..scenes._collage import plain, tapes
from ..scenes._collage.compose import Draw
from ..scenes._collage.spoil import cross_with_lines, shoot
from ..scenes._collage.surface import Surface, blurred, per_index, resized
from ..scenes._mold import mold, ply_depth
from ..scenes._ply import streaks
from ._agreement import slopes
from ._config import TILE
from ._tiles import Mask

LEAST_PLY, MOST_PLY = 0.08, 0.85  # shares of the tile, when the ply has an edge
# Fibres that noise, glare or blur has wiped out would teach guessing. So on this share of the ply,
# in patches of so many pixels, the slopes across them must be this much steeper than those along.
LEAST_VISIBLE, PATCH, LEAST_RATIO = 0.85, 15, 1.25
SHOTS = 2  # tries at a picture that shows its ply, before other materials are drawn
RING_REACH = 2.0  # tiles; from any centre in this square, arcs turn by 40° or more in the tile
_CANVAS = Canvas(TILE)


def _machined(rng: Generator, canvas: Canvas, _: float) -> Surface:
    return Surface(mold(rng, canvas, max_scratches=12, max_marks=0.1))


def _weathered(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """Two backgrounds, one through the other or side by side."""
    first, second = (draw(rng, canvas, angle).picture for draw in (plain.tool, plain.featureless))
    if rng.random() < 0.6:
        return Surface(first * second)
    cover = soft_step(_outline(rng), 0.6)
    return Surface(
        blend(first, second * log_uniform(rng, 0.3, 3), resized(rng, cover, canvas.shape))
    )


def _scuffed(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """A background under many short scratches or lint, which must not pass for stitching."""
    count, length = int(log_uniform(rng, 20, 600)), log_uniform(rng, 3, 12)
    headings = rng.uniform(0, 7, (count, 1)) + rng.normal(0, 0.4, (count, 4)).cumsum(1)
    steps = length * np.dstack([np.cos(headings), np.sin(headings)])
    paths = (rng.uniform(0, canvas.side, (count, 1, 2)) + steps.cumsum(1)).astype(np.int32)
    marks, light = np.full(canvas.shape, 128, np.uint8), int(count * rng.choice([0, 0.5, 1, 1]))
    for part, tone in (paths[:light], 255), (paths[light:], 0):
        cv2.polylines(marks, list(part), False, tone, int(rng.choice([1, 1, 2])), cv2.LINE_AA)
    scuffs = np.exp(log_uniform(rng, 0.1, 1) * (marks / np.float32(128) - 1))
    return Surface(scuffs * plain.featureless(rng, canvas, angle).picture)


def _rolled(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """Grain that is a little longer one way, as on rolled sheet or seen aslant."""
    height, width = canvas.shape
    grain = plain.tool(rng, Canvas((height, int(width / rng.uniform(1.2, 2.2)))), angle).picture
    return Surface(np.asarray(cv2.resize(grain, (width, height), interpolation=cv2.INTER_CUBIC)))


def _ribbed(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """Rovings side by side, nearly evenly spaced, down to the finest that pixels can show."""
    rib = canvas.across(angle) / log_uniform(rng, 2.8, 10)
    rib = rib + 0.3 * rng.random() * np.sin(rib * rng.uniform(0.3, 2))
    shade = np.cos(2 * math.pi * rib) * (1 + per_index(rng, rib + 0.25, 0.4 * rng.random()))
    shade += rng.uniform(0, 1) * canvas.noise(rng, log_uniform(rng, 0.4, 2))
    return Surface(np.exp(log_uniform(rng, 0.04, 0.4) * shade), (angle,))


_PLIES: dict[Draw, float] = {
    tapes.tape: 0.34,
    tapes.ground: 0.4,
    _ribbed: 0.08,
    tapes.stitched: 0.13,
    tapes.grating: 0.05,
}
_BACKGROUNDS: dict[Draw, float] = {
    plain.featureless: 0.28,
    plain.tool: 0.1,
    _machined: 0.15,
    _scuffed: 0.15,
    _rolled: 0.08,
    _weathered: 0.19,
    plain.page: 0.03,
    plain.grid: 0.02,
}


def make_ply(rng: Generator, angle: float, *, straight: bool) -> tuple[Picture, Mask]:
    """Draw a tile and its ply, whose fibres wander about `angle` unless they are `straight`."""
    while True:
        draw = _pick(rng, _PLIES)
        ply = _material(rng, draw, angle)
        if len(ply.families) > 1 or (straight and np.ndim(ply.families[0])):
            continue
        radiance, mask = ply.picture, np.ones(_CANVAS.shape, bool)
        if rng.random() < 0.88:
            radiance, mask = _laid(rng, radiance, angle)
        streaky = None if draw is tapes.stitched else mask  # stitches run across, and always show
        if (picture := _photograph(rng, radiance, streaky, angle)) is not None:
            return picture, mask


def make_bare(rng: Generator) -> Picture:
    """Draw a tile without a direction: a background, or rings and arcs about any centre."""
    while True:
        surface, angle = _material(rng, _pick(rng, _BACKGROUNDS), 0.0), rng.uniform(0, 180)
        if surface.families:
            continue
        radiance = surface.picture
        if rng.random() < 0.5:
            radiance = radiance ** rng.random() * _rings(rng)
        if (picture := _photograph(rng, radiance, None, angle)) is not None:
            return picture


def _pick(rng: Generator, shares: dict[Draw, float]) -> Draw:
    return [*shares][rng.choice(len(shares), p=[*shares.values()])]


def _material(rng: Generator, draw: Draw, angle: float) -> Surface:
    """Draw a material, at times magnified or stained."""
    zoom = rng.choice(
        [1, log_uniform(rng, 1.1, 3), log_uniform(rng, 0.65, 0.9)], p=[0.55, 0.27, 0.18]
    )
    surface = draw(rng, Canvas(round(TILE / zoom)), angle)
    picture = resized(rng, surface.picture.astype(np.float32), _CANVAS.shape).clip(1e-3)
    if rng.random() < 0.25:
        stains = _CANVAS.noise(rng, log_uniform(rng, 0.6, 10))
        stains = stains if rng.random() < 0.5 else 3 * soft_step(stains - rng.uniform(1, 2.5), 0.3)
        picture *= np.exp(min(picture.std(), 0.2) * rng.uniform(-1, 1) * stains)
    return Surface(picture, surface.families)


def _laid(rng: Generator, ply: Layer, angle: float) -> tuple[Layer, Mask]:
    """Cut a ply and lay it on a background, where it may cast a shadow."""
    below = _material(rng, _pick(rng, _BACKGROUNDS), rng.uniform(0, 180)).picture
    below = below * (1 if rng.random() < 0.35 else log_uniform(rng, 0.25, 4))
    depth = _outline(rng, angle)
    cover = soft_step(depth, rng.uniform(0.2, 1.2))
    if rng.random() < 0.25:
        shadow = np.roll(blurred(cover, rng.uniform(0.7, 4)), rng.integers(-3, 4, 2), (0, 1))
        below = below * (1 - rng.uniform(0.1, 0.7) * shadow)
    return blend(below, ply, cover), depth >= 0


def _outline(rng: Generator, angle: float = 0.0) -> Layer:
    """Return about how far each pixel lies inside a piece: torn, cut straight, or in blots."""
    while True:
        luck = rng.random()
        if luck < 0.35:
            depth = ply_depth(rng, _CANVAS, rng.uniform(LEAST_PLY, MOST_PLY))
        elif luck < 0.8:
            depth = _polygon(rng, angle)
            if rng.random() < 0.25:
                depth = np.maximum(depth, _polygon(rng, angle))
            if rng.random() < 0.2:
                depth = -depth
        else:
            grain = rng.uniform(22, 60)
            depth = grain * (_CANVAS.noise(rng, grain) - rng.uniform(-0.5, 1))
        if rng.random() < 0.3:
            depth = depth + rng.uniform(0.3, 2) * _CANVAS.noise(rng, log_uniform(rng, 1.5, 8))
        if LEAST_PLY <= np.mean(depth >= 0) <= MOST_PLY:
            return depth


def _polygon(rng: Generator, angle: float) -> Layer:
    """Return the depth inside a strip or a convex polygon, often cut along the fibres."""
    middle, sides = _CANVAS.point(rng, 0.9), int(rng.choice([2, 3, 4, 4, 5, 7]))
    first = rng.choice([angle, 0, rng.uniform(0, 360)], p=[0.35, 0.1, 0.55])
    headings = first + 360 / sides * (
        np.arange(sides) + rng.choice([0, 0.15]) * rng.normal(size=sides)
    )
    depths = [rng.uniform(15, 80) - _CANVAS.across(heading, middle) for heading in headings]
    return np.minimum.reduce(depths)


def _rings(rng: Generator) -> Layer:
    """Return fringes, growth rings or the marks of a lathe, round or oval."""
    middle, heading = _CANVAS.point(rng, RING_REACH * rng.random() ** 0.5), rng.uniform(0, 180)
    along, across = _CANVAS.along(heading, middle), _CANVAS.across(heading, middle)
    radius = np.hypot(along, across * rng.choice([1, rng.uniform(1, 1.3)]).item())
    if rng.random() < 0.5:
        waves = streaks(rng, along / 30, radius, log_uniform(rng, 1, 6), log_uniform(rng, 5, 100))
    else:
        waves = np.cos(radius * (2 * math.pi / log_uniform(rng, 4, 30)) + rng.uniform(0, 7))
        waves = np.tanh(log_uniform(rng, 0.5, 4) * waves)
    return np.exp(log_uniform(rng, 0.05, 0.6) * waves)


def _photograph(rng: Generator, radiance: Layer, ply: Mask | None, angle: float) -> Picture | None:
    """Return a picture that shows its ply, and no shake: that looks like fibres on anything."""
    lit = cross_with_lines(rng, _CANVAS, radiance, angle)[0] if rng.random() < 0.15 else radiance
    for _ in range(SHOTS):
        picture, shaken, _ = shoot(rng, _CANVAS, lit, angle)
        if not shaken and (ply is None or _shows_fibres(picture, ply, angle)):
            return picture
    return None


def _shows_fibres(picture: Picture, ply: Mask, angle: float) -> bool:
    """Tell whether most of a ply is rougher across its fibres than along them."""
    smooth = np.asarray(blurred(picture.astype(np.float32), 0.8), np.float32)
    along, across = (cv2.blur(np.abs(part), (PATCH, PATCH))[ply] for part in slopes(smooth, angle))
    return bool(np.mean(across > LEAST_RATIO * along) >= LEAST_VISIBLE)
