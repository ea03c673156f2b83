"""Laying materials over each other, and the truth of what then shows."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from .._camera import Picture, compress, quantize
from .._canvas import Canvas, Layer, Size, blend, log_uniform, soft_step
from .._directionless import make_directionless
from .._kinds import DIRECTIONLESS_KINDS
from .._mold import ply_depth
from .._scene import render_scene
from . import cloth, mats, plain, tapes
from .charts import chart
from .spoil import cross_with_lines, shoot
from .surface import Surface, blurred, resized

Draw = Callable[[Generator, Canvas, float], Surface]

# How often each material is drawn, and how often of those from afar and from close by.
MATERIALS: dict[Draw, tuple[float, float, float]] = {
    tapes.tape: (17, 0.12, 0.25),
    tapes.stitched: (19, 0.25, 0.3),
    tapes.ground: (7, 0.35, 0.15),
    tapes.brushed: (1.5, 0.2, 0.1),
    tapes.grating: (4, 0.0, 0.0),
    cloth.tow_cloth: (14, 0.06, 0.25),
    cloth.yarn_cloth: (12, 0.6, 0.1),
    cloth.fine_twill: (1.5, 0.0, 0.0),
    mats.mat: (7, 0.25, 0.25),
    mats.bundles: (3, 0.0, 0.2),
    plain.tool: (9, 0.0, 0.2),
    plain.featureless: (11, 0.0, 0.1),
    plain.page: (6, 0.4, 0.15),
    plain.ruler: (2, 0.1, 0.12),
    plain.grid: (1, 0.1, 0.2),
}
_LEFT_ON_TOP: dict[Draw, int] = {plain.featureless: 3, plain.ruler: 5}  # times as often
_DRILLS = {
    "shake": 0.08,
    "strip": 0.16,
    "patch": 0.12,
    "cloth": 0.18,
    "yarns": 0.12,
    "lines": 0.09,
    "chart": 0.07,
    "upright": 0.15,
    "frame": 0.03,
}
_SCENE_KINDS = (
    *["both"] * 4,
    *["background"] * 2,
    *("longline", "ply_on_ply", "wavy", "woven", "glass"),
)
_MATTED_SHARE = 0.12
_LEAST_SIDE = 48


@dataclass(frozen=True)
class Collage:
    """A picture, each surface with its share of every pixel, and where long lines cross them.

    `lines` is None where that is not known.
    """

    picture: Picture
    parts: list[tuple[Surface, Layer]]
    lines: Layer | None
    shaken: float = 0.0
    visible: Layer | float = 1.0


def make_collage(rng: Generator, size: Size) -> Collage:
    """Draw one to four materials, lying on each other, and photograph them."""
    canvas = Canvas(size)
    collage = _photograph(rng, canvas)
    return _matted(rng, canvas, collage) if rng.random() < _MATTED_SHARE else collage


def _matted(rng: Generator, canvas: Canvas, collage: Collage) -> Collage:
    """The picture within an even margin, as a scan, a screenshot or a microscope's field has it."""
    depth = _inset(rng, canvas)
    if rng.random() < 0.3:
        depth = canvas.side * rng.uniform(0.4, 0.62) - canvas.radius(canvas.point(rng, 0.1))
    inside = soft_step(depth, log_uniform(rng, 0.05, 2))
    tone = float(rng.choice([0, 255, rng.uniform(0, 255)]))
    return replace(
        collage,
        picture=quantize(tone + inside * (collage.picture - np.float32(tone))),
        parts=[
            (s, resized(rng, share, canvas.shape).clip(0, 1) * inside) for s, share in collage.parts
        ],
        lines=None if collage.lines is None else collage.lines * inside,
    )


