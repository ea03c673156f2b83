"""Things that lie among tubers and are none."""

import math

import cv2
import numpy as np

from .bodies import SKINS, Light, Sprite, shade
from .textures import Dice, Field, axes, column, cover_of, filled, paint, ramp, strokes

PAPERS = [(240, 240, 236), (235, 205, 130), (205, 170, 110), (225, 190, 120), (185, 145, 100)]
METALS = [(175, 176, 180), (184, 115, 70), (200, 170, 85), (110, 110, 112)]
VIVID = [
    (225, 35, 35),
    (40, 165, 65),
    (35, 90, 205),
    (245, 225, 30),
    (250, 120, 20),
    (90, 170, 230),
]
HANDS = [(225, 170, 145), (200, 140, 110), (140, 90, 65), (70, 120, 210), (230, 230, 225)]


def draw_prop(dice: Dice, side: float, light: Light) -> Sprite:
    """Draw any prop for a picture of `side` pixels."""
    kinds = {_label: 4, _ruler: 3.5, _chart: 3.5, _disc: 3, _hand: 1, _stone: 1.2, _scrap: 1.5}
    return dice.weighted(kinds)(dice, side, light)


def _plate(dice: Dice, length: float, width: float) -> tuple[Field, Field, Field]:
    """Return a rectangle's cover, and places in it from its corner."""
    turn = (
        dice.between(0, 7)
        if dice.chance(0.5)
        else dice.count(0, 3) * math.pi / 2 + dice.normal(0.02)
    )
    cos, sin = abs(math.cos(turn)), abs(math.sin(turn))
    u, v = axes((int(length * sin + width * cos) + 4, int(length * cos + width * sin) + 4), turn)
    cover = ramp(np.minimum(length / 2 - np.abs(u), width / 2 - np.abs(v)) + 0.5)
    return cover, u + length / 2, v + width / 2


def _stock(dice: Dice) -> Field:
    return (
        dice.any_colour()
        if dice.chance(0.2)
        else dice.near(dice.pick([*PAPERS, *PAPERS, *VIVID, (190, 150, 95)]), 0.08)
    )


def _label(dice: Dice, side: float, light: Light) -> Sprite:
    length = side * dice.scale(0.07, 0.42)
    width = max(length / dice.scale(1, 3.2), 3.5)
    cover, u, v = _plate(dice, length, width)
    colours = filled(cover.shape, _stock(dice))
    inner = ramp(
        np.minimum(0.4 * length - np.abs(u - length / 2), 0.33 * width - np.abs(v - width / 2))
    )
    if dice.chance(0.25):
        paint(colours, inner, dice.near(PAPERS[0], 0.04, 0.01))
    if dice.chance(0.65):
        pitch = max(width / dice.between(2, 6), 2)
        ink = ramp(pitch * dice.between(0.1, 0.3) + 0.5 - np.abs(v % pitch - pitch / 2))
        ink *= ramp(dice.noise(cover.shape, 1.2, "smooth") + dice.between(0.3, 3))
        paint(colours, ink * inner * dice.between(0.4, 1), dice.near((40, 40, 55), 0.4, 0.2))
    return Sprite(colours, cover, 0.5)


def _ruler(dice: Dice, side: float, light: Light) -> Sprite:
    length, width = side * dice.between(0.35, 1.2), max(side * dice.scale(0.025, 0.11), 2.5)
    cover, u, v = _plate(dice, length, width)
    colours = filled(cover.shape, dice.near(METALS[0]) if dice.chance(0.15) else _stock(dice))
    if dice.chance(0.7):
        pitch = dice.scale(2, 9)
        ticks = ramp(0.9 - np.abs(u % pitch - pitch / 2)) * ramp(width * dice.between(0.3, 0.6) - v)
        colours *= 1 - dice.between(0.3, 0.9) * ticks
    return Sprite(colours, cover, 1)


def _chart(dice: Dice, side: float, light: Light) -> Sprite:
    rows, pitch = dice.count(2, 4), max(side * dice.scale(0.016, 0.07), 1.8)
    columns, margin = rows + dice.count(0, 2), pitch * dice.between(0, 0.5)
    cover, u, v = _plate(dice, columns * pitch + 2 * margin, rows * pitch + 2 * margin)
    palette = np.array(
        [
            dice.near(dice.pick([*SKINS, *VIVID * dice.count(1, 2), *METALS, *PAPERS[:2]]))
            for _ in range(24)
        ]
    )
    u, v = (u - margin) / pitch, (v - margin) / pitch
    colours = palette.T[:, (u.astype(int) + columns * v.astype(int)) % 24].copy()
    inside = dice.between(0.34, 0.5) - np.maximum(np.abs(u % 1 - 0.5), np.abs(v % 1 - 0.5))
    frame = 1 - ramp(inside * pitch + 0.5) * ((u > 0) & (u < columns) & (v > 0) & (v < rows))
    paint(colours, frame, dice.near((28, 28, 32) if dice.chance(0.8) else PAPERS[0], 0.25, 0.02))
    return Sprite(colours, cover, 0.5)


