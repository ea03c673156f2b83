"""What tubers lie on."""

import math

import numpy as np

from .bodies import Light
from .textures import Dice, Field, Shape, axes, column, filled, paint, ramp, slopes, strokes

BELTS = {
    (236, 236, 234): 6,
    (185, 185, 185): 4,
    (110, 110, 114): 2,
    (26, 26, 29): 3.5,
    (14, 20, 34): 1,
    (35, 80, 160): 3,
    (50, 68, 100): 1.5,
    (40, 115, 75): 1.8,
    (205, 195, 175): 1.5,
    (175, 140, 100): 1,  # cardboard
    (70, 52, 38): 0.8,
    (170, 35, 40): 0.5,
}
WOODS = [
    (200, 160, 110),
    (190, 125, 85),
    (125, 85, 60),
    (80, 55, 42),
    (220, 195, 155),
    (120, 100, 100),
]
SOILS = [
    (105, 82, 62),
    (68, 55, 45),
    (150, 122, 90),
    (125, 112, 100),
    (135, 88, 60),
    (110, 110, 108),
]


def draw_ground(dice: Dice, shape: Shape, light: Light) -> tuple[Field, bool]:
    """Return a background, and whether it is soil."""
    kinds = {
        _plain: 10,
        _wood: 2,
        _cloth: 2.5,
        _paper: 2,
        _soil: 2.5,
        _rollers: 1,
        _steel: 0.8,
        _knit: 1.1,
    }
    kind = _plain if light.drawn else dice.weighted(kinds)
    if light.harsh and dice.chance(0.45):  # where its shadows show most
        kind = _card
    ground = kind(dice, shape, light)
    if dice.chance(0.25):  # a sheet, a tray, a plate or a board lies on another surface
        other = _plain if light.drawn else dice.weighted(kinds)
        _surround(dice, ground, other(dice, shape, light))
    if dice.chance(0.22):
        _rails(dice, ground)
    if not light.drawn:
        _soil_marks(dice, ground)
    elif dice.chance(0.2):
        ground += dice.between(0.1, 0.4) * spot(dice, shape)
    return ground, kind is _soil


def spot(dice: Dice, shape: Shape) -> Field:
    """Return a soft patch of light, from 0 to 1."""
    u, v = axes(shape, dice.between(0, 7))
    size = max(shape) * dice.scale(0.08, 0.5)
    u, v = u - dice.normal(0.25) * shape[0], (v - dice.normal(0.25) * shape[0]) * dice.scale(1, 3)
    return np.exp(-np.minimum((u * u + v * v) / size**2, 20))


def _colour(dice: Dice) -> Field:
    return dice.any_colour() if dice.chance(0.1) else dice.near(dice.weighted(BELTS), 0.12, 0.025)


def _straight(dice: Dice) -> float:
    """Things mostly lie square to the frame."""
    return (
        dice.between(0, 7)
        if dice.chance(0.3)
        else dice.count(0, 3) * math.pi / 2 + dice.normal(0.015)
    )


def _emboss(ground: Field, height: Field, light: Light) -> None:
    x, y = slopes(height)
    ground *= np.clip(
        1 - (light.x + 0.2) * x - (light.y + 0.2) * y - 0.2 * (x * x + y * y), 0.3, 1.4
    )


def _plain(dice: Dice, shape: Shape, light: Light) -> Field:
    grain = dice.scale(0.002, 0.02 if light.drawn else 0.06) * dice.noise(shape, dice.scale(1, 30))
    return column(_colour(dice)) * (1 + grain)


def _card(dice: Dice, shape: Shape, light: Light) -> Field:
    return filled(shape, dice.near((215, 215, 212), 0.15, 0.04))


