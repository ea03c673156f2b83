"""Woven cloth of any pattern, from carbon tows to fine shirting."""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from .._camera import sparkle
from .._canvas import Canvas, Layer, bell, blend, log_uniform, soft_step
from .._ply import streaks
from .surface import Surface, blurred, drape, per_index, resized

# The repeat, the step from pick to pick, and how many of its picks the warp floats over.
_WEAVES = {
    (2, 1, 1): 0.33,  # plain
    (4, 1, 2): 0.2,  # twills
    (3, 1, 2): 0.15,
    (4, 1, 3): 0.09,
    (5, 2, 4): 0.17,  # satins
    (8, 3, 7): 0.06,
}
_TWILLS = (3, 1, 2), (3, 1, 2), (3, 1, 1), (4, 1, 2), (4, 1, 3)


def tow_cloth(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """Flat tows of carbon or glass. Under one lamp, one family may be almost black."""
    pitch = log_uniform(rng, 8, 80)
    # Fine cloth is seldom sheared far, and would look like a twill's diagonal.
    is_sheared = rng.random() < (0.55 if pitch > 18 else 0.08)
    shear = rng.choice([-1, 1]) * 55 * rng.random() ** 0.7 if is_sheared else rng.normal(0, 3)
    angles = angle, angle + 90 + shear
    positions, families = _yarns(rng, canvas, angles, pitch, rng.normal(0, 0.1), 0.06)
    on_top = _interlace(rng, positions)
    contrast, width = log_uniform(rng, 0.02, 0.3), log_uniform(rng, 1, 3)
    tones = [1.0, log_uniform(rng, 0.05, 1)][:: rng.choice([-1, 1])]
    relief = min(rng.uniform(0, 3), 1)  # spread tows lie quite flat
    crimp, crown, tilt = relief * np.array([*rng.uniform(0, (0.8, 0.4)), rng.normal(0, 0.5)])
    layers, covers = [], []
    for own, heading, tone, top in zip(positions, angles, tones, (on_top, 1 - on_top), strict=True):
        along = canvas.along(heading)
        shade = contrast * streaks(rng, along, own * pitch, width, log_uniform(rng, 0.5, 3) * pitch)
        shade += per_index(rng, own, rng.uniform(0, 0.12))
        # A tow is darker where it dives under, and the lamp favours one of its slopes.
        height = blurred(top, pitch / 4)
        down, right = np.gradient(height)
        turn = math.radians(heading)
        shade += tilt * pitch / 2 * (right * math.cos(turn) - down * math.sin(turn))
        offset = np.abs(own - np.floor(own) - 0.5)
        layers.append(tone * np.exp(shade + 2 * crimp * (height - 1) - 4 * crown * offset**2))
        gap = max(rng.uniform(-0.03, 0.1), 0) * (1 + per_index(rng, own + 0.5, 0.5))
        covers.append(soft_step((0.5 - gap - offset) * pitch + rng.uniform(0, 1), 0.6))
    hole = rng.uniform(0, 0.15) if rng.random() < 0.85 else rng.uniform(0.5, 2)
    # Through the gap beside a tow, the crossing one shows.
    over, under = (
        blend(hole + (layers[1 - i] - hole) * covers[1 - i], layers[i], covers[i]) for i in (0, 1)
    )
    picture = blend(under, over, blurred(on_top, 0.6)) + rng.uniform(0, 0.1)
    picture *= np.exp(contrast * rng.random() ** 2 * 2 * canvas.noise(rng, rng.uniform(0.5, 1.3)))
    picture += contrast * sparkle(rng, canvas) * picture.mean()
    if rng.random() < 0.3:  # the resin of a prepreg glints
        is_lit = rng.random(canvas.shape, np.float32) < log_uniform(rng, 0.002, 0.03)
        glints = is_lit * rng.standard_exponential(canvas.shape, np.float32)
        glow = picture + rng.random() * (float(picture.mean()) - picture)
        picture += log_uniform(rng, 2, 20) * glow * blurred(glints, 0.5 + rng.random())
    return Surface(picture / picture.mean(), families)


def fine_twill(rng: Generator, canvas: Canvas, angle: float) -> Surface:
    """A fuzzy twill of some two pixels a yarn, of which little but the diagonal shows."""
    height, width = canvas.shape
    cloth = yarn_cloth(rng, Canvas((2 * height, 2 * width)), angle, rng.uniform(3.6, 6.5), True)
    picture = resized(rng, cloth.picture.astype(np.float32), canvas.shape)
    picture += picture.std() * rng.uniform(0.2, 0.9) * canvas.noise(rng, rng.uniform(0.5, 1.1))
    return Surface(picture, cloth.families)


def yarn_cloth(
    rng: Generator, canvas: Canvas, angle: float, pitch: float = 0.0, is_twill: bool = False
) -> Surface:
    """Spun yarns, each float a bead. A twill's diagonal is far stronger than either yarn."""
    pitch = pitch or 3.6 * 4 ** (rng.random() ** 1.4)
    angles = angle, angle + 90 + rng.normal(0, 3)
    positions, families = _yarns(rng, canvas, angles, pitch, rng.normal(0, 0.35), 0.1)
    on_top = _interlace(rng, positions, is_twill)
    tones = [1.0, log_uniform(rng, 0.25, 1)][:: rng.choice([-1, 1])]
    uneven, crimp = log_uniform(rng, 0.015, 0.14), rng.uniform(0, 1)
    layers = []
    for own, heading, tone, top in zip(positions, angles, tones, (on_top, 1 - on_top), strict=True):
        slubs = streaks(rng, canvas.along(heading), own * 4, 3, pitch * log_uniform(rng, 5, 60))
        shade = uneven * log_uniform(rng, 0.35, 1.5) * (slubs + per_index(rng, own, rng.random()))
        body = bell(own - np.floor(own) - 0.5, log_uniform(rng, 0.18, 0.7))
        height = 1 - crimp * (1 - blurred(top, pitch / 3))
        layers.append(tone * np.exp(shade) * body * height)
    picture = np.maximum(layers[0] * (0.4 + 0.6 * on_top), layers[1] * (1 - 0.6 * on_top))
    if rng.random() < 0.2:  # a mesh, or cloth against the light
        picture = (
            np.maximum(*layers) if rng.random() < 0.5 else 1.2 - np.maximum(*layers).clip(0, 1)
        )
    side_light = np.gradient(picture, axis=rng.integers(2)) * (pitch * rng.normal(0, 0.15))
    picture = blurred(picture + side_light, pitch * rng.uniform(0.1, 0.33)) + 0.2
    fuzz = canvas.noise(rng, pitch * rng.uniform(0.2, 0.5))
    picture += picture.std() * log_uniform(rng, 0.08, 0.7) * fuzz
    return Surface(np.maximum(picture / picture.mean(), 0), families)


def _yarns(
    rng: Generator,
    canvas: Canvas,
    angles: tuple[float, float],
    pitch: float,
    stretch: float,
    wobble: float,
) -> tuple[list[Layer], tuple[Layer | float, ...]]:
    """Return each family's coordinate, counted in yarns of uneven spacing, and its local angle."""
    positions, families = [], []
    for angle, spacing in zip(angles, pitch * np.exp([-stretch / 2, stretch / 2]), strict=True):
        across, local = drape(rng, canvas, angle)
        position = across / float(spacing) + rng.uniform(0, 8)
        knots = np.arange(math.floor(position.min()), position.max() + 1)
        shifted = knots + rng.normal(0, wobble * rng.random(), len(knots))
        position = np.interp(position, knots, shifted).astype(np.float32)
        positions.append(position + wobble * rng.random() / 2 * canvas.noise(rng, pitch))
        families.append(local)
    return positions, tuple(families)


def _interlace(
    rng: Generator, positions: list[Layer], is_twill: bool = False
) -> NDArray[np.float32]:
    """Return 1 where the warp lies on top."""
    repeat, step, floats = [*_WEAVES][rng.choice(len(_WEAVES), p=[*_WEAVES.values()])]
    if is_twill:
        repeat, step, floats = _TWILLS[rng.integers(len(_TWILLS))]
    bundle = 2 if repeat == 2 and rng.random() < 0.15 else 1  # basket weave
    end, pick = (np.floor(position / bundle).astype(np.int32) for position in positions)
    return np.asarray((pick + int(rng.choice([-step, step])) * end) % repeat < floats, np.float32)
