"""Tubers: their shapes, their skins and the light on them."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from .textures import (
    Dice,
    Field,
    axes,
    blur,
    column,
    cover_of,
    filled,
    paint,
    ramp,
    slopes,
    strokes,
)

SKINS = {
    (190, 150, 95): 4,  # tan
    (215, 185, 110): 3,  # yellow
    (205, 165, 60): 2,  # golden
    (140, 115, 55): 2,  # olive
    (135, 100, 65): 3,  # russet
    (220, 205, 170): 2,  # white
    (170, 170, 145): 1.2,  # white, under a cold lamp
    (225, 175, 135): 1.2,  # pink
    (190, 115, 75): 1.5,  # copper
    (155, 65, 70): 2.5,  # red
    (110, 55, 85): 1.2,  # purple
    (62, 46, 56): 1.5,  # near-black
    (90, 72, 58): 1.5,  # earthy
    (135, 120, 105): 0.8,  # dusty
}
FORMS = {"oval": 12, "long": 2.2, "root": 1.6, "knobby": 2.4, "dumbbell": 1.8, "cut": 1}
FLESH, GREEN, SOIL = (232, 215, 150), (95, 125, 50), (85, 68, 50)
ROTS = [(45, 32, 25), (85, 52, 30), (28, 26, 28), (95, 90, 85), (125, 75, 40)]


class Light(NamedTuple):
    """A scene's lamps."""

    x: float  #: towards the main lamp, for each unit of height
    y: float
    ambient: float  #: the share of light that reaches every slope
    harsh: bool  #: shadows are nearly black
    drawn: bool  #: the scene is a drawing, with flat or simply shaded colours


class Sprite(NamedTuple):
    """One thing, ready to be laid down."""

    colours: Field
    cover: Field
    radius: float  #: half its thickness, and so the reach of its shadow


def draw_tuber(
    dice: Dice, radius: float, form: str, turn: float, skin: Field, light: Light, wear: float
) -> Sprite:
    """Draw a tuber as large as a disc of `radius`, with blemishes in proportion to `wear`."""
    cover, height, along, face = _shape(dice, radius, form, turn, light.drawn)
    thickness = float(height.max()) + 0.1
    colours = filled(cover.shape, skin)
    if light.drawn:
        _shade_drawing(dice, colours, cover, wear)
        return Sprite(colours, cover, thickness)
    if dice.chance(0.6 if form == "dumbbell" else 0.15):  # second growth has a skin of its own
        band = (along - dice.normal(0.3) * thickness) / (thickness * dice.between(0.2, 0.7))
        other = dice.near(skin * 255, 0.15, 0.1)
        paint(colours, ramp(1.5 - np.abs(band) if dice.chance(0.6) else band), other)
    height += _blemish(dice, colours, thickness, wear)
    if face is not None:
        flesh = dice.near(dice.pick([FLESH, FLESH, (235, 225, 195), (230, 150, 70), *ROTS[:2]]))
        paint(colours, face, column(flesh) * (1 + 0.04 * dice.noise(cover.shape, thickness / 2)))
    shade(dice, colours, height, light)
    if thickness > 8 and dice.chance(0.1):
        _sprout(dice, colours, cover, thickness)
    return Sprite(colours, cover, thickness)


