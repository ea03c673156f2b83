"""A material that fills the picture, and the coordinates in which it is drawn."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from .._canvas import Canvas, Layer, log_uniform

WARPED_SHARE = 0.35


@dataclass(frozen=True)
class Surface:
    """Reflectance near 1, and each family's angle in degrees: one number, or a field of any size.

    `clarity` falls from 1 as scattered fibres lose their mean direction, and in the margins of
    print; it too may be a field.
    """

    picture: Layer
    families: tuple[Layer | float, ...] = ()
    clarity: Layer | float = 1.0
    is_print: bool = False
    is_cut: bool = False  # whether it is an object whose outline is that of `clarity`


def drape(rng: Generator, canvas: Canvas, angle: float) -> tuple[Layer, Layer | float]:
    """Return the coordinate across fibres that may wander or wave, and their local angle."""
    across = canvas.across(angle)
    if rng.random() >= WARPED_SHARE:
        return across, angle
    slope = math.tan(math.radians(log_uniform(rng, 0.5, 12)))
    if rng.random() < 0.4:
        wavenumber = 2 * math.pi / (log_uniform(rng, 0.6, 4) * canvas.side)
        across = across + slope / wavenumber * np.sin(
            wavenumber * canvas.along(angle) + rng.uniform(0, 7)
        )
    else:
        grain = log_uniform(rng, 0.12, 0.5) * canvas.side
        across = across + 0.6 * slope * grain * canvas.noise(rng, grain)
    down, right = np.gradient(across[2::4, 2::4])
    return across, np.degrees(np.arctan2(-right, -down))


def per_index(rng: Generator, position: Layer, spread: float) -> Layer:
    """Return a normal random number for each whole part of `position`."""
    table = spread * rng.standard_normal(1024, dtype=np.float32)
    return table[np.floor(position).astype(np.intp) & 1023]


def blurred(picture: Layer, sigma: float) -> Layer:
    """Return `picture` out of focus by `sigma` pixels."""
    if sigma < 5:
        return np.asarray(cv2.GaussianBlur(picture, (0, 0), sigma), np.float32)
    for _ in range(3):  # three boxes are near enough, and far faster
        picture = np.asarray(cv2.blur(picture, (2 * round(sigma) + 1,) * 2))
    return picture


def resized(rng: Generator, picture: Layer, shape: tuple[int, int]) -> Layer:
    """Return `picture` at `shape`, as a coarser sensor or an enlargement would give it."""
    if picture.shape == shape:
        return picture
    how = cv2.INTER_AREA
    if picture.shape[0] < shape[0]:
        how = (cv2.INTER_CUBIC, cv2.INTER_LANCZOS4, cv2.INTER_LINEAR)[rng.integers(3)]
    return np.asarray(cv2.resize(picture, shape[::-1], interpolation=how), np.float32)


def turned(sheet: Layer, angle: float, canvas: Canvas) -> Layer:
    """Return the middle of an upright square sheet, turned by `angle`."""
    middle = (len(sheet) - 1) / 2
    matrix = cv2.getRotationMatrix2D((middle, middle), angle, 1)
    matrix[:, 2] += np.array(canvas.shape[::-1]) / 2 - len(sheet) / 2
    return np.asarray(cv2.warpAffine(sheet, matrix, canvas.shape[::-1], flags=cv2.INTER_CUBIC))
