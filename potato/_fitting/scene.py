"""A whole scene: tubers and props laid on a ground, photographed, and labelled."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit._support.jit import kernel

from .._finding.network import CORE, COVERED, OTHER, OUTPUTS, TUBER
from .._paper.colour import Bytes
from .bodies import FORMS, SKINS, Light, Sprite, draw_tuber
from .camera import colour_hint, photograph
from .grounds import draw_ground
from .props import draw_lump, draw_prop
from .textures import Dice, Field, Shape, blur, column, ramp

LAYOUTS = {
    "one": 24,
    "close": 9,
    "few": 23,
    "many": 21,
    "crowd": 8,
    "heap": 6,
    "mixed": 5,
    "empty": 4,
}
LARGEST = {"root": 0.22, "long": 0.3, "dumbbell": 0.36}  # radii, as shares of the picture's side
SPRITES = 9  # a crowd repeats so many tubers
CORE_DEPTH = 0.3  # of a tuber's radius lies outside its core
HIDDEN = (0.1, 0.25)  # shares under other tubers: less is not covered, and more is
TRIES = 12

Labels = NDArray[np.int32]


class Scene(NamedTuple):
    """A picture, and what the network should make of it."""

    rgb: Bytes
    hint: Bytes | None  #: what a colour model trained on this rig might answer, 0 to 255
    labels: Bytes  #: (H, W, OUTPUTS + 1): the outputs from 0 to 255, then the weight in 16ths
    tubers: Labels  #: a number on each


class _Placed(NamedTuple):
    sprite: Sprite
    top: int
    left: int
    is_tuber: bool


def make_scene(seed: int, index: int, shape: Shape, layout: str | None = None) -> Scene:
    """Draw the scene of this number."""
    dice = Dice(seed, index)
    layout = layout or dice.weighted(LAYOUTS)
    light = _light(dice)
    picture, is_soil = draw_ground(dice, shape, light)
    picture = picture.astype(np.float32)
    side, taken = math.sqrt(shape[0] * shape[1]), np.zeros(shape, np.uint8)
    if is_soil:
        earth = picture.mean(axis=(1, 2)) * 255
        for _ in range(dice.count(0, 9)):
            clod = draw_lump(
                dice, side * dice.scale(0.015, 0.08), dice.near(earth, 0.15, 0.02), light
            )
            _paste(picture, clod, dice.count(-4, shape[0]), dice.count(-4, shape[1]), 0.5)
    props = (
        dice.count(1, 4) if dice.chance(0.75 if light.drawn or layout == "empty" else 0.33) else 0
    )
    placed = _lay(dice, [draw_prop(dice, side, light) for _ in range(props)], taken, None, 0, 0)
    if dice.chance(0.3):  # tubers may lie on them
        taken[:] = 0
    sprites = _tubers(dice, layout, shape, light)
    overlap = (
        dice.between(0.15, 0.5)
        if layout == "heap"
        else dice.scale(0.003, 0.09 if light.drawn else 0.05)
    )
    touching = 1 if layout == "heap" else dice.pick([0, 0, 0.2, 0.5, 1])
    placed = _lay(dice, sprites, taken, placed, touching, overlap)
    unshaded = picture[1] + 0.1
    _cast_shadows(dice, picture, placed, light)
    shade = ramp(1 - (picture[1] + 0.1) / np.maximum(unshaded, 0.1))
    contact = (
        0 if light.drawn else dice.between(0.4, 0.9) if layout == "heap" else dice.between(0, 0.5)
    )
    for sprite, top, left, _ in placed:
        _paste(picture, sprite, top, left, contact if sprite.radius > 1 else 0)
    labels, tubers = _label(placed, shade)
    rgb = photograph(dice, picture, light.drawn)
    return Scene(rgb, colour_hint(dice, rgb, labels), labels, tubers)


def _light(dice: Dice) -> Light:
    is_drawn = dice.chance(0.17)
    is_harsh = not is_drawn and dice.chance(0.25)  # one lamp beside the camera, in a dark room
    slant = dice.between(0.12, 0.5) if is_harsh else dice.scale(0.1, 1.3)
    turn = dice.between(0, 7)
    ambient = dice.between(0.25, 0.8) if is_harsh else dice.between(0.35, 0.95)
    return Light(slant * math.cos(turn), slant * math.sin(turn), ambient, is_harsh, is_drawn)


def _tubers(dice: Dice, layout: str, shape: Shape, light: Light) -> list[Sprite]:
    side = math.sqrt(shape[0] * shape[1])
    count, cover = {
        "one": (1, dice.scale(0.01, 0.2) if dice.chance(0.4) else dice.between(0.12, 0.5)),
        "close": (1, 0.55),
        "few": (dice.count(2, 4), dice.scale(0.05, 0.5) if dice.chance(0.85) else 0.015),
        "many": (int(dice.scale(5, 25)), dice.scale(0.08, 0.5)),
        "crowd": (int(dice.scale(25, 220)), dice.between(0.12, 0.5)),
        "heap": (int(dice.scale(10, 120)), dice.between(0.5, 1.5)),
        "mixed": (dice.count(2, 7), dice.between(0.3, 0.8)),
        "empty": (0, 0),
    }[layout]
    radius = side * math.sqrt(cover / max(count, 1) / math.pi)
    skin, is_motley = dice.near(dice.weighted(SKINS)) * 255, dice.chance(0.3)
    form = dice.weighted(FORMS) if dice.chance(0.5) else None
    wear = dice.between(0, 1) if light.drawn else dice.pick([0.1, 0.5, 1, 2])
    spread, sprites = dice.between(0.05, 0.3), []
    for number in range(min(count, SPRITES)):
        size = radius * math.exp(dice.normal(spread if count > 1 else 0))
        size *= dice.scale(0.12, 0.6) if layout == "mixed" and number else 1
        own = form if form and dice.chance(0.7) else dice.weighted(FORMS)
        own = dice.pick(list(FORMS)) if layout == "close" and dice.chance(0.5) else own
        own = "oval" if size < 5 and own not in ("oval", "long") else own
        size = min(max(size, 1.8), side * LARGEST.get(own, 0.45))
        turn = dice.normal(0.2) if layout == "close" else dice.between(0, 7)
        colour = dice.near(dice.weighted(SKINS)) if is_motley else dice.near(skin, 0.07, 0.02)
        sprites.append(draw_tuber(dice, size, own, turn, colour, light, wear))
    if layout == "close":
        return [_framed(sprites[0], shape, dice.between(0.8, 1.02))]
    return sprites + [dice.pick(sprites) for _ in range(count - len(sprites))]


def _framed(sprite: Sprite, shape: Shape, share: float) -> Sprite:
    """Scale a sprite to span this share of the picture."""
    zoom = share * min(np.divide(shape, sprite.cover.shape))
    planes = [cv2.resize(each, None, fx=zoom, fy=zoom) for each in (sprite.cover, *sprite.colours)]
    return Sprite(np.stack(planes[1:]), planes[0], sprite.radius * zoom)


def _lay(
    dice: Dice,
    sprites: list[Sprite],
    taken: Bytes,
    props: list[_Placed] | None,
    touching: float,
    overlap: float,
) -> list[_Placed]:
    """Find a free place for each prop, or for each tuber among `props`, and return them all.

    The share `touching` then roll up to something that lies there already.
    """
    placed, is_tuber = list(props or []), props is not None
    may_be_cut = dice.chance(0.22 if len(sprites) > 1 else 0.15) or overlap > 0.12
    for sprite in sprites:
        size = np.array(sprite.cover.shape)
        margin = size * (0.45 if may_be_cut else 0)
        starts = dice.rng.random((TRIES, 2)) * (taken.shape - size + 2 * margin) - margin
        goal = starts[0]
        if rolls := bool(placed) and dice.chance(touching):
            other = dice.pick(placed)
            goal = (other.top, other.left) + (other.sprite.cover.shape - size) / 2
        allowed = overlap * float(sprite.cover.sum()) * dice.between(0.2, 1)
        is_free, top, left = _settle(taken, sprite.cover, starts, goal, rolls, allowed)
        if is_free:
            placed.append(_Placed(sprite, top, left, is_tuber))
    return placed


@kernel
def _settle(
    taken: Bytes, cover: Field, starts: Field, goal: Field, rolls: bool, allowed: float
) -> tuple[bool, int, int]:
    """Take the first free start, move towards `goal` while the way is free, and mark the place."""
    for y, x in starts:
        if _overlap(taken, cover, int(y), int(x), False) > allowed:
            continue
        steps = int(max(abs(goal[0] - y), abs(goal[1] - x))) * rolls
        dy, dx = (goal[0] - y) / max(steps, 1), (goal[1] - x) / max(steps, 1)
        for _ in range(steps):
            if _overlap(taken, cover, int(y + dy), int(x + dx), False) > allowed:
                break
            y, x = y + dy, x + dx
        _overlap(taken, cover, int(y), int(x), True)
        return True, int(y), int(x)
    return False, 0, 0


@kernel
def _overlap(taken: Bytes, cover: Field, top: int, left: int, mark: bool) -> int:
    total = 0
    for y in range(max(-top, 0), min(len(cover), len(taken) - top)):
        for x in range(max(-left, 0), min(cover.shape[1], taken.shape[1] - left)):
            if cover[y, x] > 0.5:
                total += taken[top + y, left + x]
                taken[top + y, left + x] |= mark
    return total


def _windows(shape: Shape, size: Shape, top: int, left: int) -> tuple[tuple[slice, ...], ...]:
    """Return where a sprite and the picture meet, in the picture and in the sprite."""
    y, x = max(top, 0), max(left, 0)
    bottom, right = max(min(top + size[0], shape[0]), y), max(min(left + size[1], shape[1]), x)
    return np.s_[y:bottom, x:right], np.s_[y - top : bottom - top, x - left : right - left]


def _paste(picture: Field, sprite: Sprite, top: int, left: int, contact: float) -> None:
    """Lay a sprite down, and darken what lies close around it by `contact`."""
    if contact:
        reach = int(sprite.radius * 0.4) + 1
        halo = cv2.copyMakeBorder(sprite.cover, reach, reach, reach, reach, cv2.BORDER_CONSTANT)
        there, here = _windows(picture.shape[1:], halo.shape, top - reach, left - reach)
        picture[:, *there] *= 1 - contact * blur(halo, reach / 2.2)[here]
    there, here = _windows(picture.shape[1:], sprite.cover.shape, top, left)
    picture[:, *there] += sprite.cover[here] * (sprite.colours[:, *here] - picture[:, *there])


def _cast_shadows(dice: Dice, picture: Field, placed: list[_Placed], light: Light) -> None:
    if not placed or dice.chance(0.4 if light.drawn else 0 if light.harsh else 0.2):
        return
    last = placed[-1].sprite
    radius, lamps = last.radius, 1 if light.harsh else dice.pick([1, 1, 1, 2, 3])
    skin = np.maximum((last.colours * last.cover).mean(axis=(1, 2)), 1e-3)
    for lamp in range(lamps):
        way = (
            complex(light.x, light.y)
            * dice.between(0.4, 1.2)
            * np.exp(2j * lamp + 1j * dice.normal(0.4))
        )
        shadow = np.zeros(picture.shape[1:], np.float32)
        for sprite, top, left, _ in placed:
            for shift in (way * sprite.radius, way * sprite.radius / 2):
                there, here = _windows(
                    shadow.shape,
                    sprite.cover.shape,
                    top - round(shift.imag),
                    left - round(shift.real),
                )
                np.maximum(shadow[there], sprite.cover[here], out=shadow[there])
        # A shadow is lit by the sky or the room, and by the tuber itself.
        is_deep = light.harsh or (lamps == 1 and dice.chance(0.15))
        left_over = dice.scale(0.04, 0.28) if is_deep else dice.between(0.3, 0.88) ** lamps**-0.6
        tint = np.exp(dice.rng.normal(0, 0.025, 3) + dice.normal(0.06) * np.array([-1, 0, 1]))
        tint *= (skin / skin.max()) ** (
            dice.between(0, 1.1) * (1 - left_over) ** 2 * (not light.drawn)
        )
        soft = blur(shadow, radius * dice.scale(0.02, 0.15 if is_deep else 0.4))
        picture *= 1 - column(1 - left_over * tint) * soft
    if not light.drawn and dice.chance(0.1):  # a wet tuber stains what it lies on
        wet = blur(shadow, radius / 2) + 0.15 * dice.noise(shadow.shape, radius / 2 + 1)
        picture *= 1 - ramp(8 * wet - 2.5) * column([0.5, 0.7, 1]) * dice.between(0.15, 0.6)


def _label(placed: list[_Placed], shade: Field) -> tuple[Bytes, Labels]:
    shape = shade.shape
    planes = np.zeros((OUTPUTS + 1, *shape), np.float32)
    numbers, areas = np.zeros(shape, np.int32), [1]
    for sprite, top, left, is_tuber in placed:
        there, here = _windows(shape, sprite.cover.shape, top, left)
        cover = sprite.cover[here]
        planes[OTHER][there] *= 1 - cover
        own = planes[TUBER if is_tuber else OTHER][there]
        np.minimum(own + cover, 1, out=own)
        if is_tuber:
            numbers[there][cover > 0.5] = len(areas)
            areas.append(int(np.count_nonzero(cover > 0.5)))
    shown = np.bincount(numbers.ravel(), minlength=len(areas))
    hidden = ramp((1 - shown / np.maximum(areas, 1) - HIDDEN[0]) / (HIDDEN[1] - HIDDEN[0]))
    hidden[0] = 0
    planes[COVERED] = hidden[numbers]
    levels, square = numbers.astype(np.float32), np.ones((3, 3), np.uint8)
    seams = (numbers > 0) & (cv2.dilate(levels, square) > levels)
    inner = ((numbers > 0) & ~seams).view(np.uint8)
    depth = np.minimum(cv2.distanceTransform(inner, cv2.DIST_L2, 5), max(shape))
    radii = np.zeros(len(areas), np.float32)
    np.maximum.at(radii, numbers.ravel(), depth.ravel())
    margin = np.clip(CORE_DEPTH * radii + 0.6, 1.2, 8)
    core = ramp(depth - margin[numbers] + 0.5)
    count, parts = cv2.connectedComponents((core > 0).view(np.uint8))
    is_main = np.zeros(count, bool)  # a knob has no core of its own
    is_main[np.asarray(parts)[(depth == radii[numbers]) & (core > 0)]] = True
    planes[CORE] = core * is_main.take(np.asarray(parts))
    # A count hangs on the small tubers as much as on the large, and on the narrow seams between.
    small = np.clip(14 / np.sqrt(shown + 1), 0, 2).astype(np.float32)
    small[0] = 0
    reach = np.ones((2 * int(np.median(margin)) + 1,) * 2, np.uint8)
    touch = cv2.dilate(levels, reach) > -cv2.dilate(np.where(numbers, -levels, -1e4), reach)
    rim = cv2.morphologyEx(inner, cv2.MORPH_GRADIENT, reach) + 3 * planes[OTHER]
    rim += 10 * shade**2 * (1 - planes[TUBER])
    planes[OUTPUTS] = (1 + rim + cv2.dilate(small[numbers], square) + 3 * touch) * (16 / 255)
    return cv2.merge(list((ramp(planes) * 255 + 0.5).astype(np.uint8))), numbers
