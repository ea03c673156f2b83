"""What happens between the table and the file: lines, light, lens, sensor and compression."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from .._camera import Light, Picture, compress, quantize
from .._canvas import Canvas, Layer, bell, blend, log_uniform, soft_step
from .._lines import project
from .surface import blurred, turned

SHAKEN = 5, 9  # pixels of motion over which a picture comes to count as shaken
_FAINTEST = 0.12  # of the noise: detail under this cannot be seen


class Shot(NamedTuple):
    """A picture, how shaken it is from 0 to 1, and where its surfaces can be seen."""

    picture: Picture
    shaken: float
    visible: Layer


def cross_with_lines(
    rng: Generator, canvas: Canvas, radiance: Layer, angle: float
) -> tuple[Layer, Layer]:
    """Add laser lines, gaps and loose threads, often parallel; return also where they lie."""
    heading = angle if rng.random() < 0.6 else rng.uniform(0, 180)
    fan = rng.choice([0.0, 10.0, 10.0, 90.0])
    count = int(rng.choice([1, 1, 1, 2, 2, 3, 4, 7]))
    distances = [
        np.abs(canvas.across(heading + fan * rng.uniform(-1, 1), canvas.point(rng)))
        for _ in range(count)
    ]
    beams = count if count > 4 else rng.binomial(count, 0.55)
    for distance in distances[beams:]:
        floor = float(radiance.mean()) * log_uniform(rng, 0.15, 3.0)
        radiance = blend(radiance, floor, soft_step(log_uniform(rng, 0.6, 5) - distance, 0.7))
    if beams:
        nearest = np.minimum.reduce(distances[:beams]) / log_uniform(rng, 1, 1.8)
        radiance = radiance + project(rng, canvas, nearest).glow / log_uniform(rng, 40, 200)
    return radiance, bell(np.minimum.reduce(distances), 3.5)


def shoot(
    rng: Generator,
    canvas: Canvas,
    radiance: Layer,
    angle: float,
    jolt: bool = False,
    sharp: bool = False,
) -> Shot:
    """Photograph surfaces whose radiance is near 1, well or badly. A `jolt` runs aslant."""
    lamp = Light.draw(rng, canvas, rng.uniform(0, 180))  # so that glare gives no direction away
    if rng.random() < 0.7:
        radiance = radiance * lamp.shading * lamp.glare
    if rng.random() < 0.3:
        radiance = np.maximum(radiance, 0) ** rng.uniform(0.45, 1.2)
    brightest = max(float(np.quantile(radiance[::8, ::8], 0.97)), 1e-3)
    exposure = (radiance * (log_uniform(rng, 60, 280) / brightest)).astype(np.float32)
    if rng.random() < 0.1:
        exposure = 255 - np.minimum(exposure, 255)
    detail = float(np.abs(exposure - blurred(exposure, 2)).mean())

    if rng.random() < 0.4 and not sharp:
        exposure = blurred(exposure, 0.5 * 8 ** (rng.random() ** 1.7))
    shake = 2 * int(log_uniform(rng, 2.5, 14)) + 1 if rng.random() < 0.11 and not sharp else 0
    if shake or jolt:
        heading = rng.uniform(0, 180) if rng.random() < 0.5 else angle + 45 * rng.integers(4)
        if jolt:
            shake, heading = (
                2 * int(rng.integers(4, 13)) + 1,
                angle + rng.normal(rng.choice([45, 45, 90, 135, 135]), 12),
            )
        exposure = _shaken(exposure, shake, heading)
    noise = min(log_uniform(rng, 0.3, 5), max(detail, 1.0))
    noise = rng.choice([0, noise, detail * rng.uniform(0.3, 2)], p=[0.14, 0.77, 0.09]).item()
    visible = _visible(exposure, noise)
    if rng.random() < 0.25:  # as demosaicing and resampling leave it
        exposure += noise * canvas.noise(rng, rng.uniform(0.5, 1))
    else:
        exposure += noise * rng.standard_normal(canvas.shape, dtype=np.float32)
    picture = quantize(exposure + _banding(rng, canvas, noise))
    if rng.random() < 0.3:
        picture = compress(picture, int(100 - log_uniform(rng, 4, 85)))
    return Shot(picture, float(np.interp(shake, SHAKEN, [0, 1])), visible)


def _visible(exposure: Layer, noise: float) -> Layer:
    """Return, at a quarter of the size, where neither glare nor blur has wiped the detail out.

    Were fibres taught there, the network would learn to guess them under a sheet of paper.
    """
    clipped = exposure.clip(0, 255)
    size = [side // 4 for side in exposure.shape[::-1]]
    fine, small = (
        np.asarray(cv2.resize(plane, size, interpolation=cv2.INTER_AREA), np.float32)
        for plane in (np.abs(clipped - blurred(clipped, 1.5)), clipped)
    )
    detail = blurred(np.maximum(fine, np.abs(small - blurred(small, 1.2))), 0.8)
    seen = (detail > _FAINTEST * (noise + 0.5)).view(np.uint8)
    return cv2.morphologyEx(seen, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)).astype(np.float32)


def _shaken(exposure: Layer, side: int, heading: float) -> Layer:
    path = np.zeros((33, 33), np.float32)
    path[16, 16 - side // 2 : 17 + side // 2] = 1
    path = turned(path, heading, Canvas(33))
    return np.asarray(cv2.filter2D(exposure, -1, path / path.sum()))


def _banding(rng: Generator, canvas: Canvas, noise: float) -> Layer:
    """Return the offsets that a sensor adds to whole rows or columns, and a lamp's flicker."""
    offsets = np.zeros(canvas.shape, np.float32)
    for axis, share, most in (canvas.x, 0.03, 0.7), (canvas.y, 0.07, 1.2):
        if rng.random() < share:
            offsets += noise * log_uniform(rng, 0.12, most) * rng.standard_normal(axis.shape)
        if rng.random() < 0.012:
            period = log_uniform(rng, 30, 300)
            offsets += log_uniform(rng, 0.5, 6) * np.sin(axis * (2 * math.pi / period) + period)
    return offsets