def _photograph(rng: Generator, canvas: Canvas) -> Collage:
    luck = rng.random()
    if luck < 0.2:
        return _scene(rng, canvas)
    if luck > 0.92:
        return make_chart(rng, canvas.shape)
    if luck < 0.27 and min(canvas.shape) >= 128:  # an enlarged file, whose noise is enlarged too
        zoom = log_uniform(rng, 1.3, min(canvas.shape) / 64)
        small = _compose(rng, Canvas((int(canvas.shape[0] / zoom), int(canvas.shape[1] / zoom))))
        grain = rng.uniform(0, 2) * rng.standard_normal(canvas.shape, dtype=np.float32)
        picture = quantize(resized(rng, small.picture.astype(np.float32), canvas.shape) + grain)
        return replace(small, picture=picture, lines=None)
    return _compose(rng, canvas)


def make_chart(rng: Generator, size: Size) -> Collage:
    """Draw a test chart."""
    picture, surface = chart(rng, Canvas(size), _angle(rng))
    return Collage(picture, [(surface, np.ones(picture.shape, np.float32))], None)


def make_mat(rng: Generator, size: Size) -> Collage:
    """Draw a micrograph of scattered fibres."""
    canvas, angle = Canvas(size), _angle(rng)
    surface = mats.mat(rng, canvas, angle)
    picture, shaken, visible = shoot(rng, canvas, surface.picture, angle)
    return Collage(picture, [(surface, np.ones(canvas.shape, np.float32))], None, shaken, visible)


def make_scan(rng: Generator, size: Size) -> Collage:
    """Draw a page as a scanner gives it: pure white, and often mostly empty."""
    canvas = Canvas(size)
    angle = rng.normal(0, 4) if rng.random() < 0.6 else rng.uniform(0, 180)
    surface = plain.page(rng, canvas, angle)
    cover = soft_step(canvas.noise(rng, canvas.side / 8) + rng.uniform(-1, 3), 0.05)
    ink = (1 - surface.picture / surface.picture.max()) * cover
    picture = quantize(255 - 255 * rng.uniform(1, 1.5) * ink)
    return Collage(picture, [(surface, cover)], None)


def make_shading(rng: Generator, size: Size) -> Collage:
    """Draw an even slope of light, whose steps JPEG has made into bands."""
    canvas = Canvas(size)
    slope = rng.random() * min(240 / canvas.diagonal, 0.9)
    picture = quantize(128 + slope * canvas.along(_angle(rng)))
    return Collage(compress(picture, int(log_uniform(rng, 5, 100))), [], None)


def make_drill(rng: Generator, size: Size) -> Collage:
    """Draw a fault that is hard to see, or what looks like one.

    The faults are shake, a strip and a small patch. Sheared cloth, lasers and charts look like
    them, fine upright streaks like a sensor's banding, and a ply in a frame like a sheet of paper.
    """
    canvas, angle = Canvas(size), _angle(rng)
    kind = rng.choice(list(_DRILLS), p=list(_DRILLS.values()))
    if kind == "chart":
        return make_chart(rng, size)
    plies: list[Draw] = [*[tapes.stitched] * 3, *[tapes.tape] * (1 if kind == "shake" else 5)]
    if kind == "yarns":
        plies = [cloth.fine_twill, cloth.yarn_cloth]
    if kind == "upright":
        plies = [tapes.brushed, tapes.brushed, tapes.tape, mats.mat, *[plain.page] * 3]
        angle = 90.0 * rng.integers(2) + rng.normal(0, 1.2)
    below = (cloth.tow_cloth if kind == "cloth" else plies[rng.integers(len(plies))])(
        rng, canvas, angle
    )
    if kind == "cloth" and rng.random() < 0.25:
        return _scene(
            rng, canvas, "woven", shear=rng.uniform(-50, 50), fiber_width=rng.uniform(1, 4)
        )
    radiance, parts = below.picture, []
    cover: Layer = np.zeros(canvas.shape, np.float32)
    lines = cover
    if kind in ("strip", "patch"):
        heading, middle = _angle(rng), canvas.point(rng, 0.6)
        turn = rng.choice([-1, 1]) * rng.uniform(15, 90)
        if rng.random() < 0.3:  # a stray tape runs along its own fibres
            heading = angle + turn
        depth = rng.uniform(10, 16) - np.abs(canvas.across(heading, middle))
        if kind == "patch":
            distances = np.abs([canvas.across(heading, middle), canvas.along(heading, middle)])
            depth = rng.uniform(30, 60) - distances.max(axis=0)
            turn = turn / 6 + 5 * np.sign(turn) if rng.random() < 0.6 else turn
            plies += [plain.featureless, plain.page, plain.page]
        draw = plies[rng.integers(len(plies))]
        is_square = draw is plain.page and rng.random() < 0.5  # a label lies along the fibres
        above = draw(rng, canvas, float(angle + turn * (not is_square)))
        cover = soft_step(depth, 0.4)
        radiance = blend(radiance, above.picture * log_uniform(rng, 0.15, 7), cover)
        parts = [(above, cover)]
    if kind == "frame":
        above = _surface(_seeds(rng), canvas, _angle(rng), on_top=True)
        cover = soft_step(-_inset(rng, canvas), 0.4)
        radiance = blend(radiance, above.picture * log_uniform(rng, 0.1, 10), cover)
        parts = [(above, cover)]
    if kind == "lines":
        radiance, lines = cross_with_lines(rng, canvas, radiance, angle)
    picture, shaken, visible = shoot(rng, canvas, radiance, angle, kind == "shake", kind == "yarns")
    return Collage(picture, [(below, 1 - cover), *parts], lines, shaken, visible)


