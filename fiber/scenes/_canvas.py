"""Coordinates, random fields and soft shapes that every part of a scene is drawn with.

Shapes are smooth functions of position, sampled at the pixel centres. Nothing is rasterised, so
no staircase ties a direction to the pixel grid.
"""

import math
from numbers import Integral
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Layer = NDArray[np.floating]
Size = int | tuple[int, int]

MIN_SIDE = 16
MAX_SIDE = 8192


class Canvas:
    """Pixel centres, measured from the middle of the picture with x to the right and y **up**."""

    def __init__(self, size: Size) -> None:
        sides = tuple(size) if isinstance(size, tuple | list) else (size, size)
        if len(sides) != 2 or not all(
            isinstance(side, Integral) and MIN_SIDE <= int(side) <= MAX_SIDE for side in sides
        ):
            raise ValueError(
                f"size must be a whole number or (height, width), from {MIN_SIDE} to {MAX_SIDE} "
                f"pixels; got {size!r}"
            )
        self.shape = height, width = int(sides[0]), int(sides[1])
        self.side = math.sqrt(height * width)
        self.diagonal = math.hypot(height, width)
        self.x = np.arange(width, dtype=np.float32)[None, :] - (width - 1) / 2
        self.y = (height - 1) / 2 - np.arange(height, dtype=np.float32)[:, None]

    def along(self, angle: float, origin: tuple[float, float] = (0.0, 0.0)) -> Layer:
        """Return each pixel's coordinate in the direction `angle`, in degrees."""
        turn = math.radians(angle)
        return (self.x - origin[0]) * math.cos(turn) + (self.y - origin[1]) * math.sin(turn)

    def across(self, angle: float, origin: tuple[float, float] = (0.0, 0.0)) -> Layer:
        """Return each pixel's distance to the left of the line at `angle` through `origin`."""
        return self.along(angle + 90, origin)

    def radius(self, origin: tuple[float, float]) -> Layer:
        """Return each pixel's distance from `origin`."""
        return np.sqrt((self.x - origin[0]) ** 2 + (self.y - origin[1]) ** 2)

    def point(self, rng: Generator, reach: float = 1.0) -> tuple[float, float]:
        """Return a random (x, y) in the picture, shrunk about its middle by `reach`."""
        height, width = self.shape
        return rng.uniform(-0.5, 0.5) * reach * width, rng.uniform(-0.5, 0.5) * reach * height

    def noise(self, rng: Generator, grain: float) -> Layer:
        """Return noise of unit variance and no direction, smooth over `grain` pixels (a sigma)."""
        # Coarse noise is drawn on a coarse grid, still fine enough for its cells not to show.
        step = max(1, int(grain / 1.5))
        sigma = grain / step
        margin = math.ceil(3 * sigma)
        height, width = self.shape
        rows, columns = height // step + 1, width // step + 1
        white = rng.random((rows + 2 * margin, columns + 2 * margin), dtype=np.float32) - 0.5
        taps = cv2.getGaussianKernel(2 * margin + 1, sigma, cv2.CV_32F)
        gain = math.sqrt(12) / float(np.sum(taps**2))
        field = cv2.sepFilter2D(white, -1, taps * gain, taps)[margin:-margin, margin:-margin]
        if step > 1:
            field = cv2.resize(field, None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)
        return np.asarray(field[:height, :width], dtype=np.float32)


class Streams(NamedTuple):
    """Independent generators, so that one part of a scene never changes another."""

    ply: Generator
    shape: Generator
    mold: Generator
    lines: Generator
    camera: Generator
    light: Generator

    @classmethod
    def seeded(cls, seed: int, light: int | None = None) -> "Streams":
        """Return the generators of `seed`; the light's may have a seed of its own."""
        streams = cls(*np.random.default_rng(check_seed(seed)).spawn(len(cls._fields)))
        return streams if light is None else streams._replace(light=cls.seeded(light).ply)


def check_seed(seed: int) -> int:
    """Return `seed` as an int, or raise ValueError."""
    if not isinstance(seed, Integral) or seed < 0:
        raise ValueError(f"a seed must be a whole number, 0 or more; got {seed!r}")
    return int(seed)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """Draw a number of which every factor between `low` and `high` is as likely."""
    return low * (high / low) ** rng.random()


def bell(distance: Layer, sigma: float) -> Layer:
    """Return a Gaussian ridge of height 1."""
    # The floor keeps the tails out of the subnormal numbers, which are slow.
    return np.exp(np.maximum(distance * distance * (-0.5 / sigma**2), -20))


def soft_step(distance: Layer, softness: float = 1.0) -> Layer:
    """Return 0 where `distance` is well below zero and 1 where it is well above."""
    return 0.5 + 0.5 * np.tanh(distance * (1 / softness))


def blend(below: Layer, above: Layer | float, cover: Layer) -> Layer:
    """Lay `above` over `below` with the opacity `cover`."""
    return below + (above - below) * cover