def _shape(
    dice: Dice, size: float, form: str, turn: float, drawn: bool
) -> tuple[Field, Field, Field, Field | None]:
    """Return a body's cover, its height, the place along its bent axis, and any cut face."""
    ratios = {"long": (1.8, 3.8), "root": (2.4, 8), "dumbbell": (1.7, 2.8), "knobby": (1.05, 2.8)}
    ratio = dice.scale(*ratios.get(form, (1.02, 1.8)))
    radius = max(size / math.sqrt(ratio), min(size, 2.2))
    length, is_long = radius * ratio, form in ("long", "root")
    shape = (2 * int(1.1 * length + radius * (0.7 if form == "knobby" else 0.25)) + 6,) * 2
    u, v = axes(shape, turn)
    if not drawn or dice.chance(0.4):
        lumpy = radius * dice.scale(0.015, 0.11 if form == "knobby" else 0.07)
        u += lumpy * dice.noise(shape, radius * dice.between(0.6, 1.3), "smooth")
        v += lumpy * dice.noise(shape, radius * dice.between(0.6, 1.3), "smooth")
    if dice.chance(0.25 if drawn and not is_long else 0.7):
        bend = dice.between(0.02, 1.4 if is_long else 0.5) / length
        v += 0.2 * bend * length**2
        u, v = np.arctan2(u, 1 / bend - v) / bend, 1 / bend - np.hypot(u, 1 / bend - v)
    if form == "root" and dice.chance(0.4):
        v += dice.between(0, 0.6) * radius * np.sin(u * (dice.between(2, 5) / length))
    t = np.minimum(np.abs(u) / length, 1.5)
    blunt = dice.between(2, 1.6 * ratio) if ratio > 1.7 else 2 + dice.scale(0.02, 0.9)
    profile = 1 + dice.normal(0.04 if drawn else 0.11) * np.clip(u / length, -1, 1)
    if form == "root" and dice.chance(0.6):
        profile *= 1 - dice.between(0.3, 0.8) * np.minimum(t, 1) ** 2
    if form == "dumbbell":
        waist = (u - dice.normal(0.15) * length) / (radius * dice.between(0.35, 0.8))
        profile *= 1.1 - dice.between(0.2, 0.5) * np.exp(-(waist**2))
    level = (radius * profile) ** 2 * (1 - t**blunt) - v**2
    height = np.sqrt(np.maximum(level, 0))
    for _ in range(dice.count(1, 5) if form == "knobby" else 0):
        knob, turn = radius * dice.between(0.15, 0.62), dice.between(0, 7)
        out = min(dice.between(0.2, 1.5), 1 + 0.35 * knob / radius)
        own = knob**2 - (u - out * length * math.cos(turn)) ** 2
        own -= (v - out * radius * math.sin(turn)) ** 2
        level = np.maximum(level, own)
        top = np.sqrt(np.maximum(own, 0))
        height = np.maximum(height, top + ramp(top) * 0.8 * radius * max(1 - out**2, 0) ** 0.5)
    face = None
    if form == "cut":
        if dice.chance(0.5):  # it lies on its back
            face = ramp(height - radius * dice.between(0.15, 0.5))
            height = np.minimum(height, 0.5 * radius)
        else:
            end = length * dice.between(0.1, 0.7) - u + dice.normal(0.3) * v
            face = ramp(radius * dice.between(-0.1, 0.5) * height / radius - end)
            level = np.minimum(level, end * radius)
    cover = cover_of(level)
    x, y, wide, tall = cv2.boundingRect((cover > 0).view(np.uint8))
    box = np.s_[max(y - 1, 0) : y + tall + 1, max(x - 1, 0) : x + wide + 1]
    return cover[box].copy(), height[box].copy(), u[box], None if face is None else face[box]


