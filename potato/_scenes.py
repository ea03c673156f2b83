"""Generated pictures of tubers on a belt, with their exact masks."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from houghkit._support.checks import check_range
from houghkit._support.pictures import check_size

from ._checks import MAX_SEED
from ._paper.colour import Bytes

BELTS = {
    "blue": (35, 80, 160),
    "green": (40, 115, 75),
    "white": (232, 232, 230),
    "black": (24, 24, 26),
}
SKINS = {
    "tan": (190, 150, 95),
    "yellow": (215, 185, 115),
    "russet": (135, 100, 65),
    "red": (150, 60, 70),
    "purple": (70, 48, 66),
}
MAX_TUBERS = 500
_COVER = 0.2  # the share of the picture that tubers take
_TRIES = 300

Field = NDArray[Any]  # float32
Colour = str | tuple[int, int, int]


def make_scene(
    belt: Colour = "blue",
    count: int = 6,
    *,
    skins: Sequence[Colour] = ("tan", "yellow", "russet"),
    shape: tuple[int, int] = (300, 400),
    touching: bool = False,
    clutter: bool = False,
    seed: int = 0,
) -> tuple[Bytes, NDArray[np.bool_]]:
    """Draw shaded, blemished tubers with shadows on an unevenly lit belt.

    Parameters
    ----------
    belt : {"blue", "green", "white", "black"} or (R, G, B)
    count : int
        The number of tubers.
    skins : sequence of {"tan", "yellow", "russet", "red", "purple"} or (R, G, B)
        The tubers take these in turn.
    shape : (H, W)
    touching : bool
        Every second tuber touches the one before.
    clutter : bool
        Add a colour card, a ruler and a label.
    seed : int

    Returns
    -------
    rgb : (H, W, 3) uint8 array
    mask : (H, W) bool array
    """
    height, width = (check_range("a side", side, 64, 8192) for side in shape)
    check_size(height, width)
    count = check_range("count", count, 0, MAX_TUBERS)
    colours = [_colour(skin, SKINS) for skin in skins]
    if not colours:
        raise ValueError("skins must name at least one colour")
    random = np.random.default_rng(check_range("seed", seed, 0, MAX_SEED))
    picture: Field = _colour(belt, BELTS) * (1 + 0.02 * _mottle(random, shape, 40))[..., None]
    taken = np.zeros(shape, np.uint8)
    if clutter:
        _add_clutter(picture, taken)
    radius = min(np.sqrt(_COVER * height * width / np.pi / max(count, 5)), min(shape) / 7)
    outlines = _lay_out(random, taken, count, radius, touching)
    mask = np.zeros(shape, np.uint8)
    for outline in outlines:
        cv2.fillPoly(mask, [outline], 1)
    offset = radius * random.uniform(-0.25, 0.25, 2)
    cast = cv2.warpAffine(mask.astype(np.float32), np.c_[np.eye(2), offset], (width, height))
    picture *= 1 - random.uniform(0.3, 0.6) * cv2.blur(cast, (int(radius / 4) + 1,) * 2)[..., None]
    for number, outline in enumerate(outlines):
        _paint(random, picture, outline, colours[number % len(colours)])
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    picture *= (1 - 0.12 * (x - random.uniform(-0.4, 0.4)) ** 2 - 0.1 * y**2)[..., None]
    picture = cv2.GaussianBlur(picture, (3, 3), 0.6)
    noise = 2.5 * random.standard_normal(picture.shape, np.float32)
    return np.clip(picture + noise, 0, 255).astype(np.uint8), mask.view(bool)


def _colour(colour: Colour, named: dict[str, tuple[int, int, int]]) -> Field:
    value = named.get(colour, ()) if isinstance(colour, str) else colour
    if np.shape(value) != (3,):
        raise ValueError(f"a colour is (R, G, B) or one of {', '.join(named)}, got {colour!r}")
    return np.array(value, np.float32)


def _mottle(random: np.random.Generator, shape: tuple[int, ...], cells: int) -> Field:
    coarse = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _add_clutter(picture: Field, taken: Bytes) -> None:
    unit = min(taken.shape) / 100

    def block(top: float, left: float, tall: float, wide: float, colour: Sequence[int]) -> None:
        rows = slice(int(top * unit), int((top + tall) * unit))
        columns = slice(int(left * unit), int((left + wide) * unit))
        picture[rows, columns], taken[rows, columns] = colour, 1

    block(3, 3, 17, 22, (30, 30, 35))
    patches = [*SKINS.values(), *BELTS.values(), (230, 200, 40), (220, 120, 40), (40, 160, 190)]
    for number, colour in enumerate(patches):
        block(4.5 + 5 * (number // 4), 4.5 + 5 * (number % 4), 4, 4, colour)
    block(91, 10, 6, 70, (205, 170, 110))
    for tick in range(12, 79, 3):
        block(91, tick, 2.5, 0.6, (40, 30, 20))
    block(4, 68, 12, 26, (235, 205, 130))
    for line in (7, 11):
        block(line, 71, 1, 18, (50, 50, 60))


def _lay_out(
    random: np.random.Generator, taken: Bytes, count: int, radius: float, touching: bool
) -> list[NDArray[np.int32]]:
    """Return outlines, as (x, y) points, that keep clear of what is taken and of the frame."""
    size = np.array(taken.shape[::-1])
    outlines: list[NDArray[np.int32]] = []
    for _ in range(_TRIES * count):
        group = [_outline(random, radius)]
        if touching and count - len(outlines) > 1:
            first, second = group[0], _outline(random, radius)
            turn = random.uniform(0, 2 * np.pi)
            way = np.array([np.cos(turn), np.sin(turn)])
            contact = first[(first @ way).argmax()] - second[(second @ way).argmin()]
            group.append(second + contact - max(0.05 * radius, 2) * way)
        centre = random.uniform(0, size)
        placed = [np.rint(outline + centre).astype(np.int32) for outline in group]
        points = np.concatenate(placed)
        if (points < 3).any() or (points > size - 4).any() or taken[*points.T[::-1]].any():
            radius *= 0.999
            continue
        for outline in placed:
            cv2.fillPoly(taken, [outline], 1)
            cv2.polylines(taken, [outline], True, 1, int(radius / 2) + 6)
        outlines += placed
        if len(outlines) == count:
            break
    if len(outlines) < count:
        raise ValueError(f"{count} tubers do not fit a picture of {taken.shape}")
    return outlines


def _outline(random: np.random.Generator, radius: float) -> NDArray[np.float64]:
    turn = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    lumps = sum(
        random.normal(0, 0.07 / k) * np.cos(k * turn + random.uniform(0, 7)) for k in (3, 4)
    )
    stretch = np.sqrt(random.uniform(1.05, 1.7))
    points = (1 + lumps) * (stretch * np.cos(turn) + 1j / stretch * np.sin(turn))
    points *= radius * random.uniform(0.75, 1.15) * np.exp(1j * random.uniform(0, np.pi))
    return np.c_[points.real, points.imag]


def _paint(
    random: np.random.Generator, picture: Field, outline: NDArray[np.int32], skin: Field
) -> None:
    left, top, width, height = cv2.boundingRect(outline)
    inside = np.zeros((height + 2, width + 2), np.uint8)
    cv2.fillPoly(inside, [outline], 1, offset=(1 - left, 1 - top))
    depth = cv2.distanceTransform(inside, cv2.DIST_L2, 5)[1:-1, 1:-1]
    shade = 0.55 + 0.45 * np.sqrt(1 - (1 - depth / depth.max()) ** 2)
    shade *= 1 + 0.04 * _mottle(random, depth.shape, 7)
    shade *= np.where(_mottle(random, depth.shape, 16) > 2, 0.55, 1)  # eyes and scab
    colour = skin * random.uniform(0.96, 1.04, 3) * shade[..., None]
    picture[top : top + height, left : left + width][depth > 0] = colour[depth > 0]