def _compose(rng: Generator, canvas: Canvas) -> Collage:
    first_angle, first_seed = _angle(rng), _seeds(rng)
    surface = _surface(first_seed, canvas, first_angle)
    radiance, parts = surface.picture, [(surface, np.ones(canvas.shape, np.float32))]
    for _ in range(rng.choice(4, p=[0.33, 0.42, 0.18, 0.07])):
        if rng.random() < 0.4:  # the same material, or another of its kind, laid wrongly
            turn = rng.choice([-1, 1]) * rng.choice(
                [log_uniform(rng, 6, 90), 45, 90], p=[0.7, 0.2, 0.1]
            )
            surface = _surface(
                (first_seed[0], first_seed[1] + int(rng.integers(2))), canvas, first_angle + turn
            )
        else:
            surface = _surface(_seeds(rng), canvas, _angle(rng), on_top=True)
        piece = surface.picture * (1 if rng.random() < 0.35 else log_uniform(rng, 0.25, 3.5))
        if rng.random() < 0.15:  # out of focus, or under film
            piece = blend(
                blurred(piece, rng.uniform(0.8, 2.5)), 2.0, np.asarray(rng.random() / 2, np.float32)
            )
        cover = soft_step(_outline(rng, canvas), rng.uniform(0.2, 1))
        if surface.is_cut:
            cover = resized(rng, np.asarray(surface.clarity), canvas.shape).clip(0, 1)
        radiance = blend(radiance, piece, cover)
        parts = [*((below, share * (1 - cover)) for below, share in parts), (surface, cover)]
    lines: Layer = np.zeros(canvas.shape, np.float32)
    if rng.random() < 0.3:
        radiance, lines = cross_with_lines(rng, canvas, radiance, first_angle)
    picture, shaken, visible = shoot(rng, canvas, radiance, first_angle)
    return Collage(picture, parts, lines, shaken, visible)


def _angle(rng: Generator) -> float:
    """People lay things along the axes, where the sensor's own patterns run too."""
    if rng.random() < 0.2:
        return 45.0 * rng.integers(4) + rng.choice([0, 1.5]) * rng.standard_normal()
    return rng.uniform(0, 180)


def _seeds(rng: Generator) -> tuple[int, int]:
    return int(rng.integers(2**62)), int(rng.integers(2**62))