def _disc(dice: Dice, side: float, light: Light) -> Sprite:
    """A coin, a sticker or a cap."""
    radius = max(side * dice.scale(0.02, 0.12), 2.5)
    out = np.hypot(*axes((2 * int(radius) + 5,) * 2, 0))
    is_coin = dice.chance(0.45)
    stock = (
        METALS[: 1 if light.drawn else 4]
        if is_coin
        else [*VIVID, PAPERS[0], PAPERS[0], (15, 15, 15)]
    )
    colours = filled(out.shape, dice.near(dice.pick(stock), 0.08, 0.03))
    if is_coin and dice.chance(0.25):
        paint(colours, ramp(out - 0.7 * radius), dice.near(METALS[2]))
    if is_coin and not light.drawn:
        colours *= 1 + dice.between(0.02, 0.12) * dice.noise(out.shape, radius / 4)
        colours *= 1 + dice.normal(0.2) * ramp(out - 0.85 * radius)
    return Sprite(colours, ramp(radius + 0.5 - out), 1)


def _hand(dice: Dice, side: float, light: Light) -> Sprite:
    unit = side * dice.scale(0.035, 0.08)  # a finger's width
    u, v = axes((int(15 * unit),) * 2, dice.between(0, 7))
    u, v = u / unit, v / unit
    bones = [
        (-5.2, 0, 0, 4, 1.45),
        (-0.6, 0, 0, 1.2, 2.1),
        (-0.8, 1.4, dice.between(0.5, 1.1), 3.4, 0.6),
    ]
    spread = dice.between(0, 0.2)
    bones += [
        (1.4, 1.02 * k, spread * k, dice.between(3.9, 4.7) - abs(k) / 2, 0.5)
        for k in (-1.5, -0.5, 0.5, 1.5)
    ]
    level = np.full(u.shape, -9, np.float32)
    for x, y, turn, length, radius in bones:
        cos, sin = math.cos(turn), math.sin(turn)
        along = np.clip((u - x) * cos + (v - y) * sin, 0, length)
        level = np.maximum(
            level, radius**2 - (u - x - along * cos) ** 2 - (v - y - along * sin) ** 2
        )
    colours = filled(u.shape, dice.near(dice.pick(HANDS)))
    colours *= 1 + 0.03 * dice.noise(u.shape, unit)
    shade(dice, colours, unit * np.maximum(level, 0) ** 0.4, light)
    return Sprite(colours, cover_of(level), unit)


def _stone(dice: Dice, side: float, light: Light) -> Sprite:
    colour = dice.near(dice.pick([(125, 125, 125), (85, 85, 90), (165, 162, 158)]), 0.2, 0.02)
    return draw_lump(dice, side * dice.scale(0.03, 0.11), colour, light)


def draw_lump(dice: Dice, radius: float, colour: Field, light: Light) -> Sprite:
    """Draw a stone or a clod: flat faces, sharp corners and a crumbly surface."""
    shape = (2 * int(1.5 * radius) + 5,) * 2
    u, v = axes(shape, 0)
    level, sides = 1.4 * radius - np.hypot(u, v), dice.count(4, 7)
    for number in range(sides):
        turn = 2 * math.pi * (number + dice.between(0, 0.7)) / sides
        level = np.minimum(
            level, radius * dice.between(0.55, 1) - math.cos(turn) * u - math.sin(turn) * v
        )
    level += radius * dice.between(0.04, 0.12) * dice.noise(shape, radius / 2.5)
    colours = column(colour) * (
        1 + dice.between(0.05, 0.18) * dice.noise(shape, max(radius / 6, 1))
    )
    shade(dice, colours, np.clip(level * 1.3, 0, radius * 0.7), light)
    return Sprite(colours, ramp(level + 0.5), radius * 0.6)


def _scrap(dice: Dice, side: float, light: Light) -> Sprite:
    """A leaf, or torn paper."""
    length = side * dice.scale(0.04, 0.2)
    shape = (2 * int(length) + 5,) * 2
    if dice.chance(0.5):
        u, v = axes(shape, dice.between(0, 7))
        cover = ramp(length * dice.between(0.2, 0.5) * (1 - (u / length) ** 2) - np.abs(v))
        colours = filled(shape, dice.near((65, 125, 50), 0.25, 0.12))
        colours *= 1 + 0.3 * ramp(1 - np.abs(v)) + 0.08 * dice.noise(shape, length / 3)
    else:
        corners = dice.rng.integers(2, shape[0] - 2, (dice.count(3, 5), 2), np.int32)
        cover = cv2.fillConvexPoly(
            np.zeros(shape, np.uint8), cv2.convexHull(corners), 255, cv2.LINE_AA
        ) / np.float32(255)
        colours = filled(shape, _stock(dice))
        colours *= 1 - 0.6 * strokes(dice, shape, dice.count(1, 6), length / 2, 0.6)
    return Sprite(colours, cover, 1)