def _blemish(dice: Dice, colours: Field, radius: float, wear: float) -> Field:
    """Paint mottling, eyes, soil, green and rot on a skin, and return its relief."""
    shape = colours.shape[1:]
    mottle = dice.noise(shape, radius * dice.scale(0.15, 1))
    colours *= 1 + column(dice.scale(0.015, 0.12) + dice.rng.normal(0, 0.012, 3)) * mottle
    relief = radius * dice.scale(0.003, 0.05) * dice.noise(shape, radius * 0.4, "smooth")
    if radius < 3:
        return relief
    if dice.chance(0.5):  # a netted or rough skin
        colours *= 1 + dice.scale(0.01, 0.1) * dice.noise(shape, max(radius / 25, 1), "cells")
    for size, level in ((0.04, dice.between(1.3, 2.6)), (0.12, dice.between(1.7, 2.7))):
        if dice.chance(0.7):  # lenticels, then eyes
            spots = dice.patches(
                shape, max(radius * size * dice.scale(0.7, 1.5), 0.8), level, "smooth"
            )
            colours *= 1 - spots * column([0.8, 0.95, 1]) * dice.scale(0.15, 0.7)
            relief -= spots * radius * size * 0.2
    for colour, share in (
        (SOIL, 0.5),
        (GREEN, 0.2),
        (dice.pick(ROTS), 0.45),
        ((190, 120, 105), 0.1),
    ):
        if dice.chance(share * wear):
            kind = "smooth" if colour == GREEN else "fractal"
            size = radius * dice.scale(*((1, 2) if colour == GREEN else (0.3, 2.2)))
            patch = dice.patches(shape, size, dice.between(-0.3, 1.2), kind)
            paint(
                colours,
                patch * dice.between(0.4, 1),
                column(dice.near(colour)) * (1 + 0.1 * mottle),
            )
    if dice.chance(0.22 * wear):  # mould, or peeled skin
        patch = dice.patches(shape, radius * dice.scale(0.25, 1.5), dice.between(0.5, 1.6))
        paint(colours, patch * dice.between(0.5, 1), dice.near(dice.pick([FLESH, (220, 218, 210)])))
    if dice.chance(0.3 * wear):  # cracks and cuts
        crack = strokes(
            dice, shape, dice.count(1, 5), radius * 1.2, radius * dice.scale(0.02, 0.14)
        )
        paint(colours, crack * dice.between(0.3, 0.9), dice.near(dice.pick([*ROTS, FLESH])))
        relief -= blur(crack, radius / 20) * radius * dice.between(0, 0.15)
    if dice.chance(0.25 * wear):  # shrivelled
        size = radius * dice.scale(0.15, 0.7)
        relief -= (
            size * dice.between(0.03, 0.12) * dice.noise(shape, size, "creases", dice.scale(1, 3))
        )
    return relief


def shade(dice: Dice, colours: Field, height: Field, light: Light) -> None:
    """Light a surface of this height: diffuse light, a darker or paler rim, and some gloss."""
    x, y = slopes(height)
    up = 1 / np.sqrt(1 + x * x + y * y)
    facing = np.maximum(1 - light.x * x - light.y * y, 0) * up / math.hypot(1, light.x, light.y)
    lit = (
        light.ambient * (1 - dice.between(0.05, 0.55) * (1 - up))
        + 1.1 * (1 - light.ambient) * facing
    )
    colours *= (lit + 0.02) ** column(0.8 + dice.between(0, 0.25) * np.array([-0.5, 0, 1]))
    if dice.chance(0.5):
        halfway = (
            (1 - light.x / 2 * x - light.y / 2 * y) * up / math.hypot(1, light.x / 2, light.y / 2)
        )
        colours += dice.scale(0.03, 0.4) * np.exp((halfway - 1) * dice.scale(6, 100))
    if dice.chance(0.2):
        paint(colours, (1 - up) ** 2 * dice.between(0.1, 0.4), dice.near((190, 190, 200), 0.3))


def _shade_drawing(dice: Dice, colours: Field, cover: Field, wear: float) -> None:
    depth = cv2.distanceTransform((cover > 0.5).view(np.uint8), cv2.DIST_L2, 3)
    depth = np.minimum(depth, max(depth.shape))
    radius = float(depth.max()) + 0.5
    if wear > 0.5:
        colours *= 1 - dice.between(0.2, 0.55) * (1 - np.sqrt(1 - (1 - depth / radius) ** 2))
        colours *= 1 + 0.04 * dice.noise(cover.shape, radius / 3, "smooth")
        colours *= 1 - 0.45 * ramp(4 * dice.noise(cover.shape, radius / 7, "smooth") - 8)
    elif wear > 0.42:
        colours *= 0.35 + 0.65 * ramp(depth - 1)
    elif dice.chance(0.25):
        patch = dice.patches(cover.shape, radius * dice.scale(0.5, 2), 0.8, "smooth")
        paint(colours, patch, dice.near(dice.pick([GREEN, *ROTS, (60, 70, 120)])))


def _sprout(dice: Dice, colours: Field, cover: Field, radius: float) -> None:
    shoots = strokes(
        dice, cover.shape, dice.count(2, 9), radius * 0.35, radius * dice.scale(0.04, 0.14)
    )
    shoots *= ramp(4 * blur(cover, radius / 10))
    colours *= 1 - 0.5 * np.roll(shoots, 1, 0)
    paint(colours, shoots, dice.near(dice.pick([(225, 215, 175), (120, 70, 100), (140, 160, 80)])))
    np.maximum(cover, shoots, out=cover)