def _wood(dice: Dice, shape: Shape, light: Light) -> Field:
    turn = _straight(dice)
    grain = dice.noise(shape, dice.scale(1.5, 10), "fractal", dice.scale(5, 30), turn)
    rings = np.sin(dice.scale(1, 9) * dice.noise(shape, dice.scale(15, 50), "smooth", 5, turn))
    figure = dice.scale(0.02, 0.12) * grain + dice.scale(0.01, 0.12) * rings
    ground = column(dice.near(dice.pick(WOODS))) * (1 + column([0.85, 1, 1.15]) * figure)
    if dice.chance(0.4):  # planks
        pitch, across = dice.scale(20, 80), axes(shape, turn)[1] + 500
        ground *= 1 - dice.between(0.3, 0.8) * ramp(
            dice.scale(0.7, 2.5) - np.abs(across % pitch - 2)
        )
        ground *= 1 + 0.07 * np.sin(across // pitch * 5)
    return ground


def _cloth(dice: Dice, shape: Shape, light: Light) -> Field:
    ground = filled(shape, _colour(dice) if dice.chance(0.6) else dice.any_colour())
    u, v = axes(shape, _straight(dice))
    folds = dice.noise(
        shape, dice.scale(10, 40), dice.pick(["smooth", "creases"]), dice.scale(1, 4)
    )
    u, v = u + dice.between(0, 2) * folds, v + dice.between(0, 2) * folds
    wave, strength = 2 * math.pi / dice.scale(2.2, 12), dice.scale(0.02, 0.2)
    ground *= 1 + strength * (np.sin(u * wave) + dice.pick([0, 1]) * np.sin(v * wave))
    if dice.chance(0.3):  # stripes or checks
        wave, ink = 2 * math.pi / dice.scale(8, 45), dice.any_colour()
        for along in (u, v)[: dice.count(1, 2)]:
            paint(ground, 0.6 * ramp((np.sin(along * wave) - 0.3) / wave), ink)
    elif dice.chance(0.15):  # a print
        paint(ground, dice.patches(shape, dice.scale(3, 12), 0.8), dice.any_colour())
    ground *= 1 + dice.scale(0.01, 0.1) * dice.noise(shape, 1.2)
    _emboss(ground, folds * dice.scale(0.3, 3), light)
    return ground


def _paper(dice: Dice, shape: Shape, light: Light) -> Field:
    ground = filled(
        shape, dice.near(dice.pick([(225, 225, 222), (190, 190, 195), (200, 192, 170)]), 0.1, 0.02)
    )
    for size in (dice.scale(8, 40), dice.scale(2, 8)):
        height = dice.noise(shape, size, dice.pick(["creases", "cells"]), dice.scale(1, 3))
        _emboss(ground, height * size * dice.scale(0.008, 0.1), light)
    return ground


def _knit(dice: Dice, shape: Shape, light: Light) -> Field:
    """A shaggy mat, a towel or gravel."""
    size = dice.scale(2.5, 13)
    height = dice.noise(shape, size, "cells", dice.scale(1, 2))
    colour = dice.near((160, 160, 160), 0.3) if dice.chance(0.6) else dice.any_colour()
    ground = column(colour) * np.clip(1 + dice.between(0.1, 0.42) * height, 0.15, 1.2)
    ground *= 1 + 0.07 * dice.noise(shape, 1.5)
    _emboss(ground, height * size * 0.08, light)
    return ground


def _soil(dice: Dice, shape: Shape, light: Light) -> Field:
    ground = filled(shape, dice.near(dice.pick(SOILS)))
    ground *= 1 + column(dice.rng.uniform(0.06, 0.12, 3)) * dice.noise(shape, dice.scale(8, 40))
    for size in (dice.scale(3, 12), dice.scale(1, 3)):
        height = dice.noise(shape, size, dice.pick(["cells", "fractal"]))
        ground *= np.maximum(1 + dice.between(0.04, 0.2) * height, 0.2)
        _emboss(ground, height * size * dice.between(0.03, 0.15), light)
    for litter in ((200, 180, 140), (45, 35, 28), (75, 135, 65), (205, 200, 195), (150, 100, 70)):
        if dice.chance(0.4):
            cover = strokes(
                dice, shape, int(dice.scale(4, 500)), dice.scale(3, 20), dice.scale(0.4, 1.8)
            )
            paint(ground, cover, dice.near(litter))
        if dice.chance(0.3):
            paint(
                ground,
                dice.patches(shape, dice.scale(1.5, 7), dice.between(1.5, 2.5)),
                dice.near(litter),
            )
    return ground * (1 + dice.scale(0.03, 0.25) * dice.noise(shape, 1, "smooth"))


def _rollers(dice: Dice, shape: Shape, light: Light) -> Field:
    """Rollers, the rods of a web, or a grating."""
    u, v = axes(shape, _straight(dice))
    pitch, share = dice.scale(5, 45), dice.between(0.3, 0.97)
    out = np.abs(u % pitch / pitch * 2 - 1) / share
    if dice.chance(0.2):
        out = np.minimum(out, np.abs(v % pitch / pitch * 2 - 1) / share)
    up = np.sqrt(ramp(1 - out * out))
    ground = column(_colour(dice)) * (0.45 + 0.55 * up) + dice.scale(0.02, 0.4) * up**30
    paint(ground, ramp((out - 1) * pitch * share / 2 + 0.5), dice.near((25, 24, 24), 0.5))
    return ground * (1 + dice.scale(0.01, 0.1) * dice.noise(shape, 3, stretch=4))


def _steel(dice: Dice, shape: Shape, light: Light) -> Field:
    turn = _straight(dice)
    ground = filled(shape, dice.near((120, 115, 115), 0.35, 0.04))
    ground *= np.exp(
        dice.between(0.1, 0.5) * dice.noise(shape, dice.scale(10, 50), "smooth", 4, turn)
    )
    mirrored = ramp(0.5 * dice.noise(shape, dice.scale(8, 25), "smooth", 2, turn))
    paint(ground, mirrored * dice.between(0, 0.6), dice.near((170, 125, 70)))
    return ground * (1 + 0.03 * dice.noise(shape, 1, stretch=20, turn=turn))


def _surround(dice: Dice, ground: Field, outside: Field) -> None:
    shape = ground.shape[1:]
    u, v = axes(shape, _straight(dice))
    u, v = np.abs(u + dice.normal(10)), np.abs(v + dice.normal(10))
    wide, tall = (max(shape) * dice.between(0.3, 0.6) for _ in range(2))
    beyond = np.hypot(u, v) - 1.1 * wide if dice.chance(0.2) else np.maximum(u - wide, v - tall)
    beyond += dice.pick([0, 0, 0.5, 2]) * dice.noise(shape, 20)
    outside *= 1 - dice.between(0, 0.5) * ramp(1 - beyond / dice.scale(1, 6))
    if dice.chance(0.3):  # a raised rim
        ground *= 1 + dice.normal(0.2) * ramp(1 - np.abs(beyond + 4) / 4)
    paint(ground, ramp(beyond + 0.5), outside)


def _rails(dice: Dice, ground: Field) -> None:
    shape = ground.shape[1:]
    turn = _straight(dice)
    along = axes(shape, turn)[0]
    reach = (abs(math.cos(turn)) * shape[1] + abs(math.sin(turn)) * shape[0]) / 2
    colour = column(
        dice.near(dice.pick([(160, 165, 170), (160, 165, 170), *WOODS[:1]]), 0.25, 0.02)
        if dice.chance(0.6)
        else _colour(dice)
    )
    for sign in (1, -1)[: dice.count(1, 2)]:
        beyond = sign * along - reach * dice.between(0.5, 0.96)
        cover = ramp(beyond + 0.5) * ramp(dice.scale(4, 60) - beyond)
        paint(
            ground, cover, colour * (1 + dice.between(0, 0.12) * np.sin(beyond / dice.scale(1, 8)))
        )


def _soil_marks(dice: Dice, ground: Field) -> None:
    """Stains, wet spots, crumbs, scratches, glare and the shadows of things out of view."""
    shape = ground.shape[1:]
    for _ in range(2):
        if dice.chance(0.2):
            stain = dice.patches(
                shape,
                dice.scale(4, 35),
                dice.between(0.8, 2),
                dice.pick(["fractal", "fractal", "smooth"]),
            )
            dye = dice.pick([(0.55, 0.75, 1), (0.3, 0.55, 1), (1, 1, 1)])
            ground *= 1 - stain * column(dye) * dice.between(0.1, 0.55)
    if dice.chance(0.2):  # dust and dried mud
        dust = dice.patches(shape, dice.scale(3, 30), dice.between(0.5, 1.8))
        paint(ground, dust * dice.between(0.1, 0.6), dice.near(dice.pick(SOILS), 0.25))
    if dice.chance(0.25):
        crumbs = dice.patches(shape, dice.scale(0.7, 1.8), dice.between(2.2, 3.2), "smooth")
        paint(ground, crumbs, dice.near(dice.pick(SOILS), 0.4))
    if dice.chance(0.15):
        lines = strokes(dice, shape, dice.count(1, 12), dice.scale(5, 70), dice.scale(0.3, 1.6))
        paint(
            ground, lines, dice.any_colour() if dice.chance(0.4) else dice.near((80, 75, 70), 0.7)
        )
    if dice.chance(0.2):
        ground += dice.scale(0.05, 0.4) * spot(dice, shape)
    if dice.chance(0.15):
        shadow = dice.patches(shape, dice.scale(25, 90), dice.between(0, 1), "smooth")
        ground *= 1 - dice.between(0.15, 0.5) * shadow
