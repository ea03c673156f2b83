"""Test charts: computed patterns that have passed through no lens, with or without a direction."""

import math

import numpy as np
from numpy.random import Generator

from .._camera import Picture, compress, quantize
from .._canvas import Canvas, Layer, bell, log_uniform
from .surface import Surface


def chart(rng: Generator, canvas: Canvas, angle: float) -> tuple[Picture, Surface]:
    """Return a picture of one or two families of waves, or of none, and its truth."""
    count = rng.choice(3, p=[0.35, 0.3, 0.35])
    turn = 90.0 if rng.random() < 0.5 else rng.uniform(20, 160)
    families = (angle, angle + turn)[:count]
    white = rng.standard_normal(canvas.shape, dtype=np.float32)
    if count:
        lines = int(rng.choice([1, 1, 1, 4, 24]))
        shared = log_uniform(rng, 2.8, 40)
        pattern = np.zeros(canvas.shape, np.float32)
        for family, gain in zip(families, (1, rng.uniform(0.4, 1)), strict=False):
            period = shared if rng.random() < 0.6 else log_uniform(rng, 2.8, 80)
            pattern += gain * _waves(rng, canvas, family, period, lines)
        pattern += max(rng.uniform(-0.7, 0.8), 0) * white
        exposure = 128 + pattern * (log_uniform(rng, 40, 120) / np.abs(pattern).max())
        return quantize(exposure), Surface(exposure, families)

    slope = rng.uniform(0, 1) * min(200 / canvas.diagonal, 1) * (rng.random() < 0.7)
    exposure = 128 + slope * canvas.along(angle)
    noise = log_uniform(rng, 0.5, 25) * (not slope or rng.random() < 0.6)
    exposure += noise * (white if rng.random() < 0.65 else canvas.noise(rng, rng.uniform(0.5, 4)))
    if rng.random() < 0.2:
        exposure += noise * rng.uniform(0.2, 1) * rng.standard_normal(canvas.y.shape)
    if rng.random() < 0.2:
        line = canvas.across(rng.uniform(0, 180), canvas.point(rng, 0.5))
        exposure += rng.uniform(20, 120) * bell(line, rng.uniform(0.7, 3))
    picture = quantize(exposure)
    if rng.random() < 0.4:
        picture = compress(picture, int(rng.integers(5, 100)))
    return picture, Surface(exposure)


def _waves(rng: Generator, canvas: Canvas, angle: float, period: float, count: int) -> Layer:
    """Return a sine wave, or the sum of several of about that period and direction."""
    spread = rng.choice([0, 1]) * rng.random() * (count > 4)
    turns = np.radians(angle + 90 + spread * rng.standard_normal(count))
    periods = np.maximum(period * np.exp(rng.uniform(-0.9, 0.9, count) * (count > 1)), 2.8)
    down = np.exp(2j * np.pi * canvas.y * (np.sin(turns) / periods))
    across = np.exp(2j * np.pi * canvas.x.T * (np.cos(turns) / periods))
    waves = (down * np.exp(2j * np.pi * rng.random(count)) @ across.T).real
    return np.asarray(waves * math.sqrt(2 / count), np.float32)