def _surface(seeds: tuple[int, int], canvas: Canvas, angle: float, on_top: bool = False) -> Surface:
    """Draw a material at some magnification. One seed picks its kind, the other its looks."""
    kind, rng = map(np.random.default_rng, seeds)
    shares: Layer = np.array([share for share, _, _ in MATERIALS.values()], float)
    if on_top:
        shares = shares * [_LEFT_ON_TOP.get(draw, 1) for draw in MATERIALS]
    draw = [*MATERIALS][kind.choice(len(shares), p=shares / shares.sum())]
    _, afar, close = MATERIALS[draw]
    zooms = log_uniform(rng, 0.45, 0.75), log_uniform(rng, 1.2, 5), 1.0
    zoom = min(rng.choice(zooms, p=[afar, close, 1 - afar - close]), canvas.side / _LEAST_SIDE)
    height, width = (max(round(side / zoom), 16) for side in canvas.shape)
    surface = draw(rng, Canvas((height, width)), float(angle))
    picture = resized(rng, surface.picture.astype(np.float32), canvas.shape)
    if surface.families and rng.random() < 0.25:  # stains, resin and scuffs
        stains = canvas.noise(rng, log_uniform(rng, 1.5, 10))
        stains = stains if rng.random() < 0.5 else 2 * soft_step(stains - rng.uniform(0, 2), 0.5)
        picture = picture * np.exp(min(picture.std(), 0.2) * rng.uniform(-1.2, 1.2) * stains)
    return replace(surface, picture=picture)


def _outline(rng: Generator, canvas: Canvas) -> Layer:
    """Return how far each pixel lies inside a strip, a rectangle or a freely cut piece."""
    luck, middle = rng.random(), canvas.point(rng, 0.9)
    heading = 90.0 * rng.integers(2) if rng.random() < 0.5 else rng.uniform(0, 180)
    along, across = np.abs(canvas.along(heading, middle)), np.abs(canvas.across(heading, middle))
    if luck < 0.42:
        return log_uniform(rng, 9, 32) - across
    if luck < 0.78:
        width, length = canvas.side * np.exp(rng.uniform(math.log(0.1), math.log(0.45), 2))
        return np.minimum(float(width) - across, float(length) - along)
    return ply_depth(rng, canvas, rng.uniform(0.15, 0.8)) if luck < 0.94 else _inset(rng, canvas)


def _inset(rng: Generator, canvas: Canvas) -> Layer:
    """Return how far each pixel lies inside a rectangle that all but fills the picture."""
    left, right, top, bottom = log_uniform(rng, 2, 24) * rng.uniform(-0.3, 1.3, 4).astype("f4")
    across = np.minimum(canvas.x - canvas.x.min() - left, canvas.x.max() - canvas.x - right)
    down = np.minimum(canvas.y - canvas.y.min() - top, canvas.y.max() - canvas.y - bottom)
    return np.asarray(np.minimum(across, down))


def _scene(rng: Generator, canvas: Canvas, kind: str = "", **options: Any) -> Collage:
    """One of the scenes that data sets are made of. None has a seed under 2³²."""
    seed = int(rng.integers(2**32, 2**62))
    if not kind and rng.random() < 0.25:
        kind = str(rng.choice(DIRECTIONLESS_KINDS))
        return Collage(make_directionless(kind, size=canvas.shape, seed=seed), [], None)
    kind = kind or str(rng.choice(_SCENE_KINDS))
    scene = render_scene(kind, rng.uniform(0, 180), size=canvas.shape, seed=seed, **options)
    cover = scene.mask.astype(np.float32)
    local = scene.local_angle[2::4, 2::4] if kind == "wavy" else scene.angle
    parts = [(Surface(cover, (local, scene.second_angle)[: 1 + (kind == "woven")]), cover)]
    if kind == "ply_on_ply":
        parts.append((Surface(cover, (scene.second_angle,)), 1 - cover))
    return Collage(scene.picture, parts, None)
