"""Bare mould, and the edge behind which a ply covers it."""

import math

import numpy as np
from numpy.random import Generator

from ._canvas import Canvas, Layer, bell, log_uniform, soft_step
from ._ply import streaks

MACHINED_SHARE = 0.3
ISLAND_SHARE = 0.15


def mold(
    rng: Generator, canvas: Canvas, *, max_scratches: int = 4, max_marks: float = 0.0
) -> Layer:
    """Return matte metal, as reflectance near 1, with speckle, stains, spots and scratches.

    At times it shows machining marks, whose contrast stays below `max_marks` and the speckle's.
    """
    speckle = log_uniform(rng, 0.015, 0.2)
    surface = speckle * canvas.noise(rng, log_uniform(rng, 0.45, 2.2))
    surface += log_uniform(rng, 0.01, 0.1) * canvas.noise(rng, log_uniform(rng, 3, 20))
    for _ in range(rng.integers(3)):
        blots = canvas.noise(rng, log_uniform(rng, 1.2, 12)) - rng.uniform(1.6, 2.8)
        surface += rng.uniform(-0.9, 0.3) * soft_step(blots, rng.uniform(0.15, 0.6))
    # Scratches from one tool or one cleaning stroke are often nearly parallel.
    heading, spread = rng.uniform(0, 180), rng.choice([4.0, 90.0, 90.0])
    for _ in range(rng.integers(max_scratches + 1)):
        surface += _scratch(rng, canvas, heading + spread * rng.uniform(-1, 1))
    if max_marks and rng.random() < MACHINED_SHARE:
        surface += rng.uniform(0.4, 1) * min(max_marks, 0.7 * speckle) * _marks(rng, canvas)
    return np.exp(surface)


def ply_depth(rng: Generator, canvas: Canvas, share: float) -> Layer:
    """Return about how many pixels each pixel lies inside a ply that covers `share` of them."""
    depth: Layer
    if rng.random() < ISLAND_SHARE:
        x, y = canvas.point(rng, 0.6)
        bearing = np.arctan2(canvas.y - y, canvas.x - x) / (2 * np.pi) + 0.5
        outline = _closed_spline(rng.normal(0, 0.08 * canvas.side, rng.integers(5, 10)))
        depth = _sample(outline, bearing) - canvas.radius((x, y))
    else:
        if rng.random() < 0.5:
            steps = rng.normal(0, rng.uniform(0.5, 2), math.ceil(canvas.diagonal))
            outline = np.cumsum(steps)
        else:
            height = rng.uniform(0.02, 0.2) * canvas.side
            outline = _closed_spline(rng.normal(0, height, rng.integers(4, 10)))
        heading = rng.uniform(0, 360)
        depth = canvas.across(heading)
        depth -= _sample(outline, canvas.along(heading) / canvas.diagonal + 0.5)
    outside = min(round((1 - share) * depth.size), depth.size - 1)
    return depth - np.partition(depth, outside, axis=None)[outside]


def _closed_spline(controls: Layer, samples: int = 256) -> Layer:
    """Return a periodic cubic B-spline, by halving its control polygon again and again."""
    while len(controls) < samples:
        ring = np.concatenate([controls[-1:], controls, controls[:1]])
        vertices = (ring[:-2] + 6 * controls + ring[2:]) / 8
        controls = np.stack([vertices, (controls + ring[2:]) / 2], axis=1).ravel()
    return np.append(controls, controls[0])


def _sample(curve: Layer, position: Layer) -> Layer:
    """Interpolate `curve`, which spans the positions 0 to 1."""
    position = position * (len(curve) - 1)
    knot = np.clip(np.floor(position), 0, len(curve) - 2)
    index = knot.astype(np.intp)
    curve = curve.astype(np.float32)
    return curve[index] + np.diff(curve)[index] * (position - knot)


def _scratch(rng: Generator, canvas: Canvas, angle: float) -> Layer:
    """Return one bright or dark line, straight or bowed, that fades at its ends."""
    middle = canvas.point(rng)
    reach = log_uniform(rng, 0.08, 1.0) * canvas.side
    along = canvas.along(angle, middle) / reach
    bow = max(0.0, rng.uniform(-0.15, 0.15)) * reach
    line = bell(canvas.across(angle, middle) - bow * along * along, log_uniform(rng, 0.6, 2.5))
    strength = rng.uniform(0.15, 0.8) * (-1) ** int(rng.integers(2))
    return strength * line * bell(along * along, 0.7)


def _marks(rng: Generator, canvas: Canvas) -> Layer:
    """Return the short marks of grinding, which are straight, or of milling, which are arcs."""
    angle = rng.uniform(0, 360)
    along, across = canvas.along(angle), canvas.across(angle)
    if rng.random() < 0.5:
        across = np.hypot(along, across + rng.uniform(0.8, 3) * canvas.diagonal)
    return streaks(rng, along, across, log_uniform(rng, 1, 3), log_uniform(rng, 6, 30))
