"""Random numbers, colours and textures. Colours are sRGB from 0 to 1."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Field = NDArray[Any]  # float32
Shape = tuple[int, ...]

TILE, GRAIN = 256, 8  # pixels: a stored texture's side, and the size of its features


class Dice:
    """A seeded generator, with the draws that scenes are made of."""

    def __init__(self, *seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def scale(self, low: float, high: float) -> float:
        """Draw so that each doubling is equally likely."""
        return low * (high / low) ** self.rng.random()

    def normal(self, spread: float) -> float:
        return spread * self.rng.standard_normal()

    def count(self, low: float, high: float) -> int:
        return int(self.between(low, high + 1))

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.rng.random() * len(options))]

    def weighted(self, weights: Mapping[T, float]) -> T:
        sums = np.cumsum(list(weights.values()))
        return list(weights)[int(np.searchsorted(sums, self.between(0, sums[-1])))]

    def near(self, colour: Any, light: float = 0.12, tint: float = 0.05) -> Field:
        """Vary a colour of 0 to 255 by these spreads, in log units."""
        gains = np.exp(self.normal(light) + self.rng.normal(0, tint, 3))
        return np.minimum(gains * colour / 255, 1).astype(np.float32)

    def any_colour(self) -> Field:
        return self.rng.uniform(0.03, 1, 3).astype(np.float32)

    def noise(
        self,
        shape: Shape,
        size: float,
        kind: str = "fractal",
        stretch: float = 1,
        turn: float | None = None,
    ) -> Field:
        """Return noise of unit spread, with features `size` pixels wide and `stretch` as long."""
        turn = self.between(0, 7) if turn is None else turn
        cos, sin = math.cos(turn) * GRAIN / size, math.sin(turn) * GRAIN / size
        x, y = self.between(0, TILE), self.between(0, TILE)
        matrix = np.array([[cos / stretch, sin / stretch, x], [-sin, cos, y]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(_tile(kind), matrix, shape[1::-1], None, flags, cv2.BORDER_WRAP)

    def patches(self, shape: Shape, size: float, level: float, kind: str = "fractal") -> Field:
        """Return from 0 to 1 where noise rises above `level`, with a soft edge or a sharp one."""
        return ramp((self.noise(shape, size, kind) - level) * self.scale(0.5, 5))


@cache
def _tile(kind: str) -> Field:
    rng = np.random.default_rng(list(kind.encode()))
    if kind == "cells":  # domes that press against each other: pebbles, knitting, netted skin
        seeds = np.tile(rng.random((TILE, TILE)) > 1 / GRAIN**2, (2, 2)).view(np.uint8)
        middle = slice(TILE // 2, TILE // 2 + TILE)
        tile = -cv2.distanceTransform(seeds, cv2.DIST_L2, 5)[middle, middle]
    elif kind == "creases":
        tile = -np.abs(_tile("smooth") + 0.3 * _tile("fractal"))
    else:
        waves = GRAIN * np.hypot(np.fft.fftfreq(TILE)[:, None], np.fft.rfftfreq(TILE))
        spectrum = np.exp(-6 * waves**2) if kind == "smooth" else (0.06 + waves**2) ** -0.8
        tile = np.fft.irfft2(np.fft.rfft2(rng.standard_normal((TILE, TILE))) * spectrum)
    return ((tile - tile.mean()) / tile.std()).astype(np.float32)


def ramp(values: Field) -> Field:
    return np.minimum(np.maximum(values, 0), 1)


def blur(field: Field, sigma: float) -> Field:
    """Blur about as a Gaussian does, at a cost that does not grow with `sigma`."""
    if sigma < 2:
        return cv2.GaussianBlur(field, (0, 0), max(sigma, 0.1))
    box = (2 * round(1.2 * sigma - 0.5) + 1,) * 2
    return cv2.blur(cv2.blur(field, box), box)


def filled(shape: Shape, colour: Any) -> Field:
    """Return a picture of one colour. Pictures are (3, H, W) while they are drawn."""
    return np.broadcast_to(column(colour), (3, *shape[:2])).copy()


def column(colour: Any) -> Field:
    return np.asarray(colour, np.float32).reshape(-1, 1, 1)


def paint(picture: Field, cover: Field, colour: Any) -> None:
    """Lay a colour, or another picture, over `picture` as far as `cover` says."""
    picture += cover * ((colour if np.ndim(colour) == 3 else column(colour)) - picture)


def axes(shape: Shape, turn: float) -> tuple[Field, Field]:
    """Return each pixel's place from the middle, along a direction and across it."""
    y, x = (np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in shape[:2])
    cos, sin = math.cos(turn), math.sin(turn)
    return cos * x + sin * y[:, None], cos * y[:, None] - sin * x


def slopes(height: Field) -> tuple[Field, Field]:
    return (
        cv2.Sobel(height, -1, 1, 0, ksize=1, scale=0.5),
        cv2.Sobel(height, -1, 0, 1, ksize=1, scale=0.5),
    )


def cover_of(level: Field) -> Field:
    """Return the share of each pixel on which a smooth field is positive."""
    return ramp(0.5 + level / (cv2.magnitude(*slopes(level)) + 1e-3))


def strokes(dice: Dice, shape: Shape, count: int, length: float, width: float = 1) -> Field:
    """Return the cover of bent lines: straw, cracks, scratches, handwriting."""
    starts = dice.rng.random((count, 1)) * shape[1] + 1j * dice.rng.random((count, 1)) * shape[0]
    turns = dice.rng.uniform(0, 7, (count, 1)) + dice.rng.normal(0, 0.3, (count, 4)).cumsum(1)
    points = starts + (np.exp(1j * turns) * dice.rng.random((count, 1)) * length / 2).cumsum(1)
    lines = (16 * np.stack([points.real, points.imag], -1)).astype(np.int32)
    cover = np.zeros(shape[:2], np.uint8)
    cv2.polylines(cover, list(lines), False, 255, max(round(width), 1), cv2.LINE_AA, 4)
    return cover * np.float32(min(width, 1) / 255)
